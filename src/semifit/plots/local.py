"""A local polynomial fit, and the score that its outrigger used."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semifit.plots.contents import ScoreCurve, Slice
from semifit.plots.reference import DATA, OBSERVED, REFERENCE, panels


def draw(
    title: str, response: str, slices: Sequence[Slice], scores: Sequence[ScoreCurve], axes: Any
) -> Figure:
    figure, given = panels(len(slices) + bool(scores), title, axes)
    for panel, each in zip(given, slices, strict=False):
        _slice(panel, each, response)
        if len(slices) > 1:
            panel.set_title("Other covariates at their medians")
    given[0].legend(framealpha=0.9, edgecolor="none")
    if scores:
        _scores(given[-1], scores)
        given[-1].set_title("Score" if slices[0].plain is not None else "Score (not used)")
    return figure


def _slice(axes: Axes, each: Slice, response: str) -> None:
    axes.scatter(each.x, each.y, s=6, color=REFERENCE, linewidths=0)
    band = each.estimate - each.margin, each.estimate + each.margin
    axes.fill_between(each.grid, *band, color=OBSERVED, alpha=0.25, linewidth=0)
    if each.plain is not None:
        axes.plot(each.grid, each.plain, "--", color=DATA, linewidth=1.2, label="least squares")
    label = "least squares" if each.plain is None else "outrigger"
    axes.plot(each.grid, each.estimate, color=OBSERVED, label=f"{label}, with pointwise band")
    # Outliers would flatten the curve.
    if len(each.y) > 100 and np.isfinite(each.estimate).any():
        low, high = np.quantile(each.y, [0.005, 0.995]).tolist()
        low, high = np.nanmin([low, *each.estimate]), np.nanmax([high, *each.estimate])
        axes.set_ylim(low - 0.05 * (high - low), high + 0.15 * (high - low))
    axes.set_xlabel(each.name, parse_math=False)
    axes.set_ylabel(response, parse_math=False)


def _scores(axes: Axes, scores: Sequence[ScoreCurve]) -> None:
    for j, score in enumerate(scores):
        label = "_" if j else "estimated" + ", by region" * (len(scores) > 1)
        axes.plot(score.errors, score.values, color=OBSERVED, label=label)
    ends = np.array([min(s.errors[0] for s in scores), max(s.errors[-1] for s in scores)]).clip(
        -5, 5
    )
    axes.plot(ends, -ends, "--", color=DATA, linewidth=1.2, label="Gaussian")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="standardised error", ylabel="slope of the log density", xlim=ends)
    axes.legend(framealpha=0.9, edgecolor="none")
