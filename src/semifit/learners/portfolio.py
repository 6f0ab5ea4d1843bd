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
    forest: Forest
    correlation: float

    @classmethod
    def prepare(cls, task: Task, n_trees: int) -> "Portfolio":
        return cls(Dictionary.prepare(task), Forest.prepare(task, n_trees), task.correlation)

    def on(self, rows: Ints) -> "Portfolio":
        return Portfolio(
            self.dictionary and self.dictionary.on(rows), self.forest.on(rows), self.correlation
        )

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        # Clipping skewed residuals gives them a mean. The limit grows as sqrt(n), so that this
        # stays too small for the hunt to find.
        limit = max(4.0, len(rows) ** 0.5 / 3)
        residuals = _unit(np.clip(_unit(residuals), -limit, limit))
        rough, scale = self.forest(residuals, rows, rng), self.forest.scale
        if self.dictionary is None:
            return rough
        smooth, log_bayes_factor = self.dictionary(residuals, rows)
        z = self._evidence(_unit(rough[:, rows] * scale[rows]), residuals, rows)
        share = expit(_FOREST_LOG_ODDS + np.maximum(z, 0) ** 2 / 2 - log_bayes_factor)[:, None]
        rough *= share / root_mean_square(rough * scale)
        smooth *= (1 - share) / root_mean_square(smooth * scale)
        return rough + smooth

    def _evidence(self, out_of_bag: Floats, residuals: Floats, rows: Ints) -> Floats:
        """The z-score of the residuals along the forest's predictions."""
        variance = np.full(len(residuals), len(rows), np.float32)
        if self.correlation > 0:
            shared = np.sum(group_sums(out_of_bag, self.forest.units[rows]) ** 2, axis=1)
            variance += self.correlation * (shared - variance)
        return np.asarray(np.einsum("ij,ij->i", out_of_bag, residuals) / np.sqrt(variance))


def _unit(vectors: Floats) -> Floats:
    return vectors / root_mean_square(vectors)
