"""From resampled statistics to the null distribution of their aggregate (Guo and Shah 2024).

Statistics have shape (replicates, splits, ways). Splits are exchangeable; the ways of one split,
such as its two halves swapped, need not be exchangeable with those of another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, ndtr, ndtri

from semifit.arrays import Floats
from semifit.errors import SemifitError

_NAMED: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
}
SMALLEST_PVALUE = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Aggregator:
    """A symmetric function of one replicate's statistics. Large values are evidence."""

    name: str
    function: Callable[..., Any]

    @property
    def is_mean(self) -> bool:
        return self.function is np.mean

    def __call__(self, statistics: Floats) -> Floats:
        rows = statistics.reshape(len(statistics), -1)
        if self.function in _NAMED.values():
            return np.asarray(self.function(rows, axis=1))
        values = np.array([self.function(row) for row in rows], dtype=np.float64)
        if values.ndim != 1 or np.isnan(values).any():
            raise SemifitError(f"The aggregator `{self.name}` must return one number, not NaN.")
        return values


def as_aggregators(aggregate: Any) -> tuple[Aggregator, ...]:
    """Read a name, a function of a vector, or a list of those."""
    given = list(aggregate) if isinstance(aggregate, list | tuple) else [aggregate]
    if not given or not all(callable(a) or (isinstance(a, str) and a in _NAMED) for a in given):
        raise SemifitError(
            f"`aggregate` must be one of {', '.join(_NAMED)}, a function of a vector, or a list "
            f"of those; got {aggregate!r}."
        )
    return tuple(
        Aggregator(a, _NAMED[a])
        if isinstance(a, str)
        else Aggregator(getattr(a, "__name__", "f"), a)
        for a in given
    )


def rank_transform(statistics: Floats, rng: np.random.Generator) -> Floats:
    """Normal scores of the ranks over the whole array, with ties broken at random."""
    shuffle = rng.permutation(statistics.size)
    order = shuffle[np.argsort(statistics.ravel()[shuffle], kind="stable")]
    scores = np.empty(statistics.size)
    scores[order] = ndtri((np.arange(statistics.size) + 0.5) / statistics.size)
    return scores.reshape(statistics.shape)


def mean_over_more_splits(statistics: Floats, n_splits: int) -> Floats:
    """Each replicate's mean, shrunk to the spread that a mean over `n_splits` splits has.

    A mean over L exchangeable splits has variance c + v / L, and v shows within each replicate.
    """
    splits = statistics.mean(axis=2)
    means, used = splits.mean(axis=1), splits.shape[1]
    within = splits.var(axis=1, ddof=1).mean()
    common = max(means.var(ddof=1) - within / used, 0)
    ratio = (common + within / n_splits) / (common + within / used + 1e-300)
    return np.asarray(means.mean() + (means - means.mean()) * np.sqrt(ratio))


def normal_pvalue(statistic: float) -> float:
    return max(float(ndtr(-statistic)), SMALLEST_PVALUE)


def mean_bound(mean: float) -> float:
    """The largest P(S >= mean) for a mean S of N(0, 1) statistics, whatever their dependence.

    It is the p at which the normal's expected shortfall, phi(z_p) / p, equals `mean`.
    """
    if mean < 1e-3:
        return 1.0
    z = brentq(lambda z: np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2)) - mean, -10, mean + 1)
    return normal_pvalue(z)
