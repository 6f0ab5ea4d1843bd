"""A scan of every product of two columns, when they are too many for the dictionary to hold."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import TINY32, Bools, Floats, Ints
from semifit.hunters.catalogue import MOST_PAIRED
from semifit.hunters.task import Found, Task

# The prior odds of some product, on the scale on which the dictionary's shapes sum to one.
_PRIOR = 0.1
_LEAST_VARIANCE = 1e-6  # The product of two levels that never meet has none.


@dataclass(frozen=True)
class Products:
    """`columns` has shape (n, columns). `weights` turn a pair's sum into a z-score, or are 0.

    Every pair that is worth finding has one of the `leading` columns.
    """

    columns: Floats
    leading: Bools
    weights: Floats
    variable: Ints
    root_weights: Floats

    @classmethod
    def prepare(cls, task: Task) -> Products | None:
        variable, squares = task.covariates.variable, task.root_weights**2
        if len(variable) <= MOST_PAIRED:
            return None
        lines = task.polynomials(1)[:, 0]
        variables, place = np.unique(variable, return_inverse=True)
        wanted = [[a != b and task.worth_finding((a, b)) for b in variables] for a in variables]
        variance = (lines**2 * squares) @ lines.T**2 / len(squares)
        weights = np.array(wanted)[np.ix_(place, place)] / np.sqrt(variance + _LEAST_VARIANCE)
        leading = np.array([task.worth_finding((own,)) for own in variable.tolist()])
        leading |= weights[:, ~leading].any(axis=1)
        if not weights.any():
            return None
        columns, weights = np.ascontiguousarray(lines.T), weights[leading].astype(np.float32)
        return cls(columns, leading, weights, variable, task.root_weights)

    def on(self, rows: Ints) -> Products:
        return replace(self, columns=self.columns[rows], root_weights=self.root_weights[rows])

    def __call__(self, residuals: Floats, rows: Ints) -> Found:
        seen, scores = self.columns[rows], residuals * self.root_weights[rows]
        first, pairs = np.ascontiguousarray(seen[:, self.leading].T), []
        for score in scores:
            z = np.abs((first * score) @ seen) * self.weights
            pairs.append(np.unravel_index(z.argmax(), z.shape))
        left, right = np.transpose(pairs)
        left = np.flatnonzero(self.leading)[left]
        functions = np.ascontiguousarray((self.columns[:, left] * self.columns[:, right]).T)
        # A pair of rare levels can owe its sum to one outlier, so the variance is the observed one.
        terms = functions[:, rows] * scores
        expected = functions[:, rows] ** 2 @ self.root_weights[rows] ** 2
        z = terms.sum(axis=1) / np.sqrt(np.maximum(np.vecdot(terms, terms), expected) + TINY32)
        log_odds = np.log(_PRIOR / np.count_nonzero(self.weights)) + z**2 / 2
        variables = self.variable[np.column_stack([left, right])].tolist()
        return functions * np.sign(z)[:, None], log_odds, variables
