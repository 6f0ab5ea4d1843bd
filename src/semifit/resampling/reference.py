"""From resampled statistics to the null distribution of their aggregate (Guo and Shah 2024).

Statistics have shape (replicates, splits, ways). Splits are exchangeable; the ways of one split,
such as its two halves swapped, need not be exchangeable with those of another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semifit.arrays import TINY, Floats
from semifit.errors import SemifitError
from semifit.resampling.nulls import Null

# An aggregator's direction is read from statistics at these levels, and at their mirror images.
_LOW_LEVELS = (0.02, 0.3)
_NAMED: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}


@dataclass(frozen=True, eq=False)
class Aggregator:
    """A symmetric function of one replicate's statistics. It is given no NaN."""

    name: str
    function: Callable[..., Any]

    @property
    def is_mean(self) -> bool:
        return self.function in (np.mean, np.nanmean)

    def orientation(self, null: Null, count: int) -> int:
        """-1 if it falls as the statistics rise, as Fisher's sum of -log p does; else 1."""
        levels = np.linspace(*_LOW_LEVELS, count)
        low, high = self(null.quantile(np.array([levels, 1 - levels])))
        return -1 if high < low and not np.isclose(high, low, atol=0) else 1

    def __call__(self, statistics: Floats) -> Floats:
        rows = statistics.reshape(len(statistics), -1)
        if self.function in _NAMED.values():
            return np.asarray(self.function(rows, axis=1))
        try:
            values = np.array([self.function(row[~np.isnan(row)]) for row in rows], np.float64)
        except Exception as error:
            raise SemifitError(f"The aggregator `{self.name}` failed: {error!r}") from error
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
    pairs = ((getattr(a, "__name__", "f"), a) if callable(a) else (a, _NAMED[a]) for a in given)
    return tuple(Aggregator(*pair) for pair in pairs)


def rank_transform(statistics: Floats, null: Null, rng: np.random.Generator) -> Floats:
    """The null's quantiles at the ranks over the whole array, with ties broken at random."""
    shuffle = rng.permutation(np.flatnonzero(~np.isnan(statistics)))
    order = shuffle[np.argsort(statistics.ravel()[shuffle], kind="stable")]
    scores = np.full(statistics.size, np.nan)
    scores[order] = null.quantile((np.arange(len(order)) + 0.5) / len(order))
    return scores.reshape(statistics.shape)


def mean_over_more_splits(statistics: Floats, n_splits: int) -> Floats:
    """Each replicate's mean, shrunk to the spread that a mean over `n_splits` splits has.

    A mean over L exchangeable splits has variance c + v / L, and v shows within each replicate.
    """
    splits = statistics.mean(axis=2)
    means, used = splits.mean(axis=1), splits.shape[1]
    within = splits.var(axis=1, ddof=1).mean()
    common = max(means.var(ddof=1) - within / used, 0)
    ratio = (common + within / n_splits) / (common + within / used + TINY)
    return np.asarray(means.mean() + (means - means.mean()) * np.sqrt(ratio))
