"""Each term's part of a fit's linear predictor, laid out for drawing."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import TINY, Floats
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Curve, Space
from semifit.errors import SemifitError, nearest
from semifit.formula.columns import Coding
from semifit.formula.values import Factor
from semifit.plots.contents import Effect
from semifit.summary import listed

# The points on a curve and on a surface's side, and the most panels in a figure.
_POINTS, _SIDE, _MOST_PANELS = 200, 50, 36
# A surface is left blank farther than this from the data, as a share of each axis.
_TOO_FAR = 0.1
# The values and standard errors of a term, from its columns and the loadings of its coefficients.
type Evaluate = Callable[[Floats, Floats], tuple[Floats, Floats]]


def partial_effects(
    fit: SplineFit, covariance: Floats, chosen: Sequence[str] | None
) -> list[Effect]:
    """Those named, or every smooth and every parametric term in one variable."""

    def evaluate(columns: Floats, loadings: Floats) -> tuple[Floats, Floats]:
        variance = np.einsum("ij,ij->i", columns @ (loadings @ covariance @ loadings.T), columns)
        return columns @ (loadings @ fit.solution.coefficients), np.sqrt(np.maximum(variance, 0))

    space = fit.space
    makers = {curve.name: partial(_smooth, fit, curve) for curve in space.curves}
    for term, place in space.parametric_terms():
        if len(term) == 1 and (
            len((c := term[0]).suffixes) == 1 or c.levels or _variable(space, c)
        ):
            makers[c.node.label] = partial(_main_effect, space, c, place)
    for name in (names := list(makers) if chosen is None else chosen):
        if name not in makers:
            raise SemifitError(f"There is no term `{name}` to plot.{nearest(str(name), makers)}")
    if not names:
        raise SemifitError("There is no smooth or main effect to plot.")
    if len(names) > _MOST_PANELS:
        raise SemifitError(
            f"There are {len(names)} terms to plot; the limit is {_MOST_PANELS}. "
            f"Pick some with `terms=`, from {listed(names)}."
        )
    return [makers[name](evaluate) for name in names]


def _smooth(fit: SplineFit, curve: Curve, evaluate: Evaluate) -> Effect:
    space, term, variables = fit.space, curve.term, curve.term.smooth.variables
    loadings = space.loadings(curve.free, curve.penalised) / term.units[curve.level]
    edf = fit.solution.edf[space.design.n_free :][curve.penalised].sum()
    edf += np.isin(space.aliasing.kept, range(curve.free.start, curve.free.stop)).sum()
    title, labels = f"{curve.name}, edf {edf:.1f}", [v.node.label for v in variables]
    seen = term.x[term.by[:, curve.level] != 0]
    seen = seen if len(seen) else term.x
    factors = [j for j, variable in enumerate(variables) if variable.levels]
    if term.smooth.margins[0].basis == "re" and term.smooth.function == "s" and factors:
        x = np.unique(np.where([bool(v.levels) for v in variables], seen, 1), axis=0)
        levels = [":".join(variables[j].levels[int(row[j])] for j in factors) for row in x]
        label = ":".join(labels[j] for j in factors)
        return Effect(title, [label], *evaluate(term.at(x), loadings), levels=levels)
    shown = min(len(variables), 2)
    lines = [
        np.arange(len(v.levels), dtype=float)
        if v.levels
        else np.linspace(c.min(), c.max(), _POINTS if shown == 1 else _SIDE)
        for v, c in zip(variables[:shown], seen.T, strict=False)
    ]
    held = np.quantile(seen[:, shown:], 0.5, axis=0, method="lower")
    x = np.column_stack([grid.ravel() for grid in np.meshgrid(*lines, *held)])
    values, errors = evaluate(term.at(x), loadings)
    if shown == 2:
        span = np.maximum(np.ptp(seen[:, :2], axis=0), TINY)
        values[KDTree(seen[:, :2] / span).query(x[:, :2] / span)[0] > _TOO_FAR] = np.nan
        for name, at in zip(labels[2:], held, strict=True):
            title += f"\nat {name} = {at:.4g}"
    return Effect(title, labels[:shown], values, errors, lines, seen[:, :shown])


def _main_effect(space: Space, coding: Coding, columns: slice, evaluate: Evaluate) -> Effect:
    """A factor is drawn as its contrasts code it, and a number about its mean."""
    loadings, label = space.loadings(columns), coding.node.label
    if coding.contrasts is not None:
        return Effect(label, [label], *evaluate(coding.contrasts, loadings), levels=coding.levels)
    matrix, name = coding.matrix(space.frame.evaluator), _variable(space, coding)
    x = matrix[:, 0] if name is None else np.asarray(space.frame.evaluator.columns[name], float)
    line, rows = np.unique(x, return_index=True)
    wanted = np.append(np.linspace(line[0], line[-1], _POINTS), line[:: len(line) // _POINTS + 1])
    picked = np.unique(np.searchsorted(line, wanted))
    values, errors = evaluate(matrix[rows[picked]] - matrix.mean(axis=0), loadings)
    return Effect(label, [name or label], values, errors, [line[picked]], x[:, None])


def _variable(space: Space, coding: Coding) -> str | None:
    """The one numeric column that an expression reads, if there is just one."""
    columns = space.frame.evaluator.columns
    names = set(coding.node.names()) & columns.keys()
    name = names.pop() if len(names) == 1 else None
    return None if name is None or isinstance(columns[name], Factor) else name
