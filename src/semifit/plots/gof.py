"""Residuals against a hunted direction."""

import numpy as np
from matplotlib.axes import Axes

from semifit.arrays import Floats
from semifit.plots.reference import OBSERVED, REFERENCE

_MOST_POINTS = 5000


def direction_panel(axes: Axes, direction: Floats, residuals: Floats) -> None:
    """Residuals against the hunted direction, with their means in bins of equal size."""
    order = np.argsort(direction)
    shown = order[:: len(order) // _MOST_POINTS + 1]
    axes.scatter(direction[shown], residuals[shown], s=6, color=REFERENCE, linewidths=0)
    bins = np.array_split(order, int(np.clip(len(order) // 25, 3, 10)))
    axes.errorbar(
        [direction[rows].mean() for rows in bins],
        [residuals[rows].mean() for rows in bins],
        [2 * residuals[rows].std(ddof=1) / np.sqrt(len(rows)) for rows in bins],
        fmt="o-",
        markersize=4,
        color=OBSERVED,
        label="mean, with two standard errors",
    )
    # Outliers would flatten the means, which are the point of the panel.
    for set_limits, values in ((axes.set_xlim, direction), (axes.set_ylim, residuals)):
        low, high = np.quantile(values, [0.02, 0.98])
        set_limits(low - 0.15 * (high - low) - 0.1, high + 0.25 * (high - low) + 0.1)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(
        xlabel="hunted direction, on rows that the hunt did not see",
        ylabel="standardised residual",
        title="A rising line is misfit (a typical split)",
    )
    axes.legend(loc="upper left", framealpha=0.9, edgecolor="none")
