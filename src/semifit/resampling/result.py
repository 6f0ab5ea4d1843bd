"""What every test over many splits reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from semifit.arrays import Floats
from semifit.errors import counted
from semifit.resampling.engine import Verdict
from semifit.resampling.nulls import Null

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_RESAMPLING = {"multiplier": "sign-flip replicates", "subsample": "rank-transformed subsamples"}


@dataclass(frozen=True, eq=False, repr=False)
class SplitResult:
    """The fields that results share."""

    statistic: float
    pvalue: float
    bounded: bool
    split_statistics: Floats
    null_distribution: Floats
    nobs: int
    n_splits: int
    aggregate: str
    calibration: str
    seed: int
    null: Null
    _single: ClassVar[str] = "hunt"

    def __repr__(self) -> str:
        values = f"statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, nobs={self.nobs}"
        return f"{type(self).__name__}({values})"

    def _evidence(self) -> list[tuple[str, str]]:
        rows = [("Statistic", self._statistic()), ("p-value", self._pvalue())]
        return rows + [("Single splits", self._spread())] * (self.n_splits > 1)

    def _repeat(self) -> tuple[str, str]:
        return "Seed", f"rng={self.seed} repeats this result"

    def _statistic(self) -> str:
        value = f"{self.statistic:{'.3g' if self.null.uniform else '.2f'}}"
        if self.n_splits == 1:
            return f"{value}, from one split"
        ways = ", each used both ways" * (len(self.split_statistics) > self.n_splits)
        return f"{value}, the {self.aggregate} over {self.n_splits:,} splits{ways}"

    def _pvalue(self) -> str:
        replicates = f"{len(self.null_distribution):,} {_RESAMPLING[self.calibration]}"
        if self.n_splits == 1:
            law = "uniform" if self.null.uniform else "standard normal"
            return f"{self.pvalue:.2g}, from the {law}"
        if not self.bounded:
            return f"{self.pvalue:.2g}, from {replicates}"
        if len(self.null_distribution):
            return f"at most {self.pvalue:.2g}: the statistic is beyond nearly all of {replicates}"
        return f"at most {self.pvalue:.2g}, whatever the dependence between splits"

    def _spread(self) -> str:
        singles = self.null.pvalue(self.split_statistics[~np.isnan(self.split_statistics)])
        rejecting = f"{np.sum(singles <= 0.05):,} of {counted(len(singles), self._single)}"
        low, middle, high = np.quantile(singles, [0, 0.5, 1])
        return (
            f"p from {low:.2g} to {high:.2g}, median {middle:.2g}; "
            f"{rejecting} would reject alone at 5%"
        )

    def _plot_reference(self, title: str, axes: Any) -> Figure:
        from semifit.plots.reference import panels

        figure, (panel,) = panels(1, title, axes)
        self._draw_reference(panel)
        return figure

    def _draw_reference(self, axes: Axes) -> None:
        from semifit.plots.reference import reference_panel

        title = f"p {'≤' if self.bounded else '='} {self.pvalue:.2g}"
        arrays = (self.split_statistics, self.null_distribution)
        reference_panel(axes, self.statistic, *arrays, self.null.uniform, title)


def shared_fields(verdict: Verdict, observed: Floats) -> dict[str, Any]:
    """Those that follow from the statistics, shape (splits, ways), and their verdict."""
    return {
        "statistic": verdict.statistic,
        "pvalue": verdict.pvalue,
        "bounded": verdict.bounded,
        "split_statistics": frozen(observed),
        "null_distribution": frozen(verdict.null_distribution),
        "n_splits": len(observed),
        "aggregate": verdict.aggregator,
    }


def frozen(values: Floats) -> Floats:
    flat = values.astype(np.float64).ravel()
    flat.setflags(write=False)
    return flat
