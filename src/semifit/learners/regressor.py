"""A scikit-learn regressor: how it is checked and fitted, and its use as a hunter."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import SemifitError
from semifit.learners.task import Task, combined


@dataclass(frozen=True)
class Regressor:
    """Each hunt fits a fresh clone. `covariates` has the rows and their twins."""

    estimator: Any
    covariates: Floats
    signs: Floats
    scale: Floats

    @classmethod
    def prepare(cls, task: Task, estimator: Any) -> Regressor:
        values = task.covariates.values
        standard = (values - values.mean(axis=1)[:, None]) / values.std(axis=1)[:, None]
        return cls(estimator, *task.with_twins(standard), task.scale.astype(np.float64))

    def on(self, rows: Ints) -> Regressor:
        return replace(self, covariates=self.covariates[:, rows], scale=self.scale[rows])

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        scale, seed = self.scale[rows], int(rng.integers(2**31))
        seen, every = self.covariates[0, rows], np.concatenate(self.covariates)
        targets = residuals / np.where(scale == 0, np.inf, scale)
        hunted = [
            fit_and_predict(self.estimator, "hunter", seen, target, scale**2, every, seed)[1]
            for target in targets
        ]
        return combined(np.array(hunted, np.float32), self.signs)


def fit_and_predict(
    estimator: Any, role: str, x: Floats, target: Floats, weights: Floats, new: Floats, seed: int
) -> tuple[Any, Floats]:
    """A fitted clone and its predictions at `new`. `seed` goes where the user gave none."""
    from sklearn.base import clone

    unseeded = {
        name: seed
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }
    model, name = clone(estimator).set_params(**unseeded), type(estimator).__name__
    options = {weight_keyword(estimator, role): weights}
    try:
        predicted = np.ravel(model.fit(x, target, **options).predict(new))
    except Exception as error:
        raise SemifitError(f"The {role} {name} failed on {len(x):,} rows: {error}") from error
    if not np.isfinite(predicted).all():
        raise SemifitError(f"The {role} {name} predicted NaN or infinity.")
    return model, predicted


def weight_keyword(estimator: Any, role: str) -> str:
    """The argument of `fit` that takes sample weights. A pipeline passes it to its last step."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "predict", "get_params")
    ):
        others = 'None, "grf"' if role == "hunter" else "None"
        raise SemifitError(
            f"`{role}` must be {others} or an instance of a scikit-learn regressor, such as "
            f"`RandomForestRegressor()`; got {estimator!r}."
        )
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last, role)}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" not in parameters and all(
        p.kind != p.VAR_KEYWORD for p in parameters.values()
    ):
        raise SemifitError(
            f"The {role} {type(estimator).__name__} does not accept `sample_weight`, which "
            "weighted fits need. Choose a regressor that does."
        )
    return "sample_weight"
