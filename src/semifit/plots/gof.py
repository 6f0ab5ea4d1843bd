"""What a hunt found: the residuals against it, and its shape."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from semifit.arrays import Floats
from semifit.plots.contents import Misfit
from semifit.plots.reference import DATA, OBSERVED, REFERENCE

_MOST_POINTS = 5000
_MOST_CURVES, _MOST_TICKS = 8, 20


def direction_panel(axes: Axes, direction: Floats, residuals: Floats) -> None:
    """Residuals against the hunted direction, with their means in bins of equal size."""
    order = np.argsort(direction)
    shown = order[:: len(order) // _MOST_POINTS + 1]
    axes.scatter(direction[shown], residuals[shown], s=6, color=REFERENCE, linewidths=0)
    bins = np.array_split(order, int(np.clip(len(order) // 25, 3, 10)))
    x, y = ([values[rows].mean() for rows in bins] for values in (direction, residuals))
    margins = [2 * residuals[rows].std(ddof=1) / np.sqrt(len(rows)) for rows in bins]
    label = "mean, with two standard errors"
    axes.errorbar(x, y, margins, fmt="o-", markersize=4, color=OBSERVED, label=label)
    # Outliers would flatten the means, which are the point of the panel.
    for set_limits, values in ((axes.set_xlim, direction), (axes.set_ylim, residuals)):
        low, high = np.quantile(values, [0.02, 0.98])
        set_limits(low - 0.15 * (high - low) - 0.1, high + 0.25 * (high - low) + 0.1)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xlabel("hunted direction, on rows that the hunt did not see")
    axes.set(ylabel="standardised residual", title="A rising line is misfit (a typical split)")
    axes.legend(loc="upper left", framealpha=0.9, edgecolor="none")


def misfit_panel(axes: Axes, misfit: Misfit) -> None:
    """A curve over one variable, one for each level of a second, or colours over two."""
    counts = [len(np.unique(x)) for x in misfit.values]
    order = np.argsort(counts, kind="stable")[::-1]
    x, *others = (misfit.values[j] for j in order)
    names, levels = [misfit.names[j] for j in order], [misfit.levels[j] for j in order]
    quantity = f"change in the effect of {misfit.arm}" if misfit.arm else "what the model misses"
    discrete = bool(levels[0])
    if others and counts[order[1]] > _MOST_CURVES:
        reach = np.quantile(np.abs(misfit.function), 0.98) or 1.0
        size = float(np.clip(12_000 / len(x), 6, 40))
        drawn = axes.scatter(
            x, others[0], size, misfit.function, cmap="RdBu_r", vmin=-reach, vmax=reach
        )
        drawn.set(edgecolor=REFERENCE, linewidth=0.2)
        axes.figure.colorbar(drawn, ax=axes).set_label(quantity, parse_math=False)
        axes.set_ylabel(names[1], parse_math=False)
        if levels[1]:
            axes.set_yticks(*_ticks(levels[1]), parse_math=False)
    else:
        if others:
            values = np.unique(others[0])
            subsets = others[0] == values[:, None]
            lines = [_curve(axes, x[rows], misfit.function[rows], discrete) for rows in subsets]
            labels = [levels[1][int(value)] if levels[1] else f"{value:g}" for value in values]
            legend = axes.legend(lines, labels, title=names[1], fontsize="small")
            for text in (*legend.get_texts(), legend.get_title()):
                text.set_parse_math(False)
        else:
            _curve(axes, x, misfit.function, discrete).set_color(DATA)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_ylabel(quantity, parse_math=False)
    axes.set_xlabel(names[0], parse_math=False)
    axes.locator_params(axis="x", nbins=5)
    if discrete:
        axes.set_xticks(*_ticks(levels[0]), rotation=30, ha="right", parse_math=False)
    title = f"Likeliest place: {misfit.label} (exploratory)"
    axes.set_title(title if misfit.clear else "No place stands out: a guess", parse_math=False)


def _ticks(levels: tuple[str, ...]) -> tuple[range, tuple[str, ...]]:
    step = -(-len(levels) // _MOST_TICKS)
    return range(0, len(levels), step), levels[::step]


def _curve(axes: Axes, x: Floats, function: Floats, discrete: bool) -> Line2D:
    """A function that was centred given other variables scatters about its curve."""
    order = np.argsort(x, kind="stable")
    x, function = x[order], function[order]
    scattered = np.abs(np.diff(function)).sum() > 8 * np.ptp(function)
    style = "." if scattered else "o" if discrete or len(np.unique(x)) <= _MOST_CURVES else "-"
    return axes.plot(x, function, style)[0]
