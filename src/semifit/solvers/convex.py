"""The minimum of sum a l(y, Xb + offset) + b'Sb / 2, for a convex loss that is no likelihood."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.losses import Convex, Objective
from semifit.solvers.design import Design
from semifit.solvers.quadratic import RIDGE

# The interior point method stops at this duality gap, and goes this share of the way to a boundary.
_ITERATIONS, _GAP, _TO_BOUNDARY = 200, 1e-10, 0.9995
# Only the sign of a residual beyond this many typical ones matters, and it would swamp the gap.
_FAR = 1e7
# Newton's method stops at this squared step in standard errors, or at rounding error in the fit.
_DECREMENT, _ROUNDING = 1e-14, 1e-13
# These shares of the mean curvature and of the diagonal keep a step defined where a loss is flat.
_LEAST_CURVATURE, _RIDGE = 1e-4, 0.01 * RIDGE
# A line search ends where the slope is between these shares of its first value.
_OVERSHOOT, _UNDERSHOOT = -0.01, 0.3


def minimise_convex(
    design: Design, loss: Convex, objective: Objective, penalty: Floats, start: Floats
) -> tuple[Floats, Floats, Floats]:
    """`objective` has the data. The result is the coefficients, the predictor and the scores."""
    if loss.kink is None:
        coefficients, score = _newton(design, loss, objective, penalty, start)
    else:
        coefficients, score = _interior_point(design, loss.kink, objective, penalty)
    return coefficients, design.matrix @ coefficients + objective.offset, score


def _interior_point(
    design: Design, tau: float, objective: Objective, penalty: Floats
) -> tuple[Floats, Floats]:
    """By a primal-dual interior point method with Mehrotra's correction.

    The residual is u - v, and the score d lies between tau - 1 and tau, with slacks s and t to
    those ends. At the minimum u s = v t = 0. A row that the fit passes through gets the score that
    balances the others, its regression rank score.
    """
    x, a = design.matrix, objective.weights / objective.weights.mean()
    y = objective.y - objective.offset
    shift = np.zeros(x.shape[1])
    shift[: design.n_free] = np.median(y) * x[:, : design.n_free].mean(axis=0)
    y = y - x @ shift
    unit = float(np.median(np.abs(y)) or np.abs(y).mean() or 1.0)
    y, penalty = (y / unit).clip(-_FAR, _FAR), penalty * unit / objective.weights.mean()
    b, s, t = np.zeros(x.shape[1]), np.full(len(y), tau), np.full(len(y), 1 - tau)
    u, v = np.maximum(y, 0) + 1, np.maximum(-y, 0) + 1
    for _ in range(_ITERATIONS):
        gap = a @ (u * s + v * t) / (2 * len(y))
        if gap < _GAP:
            break
        weight = 1 / (u / s + v / t)
        factor = _factor(design, a * weight, penalty)
        residuals, upper, lower = y - x @ b, np.zeros(len(y)), np.zeros(len(y))
        for corrected in (False, True):
            target = residuals - upper / s + lower / t
            step = cho_solve(factor, a * (tau - s + weight * target) @ x - penalty * b)
            dd = weight * (target - x @ step)
            du, dv = (upper + u * dd) / s - u, (lower - v * dd) / t - v
            fastest = max((-du / u).max(), (-dv / v).max(), (dd / s).max(), (-dd / t).max())
            size = 1 / max(fastest / _TO_BOUNDARY, 1)
            if not corrected:
                products = (u + size * du) * (s - size * dd) + (v + size * dv) * (t + size * dd)
                aim = gap * (a @ products / (2 * len(y)) / gap) ** 3
                upper, lower = aim + size * du * dd, aim - size * dv * dd
        b, u, v, s, t = b + size * step, u + size * du, v + size * dv, s - size * dd, t + size * dd
    return shift + unit * b, tau - s


def _newton(
    design: Design, loss: Convex, objective: Objective, penalty: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """By Newton's method. The loss is unknown, so each step goes until its slope is near 0."""
    x, a, b = design.matrix, objective.weights, start

    def descending(f: Floats, b: Floats, step: Floats, move: Floats, size: float) -> float:
        pull = a * loss.score(objective.y, f + size * move) @ move
        return float(np.nan_to_num(pull - penalty * (b + size * step) @ step, nan=-np.inf))

    for _ in range(_ITERATIONS):
        f = x @ b + objective.offset
        score, curvature = loss.score(objective.y, f), a * loss.curvature(objective.y, f)
        if not np.isfinite(score).all():
            raise SemifitError("The loss's `score` must be finite, at f = 0 too.")
        gradient, typical = a * score @ x - penalty * b, curvature.mean() or 1.0
        curvature = curvature + _LEAST_CURVATURE * typical * (a > 0)
        step = cho_solve(_factor(design, curvature, penalty), gradient)
        move, decrement = x @ step, float(gradient @ step)
        if decrement <= _DECREMENT * np.mean((a * score) ** 2) / typical:
            return b, score
        size = _line_search(partial(descending, f, b, step, move), decrement)
        if np.abs(size * move).max() <= _ROUNDING * np.abs(f).max():
            return b, score
        b = b + size * step
    return b, loss.score(objective.y, x @ b + objective.offset)


def _line_search(descending: Callable[[float], float], first: float) -> float:
    """A step at which a falling function has lost most of its `first` value, but kept its sign."""
    low, high, size = 0.0, np.inf, 1.0
    for _ in range(_ITERATIONS):
        value = descending(size)
        if _OVERSHOOT * first <= value <= _UNDERSHOOT * first:
            return size
        low, high = (size, high) if value > 0 else (low, size)
        size = 2 * size if high == np.inf else (low + high) / 2
    if high == np.inf:
        raise SemifitError(
            "The loss has no minimum. Check the sign of `score`: it is minus the derivative in f, "
            "as y - f is for squared error."
        )
    return low


def _factor(design: Design, weights: Floats, penalty: Floats) -> Any:
    gram = design.gram(weights)
    gram += np.diag(penalty + _RIDGE * (gram.diagonal() + weights.mean()))
    return cho_factor(gram, check_finite=False)
