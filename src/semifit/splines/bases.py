"""Bases of natural cubic splines in one variable, with a diagonal penalty."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, eigsh

from semifit.arrays import Floats

_THIN_PLATE_KNOTS = 2000
_DENSE_EIGEN = 150


@dataclass(frozen=True)
class Basis:
    """Splines given by their `values` and `second` derivatives at the knots, one to a column.

    Column 0 is the straight line. The others are the curved part, from smooth to rough, and the
    integral of f''^2 is proportional to sum(penalty * coefficient^2). Each column sums to zero
    over the data that the basis was built on. Knots are on the scale (x - origin) / width.
    """

    origin: float
    width: float
    knots: Floats
    values: Floats
    second: Floats
    penalty: Floats

    @property
    def k(self) -> int:
        """The dimension as mgcv counts it, with the constant."""
        return len(self.penalty) + 2

    def __call__(self, x: Floats) -> Floats:
        """The columns at `x`, continued as straight lines beyond the knots."""
        t = (x - self.origin) / self.width
        left = np.searchsorted(self.knots[1:-1], t)
        gap = self.knots[left + 1] - self.knots[left]
        b = (t - self.knots[left]) / gap
        a = 1 - b
        inner = np.clip([a, b], 0, 1)
        bend = (inner * inner * inner - [a, b]) * gap**2 / 6
        pieces = (self.values[:-1], self.values[1:], self.second[:-1], self.second[1:])
        columns = np.zeros((len(x), self.values.shape[1]))
        for weight, piece in zip((a, b, *bend), pieces, strict=True):
            columns += weight[:, None] * piece[left]
        return columns


def spline_basis(x: Floats, k: int, kind: str) -> tuple[Basis, Floats]:
    """A space of dimension `k`, or fewer if `x` has fewer values, and its columns at `x`.

    `kind` is mgcv's "tp" or "cr", or "open": the "cr" space with a lighter penalty where knots
    are close, so that a curve in a skewed variable may bend fastest where the data are dense.
    """
    origin, width = float(x.min()), float(np.ptp(x)) or 1.0
    distinct = np.unique(np.round((x - origin) / width, 13))
    if len(distinct) == 1:
        distinct = np.array([0.0, 1.0])
    k = min(k, len(distinct))
    count = min(len(distinct), max(k, _THIN_PLATE_KNOTS)) if kind == "tp" else k
    knots = np.interp(np.linspace(0, len(distinct) - 1, count), np.arange(len(distinct)), distinct)
    line = (knots - knots.mean()) / knots.std()
    values, second, penalty = line[:, None], np.zeros((count, 1)), np.empty(0)
    if k > 2:
        curved = _cubic_regression(knots, kind == "open") if count == k else _thin_plate(knots, k)
        curved -= curved.mean(axis=0) + np.outer(line, line @ curved / count)
        directions, sizes, _ = np.linalg.svd(curved, full_matrices=False)
        curved = directions * np.sqrt(count)
        values = np.column_stack([line, curved])
        second = np.column_stack([second, _second_derivatives(knots, curved)])
        penalty = np.maximum(sizes / sizes[0], 1e-14) ** -2
    basis = Basis(origin, width, knots, values, second, penalty)
    columns = basis(x)
    centre = columns.mean(axis=0)
    return replace(basis, values=values - centre), columns - centre


def _cubic_regression(knots: Floats, by_density: bool) -> Floats:
    """Values at the knots of splines that are orthonormal in the integral of f''^2.

    With m the inner second derivatives, that integral is m'Bm and the slope jumps by Bm.
    `by_density` weights the integrand by the local gap between knots to the power 3/2, which is
    halfway between measuring roughness in x and in its rank.
    """
    gaps = np.diff(knots)
    band = np.diag(gaps[:-1] + gaps[1:]) / 3 + np.diag(gaps[1:-1], -1) / 6
    jumps = np.linalg.cholesky(band)
    if by_density:
        jumps /= band.diagonal() ** 0.75
    slopes = np.cumsum(jumps, axis=0)
    return np.vstack([np.zeros((2, len(band))), np.cumsum(gaps[1:, None] * slopes, axis=0)])


def _thin_plate(knots: Floats, k: int) -> Floats:
    """The same for Wood's (2003) rank-k truncation of the kernel |x - x'|^3."""
    t, count = knots - 0.5, len(knots)
    if count <= max(_DENSE_EIGEN, 3 * k):
        sizes, vectors = np.linalg.eigh(np.abs(t[:, None] - t) ** 3)
        leading = np.argsort(-np.abs(sizes))[:k]
        sizes, vectors = sizes[leading], vectors[:, leading]
    else:
        powers = t ** np.arange(4)[:, None]
        binomial = np.array([1, -3, 3, -1])[:, None] * powers[::-1]

        def multiply(vector: Floats) -> Floats:
            below = np.cumsum(powers * vector.ravel(), axis=1)
            return np.asarray((binomial * (2 * below - below[:, -1:])).sum(axis=0))

        kernel = LinearOperator((count, count), multiply, dtype=np.float64)
        sizes, vectors = eigsh(kernel, k, v0=np.cos(np.arange(count) ** 2.0))
    free = np.linalg.qr(vectors.T @ np.vander(t, 2), mode="complete")[0][:, 2:]
    roughness, rotation = np.linalg.eigh(free.T * sizes @ free)
    roughness = np.maximum(roughness, 1e-15 * roughness[-1])
    return np.asarray(vectors * sizes @ free @ rotation / np.sqrt(roughness))


def _second_derivatives(knots: Floats, values: Floats) -> Floats:
    """Those of the natural splines through `values`: zero at both ends."""
    gaps = np.diff(knots)
    jumps = np.zeros_like(values)
    jumps[1:-1] = np.diff(np.diff(values, axis=0) / gaps[:, None], axis=0)
    diagonal = np.concatenate([[1], (gaps[:-1] + gaps[1:]) / 3, [1]])
    return np.asarray(lapack.dptsv(diagonal, np.concatenate([[0], gaps[1:-1] / 6, [0]]), jumps)[2])
