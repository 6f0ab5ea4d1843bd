"""The array types that pass between packages, and arithmetic on rows that several of them need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

# What keeps a divisor above zero, in double and in single precision.
TINY, TINY32 = 1e-300, 1e-30
_CACHED_ENTRIES = 2**18


def number_rows(columns: list[NDArray[Any]], n: int) -> Ints:
    """Codes 0, 1, ... that are equal exactly where two rows agree in every column."""
    codes = np.zeros(n, np.intp)
    for column in columns:
        values, position = np.unique(column, return_inverse=True)
        distinct, codes = np.unique(codes * len(values) + position, return_inverse=True)
        if len(distinct) == n:
            break
    return codes


def indicators(codes: Ints, values: Floats | None = None) -> sparse.csc_array:
    """A row for each code, with `values`, or 1, in the columns that have it."""
    values = np.ones(len(codes), np.float32) if values is None else values
    return sparse.csc_array((values, codes, np.arange(len(codes) + 1)))


def sums_by(vectors: Floats, codes: Ints) -> Floats:
    """Sums over the entries with each code, along the last axis."""
    return np.asarray((indicators(codes) @ vectors.T).T)


def root_mean_square(vectors: Floats) -> Floats:
    """That of each row, as a column, kept above zero."""
    squares = np.einsum("ij,ij->i", vectors, vectors)[:, None]
    return np.asarray(np.sqrt(squares / vectors.shape[1] + TINY32))


def concentration(vectors: Floats) -> Floats:
    """For each row, about k if one entry in k carries it, as with a rare event."""
    size = np.abs(vectors).mean(axis=1) + TINY32**0.5
    return np.asarray((root_mean_square(vectors)[:, 0] / size) ** 2)


def row_blocks(n: int, width: int, least: int = 256) -> list[slice]:
    """Slices of `n` rows, each small enough to stay in the processor's cache."""
    size = max(_CACHED_ENTRIES // max(width, 1), least)
    return [slice(start, start + size) for start in range(0, n, size)]


def gram(matrix: Floats, weights: Floats | None = None) -> Floats:
    """X'WX in double precision, without a copy of X. Weights may be negative."""
    total = np.zeros((matrix.shape[1],) * 2)
    for rows in row_blocks(*matrix.shape):
        block = np.asarray(matrix[rows], np.float64)
        w = np.ones(1) if weights is None else weights[rows]
        if (low := w.min()) == w.max():
            total += low * (block.T @ block)
            continue
        block = block * np.sqrt(np.abs(w))[:, None]
        total += block.T @ block
        if low < 0:
            block = block[w < 0]
            total -= 2 * (block.T @ block)
    return total
