"""A scikit-learn regressor as a hunter."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import SemifitError
from semifit.learners.task import Task


@dataclass(frozen=True)
class Regressor:
    """Each hunt fits a fresh clone. `keyword` is the name under which it takes the weights."""

    estimator: Any
    keyword: str
    covariates: Floats
    scale: Floats

    @classmethod
    def prepare(cls, task: Task, estimator: Any) -> "Regressor":
        values = task.covariates.values.T
        standard = (values - values.mean(axis=0)) / values.std(axis=0)
        return cls(estimator, weight_keyword(estimator), standard, task.scale.astype(np.float64))

    def on(self, rows: Ints) -> "Regressor":
        return replace(self, covariates=self.covariates[rows], scale=self.scale[rows])

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        from sklearn.base import clone

        scale, seed = self.scale[rows], int(rng.integers(2**31))
        unseeded = {
            name: seed
            for name, value in self.estimator.get_params().items()
            if name.endswith("random_state") and value is None
        }
        hunted = np.empty((len(residuals), len(self.scale)), np.float32)
        for out, target in zip(hunted, residuals / scale, strict=True):
            model = clone(self.estimator).set_params(**unseeded)
            try:
                model.fit(self.covariates[rows], target, **{self.keyword: scale**2})
                out[:] = np.ravel(model.predict(self.covariates))
            except Exception as error:
                raise SemifitError(
                    f"The hunter {type(model).__name__} failed on {len(rows):,} rows: {error}"
                ) from error
        if not np.isfinite(hunted).all():
            raise SemifitError(f"The hunter {type(model).__name__} predicted NaN or infinity.")
        return hunted


def weight_keyword(estimator: Any) -> str:
    """The argument of `fit` that takes sample weights. A pipeline passes it to its last step."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "predict", "get_params")
    ):
        raise SemifitError(
            '`hunter` must be None, "grf" or an instance of a scikit-learn regressor, such as '
            f"`RandomForestRegressor()`; got {estimator!r}."
        )
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" not in parameters and all(
        p.kind != p.VAR_KEYWORD for p in parameters.values()
    ):
        raise SemifitError(
            f"The hunter {type(estimator).__name__} does not accept `sample_weight`, which the "
            "weighted hunt needs. Choose a regressor that does."
        )
    return "sample_weight"
