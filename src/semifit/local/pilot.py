"""Flexible fits over the covariates: the pilot, and the errors' spread."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats
from semifit.classes.gam import GamFit
from semifit.classes.growth import OpenFit
from semifit.classes.learning import learn
from semifit.classes.robust import leverages
from semifit.families.convex import Convex
from semifit.families.family import Family
from semifit.local.sample import Sample
from semifit.models import function_class
from semifit.splines.irls import Loss

# With one covariate, more than twice this many rows are averaged into this many bins.
_BINS = 1500
# With several, no more than this many rows are fitted.
_MOST_ROWS = 30_000
_MOST_LEVERAGE = 0.8


@dataclass(frozen=True)
class Trend:
    """A fit's values and each row's leverage."""

    values: Floats
    leverage: Floats

    def credible(self, target: Floats, weights: Floats) -> float:
        """The share to keep of the fit's departure from a constant: 0 unless it stands out."""
        centre = np.average(target, weights=weights)
        explained = weights @ ((self.values - centre) * (target - centre))
        noise = np.mean(weights * (target - self.values) ** 2)
        return float(max(1 - (self.leverage.sum() + 3) * noise / max(float(explained), 1e-300), 0))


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
    def of(cls, sample: Sample) -> "Pilot":
        fit = trend(sample.x, sample.y, sample.weights) if sample.pilot is None else _given(sample)
        return cls._from(fit, sample, 0.0)

    def refitted(self, sample: Sample, removed: Floats) -> "Pilot":
        """The fit to a less noisy response, weighted by its precision."""
        precision = self.spread**-2.0
        return self._from(
            trend(sample.x, sample.y - removed, precision / precision.mean()), sample, removed
        )

    @classmethod
    def _from(cls, fit: Trend, sample: Sample, removed: Floats | float) -> "Pilot":
        left = (sample.y - removed - fit.values) / (1 - fit.leverage)
        spread, spread_variance = _spread(sample.x, left + removed, sample.weights)
        variance = noise_variance(left, spread) * np.maximum(fit.leverage, 0.1 / len(left))
        return cls(fit.values, left + removed, variance, spread, spread_variance)


def trend(x: Floats, target: Floats, weights: Floats, positive: bool = False) -> Trend:
    """The fit of an `ml()` term in `x`, which is sorted. A `positive` target gets the log link."""
    n, d = x.shape
    if np.ptp(target) == 0:
        return Trend(target, np.zeros(n))
    if d == 1 and n > 2 * _BINS:
        # Half the edges follow the rows and half the range, so that a long tail keeps its detail.
        edges = np.union1d(x[:: 2 * n // _BINS, 0], np.linspace(x[0, 0], x[-1, 0], _BINS // 2))
        starts = np.unique(np.searchsorted(x[:, 0], edges))
        if len(starts) > 50:
            mass = np.add.reduceat(weights, starts)
            centres, means = (
                np.add.reduceat(weights * v, starts) / mass for v in (x[:, 0], target)
            )
            binned = trend(centres[:, None], means, mass, positive)
            share = np.repeat(binned.leverage / mass, np.diff(starts, append=n)) * weights
            return Trend(np.interp(x[:, 0], centres, binned.values), share)
    rows = np.arange(n) if n <= _MOST_ROWS else np.random.default_rng(0).permutation(n)[:_MOST_ROWS]
    columns = {f"x{j}": column for j, column in enumerate(x[rows].T)}
    space = function_class(
        f"y ~ ml({', '.join(columns)})", columns | {"y": np.arange(len(rows))}
    ).space
    family = Family("poisson", "log", quasi=True) if positive else Family("gaussian", "identity")
    fit = learn(space, Loss(family, target[rows], weights[rows], np.zeros(len(rows)), None))
    leverage = np.zeros(n)
    leverage[rows] = leverages(fit.space.design, fit.solution, fit.local)
    return Trend(
        fit.local.mean if n == len(rows) else _predict(fit, x), leverage.clip(0, _MOST_LEVERAGE)
    )


def _predict(fit: OpenFit, x: Floats) -> Floats:
    parts = []
    for block in np.array_split(x, len(x) // _MOST_ROWS + 1):
        evaluator = fit.space.frame.on({f"x{j}": c for j, c in enumerate(block.T)}, False)[0]
        parts.append(fit.space.matrix(evaluator) @ fit.solution.coefficients)
    return fit.loss.family.mean(np.concatenate(parts))


def _given(sample: Sample) -> Trend:
    assert sample.pilot is not None
    fit = sample.pilot if isinstance(sample.pilot, GamFit) else sample.pilot.fit()
    leverage = np.full(fit.nobs, fit.edf / fit.nobs)
    if not isinstance(fit.family, Convex):
        leverage = leverages(fit.space.design, fit.solution, fit.loss.at(fit.predict(link=True)))
    return Trend(fit.fittedvalues[sample.order], leverage[sample.order].clip(0, _MOST_LEVERAGE))


def _spread(x: Floats, residuals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A power of the weight, since weights may or may not be precisions, times a trend in x."""
    if not residuals.any():
        return np.ones(len(x)), np.zeros(len(x))
    size = np.sqrt(np.abs(residuals) / np.abs(residuals).mean())
    size, logs = (
        np.minimum(size, np.quantile(size, 0.999)),
        np.log(weights) - np.log(weights).mean(),
    )
    power = np.clip(logs @ size / size.mean() / (logs @ logs + 1e-9), -0.25, 0)
    size /= np.exp(power * logs)
    ones = np.ones(len(x))
    fit = trend(x, size, ones, positive=True)
    kept = fit.credible(size, ones)
    left_out = (fit.values - fit.leverage * size) / (1 - fit.leverage)
    relative = (left_out / size.mean()).clip(0.03) ** (kept > 0)
    variance = 4 * fit.leverage * np.var(size / fit.values) * (kept > 0)
    return (relative * np.exp(power * logs)) ** 2, variance


def noise_variance(residuals: Floats, spread: Floats) -> Floats:
    """Each row's variance, taken to follow the square of the spread."""
    return np.asarray(spread**2 * np.mean((residuals / spread) ** 2))
