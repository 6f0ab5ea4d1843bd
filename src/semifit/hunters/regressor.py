"""A scikit-learn regressor as the hunter."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.hunters.conditions import combined
from semifit.hunters.task import Task
from semifit.learners.estimators import fit_and_predict, settings


@dataclass(frozen=True)
class External:
    """What another library's regression sees. `covariates` has the rows and their copies."""

    covariates: Floats
    signs: Floats
    root_weights: Floats

    def on(self, rows: Ints) -> Self:
        covariates, root_weights = self.covariates[:, rows], self.root_weights[rows]
        return replace(self, covariates=covariates, root_weights=root_weights)


@dataclass(frozen=True)
class Regressor(External):
    """Each hunt fits a fresh clone."""

    estimator: Any
    config: dict[str, Any]

    @classmethod
    def prepare(cls, task: Task, estimator: Any) -> Regressor:
        values, root_weights = task.covariates.values, task.root_weights.astype(np.float64)
        standard = (values - values.mean(axis=1)[:, None]) / values.std(axis=1)[:, None]
        return cls(*task.with_permuted(standard), root_weights, estimator, settings())

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        root_weights, seed = self.root_weights[rows], int(rng.integers(2**31))
        seen, every = self.covariates[0, rows], np.concatenate(self.covariates)
        targets = residuals / np.where(root_weights == 0, np.inf, root_weights)
        fit = partial(fit_and_predict, self.estimator, "hunter", seen, config=self.config)
        hunted = [fit(target, root_weights**2, every, seed)[1] for target in targets]
        return combined(np.array(hunted, np.float32), self.signs)
