"""The two panels of a goodness-of-fit test."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semifit.arrays import Floats

_REFERENCE, _OBSERVED, _SPLITS = "0.72", "#c0392b", "#1f5f8b"
_MOST_POINTS = 5000


def two_panels(title: str, axes: Any) -> tuple[Figure, Axes, Axes]:
    """The user's two axes, or a new figure. The title is shown as written, never as TeX."""
    if axes is not None:
        left, right = axes
        return left.figure, left, right
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10.5, 4.4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure, left, right


def reference_panel(
    axes: Axes, statistic: float, singles: Floats, reference: Floats, title: str
) -> None:
    """The statistic against its resampled reference, or against N(0, 1) when there is none."""
    if len(reference):
        axes.hist(reference, "auto", density=True, color=_REFERENCE, label="if the model is right")
    else:
        z = np.linspace(-3.5, 3.5, 200)
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        axes.fill_between(z, density, color=_REFERENCE, label="one split, if the model is right")
    axes.axvline(statistic, color=_OBSERVED, linewidth=2, label="observed")
    if len(singles) > 1:
        floor = np.full(len(singles), 0.03)
        style: dict[str, Any] = {"color": _SPLITS, "markersize": 12, "alpha": 0.6}
        axes.plot(
            singles,
            floor,
            "|",
            transform=axes.get_xaxis_transform(),
            label="single splits",
            **style,
        )
    axes.set(xlabel="statistic", ylabel="density", title=title)
    axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
    axes.legend(loc="upper left", framealpha=0.9, edgecolor="none")


def direction_panel(axes: Axes, direction: Floats, residuals: Floats) -> None:
    """Residuals against the hunted direction, with their means in bins of equal size."""
    order = np.argsort(direction)
    shown = order[:: len(order) // _MOST_POINTS + 1]
    axes.scatter(direction[shown], residuals[shown], s=6, color=_REFERENCE, linewidths=0)
    bins = np.array_split(order, int(np.clip(len(order) // 25, 3, 10)))
    axes.errorbar(
        [direction[rows].mean() for rows in bins],
        [residuals[rows].mean() for rows in bins],
        [2 * residuals[rows].std(ddof=1) / np.sqrt(len(rows)) for rows in bins],
        fmt="o-",
        markersize=4,
        color=_OBSERVED,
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
