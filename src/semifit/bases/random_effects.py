"""Random effects as a basis: a column for each cell of some factors, under a ridge penalty."""

import math
from functools import partial

import numpy as np

from semifit.arrays import Floats
from semifit.bases.marginal import Marginal


def random_effect(x: Floats, levels: tuple[int, ...]) -> Marginal:
    """mgcv's "re". A variable with no `levels` is a number, which multiplies the columns."""
    count, largest = math.prod(filter(None, levels)), np.abs(x).max(axis=0)
    cells = partial(_evaluate, levels, np.where(largest > 0, largest, 1))
    return Marginal(cells, np.eye(count), np.ones(count), count, has_constant=False)


def _evaluate(levels: tuple[int, ...], units: Floats, x: Floats, coefficients: Floats) -> Floats:
    factor = np.array(levels) > 0
    cell = np.ravel_multi_index(tuple((x * factor).astype(np.intp).T), np.maximum(levels, 1))
    return np.asarray(coefficients[cell] * (x / units).prod(axis=1, where=~factor, keepdims=True))
