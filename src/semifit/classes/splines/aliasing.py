"""Columns that others span, and which predictions the data determine without them."""

import numpy as np

from semifit.arrays import Bools, Floats, row_blocks
from semifit.solvers.design import orthonormalise

# On a new row a relation may fail by this many times its error on the fitted rows, and by rounding
# error: these shares of the column's range and of its size.
_TIMES_ERROR, _OF_RANGE, _OF_SIZE = 10, 1e-6, 1e-12


class Aliasing:
    """`columns[:, kept] @ rotation` are the free columns: orthogonal, of mean square one.

    On these rows, the `dropped` columns equal those times `relation`. A prediction is estimable if
    its row keeps that relation. Otherwise it would depend on which columns were dropped.
    """

    def __init__(self, columns: Floats) -> None:
        self.kept, self.rotation = kept, rotation = orthonormalise(columns)
        self.dropped = dropped = np.delete(np.arange(columns.shape[1]), kept)
        self.relation, self.tolerance = np.zeros((len(kept), len(dropped))), np.zeros(len(dropped))
        blocks = [columns[rows] for rows in row_blocks(*columns.shape)] if len(dropped) else []
        for block in blocks:
            self.relation += (block[:, kept] @ rotation).T @ block[:, dropped] / len(columns)
        for block in blocks:
            aliased = block[:, dropped]
            error = np.abs(aliased - block[:, kept] @ (rotation @ self.relation)).max(axis=0)
            rounding = _OF_RANGE * np.ptp(aliased, axis=0) + _OF_SIZE * np.abs(aliased).max(axis=0)
            self.tolerance = np.maximum(self.tolerance, _TIMES_ERROR * error + rounding)

    def rotated(self, matrix: Floats) -> Floats:
        """In place, the free columns instead of those that they were made from."""
        first, named = len(self.dropped), len(self.dropped) + len(self.kept)
        for rows in row_blocks(len(matrix), named):
            matrix[rows, first:named] = (self.rotation.T @ matrix[rows, self.kept].T).T
        return matrix[:, first:]

    def on_new_rows(self, matrix: Floats) -> tuple[Floats, Bools]:
        """Those, and for each row and dropped column whether the relation fails."""
        aliased, matrix = matrix[:, self.dropped], self.rotated(matrix)
        free = matrix[:, : len(self.kept)]
        # Rounding grows with the distance from the data.
        reach = np.abs(free).max(axis=1, initial=1, keepdims=True) if aliased.size else 1
        return matrix, np.abs(aliased - free @ self.relation) > self.tolerance * reach
