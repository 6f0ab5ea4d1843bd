"""Functions of one covariate's ranks, and products of up to three of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Bools, Floats, Ints
from semifit.compiled import compiled

# Products are made a few rows at a time, so memory does not grow with n times their number.
_CHUNK_ENTRIES = 2**18
# A bump falls to 1 / e at 0.8 of the way to the next, so that neighbours overlap.
_BUMP_RATE = 0.62
_LEAST_VARIANCE = 1e-12  # A bump that no row reaches is not blown up.


def bumps(u: Floats, weights: Floats, count: int) -> Floats:
    """Evenly spaced bumps in each row of `u`, centred and of unit variance: (rows, count, n)."""
    weights = (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)[..., None, :]
    centres = ((2 * np.arange(count) + 1) / count - 1).astype(np.float32)
    distances = (u[:, None, :].astype(np.float32) - centres[:, None]) * (_BUMP_RATE * count)
    result = np.exp(-(distances**2))
    result -= np.vecdot(result, weights)[..., None]
    return np.asarray(result / np.sqrt(np.vecdot(result**2, weights) + _LEAST_VARIANCE)[..., None])


@dataclass(frozen=True)
class Features:
    """Feature f is the product of the three functions `factors[f]`.

    On row i, function b is `table[codes[column, i], slot]`, where (column, slot) is `functions[b]`.
    So rows with the same value of a covariate share one entry of the table.
    """

    table: Floats
    codes: Ints
    functions: Ints
    factors: Ints

    @classmethod
    def of(cls, table: Floats, codes: Ints, columns: Ints, slots: Ints) -> Features:
        """`columns` and `slots` have three entries for each feature. Slot 0 is the constant."""
        width = table.shape[1]
        used, factors = np.unique((columns * width + slots) * (slots > 0), return_inverse=True)
        functions = np.column_stack(np.divmod(used, width))
        table = np.ascontiguousarray(table, np.float32)
        return cls(table, codes.astype(np.uint32), functions, factors.reshape(-1, 3))

    @classmethod
    def given(cls, columns: Floats) -> Features:
        """A feature for each column, which has its values on all rows."""
        n, count = columns.shape
        slots = np.outer(1 + np.arange(count), [1, 0, 0])
        return cls.of(np.hstack([np.ones((n, 1)), columns]), np.arange(n)[None], 0 * slots, slots)

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, chosen: Bools) -> Features:
        used, factors = np.unique(self.factors[chosen], return_inverse=True)
        return replace(self, functions=self.functions[used], factors=factors.reshape(-1, 3))

    def on(self, rows: Ints) -> Features:
        return replace(self, codes=self.codes.take(rows, axis=1))

    def sums(self, scores: Floats, rows: Ints | None = None) -> Floats:
        """Each feature's product with each row of `scores`, on `rows`: (features, replicates)."""
        total, more = np.zeros((2, len(self), len(scores)), np.float32)
        for part, values in self.chunks(rows):
            total += np.matmul(values, scores[:, part].T, out=more)
        return np.asarray(total)

    def combined(self, weights: Floats) -> Floats:
        """From weights of shape (features, replicates), functions on all rows: (replicates, n)."""
        functions = np.empty((weights.shape[1], self.codes.shape[1]), np.float32)
        for part, values in self.chunks():
            np.matmul(weights.T.astype(np.float32, copy=False), values, out=functions[:, part])
        return functions

    def chunks(self, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
        """Slices of `rows`, or of all, each with the values there: (features, slice).

        The array is overwritten by the next one.
        """
        rows = (np.arange(self.codes.shape[1]) if rows is None else rows).astype(np.uint32)
        step = min(max(128, _CHUNK_ENTRIES // max(len(self), 1) // 16 * 16), 4096, len(rows))
        buffer = np.empty(len(self) * step, np.float32)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            out = buffer[: len(self) * len(chunk)].reshape(len(self), len(chunk))
            _multiply(self.table, self.codes, chunk, self.functions, self.factors, out)
            yield slice(start, start + step), out


@compiled
def _multiply(
    table: Floats, codes: Ints, rows: Ints, functions: Ints, factors: Ints, out: Floats
) -> None:
    count, latest = len(rows), -1
    base, cells = np.empty((len(functions), count), np.float32), np.empty(count, np.uint32)
    for b in range(len(functions)):
        column, slot = functions[b, 0], functions[b, 1]
        if column != latest:
            for i in range(count):
                cells[i] = codes[column, rows[i]]
        latest = column
        for i in range(count):
            base[b, i] = table[cells[i], slot]
    for f in range(len(factors)):
        a, b, c = factors[f, 0], factors[f, 1], factors[f, 2]
        for i in range(count):
            out[f, i] = base[a, i] * base[b, i] * base[c, i]
