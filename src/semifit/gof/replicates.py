"""The split statistics of the observed data, and their replicates under the null hypothesis."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semifit.aggregation.sampling import stream
from semifit.aggregation.workers import Workers
from semifit.arrays import Floats, Ints
from semifit.errors import DataError, counted
from semifit.gof.refit import Refit
from semifit.gof.split import Outcome, run_split, split_statistics
from semifit.gof.working import Working
from semifit.learners.task import Hunter

# The first number in the path of each random stream.
_OBSERVED, _SIGNS, _FLIPPED, _SUBSAMPLES, _SUBSAMPLED, _TIES = range(6)
# A task holds this many replicates, or fewer when they would pass this many residuals.
_TASK_REPLICATES = 64
_TASK_ENTRIES = 2**21


@dataclass(frozen=True)
class Splitter:
    """Runs splits. Each task's random numbers follow from `seed` and the task's place."""

    null: Working
    hunter: Hunter
    seed: int

    def outcomes(self, split: int) -> Iterator[Outcome]:
        """Both ways of one split of the observed data."""
        rng = stream(self.seed, _OBSERVED, split)
        return run_split(self.null, self.hunter, self.null.residuals[None], rng)

    def observed(self, n_splits: int, workers: Workers) -> Floats:
        """Shape (splits, 2)."""
        return np.array(workers.map(self._observed, [(split,) for split in range(n_splits)]))

    def flipped(
        self, n_splits: int, batches: tuple[int, ...], workers: Workers
    ) -> Iterator[Floats]:
        """Give each unit's residuals a random sign, and repeat the fit and every split.

        A replicate keeps its signs in all its splits and hunts afresh in each. That is what
        reproduces the dependence between one split's hunt and another's test.
        """
        n = len(self.null.residuals)
        whole = Refit(np.arange(n), self.null.smoother, self.null.units, self.null.scale)
        errors = whole.errors(self.null.residuals[None])
        size = int(np.clip(_TASK_ENTRIES // n, 8, _TASK_REPLICATES))
        for batch, total in enumerate(batches):
            tasks = [
                (errors, min(size, total - start), (batch, start), split)
                for start in range(0, total, size)
                for split in range(n_splits)
            ]
            results = workers.map(self._flipped, tasks)
            starts = range(0, len(results), n_splits)
            yield np.concatenate([np.stack(results[i : i + n_splits], axis=1) for i in starts])

    def subsampled(
        self, n_splits: int, batches: tuple[int, ...], workers: Workers
    ) -> Iterator[Floats]:
        """Repeat the fit and every split on subsamples of the units."""
        units = self.null.units
        size = subsample_size(units.count)
        if size < 10 or self.null.spare < 1 - 0.6 * size / units.count:
            raise DataError(
                f"Subsamples of {counted(size, 'group' if units.grouped else 'row')} are too small "
                "for this model. Use the default calibration."
            )
        for batch, total in enumerate(batches):
            drawn = units.subsamples(size, total, stream(self.seed, _SUBSAMPLES, batch))
            tasks = [(rows, n_splits, (batch, i)) for i, rows in enumerate(drawn)]
            yield np.concatenate(workers.map(self._subsampled, tasks))

    def tie_breaker(self) -> np.random.Generator:
        return stream(self.seed, _TIES)

    def _observed(self, split: int) -> list[float]:
        return [float(outcome.statistics[0]) for outcome in self.outcomes(split)]

    def _flipped(self, errors: Floats, count: int, place: tuple[int, int], split: int) -> Floats:
        units = self.null.units
        coins = stream(self.seed, _SIGNS, *place).integers(0, 2, (count, units.count), np.int8)
        residuals = self.null.smoother.residuals(errors * (2 * coins - 1)[:, units.codes])
        rng = stream(self.seed, _FLIPPED, *place, split)
        return split_statistics(self.null, self.hunter, residuals, rng)

    def _subsampled(self, rows: Ints, n_splits: int, place: tuple[int, int]) -> Floats:
        null, hunter = self.null.on(rows), self.hunter.on(rows)
        residuals = null.smoother.residuals(null.residuals[None])
        rng = stream(self.seed, _SUBSAMPLED, *place)
        splits = [split_statistics(null, hunter, residuals, rng) for _ in range(n_splits)]
        return np.stack(splits, axis=1)


def subsample_size(n: int) -> int:
    """The published n / log n, but half the units while that is under 1,000.

    Splits of a small subsample agree less than those of the whole, which narrows the reference.
    """
    return max(int(n / np.log(n)), min(n // 2, 1000))
