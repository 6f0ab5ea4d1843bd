"""A penalised design: free columns first, then columns under diagonal penalties."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack, qr_delete

from semifit.arrays import Floats, Ints, gram, row_blocks

# A column is aliased if earlier ones leave under these shares of its spread, which is R's tolerance
# but not hidden by a large shift, or of its size, which is rounding error. Both are squared.
_OF_SPREAD, _OF_SIZE = 1e-14, 1e-26


@dataclass(frozen=True)
class Design:
    """`penalties` has a row for each smoothing parameter, and a column for each penalised column.

    The free columns have mean square one and are orthogonal, on the rows that it was built for.
    `head_start` is added to the log smoothing parameters that a search begins from.
    """

    matrix: Floats
    penalties: Floats
    head_start: Floats | float = 0.0

    @cached_property
    def n_free(self) -> int:
        return int(self.matrix.shape[1] - self.penalties.shape[1])

    @property
    def n_smoothing(self) -> int:
        return len(self.penalties)

    @property
    def unpenalised(self) -> Design:
        return Design(self.matrix[:, : self.n_free], np.empty((0, 0)))

    def on(self, rows: Ints) -> Design:
        whole = len(rows) == len(self.matrix) and (rows[1:] > rows[:-1]).all()
        return self if whole else replace(self, matrix=self.matrix[rows])

    def scaled_penalty(self, log_smoothing: Floats) -> Floats:
        """The penalty on every column, zero on the free ones."""
        return np.concatenate([np.zeros(self.n_free), np.exp(log_smoothing) @ self.penalties])

    def gram(self, weights: Floats) -> Floats:
        return gram(self.matrix, weights)

    def variances(self, covariance: Floats) -> Floats:
        """Those of the fitted values, from that of the coefficients."""
        return np.asarray(np.vecdot(self.matrix @ covariance, self.matrix))

    def row_norms(self, triangle: Floats) -> Floats:
        """|Tx|^2 for each row x, where T is lower triangular."""
        norms = np.zeros(len(self.matrix))
        for rows in row_blocks(*self.matrix.shape) if len(triangle) else ():
            block = blas.dtrmm(1.0, triangle, self.matrix[rows], side=1, lower=1, trans_a=1)
            np.einsum("ij,ij->i", block, block, out=norms[rows])
        return norms


def orthonormalise(columns: Floats) -> tuple[Ints, Floats]:
    """The columns that earlier ones do not span, and a matrix that gives them mean square 1."""
    n, p = columns.shape
    if p == 0:
        return np.empty(0, np.intp), np.empty((0, 0))
    blocks = [_triangle(columns[rows]) for rows in row_blocks(n, p)]
    triangle = blocks[0] if len(blocks) == 1 else _triangle(np.vstack(blocks))
    squares = (triangle**2).sum(axis=0)
    spread = np.maximum(squares - columns.sum(axis=0) ** 2 / n, 0)
    least = np.sqrt(np.maximum(_OF_SPREAD * spread, _OF_SIZE * squares))
    kept = np.arange(p)
    # Each pass drops the first aliased column, whose rounding error spoils the later diagonal.
    while (small := np.abs(triangle.diagonal()) <= least[kept[: len(triangle)]]).any():
        first = int(small.argmax())
        kept = np.delete(kept, first)
        triangle = qr_delete(np.eye(len(triangle)), triangle, first, which="col")[1]
    kept = kept[: len(triangle)]
    return kept, np.sqrt(n) * inverted(triangle[: len(kept), : len(kept)], lower=False)


def inverted(triangle: Floats, lower: bool = True) -> Floats:
    """The inverse of a triangular matrix, which may be empty."""
    return lapack.dtrtri(triangle, lower=lower)[0] if len(triangle) else triangle


def _triangle(columns: Floats) -> Floats:
    factored: Floats = lapack.dgeqrf(columns, lwork=64 * columns.shape[1])[0]
    return np.triu(factored[: columns.shape[1]])
