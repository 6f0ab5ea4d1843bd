"""Halves and subsamples. Rows of one group always stay together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.errors import DataError


@dataclass(frozen=True)
class Units:
    """The independent unit of each row, numbered from 0: its group, or the row itself."""

    codes: Ints

    @classmethod
    def read(cls, groups: Any, n: int) -> Units:
        """From a label for each of `n` rows, or None if the rows are independent."""
        if groups is None:
            return cls(np.arange(n))
        if np.shape(groups) != (n,):
            raise DataError(f"`groups` must have one label for each of the {n:,} rows.")
        codes = pd.factorize(np.asarray(groups))[0]
        if codes.min() < 0:
            raise DataError(f"`groups` is missing at row {codes.argmin()}, counting from 0.")
        return cls(codes)

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def grouped(self) -> bool:
        return self.count < len(self.codes)

    def on(self, rows: Ints) -> Units:
        codes = np.unique(self.codes[rows], return_inverse=True)[1] if self.grouped else None
        return Units(np.arange(len(rows)) if codes is None else codes)

    def split(self, rng: np.random.Generator, share: float = 0.5) -> tuple[Ints, Ints]:
        """The rows of a random share of the units, and of the rest."""
        first = (rng.permutation(self.count) < max(int(share * self.count), 1))[self.codes]
        return np.flatnonzero(first), np.flatnonzero(~first)

    def subsamples(self, size: int, number: int, rng: np.random.Generator) -> list[Ints]:
        """The rows of `number` disjoint subsamples of `size` units."""
        block = (rng.permutation(self.count) // size)[self.codes]
        return [np.flatnonzero(block == b) for b in range(number)]


def two_halves(count: int, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For `count` splits, rows of 0s and 1s that mark each half. If n is odd, one sits out."""
    places = rng.permuted(np.broadcast_to(np.arange(n), (count, n)), axis=1)
    return (places < n // 2).astype(np.float32), (places >= n - n // 2).astype(np.float32)
