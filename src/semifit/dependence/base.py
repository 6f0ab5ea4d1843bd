"""Rows that fall into independent units, and the working correlation within those."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from semifit.arrays import Floats, Ints, sums_by
from semifit.errors import DataError

# A working correlation of 1 could not be whitened.
_MOST_CORRELATED = 0.99
# This many draws give a variance to about an eighth of itself.
_PROBES = 128


@dataclass(frozen=True)
class Dependence:
    """`codes` has each row's unit, numbered from 0. Units are independent, and never parted.

    A kind says how its argument gives the units, in `labels`, and what to call them.
    """

    codes: Ints

    unit: ClassVar[str]
    # Whether the argument holds numbers or dates, and not labels.
    numeric: ClassVar[bool] = False
    independent: ClassVar[bool] = False
    # What to tell a user who has too few units.
    way_out: ClassVar[str] = ""

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        """From the argument's value on each row in use."""
        return cls(pd.factorize(cls.labels(values))[0])

    @staticmethod
    def labels(values: NDArray[Any]) -> NDArray[Any]:
        """Anything that is equal for the rows of one unit, and only for those."""
        return values

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def require(self, least: int, advice: str = "") -> None:
        if self.count < least:
            raise DataError(
                f"Too few {self.unit}s: there are {self.count}, and the test needs at least "
                f"{least}.{advice}"
            )

    def on(self, rows: Ints) -> Self:
        return replace(self, codes=np.unique(self.codes[rows], return_inverse=True)[1])

    def split(self, rng: np.random.Generator, share: float = 0.5) -> tuple[Ints, Ints]:
        """The rows of a random share of the units, and of the rest."""
        first = (rng.permutation(self.count) < max(int(share * self.count), 1))[self.codes]
        return np.flatnonzero(first), np.flatnonzero(~first)

    def subsamples(self, size: int, number: int, rng: np.random.Generator) -> list[Ints]:
        """The rows of `number` disjoint subsamples of `size` units."""
        block = (rng.permutation(self.count) // size)[self.codes]
        return [np.flatnonzero(block == b) for b in range(number)]

    def multipliers(self, count: int, rng: np.random.Generator) -> Ints:
        """The wild bootstrap's: a random sign for each unit, shape (count, rows)."""
        coins = rng.integers(0, 2, (count, self.count), np.int8)
        return np.take(2 * coins - 1, self.codes, axis=1)

    def sums(self, vectors: Floats) -> Floats:
        """Sums over each unit's rows, along the last axis."""
        return sums_by(vectors, self.codes)

    def variance(self, terms: Floats) -> Floats:
        """That of the sum of each row of `terms`, which have mean zero. It needs no model."""
        sums = self.sums(terms)
        return np.asarray(np.einsum("ij,ij->i", sums, sums))

    def variance_by_bin(self, terms: Floats, bins: Ints) -> Floats:
        """The same, for the sum of one vector of terms over each bin."""
        cells, cell = np.unique(bins * self.count + self.codes, return_inverse=True)
        return np.asarray(np.bincount(cells // self.count, np.bincount(cell, terms) ** 2), float)

    def correlation(self, residuals: Floats) -> Correlation:
        """That between two residuals of one unit, if it is positive."""
        pairs, squares = (
            np.sum(np.bincount(self.codes) ** 2) - len(self.codes),
            residuals @ residuals,
        )
        products = np.sum(np.bincount(self.codes, residuals) ** 2) - squares
        rho = products / pairs / (squares / len(self.codes)) if pairs else 0
        return Correlation(self, float(np.clip(rho, 0, _MOST_CORRELATED)))


class Rows(Dependence):
    """Independent rows: each is a unit."""

    unit, independent = "row", True

    @classmethod
    def numbering(cls, n: int) -> Rows:
        return cls(np.arange(n))

    def on(self, rows: Ints) -> Rows:
        return Rows.numbering(len(rows))

    def sums(self, vectors: Floats) -> Floats:
        return vectors

    def variance_by_bin(self, terms: Floats, bins: Ints) -> Floats:
        return np.asarray(np.bincount(bins, terms**2), float)

    def correlation(self, residuals: Floats) -> Correlation:
        return Correlation(self, 0.0)


@dataclass(frozen=True)
class Correlation:
    """A working model of errors with variance one: R = (1 - rho) I + rho ZZ', where Z marks units.

    It guides the smoothing and the hunt. No statistic's variance rests on it. It is false if R = I.
    """

    dependence: Dependence
    rho: float

    def __bool__(self) -> bool:
        return self.rho > 0

    def on(self, rows: Ints) -> Correlation:
        return Correlation(self.dependence.on(rows), self.rho)

    def covariance(self, columns: Floats, gram: Floats) -> Floats:
        """X'RX, from X' and X'X."""
        shared = self.dependence.sums(columns)
        return np.asarray((1 - self.rho) * gram + self.rho * shared @ shared.T)

    def design_effect(self, vectors: Floats, rows: Ints) -> Floats | float:
        """v'Rv / v'v, for vectors of mean square one on those `rows`."""
        if not self:
            return 1.0
        shared = np.sum(sums_by(vectors, self.dependence.codes[rows]) ** 2, axis=1)
        return np.asarray(1 + self.rho * (shared / len(rows) - 1))

    def probes(self, rng: np.random.Generator) -> Floats:
        """Draws of what the rows of a unit share, for vectors that are too many to sum by unit."""
        shape = (_PROBES * bool(self), self.dependence.count)
        return rng.choice(np.array([-1, 1], np.float32), shape)[:, self.dependence.codes]

    def variance(self, squares: Floats, probed: Floats) -> Floats:
        """v'Rv, from v'v and a row of v's products with the `probes`."""
        return np.asarray((1 - self.rho) * squares + self.rho * np.vecdot(probed, probed) / _PROBES)

    def whiten(self, columns: Floats) -> Floats:
        """Shrink what units share, which leaves uncorrelated errors of variance 1 - rho."""
        codes, rho = self.dependence.codes, self.rho
        sizes = np.bincount(codes)
        share = (1 - np.sqrt((1 - rho) / (1 - rho + rho * sizes))) / sizes
        return np.asarray(columns - (self.dependence.sums(columns.T) * share).T[codes])
