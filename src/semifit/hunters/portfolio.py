"""The default hunter: the dictionary, the scans and the forest, weighted by their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from semifit.arrays import Floats, Ints, root_mean_square
from semifit.dependence import Correlation
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.forest import Forest
from semifit.hunters.task import Scan, Task

_FOREST_LOG_ODDS = -2.0  # Its prior, on the scale on which the dictionary's shapes sum to one.
_LEAST_SHARE = 1e-12  # Keeps shares out of the subnormal range, where arithmetic is slow.
# Residuals are clipped at the larger of 4 and sqrt(n) / 3. Clipping skewed ones gives them a mean,
# which the growing limit keeps too small for the hunt to find.
_LEAST_LIMIT, _LIMIT_DIVISOR = 4.0, 3


@dataclass(frozen=True)
class Portfolio:
    members: tuple[Dictionary | Scan, ...]
    forest: Forest | None
    root_weights: Floats
    correlation: Correlation

    @classmethod
    def prepare(
        cls, task: Task, dictionary: Dictionary | None, scans: Sequence[Scan], n_trees: int
    ) -> Portfolio:
        """A forest mixes all its variables, so it cannot keep to several allowed sets."""
        members: tuple[Dictionary | Scan, ...] = (dictionary, *scans) if dictionary else (*scans,)
        free = task.allowed is None or len(task.allowed) == 1 or not members
        forest = Forest.prepare(task, n_trees) if free else None
        return cls(members, forest, task.root_weights, task.correlation)

    def on(self, rows: Ints) -> Portfolio:
        members = tuple(member.on(rows) for member in self.members)
        forest = self.forest and self.forest.on(rows)
        return Portfolio(members, forest, self.root_weights[rows], self.correlation.on(rows))

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        residuals = winsorised(residuals)
        found = [member(residuals, rows)[:2] for member in self.members]
        if self.forest:
            rough = self.forest(residuals, rows, rng)
            out_of_bag = _unit(rough[:, rows] * self.root_weights[rows])
            variance = len(rows) * self.correlation.design_effect(out_of_bag, rows)
            z = np.einsum("ij,ij->i", out_of_bag, residuals) / variance**0.5
            found.append((rough, _FOREST_LOG_ODDS + np.maximum(z, 0) ** 2 / 2))
        functions, log_odds = zip(*found, strict=True)
        if len(found) == 1:
            return np.asarray(functions[0])
        shares = softmax(np.array(log_odds), axis=0).clip(_LEAST_SHARE)
        for function, share in zip(functions, shares, strict=True):
            function *= share[:, None] / root_mean_square(function * self.root_weights)
        return np.asarray(sum(functions[1:], functions[0]))


def winsorised(residuals: Floats) -> Floats:
    """Rows of residuals with unit variance and no outliers."""
    limit = max(_LEAST_LIMIT, residuals.shape[1] ** 0.5 / _LIMIT_DIVISOR)
    return _unit(np.clip(_unit(residuals), -limit, limit))


def _unit(vectors: Floats) -> Floats:
    return vectors / root_mean_square(vectors)
