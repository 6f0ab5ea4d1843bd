"""The one source of random numbers. Every draw descends from a call's `rng`."""

from typing import Any

import numpy as np

from semifit.errors import SemifitError

# The seed of a function that takes no `rng`, and of a check whose verdict should not vary with it.
FIXED = 0


def as_seed(rng: Any) -> int:
    """One integer that repeats the call when it is passed back as `rng`."""
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**32))
    except TypeError, ValueError:
        raise SemifitError(
            f"`rng` must be None, a whole number from 0 up, or a NumPy Generator; got {rng!r}."
        ) from None


def stream(seed: int, purpose: str, *place: int) -> np.random.Generator:
    """The generator for one purpose and task, whoever runs it.

    The package's name is in the key, so data that a user drew from `default_rng(seed)`, or from
    its children, are independent of it.
    """
    key = int.from_bytes(f"semifit: {purpose}".encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(key, *place)))
