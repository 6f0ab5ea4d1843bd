"""The split statistics of the observed data, and their replicates under the null hypothesis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence
from semifit.errors import DataError, counted
from semifit.hunters.task import Hunter
from semifit.resampling.workers import Place, Workers
from semifit.scoretest.split import Outcome, run_split, split_statistics
from semifit.scoretest.working import Working
from semifit.streams import stream

# A task's replicates are one matrix product: as many in this range as fit in this many residuals.
_TASK_REPLICATES, _TASK_ENTRIES = (8, 64), 2**21
# For its sums to be near normal, a subsample for the sign flips needs these rows and units, these
# rows for each column, and these for each that carries the score, in the hunts' upper quartile.
_LEAST_ROWS, _LEAST_UNITS, _ROWS_PER_COLUMN, _ROWS_THAT_COUNT = 4000, 1000, 40, 500
_QUARTILE = 0.75
# A larger share of the rows would save too little to be worth an approximation.
_MOST_THINNED = 2 / 3
# Guo and Shah's subsamples need this many units, with at most this share spent on coefficients.
_LEAST_SUBSAMPLE, _MOST_SPENT = 10, 0.6


@dataclass(frozen=True)
class Splitter:
    """Runs splits. Each task's random numbers follow from `seed` and the task's place."""

    null: Working
    hunter: Hunter
    seed: int

    def outcomes(self, split: int) -> Iterator[Outcome]:
        """Both ways of one split of the observed data."""
        rng = stream(self.seed, "splits", split)
        return run_split(self.null, self.hunter, self.null.residuals[None], rng)

    @property
    def units(self) -> Dependence:
        return self.null.dependence

    def observed(self, n_splits: int, workers: Workers) -> Floats:
        """The statistics, the held-out correlations and the concentrations, each (splits, 2)."""
        tasks = [(split,) for split in range(n_splits)]
        return np.array(workers.map(Splitter._observed, tasks), np.float64).transpose(2, 0, 1)

    def flipped(
        self, n_splits: int, batches: tuple[int, ...], workers: Workers
    ) -> Iterator[Floats]:
        """Give each unit's residuals a random sign, and repeat the fit and every split.

        A replicate keeps its signs in all its splits and hunts afresh in each. That is what
        reproduces the dependence between one split's hunt and another's test.
        """
        most = int(np.clip(_TASK_ENTRIES // len(self.null.residuals), *_TASK_REPLICATES))
        return workers.replicates(Splitter._flipped, batches, most, parts=n_splits)

    def thinned(self, concentrations: Floats) -> Splitter | None:
        """A subsample whose splits agree as those of all the rows do, if a smaller one will.

        The built-in hunter sees the residuals only through a bounded number of sums. Once those
        are near normal, more rows no longer change the replicates' law.
        """
        n, width = len(self.null.residuals), self.null.projector.rank
        concentration = float(np.quantile(concentrations, _QUARTILE))
        rows = max(_LEAST_ROWS, _ROWS_PER_COLUMN * width, _ROWS_THAT_COUNT * concentration)
        share = max(rows / n, _LEAST_UNITS / self.units.count)
        if share > _MOST_THINNED:
            return None
        kept = self.units.split(stream(self.seed, "thinning"), share)[0]
        # The same share of the penalty leaves each curve its degrees of freedom.
        return Splitter(self.null.on(kept, share), self.hunter.on(kept), self.seed)

    def check_subsamples(self, size: int) -> None:
        if size < _LEAST_SUBSAMPLE or self.null.spare < 1 - _MOST_SPENT * size / self.units.count:
            raise DataError(
                f"Subsamples of {counted(size, self.units.unit)} are too "
                "small for this model. Use the default calibration."
            )

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        """Repeat the fit and every split on those rows."""
        null, hunter = self.null.on(rows), self.hunter.on(rows)
        residuals = null.projector.residuals(null.residuals[None])
        return np.vstack([split_statistics(null, hunter, residuals, rng) for _ in range(n_splits)])

    @cached_property
    def _errors(self) -> Floats:
        return self.null.leverage.errors(self.null.residuals[None])

    def _observed(self, split: int) -> list[Floats]:
        ways = self.outcomes(split)
        return [np.r_[way.statistics, way.correlations, way.concentrations] for way in ways]

    def _flipped(self, count: int, place: Place, split: int) -> Floats:
        signs = self.units.multipliers(count, stream(self.seed, "signs", *place))
        residuals = self.null.projector.residuals(self._errors * signs)
        rng = stream(self.seed, "flipped splits", *place, split)
        return split_statistics(self.null, self.hunter, residuals, rng)[:, None]
