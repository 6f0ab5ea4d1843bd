"""Natural and cyclic cubic splines, whose coefficients are their values at the knots."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import Floats
from semifit.bases.knots import distinct_values, evenly_through
from semifit.bases.marginal import Marginal, from_parts
from semifit.compiled import compiled

# `by_density` weights roughness by the gap between knots to this power, which is halfway between
# measuring it in x and in its rank.
_GAP_POWER = 1.5


@dataclass(frozen=True)
class Cubic:
    """Knots are on the scale (x - origin) / width, where they run from 0 to 1.

    Beyond them a natural spline is straight, and a cyclic one repeats.
    """

    origin: float
    width: float
    knots: Floats
    cyclic: bool = False

    @classmethod
    def through(cls, knots: Floats, cyclic: bool = False) -> Cubic:
        origin, width = knots[0], knots[-1] - knots[0]
        return cls(origin, width, (knots - origin) / width, cyclic)

    @property
    def lines(self) -> Floats:
        return np.vander(self.knots - 0.5, 2, increasing=True)

    def __call__(self, x: Floats, values: Floats) -> Floats:
        t = (x[:, 0] - self.origin) / self.width
        second: Floats
        if self.cyclic:
            band, jumps = _cyclic_system(self.knots)
            second = np.linalg.solve(band, jumps @ values)
            t, values, second = t % 1, *(np.vstack([each, each[:1]]) for each in (values, second))
        else:
            second = _natural_second_derivatives(self.knots, values)
        columns = np.empty((values.shape[1], len(t)))
        _interpolate(t, self.knots, np.concatenate([values, second]).T.copy(), columns)
        return columns.T


def cubic_regression(x: Floats, k: int, knots: Floats | None, by_density: bool = False) -> Marginal:
    """mgcv's "cr". The penalty is the integral of f''^2.

    `by_density` lightens it where knots are close, so that a curve in a skewed variable may bend
    fastest where the data are dense.
    """
    if knots is None:
        knots = evenly_through(distinct_values(x), k)
    elif len(knots) != k or len(knots := distinct_values(knots)) != k:
        raise ValueError(f"it needs k = {k} different `knots`")
    spline = Cubic.through(knots)
    return from_parts(spline, spline.lines, _unit_roughness(spline.knots, by_density), len(knots))


def cyclic_cubic(x: Floats, k: int, knots: Floats | None) -> Marginal:
    """mgcv's "cc". Two `knots` give the ends of the period, and the rest follow the data."""
    if knots is None or len(knots) == 2:
        knots = evenly_through(distinct_values(x if knots is None else np.append(x, knots)), k)
    elif len(knots) != k or len(knots := distinct_values(knots)) != k:
        raise ValueError(f"it needs 2 or k = {k} different `knots`")
    spline = Cubic.through(knots, cyclic=True)
    band, jumps = _cyclic_system(spline.knots)
    # Roughness is |L^-1 D f|^2 with B = LL', and only the constant has none.
    _, sizes, axes = np.linalg.svd(np.linalg.solve(np.linalg.cholesky(band), jumps))
    return from_parts(spline, np.ones((len(band), 1)), axes[:-1].T / sizes[:-1], len(knots))


def _unit_roughness(knots: Floats, by_density: bool) -> Floats:
    """Values at the knots of splines that are orthonormal in the integral of f''^2.

    With m the inner second derivatives, that integral is m'Bm and the slope jumps by Bm.
    """
    gaps, inner = knots[1:] - knots[:-1], len(knots) - 2
    band = np.diag(gaps[:-1] + gaps[1:]) / 3
    band.flat[inner :: inner + 1] = gaps[1:-1] / 6
    jumps = np.linalg.cholesky(band)
    if by_density:
        jumps /= band.diagonal() ** (_GAP_POWER / 2)
    values = np.zeros((len(knots), inner))
    values[2:] = (gaps[1:, None] * jumps.cumsum(axis=0)).cumsum(axis=0)
    return values


def _natural_second_derivatives(knots: Floats, values: Floats) -> Floats:
    """Those of the natural splines through `values`: zero at both ends."""
    gaps = knots[1:] - knots[:-1]
    slopes = (values[1:] - values[:-1]) / gaps[:, None]
    jumps, diagonal, beside = np.zeros(values.shape), np.ones(len(knots)), gaps / 6
    jumps[1:-1], diagonal[1:-1] = slopes[1:] - slopes[:-1], (gaps[:-1] + gaps[1:]) / 3
    beside[0] = beside[-1] = 0
    return np.asarray(lapack.dptsv(diagonal, beside, jumps)[2]) if values.size else jumps


def _cyclic_system(knots: Floats) -> tuple[Floats, Floats]:
    """B and D in B m = D f, which gives the second derivatives m from the values f."""
    gaps, start = np.diff(knots), np.eye(len(knots) - 1)
    end = np.roll(start, 1, axis=1)
    band = (start.T * gaps @ (2 * start + end) + end.T * gaps @ (start + 2 * end)) / 6
    return band, -(end - start).T / gaps @ (end - start)


@compiled
def _interpolate(t: Floats, knots: Floats, table: Floats, columns: Floats) -> None:
    """Each row of `table` has a spline's values and then its second derivatives at the knots."""
    count, batch = len(knots), 512
    lefts, weights = np.empty(batch, np.uintp), np.empty((4, batch))
    for start in range(0, len(t), batch):
        part = t[start : start + batch]
        # The points take each step of the bisection together, so that none waits on its last.
        lefts[:], span = 0, count - 1
        while span > 1:
            half = np.uintp(span >> 1)
            for i in range(len(part)):
                lefts[i] += half * np.uintp(knots[lefts[i] + half] < part[i])
            span -= span >> 1
        for i in range(len(part)):
            gap = knots[1:][lefts[i]] - knots[lefts[i]]
            b = (part[i] - knots[lefts[i]]) / gap
            inner, bend = min(max(b, 0.0), 1.0), gap * gap * (1 / 6)
            weights[0, i], weights[1, i] = 1 - b, b
            weights[2, i] = ((1 - inner) ** 3 - (1 - b)) * bend
            weights[3, i] = (inner**3 - b) * bend
        for j in range(len(table)):
            out, row = columns[j, start : start + batch], table[j]
            value, next_value, second, next_second = row, row[1:], row[count:], row[count + 1 :]
            for i in range(len(part)):
                at = lefts[i]
                line = weights[0, i] * value[at] + weights[1, i] * next_value[at]
                out[i] = line + weights[2, i] * second[at] + weights[3, i] * next_second[at]
