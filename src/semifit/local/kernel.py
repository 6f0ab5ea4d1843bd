"""The kernel core: a local polynomial's weights at each point, applied to several vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats, Ints, number_rows
from semifit.local.exact import Strips, by_strip
from semifit.local.grid import Grid, resolutions, tiles
from semifit.local.polynomial import LocalDesign

# Fewer points than this, or fewer nanoseconds of work, are always done exactly.
_FEW_POINTS, _QUICK = 250, 3e7
# Exact sums at this many of a tile's points judge their cost, and the grid's error.
_SAMPLED = 24
# The error that calls for a finer grid, as a root mean square: in standard errors of an estimate,
# or as a share of a variance.
_MOST_ERROR = 0.075
_NEIGHBOURS = 20_000


@dataclass(frozen=True)
class Windows(LocalDesign):
    def apply(self, points: Floats, linear: Floats, squared: Floats) -> Floats:
        """With l a point's weights: sum l v for each column v of `linear`, then sum l^2 v for each
        of `squared`. The result has a row for each point, of NaN where its window is empty."""
        if len(points) < _FEW_POINTS:
            return Strips.of(self, len(points)).apply(points, linear, squared)
        position = number_rows(list(points.T), len(points))
        distinct = np.empty((position.max() + 1, points.shape[1]))
        distinct[position] = points
        distinct = distinct[order := by_strip(distinct, self.bandwidth)]
        strips = Strips.of(self, len(distinct))
        sums = _Sums(strips, np.ascontiguousarray(linear), np.ascontiguousarray(squared))
        worth = len(distinct) >= _FEW_POINTS and sums.exact_cost(distinct) > _QUICK
        choices = resolutions(self, linear.shape[1], squared.shape[1]) if worth else []
        result = sums.on_grids(distinct, choices)
        left = np.isnan(result[:, 0])
        result[left] = strips.apply(distinct[left], sums.linear, sums.squared)
        return result[np.argsort(order)[position]]


@dataclass(frozen=True)
class _Sums:
    strips: Strips
    linear: Floats
    squared: Floats

    def exact_cost(self, points: Floats) -> float:
        some = points[spaced(len(points), _SAMPLED)]
        return float(len(points) * self.strips.cost(*self.strips.ranges(some)).mean())

    def on_grids(self, points: Floats, choices: list[int]) -> Floats:
        """By the coarsest grid that is accurate. NaN where exact sums are cheaper or safer."""
        design, counts = self.strips.design, (self.linear.shape[1], self.squared.shape[1])
        result = np.full((len(points), sum(counts)), np.nan)
        for tile in tiles(design, points, choices[0], *counts) if choices else ():
            grid = Grid.around(design, points[tile], choices[0])
            if grid.cost(*counts) < self.exact_cost(grid.points):
                values = grid.apply(self.linear[grid.rows], self.squared[grid.rows])
                if choices[1:] and self._is_rough(grid, values):
                    values = self.on_grids(grid.points, choices[1:])
                result[tile] = values
        return result

    def _is_rough(self, grid: Grid, values: Floats) -> bool:
        """The error has a share of the smoothing bias, which may be many standard errors."""
        if not len(known := np.flatnonzero(~np.isnan(values[:, 0]))):
            return False
        some, k = known[spaced(len(known), _SAMPLED)], self.linear.shape[1]
        squared = np.c_[self.squared, np.ones(len(self.squared))]
        exact = self.strips.apply(grid.points[some], self.linear, squared)
        reference = np.c_[exact[:, -1:] * self._noise(grid.rows), exact[:, k:-1] ** 2]
        errors = (values[some] - exact[:, :-1]) ** 2
        return bool(np.any(errors.sum(axis=0) > _MOST_ERROR**2 * reference.sum(axis=0)))

    def _noise(self, rows: Ints) -> Floats:
        """Each linear vector's variance, from the differences between nearest neighbours."""
        design, rows = self.strips.design, rows[spaced(len(rows), _NEIGHBOURS)]
        z, some = design.x[rows] / design.bandwidth, spaced(len(rows), _NEIGHBOURS // 20)
        first, second = self.linear[rows[KDTree(z).query(z[some], 2)[1].T]]
        # A vector that is nearly free of noise is held to a share of its size.
        floor = 1e-4 * np.mean(first**2, axis=0)
        return np.asarray(np.mean((first - second) ** 2, axis=0) / 2 + floor)


def spaced(n: int, count: int) -> Ints:
    """That many rows at even steps, or all of them."""
    count = min(n, count)
    return np.asarray((2 * np.arange(count) + 1) * n // (2 * count))
