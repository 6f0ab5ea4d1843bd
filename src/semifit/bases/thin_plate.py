"""Thin plate regression splines (Wood 2003): a radial kernel's leading eigenvectors."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial.distance import cdist

from semifit.arrays import TINY, Floats, Ints, row_blocks
from semifit.bases.cubic import Cubic, cubic_regression
from semifit.bases.knots import distinct_values, thin_plate_knots
from semifit.bases.marginal import Marginal, from_parts

# Up to this many knots, or so many for each eigenvector, a full decomposition replaces Lanczos's.
_DENSE_EIGEN, _KNOTS_PER_VECTOR, _LANCZOS_TOLERANCE = 100, 3, 1e-11
# R's tolerance for aliased columns, and the share of the largest eigenvalue that is rounding error.
_ALIASED, _ROUNDING = 1e-7, 1e-15


@dataclass(frozen=True)
class Radial:
    """The coefficients are those of a kernel at each knot, and then of the polynomials."""

    knots: Floats
    order: int
    powers: Ints
    centre: Floats
    spans: Floats

    def polynomials(self, x: Floats) -> Floats:
        scaled = (x - self.centre) / self.spans
        return (scaled[:, None, :] ** self.powers).prod(axis=2)

    def kernel(self, x: Floats) -> Floats:
        """r^(2m - d), times log r for even d, with the sign that makes roughness positive.

        The logarithm takes r in the data's units, on which mgcv's truncation depends.
        """
        dimension, width = x.shape[1], self.spans.max()
        points, knots = ((each - self.centre) / width for each in (x, self.knots))
        squares = cdist(points, knots, "sqeuclidean")
        values = squares ** (self.order - dimension / 2)
        if dimension % 2 == 0:
            values *= np.log(squares * width**2 + TINY)
        return np.asarray(values if (self.order - dimension // 2 + dimension) % 2 else -values)

    def __call__(self, x: Floats, coefficients: Floats) -> Floats:
        count = len(self.knots)
        columns = np.empty((len(x), coefficients.shape[1]), order="F")
        for rows in row_blocks(len(x), count):
            columns[rows] = self.kernel(x[rows]) @ coefficients[:count]
            columns[rows] += self.polynomials(x[rows]) @ coefficients[count:]
        return columns


def thin_plate(x: Floats, k: int, order: int, knots: Floats | None) -> Marginal:
    """mgcv's "tp". `k` rises to leave one penalised column, and falls to the number of points.

    As in mgcv, fewer `knots` than `k` are not meant for this basis.
    """
    dimension = x.shape[1]
    if knots is None or len(knots) < k:
        knots = thin_plate_knots(x, k)
    else:
        knots = distinct_values(knots)[:, None] if dimension == 1 else np.unique(knots, axis=0)
    if (dimension, order) == (1, 2):
        return _natural(knots[:, 0], k)
    terms = itertools.combinations_with_replacement(range(dimension + 1), order - 1)
    powers = np.array([[term.count(j + 1) for j in range(dimension)] for term in terms])
    spans = np.ptp(knots, axis=0)
    radial = Radial(knots, order, powers, knots.mean(axis=0), np.where(spans > 0, spans, 1))
    flat = radial.polynomials(knots)
    if len(knots) <= len(powers) or np.linalg.matrix_rank(flat, rtol=_ALIASED) < len(powers):
        raise ValueError("its variables take too few values, or one is a function of the others")
    k = min(max(k, len(powers) + 1), len(knots))
    kernel = np.vstack([radial.kernel(knots[rows]) for rows in row_blocks(len(knots), len(knots))])
    weights, values = _truncate(kernel.__matmul__, flat, k)
    free = np.eye(len(knots) + len(powers), len(powers), -len(knots))
    rough = np.vstack([weights, np.zeros((len(powers), weights.shape[1]))])
    return from_parts(radial, free, rough, k, np.hstack([flat, values]))


def _natural(knots: Floats, k: int) -> Marginal:
    """In one variable, sums of |x - knot|^3 are natural cubic splines, which cost less to use."""
    if len(knots) <= k:
        return cubic_regression(knots, k, None)
    spline = Cubic.through(knots)
    powers = np.vander(spline.knots - 0.5, 4, increasing=True).T.copy()
    binomial = np.array([1, -3, 3, -1])[:, None] * powers[::-1]

    def multiply(vectors: Floats) -> Floats:
        below = (powers * vectors.T[..., None, :]).cumsum(axis=-1)
        return np.asarray((binomial * (2 * below - below[..., -1:])).sum(axis=-2).T)

    return from_parts(spline, spline.lines, _truncate(multiply, spline.lines, k)[1], k)


def _truncate(multiply: Callable[[Floats], Floats], flat: Floats, k: int) -> tuple[Floats, Floats]:
    """Kernel weights of unit roughness, and their functions' values at the knots.

    The weights lie among the kernel's `k` leading eigenvectors, orthogonal to the polynomials.
    """
    count = len(flat)
    if count <= max(_DENSE_EIGEN, _KNOTS_PER_VECTOR * k):
        sizes, vectors = np.linalg.eigh(multiply(np.eye(count)))
        leading = np.argsort(-np.abs(sizes))[:k]
        sizes, vectors = sizes[leading], vectors[:, leading]
    else:
        kernel = LinearOperator((count, count), multiply, dtype=np.float64)
        sizes, vectors = eigsh(
            kernel, k, v0=np.cos(np.arange(count) ** 2.0), tol=_LANCZOS_TOLERANCE
        )
    allowed = np.linalg.qr(vectors.T @ flat, mode="complete")[0][:, flat.shape[1] :]
    roughness, rotation = np.linalg.eigh(allowed.T * sizes @ allowed)
    unit = allowed @ rotation / np.sqrt(np.maximum(roughness, _ROUNDING * roughness[-1]))
    return vectors @ unit, vectors * sizes @ unit
