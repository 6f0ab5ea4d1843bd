"""Partial effects: curves with bands, surfaces, and levels with error bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semifit.errors import SemifitError
from semifit.plots.contents import Effect
from semifit.plots.reference import DATA

_MOST_MARKS, _MOST_NAMED_LEVELS = 1500, 25


def draw(effects: Sequence[Effect], width: float, axes: Any) -> Figure:
    """One panel for each effect. Intervals reach `width` standard errors."""
    if axes is None:
        across = len(effects) if len(effects) < 4 else 2 if len(effects) == 4 else 3
        down = -(-len(effects) // across)
        new = pyplot.figure(figsize=(4.2 * across, 3.4 * down), layout="constrained")
        axes = [new.add_subplot(down, across, j + 1) for j in range(len(effects))]
    panels = np.ravel(axes)
    if len(panels) < len(effects):
        raise SemifitError(f"There are {len(effects)} terms to plot, and only {len(panels)} axes.")
    for panel, effect in zip(panels, effects, strict=False):
        if len(effect.lines) == 2:
            _surface(panel, effect, width)
        else:
            (_curve if effect.lines else _levels)(panel, effect, width)
            panel.axhline(0, color="0.6", linewidth=0.8, zorder=0)
        panel.set_title(effect.title, parse_math=False, fontsize="medium")
        panel.set_xlabel(effect.labels[0] + panel.get_xlabel(), parse_math=False)
        panel.set_ylabel([*effect.labels, "partial effect"][1], parse_math=False)
    figure: Figure = panels[0].figure
    return figure


def _marks(effect: Effect) -> Any:
    assert effect.seen is not None
    return effect.seen[:: len(effect.seen) // _MOST_MARKS + 1].T


def _curve(axes: Axes, effect: Effect, width: float) -> None:
    (x,), values, reach = effect.lines, effect.values, width * effect.errors
    axes.fill_between(x, values - reach, values + reach, color=DATA, alpha=0.2, linewidth=0)
    axes.plot(x, values, color=DATA)
    (rug,) = _marks(effect)
    floor = np.full(len(rug), 0.015)
    axes.plot(rug, floor, "|", color="0.3", alpha=0.4, transform=axes.get_xaxis_transform())
    axes.margins(y=0.08)


def _surface(axes: Axes, effect: Effect, width: float) -> None:
    """Dashed lines enclose the regions whose interval excludes zero."""
    x, y = effect.lines
    values, errors = (each.reshape(len(y), len(x)) for each in (effect.values, effect.errors))
    limit = float(np.nanmax(np.abs(values))) or 1.0
    filled = axes.contourf(x, y, values, 14, cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.figure.colorbar(filled, ax=axes, label="partial effect")
    clearance = np.abs(values) - width * errors
    if np.nanmin(clearance) < 0 < np.nanmax(clearance):
        axes.contour(x, y, clearance, [0], colors="0.15", linestyles="dashed", linewidths=0.8)
    axes.plot(*_marks(effect), ".", color="0.2", markersize=1.5, alpha=0.4)


def _levels(axes: Axes, effect: Effect, width: float) -> None:
    many = len(effect.levels) > _MOST_NAMED_LEVELS
    order = np.argsort(effect.values) if many else np.arange(len(effect.levels))
    x, values, reach = np.arange(len(order)), effect.values[order], width * effect.errors[order]
    size, line = (2, 0.5) if many else (5, 1.5)
    axes.errorbar(x, values, reach, fmt="o", color=DATA, markersize=size, elinewidth=line)
    if many:
        axes.set_xlabel(", levels in order of effect")
        return
    crowded = sum(map(len, effect.levels)) > 30
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if crowded else {}
    axes.set_xticks(x, effect.levels, parse_math=False, **slant)
    axes.set_xlim(-0.5, len(x) - 0.5)
