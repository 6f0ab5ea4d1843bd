"""The kernel core: a local polynomial's weights at each point, applied to several vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats, Ints, number_rows
from semifit.local.exact import FEW_POINTS, Strips, by_strip
from semifit.local.grid import Grid, resolutions, tiles
from semifit.local.polynomial import LocalDesign

_QUICK = 3e7  # Exact sums of fewer nanoseconds are not worth a grid's error.
_SAMPLED = 24  # Points whose exact sums judge a tile's cost and error; each costs a window.
_MOST_ERROR = 0.075  # Past this share of a standard error or of a variance, a grid is refined.
_NEIGHBOURS, _PAIRS = 20_000, 1000  # Rows searched and pairs found: enough for a rough variance.
_LEAST_NOISE = 1e-4  # A vector without noise is held to this share of its square.


@dataclass(frozen=True)
class Windows(LocalDesign):
    def apply(self, points: Floats, linear: Floats, squared: Floats) -> Floats:
        """With l a point's weights: sum l v for each column v of `linear`, then sum l^2 v for each
        of `squared`. The result has a row for each point, of NaN where its window is empty."""
        if len(points) < FEW_POINTS:
            return Strips.of(self, len(points)).apply(points, linear, squared)
        position = number_rows(list(points.T), len(points))
        distinct = np.empty((position.max() + 1, points.shape[1]))
        distinct[position] = points
        distinct = distinct[order := by_strip(distinct, self.bandwidth)]
        strips = Strips.of(self, len(distinct))
        linear, squared = np.ascontiguousarray(linear), np.ascontiguousarray(squared)
        worth = len(distinct) >= FEW_POINTS and _exact_cost(strips, distinct) > _QUICK
        choices = resolutions(self, linear.shape[1], squared.shape[1]) if worth else []
        result = _on_grids(strips, distinct, linear, squared, choices)
        left = np.isnan(result[:, 0])
        result[left] = strips.apply(distinct[left], linear, squared)
        return result[np.argsort(order)[position]]


def _exact_cost(strips: Strips, points: Floats) -> float:
    some = points[spaced(len(points), _SAMPLED)]
    return float(len(points) * strips.cost(*strips.ranges(some)).mean())


def _on_grids(
    strips: Strips, points: Floats, linear: Floats, squared: Floats, choices: list[int]
) -> Floats:
    """By the coarsest grid that is accurate. NaN where exact sums are cheaper or safer."""
    counts = linear.shape[1], squared.shape[1]
    result = np.full((len(points), sum(counts)), np.nan)
    for tile in tiles(strips.design, points, choices[0], *counts) if choices else ():
        grid = Grid.around(strips.design, points[tile], choices[0])
        if grid.cost(*counts) < _exact_cost(strips, grid.points):
            result[tile] = values = grid.apply(linear[grid.rows], squared[grid.rows])
            if choices[1:] and _is_rough(strips, grid, linear, squared, values):
                result[tile] = _on_grids(strips, grid.points, linear, squared, choices[1:])
    return result


def _is_rough(strips: Strips, grid: Grid, linear: Floats, squared: Floats, values: Floats) -> bool:
    """The error has a share of the smoothing bias, which may be many standard errors."""
    if not len(known := np.flatnonzero(~np.isnan(values[:, 0]))):
        return False
    some, k = known[spaced(len(known), _SAMPLED)], linear.shape[1]
    exact = strips.apply(grid.points[some], linear, np.c_[squared, np.ones(len(squared))])
    reference = np.c_[exact[:, -1:] * _noise(grid, linear), exact[:, k:-1] ** 2]
    errors = (values[some] - exact[:, :-1]) ** 2
    return bool(np.any(errors.sum(axis=0) > _MOST_ERROR**2 * reference.sum(axis=0)))


def _noise(grid: Grid, linear: Floats) -> Floats:
    """Each vector's variance, from the differences between nearest neighbours."""
    rows = grid.rows[spaced(len(grid.rows), _NEIGHBOURS)]
    z = grid.design.x[rows] / grid.design.bandwidth
    first, second = linear[rows[KDTree(z).query(z[spaced(len(z), _PAIRS)], 2)[1].T]]
    return np.asarray(np.mean((first - second) ** 2 / 2 + _LEAST_NOISE * first**2, axis=0))


def spaced(n: int, count: int) -> Ints:
    """That many rows at even steps, or all of them."""
    count = min(n, count)
    return np.asarray((2 * np.arange(count) + 1) * n // (2 * count))
