"""The rows' inner products, which are all that a hunt for a direction needs of them.

A direction is a weighted sum of rows, X'w, and the rows' projections on it are XX'w. With more
columns than rows, XX' is formed once and the columns play no further part.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from semifit.arrays import Floats, Ints

_TOLERANCE = 1e-3  # Of the principal components, which only guide a hunt.
_LEAST_SQUARE = 1e-12  # A typical row's, beside the largest entry's, or products would overflow.


@dataclass(frozen=True)
class InnerProducts:
    """`matrix` is XX' if `formed`, and otherwise X."""

    matrix: Floats
    formed: bool

    @classmethod
    def of(cls, x: Floats) -> InnerProducts:
        """Whichever is cheaper to multiply by."""
        formed = 2 * x.shape[1] > len(x)
        return cls(x @ x.T if formed else x, formed)

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def squares(self) -> Floats:
        """Each row's squared length."""
        matrix = self.matrix
        return matrix.diagonal() if self.formed else np.einsum("ij,ij->i", matrix, matrix)

    def on(self, rows: Ints) -> InnerProducts:
        """Those of some rows, in single precision, which is enough for replicates and hunts."""
        part = self.matrix.take(rows, axis=0)
        if self.formed:
            return InnerProducts(part.take(rows, axis=1).astype(np.float32), True)
        return InnerProducts.of(part.astype(np.float32))

    def leading(self, count: int) -> InnerProducts:
        """Those of the rows' scores on that many principal components."""
        start = np.cos(np.arange(min(self.matrix.shape)))
        vectors, sizes, _ = svds(self.matrix, count, tol=_TOLERANCE, v0=start)
        return InnerProducts.of(unit_scaled(vectors * sizes ** (0.5 if self.formed else 1)))

    def project(self, weights: Floats) -> Floats:
        """For each row of weights, every observation's projection on that direction."""
        product = weights @ self.matrix
        return product if self.formed else product @ self.matrix.T


def unit_scaled(x: Floats) -> Floats:
    """Scaled so that a typical row has length one, to keep products within single precision."""
    x = x / (max(x.max(), -x.min()) or 1)
    squares = np.einsum("ij,ij->i", x, x)
    x /= np.sqrt(max(np.median(squares), _LEAST_SQUARE))
    return x
