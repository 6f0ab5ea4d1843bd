"""Rank-transformed subsampling (Guo and Shah 2024), for anything that can split some rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence
from semifit.resampling import engine
from semifit.resampling.reference import rank_transform
from semifit.resampling.workers import Place, Workers
from semifit.streams import stream

_MOST_PER_TASK = 8  # Subsamples. More would leave too few tasks to share among the workers.


class Subsampled(Protocol):
    """What the workers share."""

    @property
    def units(self) -> Dependence: ...

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        """The statistics of that many random splits of those rows, shape (splits, ways)."""


def subsampled(
    pool: Workers, size: int, n_splits: int, batches: Sequence[int], seed: int
) -> Iterator[Floats]:
    """Batches of statistics on subsamples of `size` units, shape (subsamples, splits, ways).

    Each task cuts one permutation into disjoint subsamples.
    """
    most = min(pool.shared.units.count // size, _MOST_PER_TASK)
    return pool.replicates(partial(_task, size, n_splits, seed), batches, most)


def _task(
    size: int, n_splits: int, seed: int, shared: Subsampled, count: int, place: Place, _: int
) -> Floats:
    rng = stream(seed, "subsamples", *place)
    drawn = shared.units.subsamples(size, count, rng)
    return np.array([shared.on_subsample(rows, n_splits, rng) for rows in drawn])


def calibrate(
    observed: Floats, batches: Iterator[Floats], most: int, rule: engine.Rule, seed: int
) -> engine.Verdict:
    """Subsamples need not obey the null hypothesis, since only their ranks are used."""
    ranked = partial(rank_transform, null=rule.null, rng=stream(seed, "ties"))
    return engine.aggregate(observed, batches, most, rule, ranked)
