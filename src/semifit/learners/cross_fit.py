"""A scikit-learn regressor's cross-fitted predictions, as one column of a basis."""

from functools import partial
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.bases.marginal import Marginal
from semifit.learners.estimators import fit_and_predict

_FOLDS = 5  # More would give each fit more rows, and cost a fit each.


def _average(models: list[Any], z: Floats, coefficients: Floats) -> Floats:
    """On new rows, the mean of the folds' models."""
    mean = np.mean([np.ravel(model.predict(z)) for model in models], axis=0)
    return np.asarray(mean[:, None] @ coefficients)


def cross_fitted(
    estimator: Any,
    z: Floats,
    target: Floats,
    weights: Floats,
    units: Ints,
    rng: np.random.Generator,
) -> tuple[Marginal, Floats]:
    """The part and its column, in which no row's value has seen its own unit's target."""
    folds = (rng.permutation(units.max() + 1) % _FOLDS)[units]
    column, models, seed = np.empty(len(z)), [], int(rng.integers(2**31))
    for fold in np.unique(folds):
        held, rows = folds == fold, (folds != fold) & (weights > 0)
        training = (z[rows], target[rows], weights[rows] / weights[rows].mean())
        model, column[held] = fit_and_predict(estimator, "learner", *training, z[held], seed)
        models.append(model)
    unit = np.array([[1 / (column.std() or 1.0)]])
    return Marginal(partial(_average, models), unit, np.ones(1), 1, False), column[:, None] @ unit
