"""One p-value from many splits' statistics, each of a known law under the null hypothesis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats
from semifit.resampling.nulls import SMALLEST_PVALUE, Null
from semifit.resampling.reference import Aggregator, mean_over_more_splits

# Resampling stops once the p-value is known to about a fifth of itself, as a small one is when this
# many replicates exceed the statistic (Besag and Clifford 1991). A large one needs 1 - p as many.
_ENOUGH_EXCEEDANCES = 30


@dataclass(frozen=True)
class Verdict:
    """`bounded` marks a p-value that is only an upper bound, since no replicate came near."""

    statistic: float
    pvalue: float
    aggregator: str
    null_distribution: Floats
    bounded: bool = False


@dataclass(frozen=True)
class Rule:
    """How statistics become a p-value. If `lazy`, replicates are drawn only while they matter."""

    null: Null
    aggregators: tuple[Aggregator, ...]
    lazy: bool = True

    @property
    def choices(self) -> list[tuple[Aggregator, int]]:
        """The test adapts to the best of these: each aggregator on each side."""
        return [(each, side) for each in self.aggregators for side in self.null.sides]


def only_means(aggregators: Sequence[Aggregator]) -> bool:
    """Whether replicates may use fewer splits than the observed data did."""
    return all(aggregator.is_mean for aggregator in aggregators)


def aggregate(
    observed: Floats,
    batches: Iterable[Floats],
    most: int,
    rule: Rule,
    adjust: Callable[[Floats], Floats],
) -> Verdict:
    """Refer `observed`, shape (splits, ways), to batches of `most` replicates in all.

    NaN is left out. `adjust` makes all the replicates so far obey the null hypothesis.
    """
    if observed.size == 1:
        return alone(observed, rule)
    verdict = bound = _bound(observed, rule)
    # Resampling is skipped only if it could not give a smaller p-value, so that a stronger result
    # never gets the larger one.
    if rule.lazy and bound.pvalue <= 1 / (most + 1):
        return bound
    drawn = []
    for batch in batches:
        drawn.append(batch)
        verdict = _refer(observed, adjust(np.concatenate(drawn)), rule)
        exceeding = verdict.pvalue * len(verdict.null_distribution)
        if rule.lazy and exceeding >= _ENOUGH_EXCEEDANCES * (1 - verdict.pvalue):
            break
    if bound.pvalue < verdict.pvalue:
        return replace(verdict, pvalue=bound.pvalue, bounded=True)
    return verdict


def alone(observed: Floats, rule: Rule) -> Verdict:
    """That of one split, used one way."""
    return Verdict(observed.item(), float(rule.null.pvalue(observed.item())), "none", np.empty(0))


def _bound(observed: Floats, rule: Rule) -> Verdict:
    """A p-value that holds whatever the dependence, if the mean is among the aggregators.

    Choosing among several costs at most a factor of their number.
    """
    mean, pvalue = float(np.nanmean(observed)), 1.0
    if any(aggregator.is_mean for aggregator in rule.aggregators):
        pvalue = len(rule.choices) * min(rule.null.mean_bound(mean, s) for s in rule.null.sides)
    return Verdict(mean, max(pvalue, SMALLEST_PVALUE), "mean", np.empty(0), bounded=True)


def _refer(observed: Floats, replicates: Floats, rule: Rule) -> Verdict:
    """Each choice becomes its own tail probability, and the smallest of those is calibrated."""
    replicates = replicates[~np.isnan(replicates).all(axis=(1, 2))]
    values = {}
    for aggregator in rule.aggregators:
        if replicates.shape[1] < len(observed):
            reference = mean_over_more_splits(replicates, len(observed))
        else:
            reference = aggregator(replicates)
        values[aggregator] = np.concatenate([aggregator(observed[None]), reference])
    signed = [
        side * each.orientation(rule.null, observed.size) * values[each]
        for each, side in rule.choices
    ]
    at_least = np.array([len(c) - np.searchsorted(np.sort(c), c) for c in signed])
    smallest, best = at_least.min(axis=0), rule.choices[at_least[:, 0].argmin()][0]
    return Verdict(
        statistic=float(values[best][0]),
        pvalue=float(np.mean(smallest <= smallest[0])),
        aggregator=best.name,
        null_distribution=values[best][1:],
        bounded=bool(smallest[0] == 1),
    )
