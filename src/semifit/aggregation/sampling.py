"""Seeds, halves and subsamples. Rows of one group always stay together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import Ints
from semifit.errors import SemifitError


def as_seed(rng: Any) -> int:
    """One integer that repeats the call when it is passed back as `rng`."""
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**32))
    except (TypeError, ValueError):
        raise SemifitError(
            f"`rng` must be None, a whole number from 0 up, or a NumPy Generator; got {rng!r}."
        ) from None


def stream(seed: int, *path: int) -> np.random.Generator:
    """The generator of one task. It depends on the task's place and not on who runs it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=path))


@dataclass(frozen=True)
class Units:
    """The independent unit of each row, numbered from 0: its group, or the row itself."""

    codes: Ints

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def grouped(self) -> bool:
        return self.count < len(self.codes)

    def on(self, rows: Ints) -> "Units":
        codes = np.unique(self.codes[rows], return_inverse=True)[1] if self.grouped else None
        return Units(np.arange(len(rows)) if codes is None else codes)

    def split(self, rng: np.random.Generator, share: float = 0.5) -> tuple[Ints, Ints]:
        """The rows of a random share of the units, and of the rest."""
        first = (rng.permutation(self.count) < max(int(share * self.count), 1))[self.codes]
        return np.flatnonzero(first), np.flatnonzero(~first)

    def subsamples(self, size: int, number: int, rng: np.random.Generator) -> list[Ints]:
        """The rows of `number` subsamples of `size` units, cut from random permutations."""
        drawn: list[Ints] = []
        while len(drawn) < number:
            block = (rng.permutation(self.count) // size)[self.codes]
            drawn += [np.flatnonzero(block == b) for b in range(self.count // size)]
        return drawn[:number]
