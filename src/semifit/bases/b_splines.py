"""P-splines (Eilers and Marx 1996): evenly spaced B-splines with a difference penalty."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from semifit.arrays import Floats
from semifit.bases.marginal import Marginal, from_parts


def with_straight_tails(spline: BSpline, x: Floats, low: float, high: float) -> Floats:
    """A spline's columns, continued along their tangents outside (low, high)."""
    nearest = x.clip(low, high)
    columns, outside = np.asarray(spline(nearest)), nearest != x
    columns[outside] += (x - nearest)[outside, None] * spline(nearest[outside], 1)
    return columns


@dataclass(frozen=True)
class BSplines:
    knots: Floats
    degree: int

    def __call__(self, x: Floats, coefficients: Floats) -> Floats:
        spline = BSpline(self.knots, coefficients, self.degree)
        return with_straight_tails(spline, x[:, 0], *self.knots[[self.degree, -self.degree - 1]])


def p_spline(x: Floats, k: int, degree: int, differences: int, knots: Floats | None) -> Marginal:
    """mgcv's "ps". Two `knots` give the range to cover, which is widened by a thousandth."""
    if k <= max(degree, differences):
        raise ValueError(f"this `m` needs a `k` above {max(degree, differences)}")
    if knots is None or len(knots) == 2:
        ends = x if knots is None else knots
        low, span = ends.min(), np.ptp(ends) or 1.0
        knots = low + span * (1.002 * np.arange(-degree, k + 1) / (k - degree) - 0.001)
    knots = np.sort(knots, axis=None)
    if len(knots) != k + degree + 1 or not knots[degree] <= x.min() <= x.max() <= knots[k]:
        raise ValueError(f"it needs 2 or {k + degree + 1} `knots` that cover the data")
    free = np.vander(np.linspace(-1, 1, k), differences, increasing=True)
    rough = np.eye(k, k - differences, -differences)
    for _ in range(differences):
        rough = rough.cumsum(axis=0)
    return from_parts(BSplines(knots, degree), free, rough, k)
