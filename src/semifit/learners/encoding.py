"""The arguments of an unrestricted function, as standardised columns for a learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints

# Values are drawn in beyond about this many typical deviations from the median.
_REACH = 3.0
# A kernel in up to this many columns finds the index by tilting. In more it is given, by a
# regression with this relative ridge, which keeps collinear or constant columns solvable.
_FEW_COLUMNS, _RIDGE, _LEAST_SQUARE = 3, 1e-3, 1e-9


@dataclass(frozen=True)
class Encoding:
    """Column j is variable `source[j]`, or the indicator that it equals `level[j]` if not NaN."""

    source: Ints
    level: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, x: Floats, factors: Sequence[bool]) -> Encoding:
        """Levels go by first appearance. Two make one indicator, and a constant makes none."""
        source, level = [], []
        for j, (column, factor) in enumerate(zip(x.T, factors, strict=True)):
            values = column[np.sort(np.unique(column, return_index=True)[1])]
            levels = values if factor or len(values) == 1 else np.array([np.nan])
            levels = levels[1:] if len(values) <= 2 and not np.isnan(levels[0]) else levels
            source += [j] * len(levels)
            level += list(levels)
        plain = cls(np.array(source, np.intp), np.array(level), np.zeros(1), np.ones(1))
        z = plain(x)
        return cls(plain.source, plain.level, z.mean(axis=0), z.std(axis=0))

    def __call__(self, x: Floats) -> Floats:
        columns = x[:, self.source]
        columns = np.where(np.isnan(self.level), columns, columns == self.level)
        return np.asarray((columns - self.centre) / self.spread)


@dataclass(frozen=True)
class View:
    """What a kernel sees: the columns, and the linear index along which a fit rises.

    Long tails are drawn in, since they would leave most rows close together.
    """

    direction: Floats
    middle: Floats
    reach: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, z: Floats, root_weights: Floats, fitted: Floats) -> View:
        """`fitted` is `root_weights` times a function of z."""
        weighted = z * root_weights[:, None]
        gram = weighted.T @ weighted
        gram += _RIDGE * np.diag(gram.diagonal() + _LEAST_SQUARE)
        direction = np.linalg.solve(gram, fitted @ weighted)[:, None]
        direction = direction[:, : int(z.shape[1] > _FEW_COLUMNS and np.ptp(z @ direction) > 0)]
        z = np.hstack([z, z @ direction])
        middle = np.median(z, axis=0)
        reach = _REACH * np.abs(z - middle).mean(axis=0)
        drawn = np.arcsinh((z - middle) / reach)
        return cls(direction, middle, reach, drawn.mean(axis=0), drawn.std(axis=0))

    def __call__(self, z: Floats) -> Floats:
        z = np.hstack([z, z @ self.direction])
        return np.asarray((np.arcsinh((z - self.middle) / self.reach) - self.centre) / self.spread)
