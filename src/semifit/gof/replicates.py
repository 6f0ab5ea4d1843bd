"""The split statistics of the observed data, and their replicates under the null hypothesis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.aggregation.sampling import Units, stream
from semifit.aggregation.workers import Workers
from semifit.arrays import Floats, Ints
from semifit.errors import DataError, counted
from semifit.gof.refit import Refit
from semifit.gof.split import Outcome, run_split, split_statistics
from semifit.gof.working import Working
from semifit.learners.task import Hunter

# The first number in the path of each random stream.
_OBSERVED, _SIGNS, _FLIPPED = range(3)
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

    @property
    def units(self) -> Units:
        return self.null.units

    def observed(self, n_splits: int, workers: Workers) -> Floats:
        """The statistics and the held-out correlations, each of shape (splits, 2)."""
        tasks = [(split,) for split in range(n_splits)]
        return np.array(workers.map(Splitter._observed, tasks)).transpose(2, 0, 1)

    def flipped(
        self, n_splits: int, batches: tuple[int, ...], workers: Workers
    ) -> Iterator[Floats]:
        """Give each unit's residuals a random sign, and repeat the fit and every split.

        A replicate keeps its signs in all its splits and hunts afresh in each. That is what
        reproduces the dependence between one split's hunt and another's test.
        """
        size = int(np.clip(_TASK_ENTRIES // len(self.null.residuals), 8, _TASK_REPLICATES))
        for batch, total in enumerate(batches):
            tasks = [
                (min(size, total - start), (batch, start), split)
                for start in range(0, total, size)
                for split in range(n_splits)
            ]
            results = workers.map(Splitter._flipped, tasks)
            starts = range(0, len(results), n_splits)
            yield np.concatenate([np.stack(results[i : i + n_splits], axis=1) for i in starts])

    def check_subsamples(self, size: int) -> None:
        if size < 10 or self.null.spare < 1 - 0.6 * size / self.units.count:
            raise DataError(
                f"Subsamples of {counted(size, 'group' if self.units.grouped else 'row')} are too "
                "small for this model. Use the default calibration."
            )

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        """Repeat the fit and every split on those rows."""
        null, hunter = self.null.on(rows), self.hunter.on(rows)
        residuals = null.smoother.residuals(null.residuals[None])
        return np.vstack([split_statistics(null, hunter, residuals, rng) for _ in range(n_splits)])

    @cached_property
    def _errors(self) -> Floats:
        rows = np.arange(len(self.null.residuals))
        whole = Refit(rows, self.null.smoother, self.units, self.null.scale)
        return whole.errors(self.null.residuals[None])

    def _observed(self, split: int) -> list[tuple[float, float]]:
        ways = self.outcomes(split)
        return [(float(way.statistics[0]), float(way.correlations[0])) for way in ways]

    def _flipped(self, count: int, place: tuple[int, int], split: int) -> Floats:
        units = self.null.units
        coins = stream(self.seed, _SIGNS, *place).integers(0, 2, (count, units.count), np.int8)
        residuals = self.null.smoother.residuals(self._errors * (2 * coins - 1)[:, units.codes])
        rng = stream(self.seed, _FLIPPED, *place, split)
        return split_statistics(self.null, self.hunter, residuals, rng)
