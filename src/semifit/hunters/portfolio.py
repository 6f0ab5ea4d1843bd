"""The default hunter: the dictionary, the scans and the forest, weighted by their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
from scipy.special import softmax

from semifit.arrays import Floats, Ints, root_mean_square
from semifit.dependence import Correlation
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.forest import Forest
from semifit.hunters.task import Scan, Task

_FOREST_LOG_ODDS = -2.0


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
        found = [member(residuals, rows) for member in self.members]
        if self.forest:
            rough = self.forest(residuals, rows, rng)
            out_of_bag = _unit(rough[:, rows] * self.root_weights[rows])
            variance = len(rows) * self.correlation.design_effect(out_of_bag, rows)
            z = np.einsum("ij,ij->i", out_of_bag, residuals) / variance**0.5
            found.append((rough, _FOREST_LOG_ODDS + np.maximum(z, 0) ** 2 / 2))
        functions, log_odds = zip(*found, strict=True)
        if len(found) == 1:
            return np.asarray(functions[0])
        # The floor keeps the shares out of the subnormal range, where arithmetic is slow.
        shares = softmax(np.array(log_odds), axis=0).clip(1e-12)
        for function, share in zip(functions, shares, strict=True):
            function *= share[:, None] / root_mean_square(function * self.root_weights)
        return np.asarray(reduce(iadd, functions))


def winsorised(residuals: Floats) -> Floats:
    """Rows of residuals with unit variance and no outliers.

    Clipping skewed residuals gives them a mean. The limit grows as sqrt(n), so that this stays too
    small for the hunt to find.
    """
    limit = max(4.0, residuals.shape[1] ** 0.5 / 3)
    return _unit(np.clip(_unit(residuals), -limit, limit))


def _unit(vectors: Floats) -> Floats:
    return vectors / root_mean_square(vectors)
