"""Newton's method over the log smoothing parameters."""

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import TINY, Floats
from semifit.solvers.criteria import Criterion
from semifit.solvers.quadratic import Point, Quadratic

# By default a search ends at this slope or after so many steps, which trades digits for time.
_TOLERANCE, _STEPS = 1e-5, 100
# Newton's steps are capped at this length, and halved at most so often until the criterion falls.
_LONGEST_STEP, _HALVINGS = 4.0, 14
# With fewer degrees of freedom than this left under a penalty, the criterion is nearly flat and
# Newton's steps are near one unit. One over the next length leaps instead: back to that many edf,
# or on to this share of the tolerance.
_STRAIGHT, _CRAWL, _OF_TOLERANCE = 0.3, 0.85, 0.1
# Slopes there shrink with the edf, so the tolerance does. Neither falls under these floors.
_LEAST_EDF, _LEAST_SHARE = 1e-12, 1e-4
# A penalty does nothing or everything this far in its logarithm from halving the extreme columns.
# A curve that plunges over a run of zeros is held by far less than any one column's information.
_BELOW, _ABOVE = 26, 16
# A penalty is plausible if it raises the criterion by under this. So many bisections find the edge.
_PLAUSIBLE, _BISECTIONS = 2, 8


def choose_smoothing(
    quadratic: Quadratic,
    criterion: Criterion,
    start: Floats | None = None,
    tolerance: float = _TOLERANCE,
    steps: int = _STEPS,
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
        edf = np.maximum(shares @ (1 - point.shrinkage.diagonal()), _LEAST_EDF)
        # Near a straight line the criterion is about c edf + O(edf^2), with edf ~ exp(-rho). There
        # a small slope may still lead downhill, and Newton's steps of one unit would crawl.
        rising = gradient > tolerance * np.minimum(1, edf / _OF_TOLERANCE + _LEAST_SHARE)
        moving = (rising & (here > low)) | ((gradient < -tolerance) & (here < high))
        if not moving.any():
            break
        step = np.zeros(len(here))
        step[moving] = _newton_step(gradient[moving], hessian[moving][:, moving])
        if edf.min() < _STRAIGHT:
            leap = np.log(edf / np.where(rising, _STRAIGHT, tolerance * _OF_TOLERANCE))
            flat = moving & (edf < _STRAIGHT) & (np.where(rising, -step, step) > _CRAWL)
            step = np.where(flat & (leap / (step + TINY) > 1), leap, step)
        for halvings in range(_HALVINGS):
            trial = Point(quadratic, (here + step / 2**halvings).clip(low, high))
            if trial.definite and (lower := criterion.value(trial)) < value:
                point, value = trial, lower
                break
        else:
            break
    return point


def lightest_smoothing(quadratic: Quadratic, criterion: Criterion, best: Floats) -> Floats:
    """For each log smoothing parameter, about the least that is plausible."""
    if not len(best):
        return best
    low, high = _range(quadratic)[0], best.copy()
    limit = criterion.value(Point(quadratic, best)) + _PLAUSIBLE
    for j in range(len(best)):
        for _ in range(_BISECTIONS):
            middle = (low[j] + high[j]) / 2
            point = Point(quadratic, np.where(np.arange(len(best)) == j, middle, best))
            (high if point.definite and criterion.value(point) < limit else low)[j] = middle
    return high


def _range(quadratic: Quadratic) -> tuple[Floats, Floats, Floats]:
    """Bounds past which a penalty does nothing or everything, and a start between them."""
    design = quadratic.design
    information = (np.abs(quadratic.gram.diagonal()) + quadratic.ridge)[design.n_free :]
    # A column is shrunk by half where the smoothing parameter is the reciprocal of its `strength`.
    strength = design.penalties / information
    middle = design.penalties.sum(axis=1) / ((strength > 0) @ information)
    weakest = strength.min(axis=1, where=strength > 0, initial=np.inf)
    low, high = -np.log(strength.max(axis=1)) - _BELOW, _ABOVE - np.log(weakest)
    return low, design.head_start - np.log(middle), high


def _newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """A descent step, also where the Hessian is not positive definite."""
    curvature, axes, _ = lapack.dsyev(hessian)
    slope = gradient @ axes
    curvature = np.maximum(np.abs(curvature), np.abs(slope) / _LONGEST_STEP + TINY)
    return np.asarray(axes @ (-slope / curvature))
