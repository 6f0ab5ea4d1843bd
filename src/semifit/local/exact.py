"""A local polynomial's weights at each point, from every row in its window."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product, starmap

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.compiled import compiled
from semifit.local.polynomial import EDGE, KERNELS, LocalDesign, monomials, solve

_STRETCH = 1e8  # Compiled code does not see Ctrl-C, so it returns after this many nanoseconds.
_BLOCK = 4096  # Points whose ranges are held in memory at once.
FEW_POINTS = 250  # For fewer, strips and grids would cost more than they save.
_MOST_STRIPS = 2**20  # Along each covariate, so that the code of three fits in 64 bits.


@dataclass(frozen=True)
class Strips:
    """The rows in strips along the first covariate, a bandwidth wide in each of the others.

    Row i of `x` is row `order[i]` of the design. Its key is n times its strip's place among the
    `codes`, plus `order[i]`, which rises with the first covariate.
    """

    design: LocalDesign
    x: Floats
    order: Ints
    low: Floats
    width: Floats
    codes: Ints
    keys: Ints

    @classmethod
    def of(cls, design: LocalDesign, n_points: int) -> Strips:
        x, n = np.require(design.x, np.float64, ["C", "W"]), len(design.x)
        if x.shape[1] == 1 or n_points < FEW_POINTS:
            rows = np.arange(n)
            return cls(design, x, rows, np.empty(0), np.empty(0), np.zeros(1, np.int64), rows)
        low = x[:, 1:].min(axis=0)
        narrowest = (x[:, 1:].max(axis=0) - low) / (_MOST_STRIPS - 4)
        width = np.maximum(design.bandwidth[1:] * EDGE**2, narrowest)
        codes, place = np.unique(_code(x, low, width), return_inverse=True)
        keys = np.sort(place * n + np.arange(n))
        return cls(design, x[keys % n], keys % n, low, width, codes, keys)

    @cached_property
    def _along(self) -> Floats:
        return np.ascontiguousarray(self.design.x[:, 0])

    def ranges(self, points: Floats) -> tuple[Ints, Ints]:
        """Where each point's window starts and ends in each strip near it: (points, strips)."""
        along, radius, d = self._along, self.design.bandwidth[0] * EDGE, len(self.low)
        start = np.searchsorted(along, points[:, 0] - radius)
        stop = np.searchsorted(along, points[:, 0] + radius, "right")
        steps = np.array(list(product((-1, 0, 1), repeat=d)), np.int64)
        wanted = _code(points, self.low, self.width)[:, None] + steps @ _MOST_STRIPS ** np.arange(d)
        place = np.searchsorted(self.codes, wanted).clip(max=len(self.codes) - 1)
        first, last = (
            np.searchsorted(self.keys, place * len(along) + end[:, None]) for end in (start, stop)
        )
        return first, np.where(self.codes[place] == wanted, last, first)

    def cost(self, first: Ints, last: Ints) -> Floats:
        """Roughly, the nanoseconds that each point takes."""
        d = self.x.shape[1]
        q = len(monomials(d, self.design.degree))
        return np.asarray((last - first).sum(axis=1) * (2 + d + (8 + q + q * q / 6) / 2 ** (d - 1)))

    def apply(self, points: Floats, linear: Floats, squared: Floats) -> Floats:
        design = self.design
        result = np.full((len(points), linear.shape[1] + squared.shape[1]), np.nan)
        arrays = (design.weights, design.bandwidth, points, linear, squared)
        w, h, at, v, v2 = (np.require(each, np.float64, ["C", "W"]) for each in arrays)
        terms = monomials(self.x.shape[1], design.degree)
        # Each term after the constant is an earlier one times a covariate.
        factors = np.array([(terms.index(m[:-1]), m[-1]) if m else (0, 0) for m in terms])
        shape = factors, *KERNELS[design.kernel]
        for start in range(0, len(at), _BLOCK):
            block, out = at[start : start + _BLOCK], result[start : start + _BLOCK]
            first, last = self.ranges(block)
            cuts = np.flatnonzero(np.diff(self.cost(first, last).cumsum() // _STRETCH)) + 1
            for i in starmap(slice, pairwise([0, *cuts, len(block)])):
                _apply(self.x, self.order, w, h, block[i], v, v2, first[i], last[i], *shape, out[i])
        return result


def by_strip(x: Floats, bandwidth: Floats) -> Ints:
    """An order that keeps near rows together, and so their windows in the processor's cache."""
    low = x[:, 1:].min(axis=0, initial=np.inf)
    return np.argsort(_code(x, low, bandwidth[1:]), kind="stable")


def _code(x: Floats, low: Floats, width: Floats) -> Ints:
    cells = ((x[:, 1 : 1 + len(low)] - low) // width + 2).clip(1, _MOST_STRIPS - 2)
    return np.asarray(cells.astype(np.int64) @ _MOST_STRIPS ** np.arange(len(low)))


@compiled
def _apply(
    x: Floats,
    order: Ints,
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
    longest = (last - first).sum(axis=1).max()
    rows, mass, own = np.empty(longest, np.intp), np.empty(longest), np.empty(longest)
    basis, gram = np.empty((max(q, d + 1), longest)), np.empty((q, q))
    at = np.eye(q)[0]
    for p in range(len(points)):
        m = 0
        for strip in range(first.shape[1]):
            for i in range(first[p, strip], last[p, strip]):
                distance = 0.0
                for j in range(d):
                    offset = (x[i, j] - points[p, j]) / bandwidth[j]
                    basis[1 + j, m] = offset
                    distance += offset * offset
                if distance < 1 or (outer == 0 and distance <= EDGE):
                    if inner != 2:
                        distance = np.sqrt(distance) * (distance if inner == 3 else 1.0)
                    value = weights[order[i]]
                    for _ in range(outer):
                        value *= 1 - distance
                    rows[m], mass[m], basis[0, m] = order[i], value, 1.0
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
        column = solve(gram, at, float(m), 0.0)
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
