"""A local polynomial fit, and the score that its outrigger used."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from semifit.arrays import Floats
from semifit.plots.reference import DATA, OBSERVED, REFERENCE


def curve_panel(
    axes: Axes,
    x: Floats,
    y: Floats,
    grid: Floats,
    estimate: Floats,
    margin: Floats,
    plain: Floats | None,
) -> None:
    """The rows, and the curve with its band. An outrigger has the `plain` least-squares one too."""
    axes.scatter(x, y, s=6, color=REFERENCE, linewidths=0)
    band = estimate - margin, estimate + margin
    axes.fill_between(grid, *band, color=OBSERVED, alpha=0.25, linewidth=0)
    if plain is not None:
        axes.plot(grid, plain, "--", color=DATA, linewidth=1.2, label="least squares")
    label = "least squares" if plain is None else "outrigger"
    axes.plot(grid, estimate, color=OBSERVED, label=f"{label}, with pointwise band")
    # Outliers would flatten the curve.
    if len(y) > 100 and np.isfinite(estimate).any():
        low, high = np.quantile(y, [0.005, 0.995]).tolist()
        low, high = np.nanmin([low, *estimate]), np.nanmax([high, *estimate])
        axes.set_ylim(low - 0.05 * (high - low), high + 0.15 * (high - low))


def score_panel(axes: Axes, curves: Sequence[tuple[Floats, Floats]], title: str) -> None:
    """Each curve has standardised errors, and the slope of their log density."""
    for j, curve in enumerate(curves):
        label = "_" if j else "estimated" + ", by region" * (len(curves) > 1)
        axes.plot(*curve, color=OBSERVED, label=label)
    errors = np.concatenate([errors for errors, _ in curves])
    ends = np.clip([errors.min(), errors.max()], -5, 5)
    axes.plot(ends, -ends, "--", color=DATA, linewidth=1.2, label="Gaussian")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="standardised error", ylabel="slope of the log density", xlim=ends, title=title)
    axes.legend(framealpha=0.9, edgecolor="none")
