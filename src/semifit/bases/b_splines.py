"""P-splines (Eilers and Marx 1996): evenly spaced B-splines with a difference penalty."""

from functools import partial

import numpy as np
from scipy.interpolate import BSpline

from semifit.arrays import Floats
from semifit.bases.marginal import Marginal, from_parts

# mgcv widens the range that the knots cover by this share at each end.
_WIDENING = 0.001


def with_straight_tails(spline: BSpline, x: Floats, low: float, high: float) -> Floats:
    """A spline's columns, continued along their tangents outside (low, high)."""
    nearest = x.clip(low, high)
    columns, outside = np.asarray(spline(nearest)), nearest != x
    columns[outside] += (x - nearest)[outside, None] * spline(nearest[outside], 1)
    return columns


def _evaluate(knots: Floats, degree: int, x: Floats, coefficients: Floats) -> Floats:
    spline = BSpline(knots, coefficients, degree)
    return with_straight_tails(spline, x[:, 0], knots[degree], knots[-degree - 1])


def p_spline(x: Floats, k: int, degree: int, differences: int, knots: Floats | None) -> Marginal:
    """mgcv's "ps". Two `knots` give the range to cover."""
    if k <= max(degree, differences):
        raise ValueError(f"this `m` needs a `k` above {max(degree, differences)}")
    if knots is None or len(knots) == 2:
        ends = x if knots is None else knots
        places = (1 + 2 * _WIDENING) * np.arange(-degree, k + 1) / (k - degree) - _WIDENING
        knots = ends.min() + (np.ptp(ends) or 1.0) * places
    knots = np.sort(knots, axis=None)
    if len(knots) != k + degree + 1 or not knots[degree] <= x.min() <= x.max() <= knots[k]:
        raise ValueError(f"it needs 2 or {k + degree + 1} `knots` that cover the data")
    free = np.vander(np.linspace(-1, 1, k), differences, increasing=True)
    rough = np.eye(k, k - differences, -differences)
    for _ in range(differences):
        rough = rough.cumsum(axis=0)
    return from_parts(partial(_evaluate, knots, degree), free, rough, k)
