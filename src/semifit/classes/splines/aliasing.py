"""Which predictions the data determine, when some columns were left out as aliased."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Bools, Floats, Ints, row_blocks


@dataclass(frozen=True)
class Aliasing:
    """On the rows that were fitted, the `dropped` columns equal the free ones times `relation`.

    A prediction is estimable if its row keeps that relation. Otherwise it would depend on which
    columns were dropped.
    """

    kept: Ints
    rotation: Floats
    dropped: Ints
    relation: Floats
    tolerance: Floats

    @classmethod
    def of(cls, columns: Floats, kept: Ints, rotation: Floats) -> Aliasing:
        """`columns[:, kept] @ rotation` are the free columns: orthogonal, of mean square one."""
        dropped = np.delete(np.arange(columns.shape[1]), kept)
        relation, tolerance = np.zeros((len(kept), len(dropped))), np.zeros(len(dropped))
        blocks = [columns[rows] for rows in row_blocks(*columns.shape)] if len(dropped) else []
        for block in blocks:
            relation += (block[:, kept] @ rotation).T @ block[:, dropped] / len(columns)
        for block in blocks:
            aliased = block[:, dropped]
            error = np.abs(aliased - block[:, kept] @ (rotation @ relation)).max(axis=0)
            rounding = 1e-6 * np.ptp(aliased, axis=0) + 1e-12 * np.abs(aliased).max(axis=0)
            tolerance = np.maximum(tolerance, 10 * error + rounding)
        return cls(kept, rotation, dropped, relation, tolerance)

    def broken(self, columns: Floats) -> Bools:
        """For each new row and dropped column, whether the relation fails."""
        if not len(self.dropped):
            return np.zeros((len(columns), 0), bool)
        free = columns[:, self.kept] @ self.rotation
        # Rounding grows with the distance from the data.
        reach = np.abs(free).max(axis=1, initial=1, keepdims=True)
        error = np.abs(columns[:, self.dropped] - free @ self.relation)
        return np.asarray(error > self.tolerance * reach)
