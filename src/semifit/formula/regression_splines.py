"""`bs` and `ns`: unpenalised splines, with the columns that R's splines package gives."""

from typing import Any

import numpy as np
from scipy.interpolate import BSpline

from semifit.arrays import Floats
from semifit.bases.b_splines import with_straight_tails
from semifit.formula.sizes import check_width
from semifit.formula.values import Memory, whole_number

_HIGHEST_DEGREE = 20  # Evaluating a B-spline costs the square of its degree.


def b_spline(
    memory: Memory,
    x: Floats,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3.0,
    intercept: Any = False,
    boundary_knots: Any = None,
) -> Floats:
    """B-splines, whose end pieces continue past the boundary as polynomials."""
    if not memory:
        degree = whole_number(degree, "degree", 1)
        if degree > _HIGHEST_DEGREE:
            raise ValueError(f"the limit for `degree` is {_HIGHEST_DEGREE}")
        inner, ends = _knots(x, df, knots, boundary_knots, degree + bool(intercept))
        memory["spline"] = _splines(inner, ends, degree, bool(intercept))
    return np.asarray(memory["spline"](x))


def natural_spline(
    memory: Memory,
    x: Floats,
    df: Any = None,
    knots: Any = None,
    intercept: Any = False,
    boundary_knots: Any = None,
) -> Floats:
    """The cubic B-splines' combinations that are straight at and beyond the boundary."""
    if not memory:
        inner, ends = _knots(x, df, knots, boundary_knots, 1 + bool(intercept))
        cubic = _splines(inner, ends, 3, bool(intercept))
        natural = np.linalg.qr(cubic(ends, 2).T + 0.0, mode="complete")[0][:, 2:]
        memory.update(spline=BSpline(cubic.t, cubic.c @ natural, 3), ends=ends)
    return with_straight_tails(memory["spline"], x, *memory["ends"])


def _splines(inner: Floats, ends: Floats, degree: int, intercept: bool) -> BSpline:
    knots = np.sort(np.concatenate([np.repeat(ends, degree + 1), inner]))
    return BSpline(knots, np.eye(len(inner) + degree + 1)[:, 1 - intercept :], degree)


def _knots(x: Floats, df: Any, knots: Any, boundary: Any, least: int) -> tuple[Floats, Floats]:
    """The inner and the boundary knots. `least` is the number of columns with no inner knot."""
    if x.ndim != 1 or not np.isfinite(x).all():
        raise ValueError("it takes one variable with finite values")
    ends = np.array([x.min(), x.max()]) if boundary is None else np.sort(np.ravel(boundary))
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise ValueError("it needs two different boundary knots, so the variable must vary")
    if knots is not None:
        inner = np.sort(np.ravel(knots))
        if not ((ends[0] < inner) & (inner < ends[1])).all():
            raise ValueError(f"the `knots` must lie between {ends[0]:g} and {ends[1]:g}")
        check_width(len(inner) + least, len(x), "A regression spline")
        return inner, ends
    count = 0 if df is None else whole_number(df, "df", least) - least
    check_width(count + least, len(x), "A regression spline")
    inner = np.quantile(x[(ends[0] <= x) & (x <= ends[1])], np.arange(1, count + 1) / (count + 1))
    # Ties can put a quantile on the boundary. R moves it an eighth of the way to the next knot.
    for end, other in (ends, ends[::-1]):
        rest = np.append(inner[inner != end], other)
        inner[inner == end] += (rest[np.abs(rest - end).argmin()] - end) / 8
    return inner, ends
