"""What defines a local polynomial, and the equations that give its weights at one point."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from semifit.arrays import Floats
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
EDGE = 1 + 1e-9  # In bandwidths. A row on the window's edge is inside, whatever the rounding.
_MOST_VARIANCE = 25.0  # In rows' variances. A term that takes an estimate past it is dropped.
_SPARSE, _MOST_VARIANCE_IF_SPARSE = 4, 2.0  # Under four rows a term, fits are erratic.
_COLLINEAR = 1e-11  # A pivot under this share of its diagonal entry is rounding error.


@dataclass(frozen=True)
class LocalDesign:
    """`x` has shape (n, covariates), and is sorted by its first column."""

    x: Floats
    weights: Floats
    bandwidth: Floats
    degree: int
    kernel: str


def profile(kernel: str, squares: Floats) -> Floats:
    """The kernel at those squared distances."""
    inner, outer = KERNELS[kernel]
    if outer == 0:
        return np.asarray(squares <= EDGE, np.float64)
    return np.asarray(np.maximum(1 - squares ** (inner / 2), 0) ** outer)


def monomials(d: int, degree: int) -> list[tuple[int, ...]]:
    """Each one's covariates, in order of degree: (0, 0, 1) is x_0^2 x_1."""
    return [m for k in range(degree + 1) for m in combinations_with_replacement(range(d), k)]


@compiled
def solve(gram: Floats, at: Floats, m: float, floor: float) -> Floats:
    """G^-1 `at` by Cholesky, in place, without the terms that `m` rows cannot support.

    `at` has the terms at the point. A pivot under `floor` is rounding error.
    """
    q, typical, variance = len(gram), gram[0, 0] / m, 0.0
    column, limit = np.zeros(q), _MOST_VARIANCE_IF_SPARSE if m < _SPARSE * q else _MOST_VARIANCE
    for a in range(q):
        pivot, value = gram[a, a], at[a]
        for b in range(a):
            for c in range(b):
                gram[a, b] -= gram[a, c] * gram[b, c]
            gram[a, b] /= gram[b, b]
            pivot -= gram[a, b] ** 2
            value -= gram[a, b] * column[b]
        real = pivot > max(_COLLINEAR * gram[a, a], floor)
        if real and (variance + value * value / pivot) * typical <= limit:
            gram[a, a] = np.sqrt(pivot)
            column[a] = value / gram[a, a]
            variance += column[a] ** 2
        else:
            gram[a, a] = np.inf
    for a in range(q - 1, -1, -1):
        for b in range(a + 1, q):
            column[a] -= gram[b, a] * column[b]
        column[a] /= gram[a, a]
    return column
