"""Randomised tests as a user would write them for `multisplit`. Each is N(0, 1) under its null."""

import numpy as np

from benchmarks.designs.matrices import Array, Generator


def _halves(x: Array, rng: Generator) -> tuple[Array, Array]:
    x = x[rng.permutation(len(x))]
    return x[: len(x) // 2], x[len(x) // 2 :]


def _self_normalised(z: Array) -> float:
    return float(z.sum() / np.sqrt(z @ z))


def projected_mean(x: Array, rng: Generator) -> float:
    """Is the mean zero? The t-statistic along the other half's mean."""
    first, second = _halves(x, rng)
    z = second @ first.sum(axis=0)
    return float(z.mean() / z.std(ddof=1) * np.sqrt(len(z)))


def best_column(x: Array, rng: Generator) -> float:
    """Is the mean zero? That of the column which the other half found largest."""
    first, second = _halves(x, rng)
    return _self_normalised(second[:, first.sum(axis=0).argmax()])


def prediction(x: Array, rng: Generator) -> float:
    """Do the other columns predict the first? The covariance with a least-squares forecast."""
    first, second = _halves(x, rng)
    gram = first.T @ first
    forecast = second[:, 1:] @ np.linalg.solve(gram[1:, 1:] + np.eye(len(gram) - 1), gram[1:, 0])
    return _self_normalised(second[:, 0] * forecast)
