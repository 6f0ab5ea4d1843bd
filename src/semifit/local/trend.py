"""A flexible fit of any target over the covariates, by an `ml()` term."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import TINY, Floats
from semifit.losses import LEAST_SQUARES, Objective
from semifit.losses.families import Poisson
from semifit.models import function_class
from semifit.streams import FIXED, stream

# With one covariate, more than twice this many rows are averaged into this many bins,
# unless ties leave no more than the second number of them.
_BINS, _FEW_BINS = 1500, 50
_MOST_ROWS = 30_000  # With several, no more are fitted, which bounds the time.
MOST_LEVERAGE = 0.8  # Leaving a row out divides its residual by 1 - leverage.
# A trend stands out when its chi-squared passes its degrees of freedom by this much.
_MARGIN = 7.0


@dataclass(frozen=True)
class Trend:
    """A fit's values and each row's leverage."""

    values: Floats
    leverage: Floats

    def credible(self, target: Floats, weights: Floats) -> float:
        """The share to keep of the fit's departure from a constant: 0 unless it stands out."""
        centre = np.average(target, weights=weights)
        explained = max(float(weights @ ((self.values - centre) * (target - centre))), TINY)
        noise = np.mean(weights * (target - self.values) ** 2)
        return float(max(1 - (self.leverage.sum() + _MARGIN) * noise / explained, 0))


def trend(x: Floats, target: Floats, weights: Floats, positive: bool = False) -> Trend:
    """A lone column of `x` must be sorted. A `positive` target gets the log link."""
    n, d = x.shape
    if np.ptp(target) == 0:
        return Trend(target, np.zeros(n))
    if d == 1 and n > 2 * _BINS:
        # Half the edges follow the rows and half the range, so that a long tail keeps its detail.
        edges = np.union1d(x[:: 2 * n // _BINS, 0], np.linspace(x[0, 0], x[-1, 0], _BINS // 2))
        starts = np.unique(np.searchsorted(x[:, 0], edges))
        if len(starts) > _FEW_BINS:
            mass = np.add.reduceat(weights, starts)
            centres, means = np.add.reduceat(weights * [x[:, 0], target], starts, axis=1) / mass
            binned = trend(centres[:, None], means, mass, positive)
            share = np.repeat(binned.leverage / mass, np.diff(starts, append=n)) * weights
            return Trend(np.interp(x[:, 0], centres, binned.values), share)
    rows = np.arange(n) if n <= _MOST_ROWS else stream(FIXED, "trend").permutation(n)[:_MOST_ROWS]
    names = [f"x{j}" for j in range(d)]
    data = dict(zip(names, x[rows].T, strict=True)) | {"y": np.arange(len(rows))}
    family = Poisson("log", quasi=True) if positive else LEAST_SQUARES
    objective = Objective.plain(family, target[rows], weights[rows])
    fit = function_class(f"y ~ ml({', '.join(names)})", data).minimise(objective)
    leverage = np.zeros(n)
    leverage[rows] = fit.leverages.clip(0, MOST_LEVERAGE)
    if n == len(rows):
        return Trend(fit.fittedvalues, leverage)
    return Trend(family.mean(fit.predict(dict(zip(names, x.T, strict=True)))), leverage)
