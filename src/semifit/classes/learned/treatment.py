"""A two-valued covariate t outside z, beside which the hunt is for b in (t - E(t | z)) b(z)."""

import numpy as np

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.splines.covered import spans
from semifit.classes.splines.space import Space
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates, polynomials
from semifit.solvers.projector import DenseProjector

# Floors on the weights, whose logs are taken, and on a row's share of the information.
_WEIGHT_FLOOR, _INFORMATION_FLOOR = 1e-6, 1e-8


def treatment_column(space: Space, seen: Covariates, outside: Ints) -> int | None:
    """The one column `outside` z, if it has two values and its own unpenalised term."""
    if len(outside) != 1 or seen.variable[outside[0]] in seen.factors:
        return None
    x, free = seen.values[outside[0]], space.design.unpenalised.matrix
    own = len(np.unique(x)) == 2 and spans(free, number_rows([x], len(x)))
    return int(outside[0]) if own else None


def centred_multiplier(
    task: Task, column: int, propensity: Floats, known: Floats | None
) -> tuple[Floats, Floats]:
    """t less its mean given z under the test's weights w, and the information in each row.

    `known` is t less the propensity, if the user gave that. The information is about
    E(w (t - its mean)^2 | z). It must not depend on a row's own arm.
    """
    weights = task.root_weights.astype(np.float64) ** 2 + _WEIGHT_FLOOR
    treated = task.covariates.values[column].astype(np.intp)
    # w is about trend(z) times a level for each arm.
    levels = np.bincount(treated, np.log(weights)) / np.bincount(treated)
    logs = np.log(weights) - levels[treated]
    u = np.delete(task.covariates.ranks, column, axis=0)
    basis = polynomials(u, np.ones(len(logs)), 2).reshape(-1, len(logs)).astype(np.float64)
    ridge = DenseProjector.of(basis.T, np.ones(len(logs)), np.full(len(basis), len(basis) / 2))
    trend = np.exp(logs - ridge.residuals(logs[None])[0])
    if known is None:
        left = treated - propensity
        trend /= (1 - propensity) / np.exp(levels[0]) + propensity / np.exp(levels[1])
    else:
        # Dividing by w leaves the mean exactly zero, whatever the trend.
        left = known * trend / weights
    information = propensity * (1 - propensity) * trend + _INFORMATION_FLOOR * trend.mean()
    return (left / np.sqrt(np.mean(weights * left**2))).astype(np.float32), information
