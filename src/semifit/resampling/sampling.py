"""Many random halves at once."""

import numpy as np

from semifit.arrays import Floats


def two_halves(count: int, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For `count` splits, rows of 0s and 1s that mark each half. If n is odd, one sits out."""
    places = rng.permuted(np.broadcast_to(np.arange(n), (count, n)), axis=1)
    return (places < n // 2).astype(np.float32), (places >= n - n // 2).astype(np.float32)
