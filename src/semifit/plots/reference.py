"""A test's figure, and the panel that sets its statistic against the null distribution."""

from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from semifit.arrays import Floats
from semifit.errors import SemifitError

REFERENCE, OBSERVED, DATA = "0.72", "#c0392b", "#1f5f8b"


def panels(count: int, title: str, axes: Any) -> tuple[Figure, list[Axes]]:
    """The user's axes, or a new figure. The title is shown as written, never as TeX."""
    if axes is None:
        size = (1.5 + 4.5 * count, 4.4)
        figure, axes = pyplot.subplots(1, count, figsize=size, layout="constrained")
        figure.suptitle(title[:100] + "..." * (len(title) > 100), parse_math=False)
    given = list(np.ravel(axes))
    if len(given) != count:
        raise SemifitError(f"The plot needs {count} axes; got {len(given)}.")
    return given[0].figure, given


def with_dates(figure: Figure, axes: Any, names: Collection[str]) -> Figure:
    """Axes labelled with one of the names hold days since 1970, and get calendar ticks."""
    drawn = figure.axes if axes is None else np.ravel(axes)
    for axis in (axis for panel in drawn for axis in (panel.xaxis, panel.yaxis)):
        has_levels = isinstance(axis.get_major_locator(), FixedLocator)
        if axis.get_label_text() in names and not has_levels:
            locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return figure


def reference_panel(
    axes: Axes, statistic: float, singles: Floats, reference: Floats, uniform: bool, title: str
) -> None:
    """The statistic against its resampled reference, or one split's law when there is none."""
    if len(reference := reference[np.isfinite(reference)]):
        bins: Any = int(np.clip(len(reference) ** 0.5, 8, 40))
        # The smallest of many p-values is invisible on a linear scale.
        if uniform and 0 < reference.min() < reference.max() and np.median(reference) < 0.1:
            bins = np.geomspace(reference.min(), reference.max(), bins)
            axes.set_xscale("log")
        axes.hist(reference, bins, color=REFERENCE, label="if the hypothesis holds")
    else:
        z = np.linspace(0, 1, 2) if uniform else np.linspace(-3.5, 3.5, 200)
        density = np.ones(2) if uniform else np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        axes.fill_between(z, density, color=REFERENCE, label="one split, if the hypothesis holds")
    axes.axvline(statistic, color=OBSERVED, linewidth=2, label="observed")
    if len(singles := singles[:2000]) > 1:
        style: dict[str, Any] = {"color": DATA, "markersize": 12, "alpha": 0.6}
        floor, transform = np.full(len(singles), 0.03), axes.get_xaxis_transform()
        axes.plot(singles, floor, "|", transform=transform, label="single splits", **style)
    axes.set(xlabel="statistic", ylabel="replicates" if len(reference) else "density", title=title)
    axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
    axes.legend(loc="upper left", framealpha=0.9, edgecolor="none")
