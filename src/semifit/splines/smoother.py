"""A penalised projection with its smoothing parameters fixed, applied to many vectors at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import Floats, Ints
from semifit.splines.quadratic import RIDGE


@dataclass(frozen=True)
class Smoother:
    """A = X (X'X + S)^-1 X' for rows of X that already carry their weights.

    Vectors are the rows of a float32 array, one for each replicate.
    """

    matrix: Floats
    penalty: Floats

    def on(self, rows: Ints) -> "Smoother":
        """The refit on some rows."""
        return Smoother(self.matrix[rows], self.penalty)

    @cached_property
    def root(self) -> Floats:
        """Q with A = QQ'."""
        gram = self.matrix.T @ self.matrix
        if not len(gram):
            return self.matrix.astype(np.float32)
        gram += np.diag(self.penalty + RIDGE * gram.trace() + 1e-300)
        inverse = lapack.dtrtri(np.linalg.cholesky(gram), lower=True)[0]
        return np.asarray(self.matrix @ inverse.T, np.float32)

    def residuals(self, vectors: Floats) -> Floats:
        """(I - A) v."""
        return vectors - vectors @ self.root @ self.root.T

    def adjoint(self, vectors: Floats) -> Floats:
        """(I - A)' v: the weight of each row's error in the residuals' product with v."""
        return self.residuals(vectors)

    def retained(self, loadings: Floats) -> Floats:
        """v'(I - A)^2 v for unit vectors v, given as the rows v'Q."""
        twice = 2 * loadings - loadings @ (self.root.T @ self.root)
        return np.asarray(1 - np.einsum("ij,ij->i", loadings, twice))
