"""A projection's histogram, and the loadings of its direction."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from semifit.arrays import Floats
from semifit.plots.reference import DATA


def histogram_panel(axes: Axes, values: Floats, label: str, title: str) -> None:
    """Far outliers are left off, since they would squeeze the modes into one bin."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.05, 0.95])
    ends = float(max(values.min(), 2 * low - high)), float(min(values.max(), 2 * high - low))
    axes.hist(values, int(np.clip(2 * len(values) ** 0.5, 8, 60)), range=ends, color=DATA)
    axes.set_xlabel(label, parse_math=False)
    axes.set(ylabel="rows", title=title)


def loadings_panel(axes: Axes, names: Sequence[str], loadings: Floats) -> None:
    places = -np.arange(len(names))
    axes.barh(places, loadings, color=DATA)
    axes.set_yticks(places, [name[:30] for name in names], parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.locator_params("x", nbins=5)
    axes.set(xlabel="loading", title="Columns that matter most")
