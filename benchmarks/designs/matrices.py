"""Random matrices of observations, for the mean and unimodality tests."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]
Generator = np.random.Generator


def gaussian(rng: Generator, n: int, p: int) -> Array:
    """Columns i and j have correlation 2^-|i - j|."""
    noise = rng.standard_normal((n, p))
    noise[:, 1:] *= np.sqrt(0.75)
    return lfilter([1], [1, -0.5], noise, axis=1)


def t4(rng: Generator, n: int, p: int) -> Array:
    return gaussian(rng, n, p) / np.sqrt(rng.gamma(2, 0.5, (n, 1)))


def skewed(rng: Generator, n: int, p: int) -> Array:
    """Independent exponentials with mean zero and falling scales."""
    return (rng.standard_exponential((n, p)) - 1) / np.arange(1, p + 1) ** 0.25


def rare(rng: Generator, n: int, p: int) -> Array:
    """About 30 rows hold nearly all the variance."""
    return gaussian(rng, n, p) * np.where(rng.random((n, 1)) < 30 / n, np.sqrt(n), 1)


def ball(rng: Generator, n: int, p: int) -> Array:
    z = rng.standard_normal((n, p))
    return z / np.linalg.norm(z, axis=1, keepdims=True) * rng.random((n, 1)) ** (1 / p)


def unequal(rng: Generator, n: int, p: int) -> Array:
    """One column has just enough variance for half the rows to find it, but not for fewer."""
    x = rng.standard_normal((n, p))
    x[:, 0] *= np.sqrt(1 + 2.5 * np.sqrt(2 * p / n))
    return x


def box(rng: Generator, n: int, p: int) -> Array:
    """Uniform, with one long side: the flattest density that has one mode."""
    return rng.uniform(-1, 1, (n, p)) * np.append(3, np.ones(p - 1))


def rounded(rng: Generator, n: int, p: int) -> Array:
    return np.round(rng.standard_normal((n, p)) * np.append(1.5, np.full(p - 1, 0.5)))


def two_balls(rng: Generator, n: int, p: int, tau: float) -> Array:
    """Each centre is `tau` standard deviations from the middle."""
    x = ball(rng, n, p)
    x[: n // 2, 0] += 2 * tau / np.sqrt(p + 2)
    return x
