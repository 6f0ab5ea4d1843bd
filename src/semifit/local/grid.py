"""A local polynomial at many points in linear time, with its sums as convolutions on a grid.

Every sum uses one approximation of the kernel, so the result is the exact local polynomial of a
kernel that differs slightly near its edge. It reproduces polynomials, however many the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from semifit.arrays import TINY, Floats, Ints, number_rows, row_blocks
from semifit.compiled import compiled
from semifit.local.exact import by_strip
from semifit.local.polynomial import EDGE, LocalDesign, monomials, profile, solve
from semifit.local.stencils import radius, stencils

# Nodes to the bandwidth, by the number of covariates. The uniform kernel's step needs far more.
_NODES, _NODES_IF_UNIFORM = {1: 128, 2: 14, 3: 9, 4: 5}, {1: 512, 2: 128}
_FINER = (1.4, 2.0, 3.0)  # Small steps, since the cost grows as their power d.
_MOST_ENTRIES = 2**26  # Half a gigabyte for a grid's sums.
_SIDE = (32, 32, 12, 6)  # A tile's, in bandwidths, by degree. Powers lose precision with its size.
_LEAST_POINTS = 100  # Fewer do not repay a grid.
_LEAST_ROWS_PER_TERM = 8  # In a sparser window, errors in the kernel do not average out.
# A point is left to the exact sums if the kernel's error would move it by more than this many
# standard errors: with equal variances, and with variances as large as the vectors' squares.
_MOST_ERROR = np.array([0.1, 0.2])
_ROWS_PER_MASS = 2  # The kernel's mean over a window is roughly a half.
_MOST_LEVELS = 12  # A box for each of more values would cost too many grids.
_MOST_OUTLIERS, _FAR = 64, 3  # Values past 3 times the 99th percentile; each costs an exact sum.
_FINEST_LATTICE = 0.9  # Of the usual step. A finer lattice would need more nodes than splines do.
_ROUNDING, _OFF_LATTICE = 1e-9, 1e-7  # Relative errors of the transforms, and of values on nodes.
_NS_TO_START, _NS_PER_NODE, _NS_PER_ROW, _NS_PER_FIELD = 2e6, 25, 200, 10  # Rough timings.


def resolutions(design: LocalDesign, n_linear: int, n_squared: int) -> list[int]:
    """The nodes to the bandwidth to try in turn, as far as memory allows."""
    d, fields = design.x.shape[1], sum(_fields(design, n_linear, n_squared))
    if not (first := (_NODES_IF_UNIFORM if design.kernel == "uniform" else _NODES).get(d)):
        return []
    finer = (round(first * factor) for factor in _FINER)
    return [first, *(n for n in finer if fields * (3 * n + 3) ** d < 2 * _MOST_ENTRIES)]


def _fields(design: LocalDesign, n_linear: int, n_squared: int) -> list[int]:
    """How many sums take each of the three stencils."""
    d = design.x.shape[1]
    terms, products = comb(d + design.degree, d), comb(d + 2 * design.degree, d)
    return [products + n_linear * terms + 1, n_squared * products + 2, 2]


def tiles(
    design: LocalDesign, points: Floats, nodes: int, n_linear: int, n_squared: int
) -> Iterator[Ints]:
    """The points in boxes whose grids fit in memory, except for boxes with few."""
    z = (points - points.min(axis=0)) / design.bandwidth
    span, most = z.max(axis=0), _MOST_ENTRIES / sum(_fields(design, n_linear, n_squared))
    counts, whole = np.ceil(span / _SIDE[design.degree]).clip(1), np.ptp(design.x, axis=0)
    # A box's grid reaches a bandwidth further on each side that has rows.
    while (span / counts).max() > 1:
        extents = np.minimum(span / counts + 2 - (counts == 2), whole / design.bandwidth)
        if np.prod(nodes * extents + 3) <= most:
            break
        counts[np.argmax(span / counts)] *= 2
    sides = np.floor(z * counts / (span * EDGE + _ROUNDING))
    for j, values in enumerate(map(np.unique, z.T)):
        # With a box for each of a few uneven values, none leaks into the windows of another.
        if len(values) <= _MOST_LEVELS and not _spacing(values, 1 / nodes)[1]:
            sides[:, j] = z[:, j]
    boxes = number_rows(list(sides.T), len(z))
    order, sizes = np.argsort(boxes, kind="stable"), np.bincount(boxes)
    for end, size in np.c_[sizes.cumsum(), sizes][sizes >= _LEAST_POINTS]:
        yield order[end - size : end]


@dataclass(frozen=True)
class Grid:
    """Nodes `steps` bandwidths apart from `low`, under some points and their windows' `rows`.

    Along an axis that is `on_nodes`, as for whole numbers, the nodes are the values themselves.
    """

    design: LocalDesign
    points: Floats
    rows: Ints
    low: Floats
    high: Floats
    steps: tuple[float, ...]
    on_nodes: tuple[bool, ...]

    @classmethod
    def around(cls, design: LocalDesign, points: Floats, nodes: int) -> Grid:
        x, margin = design.x, design.bandwidth * EDGE
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        start, stop = np.searchsorted(x[:, 0], low[0]), np.searchsorted(x[:, 0], high[0], "right")
        rows = start + np.flatnonzero(np.all((x[start:stop] >= low) & (x[start:stop] <= high), 1))
        rows = rows[by_strip(x[rows], design.bandwidth)]
        axes = [np.unique(np.r_[x[rows, j], points[:, j]]) for j in range(x.shape[1])]
        low, high = np.array([values[[0, -1]] for values in axes]).T
        scaled = [(v - v[0]) / h for v, h in zip(axes, design.bandwidth, strict=True)]
        steps, on_nodes = zip(*(_spacing(z, 1 / nodes) for z in scaled), strict=True)
        return cls(design, points, rows, low, high, steps, on_nodes)

    @property
    def shape(self) -> Ints:
        return np.asarray(np.rint(self._places(self.high)).astype(np.intp) + self._widths)

    @property
    def _widths(self) -> Ints:
        return np.where(self.on_nodes, 1, 3)

    @property
    def _radius(self) -> Ints:
        return np.minimum(list(map(radius, self.steps, self.on_nodes, strict=True)), self.shape - 1)

    def _places(self, x: Floats) -> Floats:
        return np.ascontiguousarray((x - self.low) / (self.design.bandwidth * self.steps))

    def _powers(self, x: Floats, degree: int) -> Floats:
        """The monomials about the grid's centre, shape (len(x), monomials)."""
        unit = np.minimum(self.design.bandwidth, self.high - self.low)
        z = ((x - (self.low + self.high) / 2) / np.where(unit > 0, unit, 1)).T
        powers: dict[tuple[int, ...], Floats] = {(): np.ones(len(x))}
        for m in monomials(x.shape[1], degree)[1:]:
            powers[m] = powers[m[:-1]] * z[m[-1]]
        return np.column_stack(list(powers.values()))

    def cost(self, n_linear: int, n_squared: int) -> float:
        """Roughly, the nanoseconds that `apply` takes."""
        fields = sum(_fields(self.design, n_linear, n_squared))
        each = _NS_PER_ROW + fields * (_NS_PER_FIELD + self._widths.prod() / 2)
        convolving = _NS_PER_NODE * (fields + 2) * np.prod(self.shape + self._radius, dtype=float)
        return float(_NS_TO_START + convolving + each * (len(self.rows) + len(self.points)))

    def apply(self, linear: Floats, squared: Floats) -> Floats:
        """As `Windows.apply`, for vectors on `rows`, with NaN where the grid cannot be trusted."""
        design, k = self.design, linear.shape[1]
        vectors = np.hstack([linear, squared])
        bounded = _winsorised(vectors)
        fields = _fields(design, k, squared.shape[1])
        sums = self._spread(bounded, k, sum(fields))
        self._convolve(sums, fields)
        # What was clipped is added exactly, or it would leak into the windows beside it.
        outliers = np.flatnonzero((vectors != bounded).any(axis=1))
        x, excess = design.x[self.rows[outliers]], (vectors - bounded)[outliers]
        terms = self._powers(x, design.degree).T * design.weights[self.rows[outliers]]
        products, result = _products(len(self.low), design.degree), []
        for block in row_blocks(len(self.points), sum(fields) + len(outliers)):
            points = self.points[block]
            gathered = np.zeros((len(points), sums.shape[1]))
            _transfer(self._places(points), self._widths, self.shape, gathered, sums, False)
            columns = self._powers(points, design.degree)
            values = np.empty((len(points), vectors.shape[1]))
            _finish(gathered, products, k, fields[0] - 1, any(self.on_nodes), columns, values)
            offsets = ((each - self.low) / design.bandwidth for each in (points, x))
            own = profile(design.kernel, cdist(*offsets, "sqeuclidean")) * (columns @ terms)
            values += np.hstack([own @ excess[:, :k], own**2 @ excess[:, k:]])
            errors, variances = gathered[:, -2:], gathered[:, -4:-2]
            allowed = _MOST_ERROR**2 * variances + _ROUNDING * variances[:, :1]
            values[np.any(errors > allowed, axis=1)] = np.nan
            result.append(values)
        return np.vstack(result)

    def _spread(self, vectors: Floats, k: int, n_fields: int) -> Floats:
        """Each field's mass at the nodes, shape (nodes, fields). `k` vectors are linear."""
        design, sums = self.design, np.zeros((self.shape.prod(), n_fields))
        q = len(monomials(len(self.low), design.degree))
        sizes = np.hstack([vectors[:, :k] ** 2, vectors[:, k:]])
        sizes = sizes @ (1 / (sizes.mean(axis=0) + TINY))
        for block in row_blocks(len(self.rows), n_fields):
            x, w = design.x[self.rows[block]], design.weights[self.rows[block], None]
            powers, v = w * self._powers(x, 2 * design.degree), vectors[block].T[:, :, None]
            checks = [w**2, w**2 * sizes[block, None]]
            first = [powers, *(v[:k] * powers[:, :q]), np.ones_like(w)]
            values = np.hstack([*first, *(v[k:] * w * powers), *checks, *checks])
            _transfer(self._places(x), self._widths, self.shape, values, sums, True)
        return sums

    def _convolve(self, sums: Floats, fields: list[int]) -> None:
        """In place, with each field's stencil."""
        sides = list(zip(self.shape, self._radius, strict=True))
        padded = [fft.next_fast_len(int(n + r), real=True) for n, r in sides]
        wanted = tuple(slice(r, r + n) for n, r in sides)
        three = stencils(self.design.kernel, self.steps, self.on_nodes)
        for stencil, columns in zip(three, np.split(sums.T, np.cumsum(fields[:-1])), strict=True):
            middle = zip(np.array(stencil.shape) // 2, self._radius, strict=True)
            gain = fft.rfftn(stencil[tuple(slice(c - r, c + r + 1) for c, r in middle)], padded)
            for column in columns:
                spectrum = fft.rfftn(column.reshape(self.shape), padded) * gain
                column[:] = fft.irfftn(spectrum, padded, overwrite_x=True)[wanted].ravel()


def _spacing(values: Floats, usual: float) -> tuple[float, bool]:
    """The step between nodes, and whether the sorted values, from 0, all lie on them."""
    step = np.diff(values).min(initial=values[-1] or 1.0)
    coarse = step > _FINEST_LATTICE * usual
    if coarse and np.abs(values / step - np.rint(values / step)).max() <= _OFF_LATTICE:
        return float(step), True
    return usual, False


def _winsorised(vectors: Floats) -> Floats:
    """With each column's few largest values drawn in."""
    if len(vectors) <= _MOST_OUTLIERS:
        return vectors
    sizes = np.sort(np.abs(vectors), axis=0)
    limit = np.maximum(_FAR * sizes[-len(sizes) // 100], sizes[-1 - _MOST_OUTLIERS])
    return np.asarray(vectors.clip(-limit, limit))


def _products(d: int, degree: int) -> Ints:
    """For each pair of terms, the place of their product among the monomials."""
    terms, place = monomials(d, degree), {m: i for i, m in enumerate(monomials(d, 2 * degree))}
    return np.array([[place[tuple(sorted(a + b))] for a in terms] for b in terms])


@compiled
def _transfer(
    places: Floats, widths: Ints, shape: Ints, values: Floats, grid: Floats, spread: bool
) -> None:
    """Add each row of `values` to the nodes near it, or the reverse, by quadratic splines."""
    nodes, shares = np.empty(widths.prod(), np.intp), np.empty(widths.prod())
    for i in range(len(places)):
        nodes[0], shares[0], count = 0, 1.0, 1
        for j in range(len(widths)):
            nearest, width = int(np.rint(places[i, j])), widths[j]
            u = places[i, j] - nearest
            spline = (0.5 * (0.5 - u) ** 2, 0.75 - u * u, 0.5 * (0.5 + u) ** 2)
            for a in range(count - 1, -1, -1):
                node, share = nodes[a] * shape[j] + nearest, shares[a]
                for b in range(width):
                    nodes[a * width + b] = node + b
                    shares[a * width + b] = share * spline[b] if width > 1 else share
            count *= width
        for a in range(count):
            target, source = (grid[nodes[a]], values[i]) if spread else (values[i], grid[nodes[a]])
            share = shares[a]
            for f in range(len(target)):
                target[f] += share * source[f]


@compiled
def _finish(
    sums: Floats, products: Ints, k: int, count: int, tied: bool, columns: Floats, result: Floats
) -> None:
    """From each point's sums to its results. `columns` turn from its terms Q into G^-1 Q.

    `count` is the field of the kernel's own sum. Only `tied` values can rule a term out for sure.
    """
    q, moments = len(products), products.max() + 1
    gram = np.empty((q, q))
    for p in range(len(sums)):
        result[p] = np.nan
        if sums[p, count] < _LEAST_ROWS_PER_TERM * q or sums[p, 0] <= 0:
            continue
        for a in range(q):
            for b in range(a + 1):
                gram[a, b] = sums[p, products[a, b]]
        column = solve(gram, columns[p], _ROWS_PER_MASS * sums[p, count], _ROUNDING * sums[p, 0])
        complete = True
        for a in range(q):
            columns[p, a] = column[a]
            complete &= gram[a, a] < np.inf
        for j in range(result.shape[1] if complete or tied else 0):
            total = 0.0
            for a in range(q):
                if j < k:
                    total += column[a] * sums[p, moments + j * q + a]
                    continue
                for b in range(q):
                    field = count + 1 + (j - k) * moments + products[a, b]
                    total += column[a] * column[b] * sums[p, field]
            result[p, j] = total if j < k else max(total, 0.0)
