"""Random effects as a basis: a column for each cell of some factors, under a ridge penalty."""

import math
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats
from semifit.bases.marginal import Marginal


@dataclass(frozen=True)
class Cells:
    """`levels` counts each variable's. One with none is a number, which multiplies the columns."""

    levels: tuple[int, ...]
    units: Floats

    def __call__(self, x: Floats, coefficients: Floats) -> Floats:
        cell, product = np.zeros(len(x), np.intp), np.ones(len(x))
        for column, count, unit in zip(x.T, self.levels, self.units, strict=True):
            if count:
                cell = cell * count + column.astype(np.intp)
            else:
                product *= column / unit
        return coefficients[cell] * product[:, None]


def random_effect(x: Floats, levels: tuple[int, ...]) -> Marginal:
    """mgcv's "re"."""
    count, largest = math.prod(filter(None, levels)), np.abs(x).max(axis=0)
    cells = Cells(levels, np.where(largest > 0, largest, 1))
    return Marginal(cells, np.eye(count), np.ones(count), count, has_constant=False)
