"""The law of one split's statistic under the null hypothesis, and what holds for any dependence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, ndtr, ndtri

from semifit.errors import SemifitError

SMALLEST_PVALUE = float(np.finfo(np.float64).tiny)
# Below this mean the bound is all but 1. Above it, its root lies over this z-score.
_LEAST_MEAN, _LOWEST_Z = 1e-3, -10
_SIDES = {"greater": (1,), "less": (-1,), "two-sided": (1, -1)}


@dataclass(frozen=True)
class Null:
    """N(0, 1) or U(0, 1). `sides` has 1 if large values are evidence, and -1 if small ones are."""

    uniform: bool = False
    sides: tuple[int, ...] = (1,)

    def quantile(self, levels: Any) -> Any:
        return levels if self.uniform else ndtri(levels)

    def tail(self, statistic: Any, side: int) -> Any:
        if self.uniform:
            return statistic if side < 0 else 1 - statistic
        return ndtr(-side * statistic)

    def pvalue(self, statistic: Any) -> Any:
        """That of one split on its own."""
        tail = np.min([self.tail(statistic, side) for side in self.sides], axis=0)
        return np.clip(len(self.sides) * tail, SMALLEST_PVALUE, 1)

    def mean_bound(self, mean: float, side: int) -> float:
        """The largest chance that a mean of such statistics is this extreme.

        It is the p at which the law's expected shortfall (phi(z_p) / p if normal) equals `mean`.
        """
        if self.uniform:
            return 2 * float(self.tail(mean, side))
        if (mean := side * mean) < _LEAST_MEAN:
            return 1.0
        ends = _LOWEST_Z, 2 * mean + 1
        z = brentq(lambda z: np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2)) - mean, *ends)
        return float(ndtr(-z))


NORMAL, UNIFORM = Null(), Null(uniform=True, sides=(-1,))


def as_null(null: Any, alternative: Any) -> Null:
    """By default, large normal statistics and small p-values are evidence."""
    if not isinstance(null, str) or null not in ("normal", "uniform"):
        raise SemifitError(f'`null` must be "normal" or "uniform"; got {null!r}.')
    if alternative is None:
        return UNIFORM if null == "uniform" else NORMAL
    if not isinstance(alternative, str) or alternative not in _SIDES:
        raise SemifitError(
            f'`alternative` must be "greater", "less" or "two-sided"; got {alternative!r}.'
        )
    return Null(null == "uniform", _SIDES[alternative])
