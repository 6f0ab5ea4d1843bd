"""Newton's method over the log smoothing parameters."""

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import Floats
from semifit.solvers.criteria import Criterion
from semifit.solvers.quadratic import Point, Quadratic

_LONGEST_STEP = 4.0
# With fewer degrees of freedom than this left under a penalty, the criterion is nearly flat.
_STRAIGHT = 0.3


def choose_smoothing(
    quadratic: Quadratic,
    criterion: Criterion,
    start: Floats | None = None,
    tolerance: float = 1e-5,
    steps: int = 100,
) -> Point:
    """Descend from `start` until no slope exceeds `tolerance`, or for `steps` steps.

    A NaN in `start` takes the default, which shrinks only the roughest columns. mgcv starts there
    too, so where the criterion has several minima the two mostly reach the same one.
    """
    design = quadratic.design
    if not design.n_smoothing:
        return Point(quadratic, np.empty(0))
    low, middle, high = _range(quadratic)
    start = middle if start is None else np.where(np.isnan(start), middle, start)
    point = Point(quadratic, start.clip(low, high))
    value = criterion.value(point)
    for _ in range(steps):
        here = point.log_smoothing
        shares = np.exp(here)[:, None] * design.penalties / point.penalty
        gradient, hessian = criterion.derivatives(point, shares)
        edf = np.maximum(shares @ (1 - point.shrinkage.diagonal()), 1e-12)
        # Near a straight line the criterion is about c edf + O(edf^2), with edf ~ exp(-rho). There
        # a small slope may still lead downhill, and Newton's steps of one unit would crawl.
        rising = gradient > tolerance * np.minimum(1, 10 * edf + 1e-4)
        moving = (rising & (here > low)) | ((gradient < -tolerance) & (here < high))
        if not moving.any():
            break
        step = np.zeros(len(here))
        step[moving] = _newton_step(gradient[moving], hessian[moving][:, moving])
        if edf.min() < _STRAIGHT:
            leap = np.log(edf / np.where(rising, _STRAIGHT, tolerance / 10))
            flat = moving & (edf < _STRAIGHT) & (np.where(rising, -step, step) > 0.85)
            step = np.where(flat & (leap / (step + 1e-300) > 1), leap, step)
        for halvings in range(14):
            trial = Point(quadratic, (here + step / 2**halvings).clip(low, high))
            if trial.definite and (lower := criterion.value(trial)) < value:
                point, value = trial, lower
                break
        else:
            break
    return point


def lightest_smoothing(quadratic: Quadratic, criterion: Criterion, best: Floats) -> Floats:
    """For each log smoothing parameter, about the least that raises the criterion by under 2."""
    if not len(best):
        return best
    low, high = _range(quadratic)[0], best.copy()
    limit = criterion.value(Point(quadratic, best)) + 2
    for j in range(len(best)):
        for _ in range(8):
            middle = (low[j] + high[j]) / 2
            point = Point(quadratic, np.where(np.arange(len(best)) == j, middle, best))
            (high if point.definite and criterion.value(point) < limit else low)[j] = middle
    return high


def _range(quadratic: Quadratic) -> tuple[Floats, Floats, Floats]:
    """Bounds past which a penalty does nothing or everything, and a start between them.

    A curve that plunges over a run of zeros is held by far less than any one column's information.
    """
    design = quadratic.design
    information = (np.abs(quadratic.gram.diagonal()) + quadratic.ridge)[design.n_free :]
    # A column is shrunk by half where the smoothing parameter is the reciprocal of its `strength`.
    strength = design.penalties / information
    middle = design.penalties.sum(axis=1) / ((strength > 0) @ information)
    weakest = strength.min(axis=1, where=strength > 0, initial=np.inf)
    return (
        -np.log(strength.max(axis=1)) - 26,
        design.head_start - np.log(middle),
        16 - np.log(weakest),
    )


def _newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """A descent step, also where the Hessian is not positive definite."""
    curvature, axes, _ = lapack.dsyev(hessian)
    slope = gradient @ axes
    curvature = np.maximum(np.abs(curvature), np.abs(slope) / _LONGEST_STEP + 1e-300)
    return np.asarray(axes @ (-slope / curvature))
