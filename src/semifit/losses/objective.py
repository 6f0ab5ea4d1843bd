"""A family with its data."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence, Rows
from semifit.losses.expansion import Expansion
from semifit.losses.family import Family


@dataclass(frozen=True)
class Objective:
    """sum a l(y, f + offset), with prior weights a. A `dispersion` of None is to be estimated.

    The choice of smoothness allows for the `dependence`.
    """

    family: Family
    y: Floats
    weights: Floats
    offset: Floats
    dispersion: float | None
    dependence: Dependence

    @classmethod
    def plain(cls, family: Family, y: Floats, weights: Floats) -> Objective:
        """On independent rows, with no offset."""
        return cls(family, y, weights, np.zeros(len(y)), None, Rows.numbering(len(y)))

    def at(self, predictor: Floats) -> Expansion:
        return Expansion(self.family, self.y, self.weights, predictor)

    @property
    def start(self) -> Floats:
        return self.family.start(self.y, self.weights)

    def on_all_rows(self, rows: Ints, n: int) -> Objective:
        """This one on those of `n` independent rows, with weight 0 on the others."""
        y, offset = np.full(n, self.y[0]), np.full(n, self.offset[0])
        y[rows], offset[rows] = self.y, self.offset
        weights = np.bincount(rows, self.weights, n).astype(np.float64)
        return replace(self, y=y, weights=weights, offset=offset, dependence=Rows.numbering(n))
