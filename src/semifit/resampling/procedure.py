"""A randomised test run over many splits of all the rows, and then of subsamples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.resampling.engine import Rule
from semifit.resampling.nulls import Null
from semifit.resampling.options import rounds, split_count
from semifit.resampling.reference import as_aggregators
from semifit.resampling.subsampling import Subsampled
from semifit.resampling.workers import Load, Workers
from semifit.streams import as_seed, stream

# The purpose of the observed splits' random streams.
OBSERVED = "splits"


@dataclass(frozen=True)
class Effort:
    """A call's options, checked. `batches` counts the replicates."""

    n_splits: int
    batches: tuple[int, ...]
    rule: Rule
    seed: int

    @classmethod
    def of(cls, null: Null, aggregate: Any, n_splits: Any, n_subsamples: Any, rng: Any) -> Effort:
        """Without `n_subsamples`, replicates are drawn only while they matter."""
        count = split_count(n_splits)
        rule = Rule(null, as_aggregators(aggregate), lazy=n_subsamples is None)
        return cls(count, rounds(n_subsamples, count), rule, as_seed(rng))

    @property
    def n_replicates(self) -> int:
        return sum(self.batches)

    @property
    def load(self) -> Load:
        return Load(self.n_splits, self.batches, self.n_splits)


def observe(pool: Workers, effort: Effort, per_task: int) -> Floats:
    """The statistics of all the rows, shape (splits, ways). One split is used only one way."""
    starts = range(0, effort.n_splits, per_task)
    tasks = [(min(per_task, effort.n_splits - start), effort.seed, start) for start in starts]
    observed = np.concatenate(pool.map(_task, tasks))
    return observed[:, :1] if effort.n_splits == 1 else observed


def _task(shared: Subsampled, n_splits: int, seed: int, start: int) -> Floats:
    rows = np.arange(len(shared.units.codes))
    return shared.on_subsample(rows, n_splits, stream(seed, OBSERVED, start))
