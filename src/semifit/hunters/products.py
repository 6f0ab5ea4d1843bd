"""A scan of every product of two columns, when they are too many for the dictionary to hold."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Bools, Floats, Ints
from semifit.hunters.catalogue import MOST_PAIRED
from semifit.hunters.task import Task
from semifit.learners.covariates import polynomials

# The prior odds of some product, on the scale on which the dictionary's shapes sum to one.
_PRIOR = 0.1


@dataclass(frozen=True)
class Products:
    """`columns` has shape (n, columns). `weights` turn a pair's sum into a z-score, or are 0.

    Every pair that is worth finding has one of the `leading` columns.
    """

    columns: Floats
    leading: Bools
    weights: Floats
    owner: Ints
    scale: Floats

    @classmethod
    def prepare(cls, task: Task) -> Products | None:
        owner, squares = task.covariates.owner, task.scale**2
        if len(owner) <= MOST_PAIRED:
            return None
        lines = polynomials(task.covariates.ranks, squares + 0.01, 1)[:, 0]
        for column, centring in task.conditions.centrings.items() if task.conditions else ():
            lines[column] = centring(lines[[column]])[0]
        owners, place = np.unique(owner, return_inverse=True)
        wanted = [[a != b and task.worth_finding((a, b)) for b in owners] for a in owners]
        variance = (lines**2 * squares) @ lines.T**2 / len(squares)
        weights = np.array(wanted)[np.ix_(place, place)] / np.sqrt(variance + 1e-6)
        leading = np.array([task.worth_finding((own,)) for own in owner.tolist()])
        leading |= weights[:, ~leading].any(axis=1)
        if not weights.any():
            return None
        columns = np.ascontiguousarray(lines.T)
        return cls(columns, leading, weights[leading].astype(np.float32), owner, task.scale)

    def on(self, rows: Ints) -> Products:
        return replace(self, columns=self.columns[rows], scale=self.scale[rows])

    def __call__(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The likeliest product on all rows, and its log odds."""
        return self._hunt(residuals, rows)[1:]

    def likeliest(self, residuals: Floats) -> tuple[tuple[int, ...], Floats, float]:
        pairs, functions, log_odds = self._hunt(residuals[None], np.arange(len(residuals)))
        return tuple(sorted(self.owner[pairs[0]].tolist())), functions[0], float(log_odds[0])

    def _hunt(self, residuals: Floats, rows: Ints) -> tuple[Ints, Floats, Floats]:
        seen, scores = self.columns[rows], residuals * self.scale[rows]
        first, pairs = np.ascontiguousarray(seen[:, self.leading].T), []
        for score in scores:
            z = np.abs((first * score) @ seen) * self.weights
            pairs.append(np.unravel_index(z.argmax(), z.shape))
        left, right = np.transpose(pairs)
        left = np.flatnonzero(self.leading)[left]
        functions = np.ascontiguousarray((self.columns[:, left] * self.columns[:, right]).T)
        # A pair of rare levels can owe its sum to one outlier, so the variance is the observed one.
        terms = functions[:, rows] * scores
        expected = functions[:, rows] ** 2 @ self.scale[rows] ** 2
        z = terms.sum(axis=1) / np.sqrt(np.maximum(np.vecdot(terms, terms), expected) + 1e-30)
        log_odds = np.log(_PRIOR / np.count_nonzero(self.weights)) + z**2 / 2
        return np.column_stack([left, right]), functions * np.sign(z)[:, None], log_odds
