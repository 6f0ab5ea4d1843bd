"""The default hunter: the dictionary and the forest, weighted by their evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from semifit.arrays import Floats, Ints, root_mean_square
from semifit.groups import group_sums
from semifit.learners.dictionary import Dictionary
from semifit.learners.forest import Forest
from semifit.learners.task import Task

_FOREST_LOG_ODDS = -2.0


@dataclass(frozen=True)
class Portfolio:
    dictionary: Dictionary | None
    forest: Forest | None
    correlation: float

    @classmethod
    def prepare(cls, task: Task, dictionary: Dictionary | None, n_trees: int) -> Portfolio:
        """A forest mixes all its variables, so it cannot keep to several allowed sets."""
        free = task.allowed is None or len(task.allowed) == 1 or dictionary is None
        return cls(dictionary, Forest.prepare(task, n_trees) if free else None, task.correlation)

    def on(self, rows: Ints) -> Portfolio:
        return Portfolio(
            self.dictionary and self.dictionary.on(rows),
            self.forest and self.forest.on(rows),
            self.correlation,
        )

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        residuals = tamed(residuals)
        if self.forest is None:
            assert self.dictionary is not None
            return self.dictionary(residuals, rows)[0]
        rough, scale = self.forest(residuals, rows, rng), self.forest.scale
        if self.dictionary is None:
            return rough
        smooth, log_bayes_factor = self.dictionary(residuals, rows)
        z = self._evidence(_unit(rough[:, rows] * scale[rows]), residuals, self.forest.units[rows])
        share = expit(_FOREST_LOG_ODDS + np.maximum(z, 0) ** 2 / 2 - log_bayes_factor)[:, None]
        rough *= share / root_mean_square(rough * scale)
        smooth *= (1 - share) / root_mean_square(smooth * scale)
        return rough + smooth

    def _evidence(self, out_of_bag: Floats, residuals: Floats, units: Ints) -> Floats:
        """The z-score of the residuals along the forest's predictions."""
        variance = np.full(len(residuals), len(units), np.float32)
        if self.correlation > 0:
            shared = np.sum(group_sums(out_of_bag, units) ** 2, axis=1)
            variance += self.correlation * (shared - variance)
        return np.asarray(np.einsum("ij,ij->i", out_of_bag, residuals) / np.sqrt(variance))


def tamed(residuals: Floats) -> Floats:
    """Rows of residuals with unit variance and no outliers.

    Clipping skewed residuals gives them a mean. The limit grows as sqrt(n), so that this stays too
    small for the hunt to find.
    """
    limit = max(4.0, residuals.shape[1] ** 0.5 / 3)
    return _unit(np.clip(_unit(residuals), -limit, limit))


def _unit(vectors: Floats) -> Floats:
    return vectors / root_mean_square(vectors)
