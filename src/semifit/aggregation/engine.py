"""One p-value from many splits' statistics, each N(0, 1) under the null."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.aggregation.reference import (
    Aggregator,
    mean_bound,
    mean_over_more_splits,
    normal_pvalue,
    rank_transform,
)
from semifit.arrays import Floats

# Resampling stops once this many replicates exceed the statistic (Besag and Clifford 1991):
# the p-value is then large, and known to about a fifth of itself.
_ENOUGH_EXCEEDANCES = 30
# When the bound for any dependence is this small, resampling could not improve on it.
_CLEAR_CASE = 0.002


@dataclass(frozen=True)
class Verdict:
    """`bounded` marks a p-value that is only an upper bound, since no replicate came near."""

    statistic: float
    pvalue: float
    aggregator: str
    null_distribution: Floats
    bounded: bool = False


def only_means(aggregators: Sequence[Aggregator]) -> bool:
    """Whether replicates may use fewer splits than the observed data did."""
    return all(aggregator.is_mean for aggregator in aggregators)


def aggregate(
    observed: Floats,
    batches: Iterable[Floats],
    aggregators: Sequence[Aggregator],
    tie_breaker: np.random.Generator | None = None,
) -> Verdict:
    """Refer `observed`, shape (splits, ways), to batches of replicates, drawn only as needed.

    Replicates from subsamples do not obey the null hypothesis, and only their ranks are used:
    pass a `tie_breaker` for those.
    """
    mean = float(observed.mean())
    if observed.size == 1:
        return Verdict(mean, normal_pvalue(mean), "none", np.empty(0))
    # Choosing among several aggregators costs at most a factor of their number.
    bound = mean_bound(mean) * len(aggregators) if any(a.is_mean for a in aggregators) else 1.0
    verdict = Verdict(mean, bound, "mean", np.empty(0), bounded=True)
    if bound <= _CLEAR_CASE:
        return verdict
    drawn = []
    for batch in batches:
        drawn.append(batch)
        replicates = np.concatenate(drawn)
        if tie_breaker is not None:
            replicates = rank_transform(replicates, tie_breaker)
        # The observed statistics have mean 0 in the limit, so a reference below it is not trusted.
        replicates -= min(replicates.mean(), 0)
        verdict = _refer(observed, replicates, aggregators)
        if verdict.pvalue * len(verdict.null_distribution) >= _ENOUGH_EXCEEDANCES:
            break
    return replace(verdict, pvalue=bound, bounded=True) if bound < verdict.pvalue else verdict


def _refer(observed: Floats, replicates: Floats, aggregators: Sequence[Aggregator]) -> Verdict:
    """With several aggregators, each becomes its own tail probability, and the smallest counts."""
    columns = []
    for aggregator in aggregators:
        if replicates.shape[1] < len(observed):
            reference = mean_over_more_splits(replicates, len(observed))
        else:
            reference = aggregator(replicates)
        columns.append(np.concatenate([aggregator(observed[None]), reference]))
    at_least = np.array([len(c) - np.searchsorted(np.sort(c), c) for c in columns])
    smallest, best = at_least.min(axis=0), int(at_least[:, 0].argmin())
    return Verdict(
        statistic=float(columns[best][0]),
        pvalue=float(np.mean(smallest <= smallest[0])),
        aggregator=aggregators[best].name,
        null_distribution=columns[best][1:],
        bounded=bool(smallest[0] == 1),
    )
