"""The results of the mean, dip and unimodality tests."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from semifit.arrays import Floats
from semifit.errors import counted
from semifit.resampling.result import SplitResult
from semifit.summary import Summary, decision, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 5


def largest_first(values: pd.Series) -> pd.Series:
    return values.sort_values(key=abs, ascending=False, kind="stable")


def _named(values: pd.Series) -> str:
    return listed([f"{name} ({value:.2g})" for name, value in values.iloc[:_MOST_NAMED].items()])


def _conclusion(pvalue: float, hypothesis: str, finding: str) -> tuple[tuple[str, str], ...]:
    text = f"{hypothesis} {decision(pvalue)}."
    return (("Conclusion", text if pvalue > 0.05 else f"{text} {finding}"),)


@dataclass(frozen=True, eq=False, repr=False)
class MeanResult(SplitResult):
    """What `mean_test` found: the attributes of `MultisplitResult`, and one more.

    Attributes
    ----------
    difference : Series
        Each column's mean less `mu`.
    """

    difference: pd.Series
    n_groups: int | None

    def summary(self) -> Summary:
        """The data, the evidence and how to repeat it, as text or notebook HTML."""
        shape = f"{counted(self.nobs, 'row')} and {counted(len(self.difference), 'column')}"
        data = (("Data", shape + (f", in {self.n_groups:,} groups" if self.n_groups else "")),)
        largest = f"The largest differences are in {_named(largest_first(self.difference))}."
        conclusion = _conclusion(self.pvalue, "The stated mean", largest)
        return Summary("Test of a mean", (data, (*self._evidence(), self._repeat()), conclusion))

    def plot(self, axes: Any = None) -> Figure:
        """Draw the statistic against its reference, on `axes` or in a new figure."""
        return self._plot_reference("Test of a mean", axes)


@dataclass(frozen=True, eq=False, repr=False)
class UnimodalityResult(SplitResult):
    """What `unimodality_test` found: the attributes of `MultisplitResult`, and these.

    Attributes
    ----------
    direction : Series
        The unit vector that the hunts agree on, by column. It means little unless the test rejects.
    loadings : Series
        The same direction for standardised columns, with those that matter most first.
    projection : array
        Each centred row's position on it, from hunts that did not see that row.
    """

    direction: pd.Series
    loadings: pd.Series
    projection: Floats
    constant: tuple[str, ...]
    subsample_size: int

    def summary(self) -> Summary:
        """The data, the evidence and the direction, as text or notebook HTML."""
        data = [
            ("Hypothesis", "Every linear combination of the columns has one mode."),
            ("Data", f"{counted(self.nobs, 'row')} and {counted(len(self.direction), 'column')}"),
        ]
        if self.constant:
            data.append(("Left out", f"{listed(self.constant)}: constant"))
        finding = f"The rows separate along a direction that loads most on {_named(self.loadings)}."
        conclusion = _conclusion(self.pvalue, "Unimodality", finding)
        sections = tuple(data), (*self._evidence(), self._repeat()), conclusion
        return Summary("Dip hunting test of unimodality", sections)

    def plot(self, axes: Any = None) -> Figure:
        """Draw the statistic against its reference, the rows' projections and the largest loadings.

        `axes` are three matplotlib axes to draw on. The default is a new figure.
        """
        from semifit.plots.clusters import histogram_panel, loadings_panel
        from semifit.plots.reference import panels

        figure, (left, middle, right) = panels(3, "Dip hunting test of unimodality", axes)
        self._draw_reference(left)
        label = "projection, by hunts that did not see the row"
        histogram_panel(middle, self.projection, label, "Rows along the hunted direction")
        largest = self.loadings.iloc[:12]
        loadings_panel(right, list(map(str, largest.index)), largest.to_numpy())
        return figure


@dataclass(frozen=True, eq=False, repr=False)
class DipResult:
    """What `dip_test` found.

    Attributes
    ----------
    statistic : float
        The dip: the largest distance from the sample's distribution function to a unimodal one.
    pvalue : float
        Never 0. Below 0.0002 it is extrapolated.
    critical_value : float
        The dip that would give a p-value of 0.05.
    values : array
        The sample as tested, with noise from `seed` if it was rounded to a grid of `step`.
    """

    statistic: float
    pvalue: float
    critical_value: float
    values: Floats
    name: str
    step: float
    seed: int

    def __repr__(self) -> str:
        return (
            f"DipResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, nobs={self.nobs})"
        )

    @property
    def nobs(self) -> int:
        return len(self.values)

    def summary(self) -> Summary:
        """The data and the evidence, as text or notebook HTML."""
        rows = [("Data", f"{counted(self.nobs, 'value')} of {self.name}")]
        if self.step:
            ties = f"taken as rounded to {self.step:.3g}; rng={self.seed} repeats this result"
            rows.append(("Ties", ties))
        dip = f"{self.statistic:.4f}; one mode exceeds {self.critical_value:.4f} 5% of the time"
        evidence = ("Dip", dip), ("p-value", f"{self.pvalue:.2g}, by Cheng and Hall's calibration")
        conclusion = _conclusion(self.pvalue, "Unimodality", "The density has more than one mode.")
        return Summary("Dip test of unimodality", (tuple(rows), evidence, conclusion))

    def plot(self, axes: Any = None) -> Figure:
        """Draw the sample's histogram, on `axes` or in a new figure."""
        from semifit.plots.clusters import histogram_panel
        from semifit.plots.reference import panels

        figure, (panel,) = panels(1, "Dip test of unimodality", axes)
        histogram_panel(panel, self.values, self.name, f"p = {self.pvalue:.2g}")
        return figure
