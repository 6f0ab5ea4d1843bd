"""The pilot: a first fit of the curve, its residuals, and how their size varies."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import TINY, Floats
from semifit.classes import Fit
from semifit.local.sample import Sample
from semifit.local.trend import MOST_LEVERAGE, Trend, trend

# The pilot sees responses up to this many times their 1% to 99% range beyond it.
_WILD, _USUAL = 3.0, (0.01, 0.99)
# No square counts for more than this share of the usual ones' sum, nor a difference past this
# quantile for more than that.
_MOST_SHARE, _TOP_DIFFERENCE = 0.5, 0.997
# Floors on n times a leverage, on the relative spread, and on the log weights' sum of squares.
_LEAST_LEVERAGE, _LEAST_SPREAD, _LEAST_SQUARES = 0.1, 1e-3, 1e-9
# Roots resist outliers, but past this share of tied neighbours only squares track the variance.
_MOST_TIED = 0.1
_WEIGHT_POWERS = -0.5, 0  # The spread's power of the weight: from precisions to no effect.


@dataclass(frozen=True)
class Pilot:
    """`residuals` are left out one at a time, and `spread` follows their typical size.

    `variance` is that of the `values`, and `spread_variance` that of the spread's logarithm.
    """

    values: Floats
    residuals: Floats
    variance: Floats
    spread: Floats
    spread_variance: Floats

    @classmethod
    def of(cls, sample: Sample) -> Pilot:
        low, high = np.quantile(sample.y, _USUAL)
        reach = _WILD * (high - low) or np.inf
        y = sample.y.clip(low - reach, high + reach)
        fit = trend(sample.x, y, sample.weights) if sample.pilot is None else _given(sample, y)
        residuals = sample.y - y + (y - fit.values) / (1 - fit.leverage)
        spread = _spread(sample, residuals)
        return cls(fit.values, residuals, _variance(fit, residuals, spread[0]), *spread)

    def refitted(self, sample: Sample, removed: Floats) -> Pilot:
        """The fit to a less noisy response, weighted by its precision."""
        precision, y = self.spread**-2.0, sample.y - removed
        fit = trend(sample.x, y, precision / precision.mean())
        left = (y - fit.values) / (1 - fit.leverage)
        variance = _variance(fit, left, self.spread)
        return replace(self, values=fit.values, residuals=left + removed, variance=variance)


def noise_variance(residuals: Floats, spread: Floats) -> Floats:
    """Each row's variance, taken to follow the square of the spread. No one row sets its level."""
    squares = (residuals / spread) ** 2
    usual = squares[squares <= np.quantile(squares, _USUAL[1])].sum() or np.inf
    return np.asarray(spread**2 * np.minimum(squares, _MOST_SHARE * usual).mean())


def _variance(fit: Trend, residuals: Floats, spread: Floats) -> Floats:
    leverage: Floats = fit.leverage.clip(_LEAST_LEVERAGE / len(spread))
    return noise_variance(residuals, spread) * leverage


def _given(sample: Sample, y: Floats) -> Trend:
    """The user's fit, and any clear trend that it leaves."""
    assert sample.pilot is not None
    fit = sample.pilot if isinstance(sample.pilot, Fit) else sample.pilot.fit()
    values, leverage = fit.fittedvalues[sample.order], fit.leverages[sample.order]
    rest = trend(sample.x, y - values, sample.weights)
    if not fit.family.targets_mean or rest.credible(y - values, sample.weights):
        values, leverage = values + rest.values, np.maximum(leverage, rest.leverage)
    return Trend(values, leverage.clip(0, MOST_LEVERAGE))


def _spread(sample: Sample, residuals: Floats) -> tuple[Floats, Floats]:
    """A power of the weight, since weights may or may not be precisions, times a trend in x.

    The trend is that of differences between neighbours, which the pilot's own error does not move.
    """
    (n, d), logs = sample.x.shape, np.log(sample.weights) - np.log(sample.weights).mean()
    size = np.sqrt(np.abs(residuals))
    slope = logs @ size / (size.mean() + TINY) / (logs @ logs + _LEAST_SQUARES)
    by_weight = np.exp(np.clip(2 * slope, *_WEIGHT_POWERS) * logs)
    order = np.arange(n) if d == 1 else KDTree(sample.x / sample.deviations, leafsize=2).indices
    first, second = order[: n - n % 2].reshape(-1, 2).T
    power = 2.0 if np.mean(sample.y[first] == sample.y[second]) > _MOST_TIED else 0.5
    size = np.abs(residuals[first] - residuals[second])
    size /= np.hypot(by_weight[first], by_weight[second])
    if not size.any():
        return by_weight, np.zeros(n)
    size /= size.max()
    size = np.minimum(size, np.quantile(size, _TOP_DIFFERENCE, method="lower") or 1) ** power
    size, ones = size / size.mean(), np.ones(len(size))
    fit = trend((sample.x[first] + sample.x[second]) / 2, size, ones, positive=True)
    if not fit.credible(size, ones):
        return by_weight, np.zeros(n)
    pair = np.minimum(np.argsort(order) // 2, len(size) - 1)
    variance = fit.leverage * np.mean((size - fit.values) ** 2) / np.mean(fit.values**2) / power**2
    return by_weight * (fit.values ** (1 / power)).clip(_LEAST_SPREAD)[pair], variance[pair]
