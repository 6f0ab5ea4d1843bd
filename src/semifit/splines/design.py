"""A penalised design: free columns first, then blocks that each take one smoothing parameter."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from semifit.arrays import Floats, Ints


@dataclass(frozen=True)
class Design:
    """`penalty` has one entry for each penalised column, and `sizes` one for each block."""

    matrix: Floats
    penalty: Floats
    sizes: Ints

    @property
    def n_free(self) -> int:
        return int(self.matrix.shape[1]) - len(self.penalty)

    def on(self, rows: Ints) -> "Design":
        return replace(self, matrix=self.matrix[rows])

    def by_block(self, values: Floats, axis: int = 0) -> Floats:
        """Sums over each block of an array indexed by the penalised columns."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=axis)

    def scaled_penalty(self, log_smoothing: Floats) -> Floats:
        """The penalty on every column, zero on the free ones."""
        scaled = self.penalty * np.repeat(np.exp(log_smoothing), self.sizes)
        return np.concatenate([np.zeros(self.n_free), scaled])


def orthonormalise(columns: Floats) -> tuple[Ints, Floats]:
    """The columns that earlier ones do not span, and a matrix that gives them mean square 1.

    A column is aliased at R's tolerance of 1e-7, but relative to its spread, so that a large
    shift does not hide it.
    """
    n, p = columns.shape
    if p == 0:
        return np.empty(0, np.intp), np.empty((0, 0))
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    least = np.maximum(
        1e-7 * np.sqrt(n) * columns.std(axis=0), 1e-13 * np.linalg.norm(triangle, axis=0)
    )
    found = np.empty((p, len(triangle)))
    kept: list[int] = []
    for j, rest in enumerate(triangle.T):
        earlier = found[: len(kept)]
        for _ in range(2):
            rest = rest - earlier @ rest @ earlier
        if (size := np.sqrt(rest @ rest)) > least[j]:
            found[len(kept)] = rest / size
            kept.append(j)
    reduced = found[: len(kept)] @ triangle[:, kept]
    return np.array(kept, np.intp), solve_triangular(reduced, np.sqrt(n) * np.eye(len(kept)))
