"""The kernel core: a local polynomial's weights at each point, applied to several vectors."""

import itertools
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.compiled import compiled

# K(r) = (1 - r^a)^b for distances r up to 1, as (a, b).
KERNELS = {
    "epanechnikov": (2, 1),
    "uniform": (2, 0),
    "triangular": (1, 1),
    "biweight": (2, 2),
    "triweight": (2, 3),
    "tricube": (3, 3),
}
# A term is left out where it would give the estimate more variance than this many times one row's.
# The first limit is for windows with fewer than four rows for each term.
_WILDEST_IF_SPARSE, _WILDEST = 2.0, 25.0
# With one covariate, past this many pairs of point and row, a grid is interpolated.
_MOST_PAIRS, _GRID_PER_BANDWIDTH = 5e7, 24


@dataclass(frozen=True)
class Windows:
    """`x` has shape (n, covariates), and is sorted by its first column."""

    x: Floats
    weights: Floats
    bandwidth: Floats
    degree: int
    kernel: str

    def apply(self, points: Floats, linear: Floats, squared: Floats) -> Floats:
        """With l a point's weights: sum l v for each column v of `linear`, then sum l^2 v for each
        of `squared`. The result has a row for each point, of NaN where its window is empty."""
        if self.x.shape[1] > 1 or len(points) < 2:
            return self._exactly(points, linear, squared)
        distinct, position = np.unique(points[:, 0], return_inverse=True)
        step = self.bandwidth[0] / _GRID_PER_BANDWIDTH
        cells = np.floor((distinct - distinct[0]) / step)
        nodes = np.union1d(cells, cells + 1)
        first, last = self._ends(distinct)
        if np.sum(last - first) <= _MOST_PAIRS or 2 * len(nodes) > len(distinct):
            return self._exactly(distinct[:, None], linear, squared)[position]
        grid = distinct[0] + nodes * step
        known = self._exactly(grid[:, None], linear, squared)
        result = np.column_stack([np.interp(distinct, grid, column) for column in known.T])
        # Few rows make a rough curve, which is cheap to compute exactly.
        rough = np.isnan(result[:, 0]) | (last - first < 200)
        result[rough] = self._exactly(distinct[rough, None], linear, squared)
        return result[position]

    def _ends(self, along: Floats) -> tuple[Ints, Ints]:
        x, reach = self.x[:, 0], self.bandwidth[0] * (1 + 1e-9)
        return np.searchsorted(x, along - reach), np.searchsorted(x, along + reach, "right")

    def _exactly(self, points: Floats, linear: Floats, squared: Floats) -> Floats:
        result = np.full((len(points), linear.shape[1] + squared.shape[1]), np.nan)
        arrays = (self.x, self.weights, self.bandwidth, points, linear, squared)
        x, w, h, at, v, v2 = (np.require(each, np.float64, ["C", "W"]) for each in arrays)
        terms = _monomials(self.x.shape[1], self.degree)
        _apply(x, w, h, at, v, v2, *self._ends(points[:, 0]), terms, *KERNELS[self.kernel], result)
        return result


def _monomials(d: int, degree: int) -> Ints:
    """In order of degree. Each after the constant is an earlier one times a covariate."""
    sets = [
        each
        for power in range(degree + 1)
        for each in itertools.combinations_with_replacement(range(d), power)
    ]
    return np.array([(0, 0)] + [(sets.index(each[:-1]), each[-1]) for each in sets[1:]])


@compiled
def _apply(
    x: Floats,
    weights: Floats,
    bandwidth: Floats,
    points: Floats,
    linear: Floats,
    squared: Floats,
    first: Ints,
    last: Ints,
    terms: Ints,
    inner: int,
    outer: int,
    result: Floats,
) -> None:
    """l_i = K_i w_i Q_i' G^-1 e_1, with Q the monomials in (x - point) / h and G = sum K w Q Q'."""
    d, q, k = x.shape[1], len(terms), linear.shape[1]
    longest = 0
    for p in range(len(points)):
        longest = max(longest, last[p] - first[p])
    rows, mass, own = np.empty(longest, np.intp), np.empty(longest), np.empty(longest)
    basis, gram = np.empty((max(q, d + 1), longest)), np.empty((q, q))
    for p in range(len(points)):
        m = 0
        for i in range(first[p], last[p]):
            distance = 0.0
            for j in range(d):
                offset = (x[i, j] - points[p, j]) / bandwidth[j]
                basis[1 + j, m] = offset
                distance += offset * offset
            if distance < 1 or (outer == 0 and distance <= 1 + 1e-9):
                if inner != 2:
                    distance = np.sqrt(distance) * (distance if inner == 3 else 1.0)
                value = weights[i]
                for _ in range(outer):
                    value *= 1 - distance
                rows[m], mass[m], basis[0, m] = i, value, 1.0
                m += 1
        if m == 0:
            continue
        for a in range(q):
            if a > d:
                for i in range(m):
                    basis[a, i] = basis[terms[a, 0], i] * basis[1 + terms[a, 1], i]
            for i in range(m):
                own[i] = mass[i] * basis[a, i]
            for b in range(a + 1):
                gram[a, b] = np.dot(own[:m], basis[b, :m])
        column = _first_column(gram, m)
        own[:m] = 0
        for a in range(q):
            for i in range(m):
                own[i] += column[a] * basis[a, i] * mass[i]
        for j in range(result.shape[1]):
            total = 0.0
            if j < k:
                for i in range(m):
                    total += own[i] * linear[rows[i], j]
            else:
                for i in range(m):
                    total += own[i] * own[i] * squared[rows[i], j - k]
            result[p, j] = total


@compiled
def _first_column(gram: Floats, m: int) -> Floats:
    """G^-1 e_1 by Cholesky, in place, without the terms that `m` rows cannot support."""
    q, typical, spent = len(gram), gram[0, 0] / m, 0.0
    column, limit = np.zeros(q), _WILDEST_IF_SPARSE if m < 4 * q else _WILDEST
    for a in range(q):
        pivot, value = gram[a, a], 1.0 if a == 0 else 0.0
        for b in range(a):
            for c in range(b):
                gram[a, b] -= gram[a, c] * gram[b, c]
            gram[a, b] /= gram[b, b]
            pivot -= gram[a, b] ** 2
            value -= gram[a, b] * column[b]
        if pivot > 1e-11 * gram[a, a] and (spent + value * value / pivot) * typical <= limit:
            gram[a, a] = np.sqrt(pivot)
            column[a] = value / gram[a, a]
            spent += column[a] ** 2
        else:
            gram[a, a] = np.inf
    for a in range(q - 1, -1, -1):
        for b in range(a + 1, q):
            column[a] -= gram[b, a] * column[b]
        column[a] /= gram[a, a]
    return column
