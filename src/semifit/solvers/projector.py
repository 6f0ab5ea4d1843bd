"""A class's projection at fixed weights and penalties, applied to many vectors at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from semifit.arrays import TINY, Floats, Ints, gram, row_blocks
from semifit.solvers.design import inverted
from semifit.solvers.quadratic import RIDGE

# A refit ignores directions with less than this share of their information on its rows.
_ABSENT = 1e-8
# The penalty's part of a leverage is less than the rest, and is left out where that is this slight.
_SLIGHT = 0.002


class Projector(ABC):
    """The hat matrix A of least squares, on rows that are multiplied by their root weights.

    Vectors are the rows of a float32 array, one for each replicate. The class has `rank`
    dimensions, of which `n_free` are unpenalised.
    """

    n_free: int
    rank: int

    @abstractmethod
    def on(self, rows: Ints, share: float = 1.0) -> Projector:
        """The refit on some rows, under that `share` of the penalty."""

    @abstractmethod
    def residuals(self, vectors: Floats) -> Floats:
        """(I - A) v."""

    @abstractmethod
    def adjoint(self, vectors: Floats) -> Floats:
        """(I - A)' v: the weight of each row's error in the residuals' product with v."""

    @abstractmethod
    def retained(self, vectors: sparse.csc_array | None = None) -> Floats:
        """|(I - A) v|^2 for unit vectors v. By default the rows', which shows their leverage."""

    @abstractmethod
    def coordinates(self, functions: Floats, rows: slice, root_weights: Floats) -> Floats:
        """For vectors that are made a few `rows` at a time, as `functions * root_weights[rows]`.

        Summed over all rows, a vector's coordinates c have |c|^2 = v'Av.
        """

    @abstractmethod
    def absorbed(self, coordinates: Floats) -> Floats:
        """VV' less the same for the residuals, from the coordinates of the vectors V."""


@dataclass(frozen=True)
class DenseProjector(Projector):
    """A = X (X'X + S)^-1 X' = QQ', held as the root Q. The penalty I - Q'Q is S in those terms."""

    _root: Floats
    _penalty: Floats
    n_free: int
    rank: int

    @classmethod
    def of(cls, matrix: Floats, root_weights: Floats, penalty: Floats) -> DenseProjector:
        """X is `matrix` times `root_weights`, less the columns of infinite `penalty`."""
        kept = np.isfinite(penalty)
        information = gram(matrix, root_weights**2)[np.ix_(kept, kept)]
        ridge = RIDGE * information.trace() + TINY
        change = np.zeros((len(kept), len(information)))
        change[kept], left = _whitening(information, np.diag(penalty[kept] + ridge))
        root = np.empty((len(matrix), len(information)), np.float32)
        for rows in row_blocks(*matrix.shape):
            np.multiply(matrix[rows] @ change, root_weights[rows, None], out=root[rows])
        return cls(root, left, int(np.count_nonzero(penalty == 0)), len(information))

    def on(self, rows: Ints, share: float = 1.0) -> DenseProjector:
        root, absent = self._root.take(rows, axis=0), _ABSENT * np.eye(self.rank)
        change, left = _whitening(gram(root), share * (self._penalty + absent))
        for part in row_blocks(*root.shape):
            root[part] = root[part] @ change.astype(np.float32)
        return replace(self, _root=root, _penalty=left)

    def residuals(self, vectors: Floats) -> Floats:
        fitted = vectors @ self._root @ self._root.T
        return np.subtract(vectors, fitted, out=fitted)

    adjoint = residuals

    def retained(self, vectors: sparse.csc_array | None = None) -> Floats:
        loadings = self._root if vectors is None else vectors @ self._root
        leverage = np.vecdot(loadings, loadings)
        rows = np.flatnonzero(leverage > _SLIGHT)
        part = loadings.take(rows, axis=0)
        leverage[rows] += np.vecdot(part @ self._penalty.astype(np.float32), part)
        return np.asarray(1 - leverage)

    def coordinates(self, functions: Floats, rows: slice, root_weights: Floats) -> Floats:
        return functions @ (self._root[rows] * root_weights[rows, None])

    def absorbed(self, coordinates: Floats) -> Floats:
        return coordinates @ (np.eye(self.rank) + self._penalty) @ coordinates.T


def _whitening(information: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """C with C'(information + penalty)C = I, and C'(penalty)C."""
    change = inverted(np.linalg.cholesky(information + penalty)).T
    return change, change.T @ penalty @ change
