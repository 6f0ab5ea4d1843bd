"""A penalised projection with its smoothing parameters fixed, applied to many vectors at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import Floats, Ints, gram, row_blocks
from semifit.solvers.quadratic import RIDGE

# A refit ignores directions with less than this share of their information on its rows.
_ABSENT = 1e-8
_SLIGHT = 0.002


@dataclass(frozen=True)
class Smoother:
    """A = X (X'X + S)^-1 X', held as the `root` Q of A = QQ'. `penalty` is I - Q'Q, which is S
    in the same coordinates. `n_free` columns of X are unpenalised.

    Vectors are the rows of a float32 array, one for each replicate.
    """

    root: Floats
    penalty: Floats
    n_free: int

    @classmethod
    def of(cls, matrix: Floats, scale: Floats, penalty: Floats) -> Smoother:
        """X is `matrix` with its rows times `scale`, less the columns of infinite `penalty`."""
        kept = np.isfinite(penalty)
        information = gram(matrix, scale**2)[np.ix_(kept, kept)]
        ridge = RIDGE * information.trace() + 1e-300
        change = np.zeros((len(kept), len(information)))
        change[kept], left = _whitening(information, np.diag(penalty[kept] + ridge))
        root = np.empty((len(matrix), len(information)), np.float32)
        for rows in row_blocks(*matrix.shape):
            np.multiply(matrix[rows] @ change, scale[rows, None], out=root[rows])
        return Smoother(root, left, int(np.count_nonzero(penalty == 0)))

    def on(self, rows: Ints, share: float = 1.0) -> Self:
        """The refit on some rows, under that `share` of the penalty."""
        root, absent = self.root.take(rows, axis=0), _ABSENT * np.eye(len(self.penalty))
        change, left = _whitening(gram(root), share * (self.penalty + absent))
        for part in row_blocks(*root.shape):
            root[part] = root[part] @ change.astype(np.float32)
        return replace(self, root=root, penalty=left)

    def residuals(self, vectors: Floats) -> Floats:
        """(I - A) v."""
        fitted = vectors @ self.root @ self.root.T
        return np.subtract(vectors, fitted, out=fitted)

    def adjoint(self, vectors: Floats) -> Floats:
        """(I - A)' v: the weight of each row's error in the residuals' product with v."""
        return self.residuals(vectors)

    def retained(self, loadings: Floats) -> Floats:
        """v'(I - A)^2 v for unit vectors v, given as the rows v'Q."""
        leverage = np.vecdot(loadings, loadings)
        # The penalty's part is less than the leverage, so it is left out where that is slight.
        rows = np.flatnonzero(leverage > _SLIGHT)
        part = loadings.take(rows, axis=0)
        leverage[rows] += np.vecdot(part @ self.penalty.astype(np.float32), part)
        return np.asarray(1 - leverage)


def _whitening(information: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """C with C'(information + penalty)C = I, and C'(penalty)C."""
    if not len(information):
        return information, penalty
    change = lapack.dtrtri(np.linalg.cholesky(information + penalty), lower=True)[0].T
    return change, change.T @ penalty @ change
