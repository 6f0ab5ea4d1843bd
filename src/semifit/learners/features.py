"""Functions of one covariate on the rank scale, and products of up to three of them."""

from collections.abc import Iterator

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.compiled import compiled

# Products are made a few rows at a time, so memory does not grow with n times their number.
_CHUNK_ENTRIES = 2**18


def polynomials(u: Floats, weights: Floats, degree: int) -> Floats:
    """Orthonormal polynomials of degrees 1 to `degree` in each row of `u`: (rows, degree, n).

    Degrees that a column has too few values for are zero.
    """
    weights = weights / weights.sum()
    result = np.zeros((len(u), degree, u.shape[1]), np.float32)
    before, current = np.zeros_like(u), np.ones_like(u)
    size = np.zeros((len(u), 1))
    for d in range(degree):
        raised = u * current
        raised -= ((raised * current) @ weights)[:, None] * current + size * before
        size = np.sqrt(raised**2 @ weights)[:, None]
        size[size < 1e-6] = 0
        before, current = current, raised / np.where(size > 0, size, np.inf)
        result[:, d] = current
    return result


def bumps(u: Floats, weights: Floats, count: int) -> Floats:
    """Evenly spaced bumps in each row of `u`, centred and of unit variance: (rows, count, n)."""
    weights = (weights / weights.sum()).astype(np.float32)
    centres = ((2 * np.arange(count) + 1) / count - 1).astype(np.float32)
    result = np.exp(
        -(((u[:, None, :].astype(np.float32) - centres[:, None]) * (0.62 * count)) ** 2)
    )
    result -= (result @ weights)[..., None]
    return np.asarray(result / np.sqrt(result**2 @ weights + 1e-12)[..., None])


def products(base: Floats, factors: Ints, rows: Ints) -> Iterator[tuple[slice, Floats]]:
    """Slices of `rows`, each with the products base[i] base[j] base[k] there: (features, slice).

    The array is overwritten by the next one.
    """
    step = max(64, _CHUNK_ENTRIES // max(len(factors), 1) // 16 * 16)
    buffer = np.empty(len(factors) * min(step, len(rows)), np.float32)
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        out = buffer[: len(factors) * len(chunk)].reshape(len(factors), len(chunk))
        _multiply(base.take(chunk, axis=1), factors, out)
        yield slice(start, start + step), out


@compiled
def _multiply(base: Floats, factors: Ints, out: Floats) -> None:
    for feature in range(len(factors)):
        a, b, c = base[factors[feature, 0]], base[factors[feature, 1]], base[factors[feature, 2]]
        target = out[feature]
        for i in range(len(target)):
            target[i] = a[i] * b[i] * c[i]
