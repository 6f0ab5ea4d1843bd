"""Bases that grow until they no longer limit the fit.

In a test, a smooth without `k` stands for any smooth function. A basis that is too small leaves a
curve in the residuals, which the hunt finds, and a true model is rejected.
"""

import math
from dataclasses import replace

import numpy as np

from semifit.arrays import Floats
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.patterns import leaves_pattern
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import Term, build_term, build_terms, written_size
from semifit.formula.frame import ModelFrame
from semifit.formula.sizes import most_columns
from semifit.formula.smooths import Margin, Smooth
from semifit.losses import Objective
from semifit.solvers.irls import minimise

# A curve starts with this many knots times n^(1/4), and each of two margins with this share of
# those, within these limits. Each of three margins has the next number, and of more the last.
_KNOTS, _CURVE_LIMITS, _SURFACE_SHARE, _SURFACE_LIMITS = 2.2, (6, 20), 0.6, (5, 8)
_THREE_MARGINS, _MORE_MARGINS = 4, 3
# A curve and a tensor product stop growing at these sizes, which bound the time, and at these rows
# for each column. The model stops at this share of the distinct rows, short of interpolating them.
_LARGEST_K, _LARGEST_TENSOR, _ROWS_PER_KNOT, _ROWS_PER_CELL, _OF_DISTINCT = 400, 600, 4, 2, 0.6
# A basis this large that uses under this share of k shows that the pattern left is not a curve.
_AMPLE_K, _UNUSED = 80, 0.25
# The share of its columns that a curve may use before the basis counts as limiting it.
_CROWDED = 0.7
# A test's fit stops within this many standard errors of the minimum.
_TOLERANCE = 0.02


def starting_space(frame: ModelFrame) -> Space:
    line = int(np.clip(_KNOTS * frame.n**0.25, *_CURVE_LIMITS))
    surface = int(np.clip(_SURFACE_SHARE * line, *_SURFACE_LIMITS))
    smooths, sizes = [_opened(smooth) for smooth in frame.smooths], []
    for smooth in smooths:
        k = {1: line, 2: surface, 3: _THREE_MARGINS}.get(len(smooth.margins), _MORE_MARGINS)
        sizes.append([k if each.open else written_size(each, smooth) for each in smooth.margins])
    return build_space(frame, build_terms(frame, smooths, sizes))


def _opened(smooth: Smooth) -> Smooth:
    """Margins without `k` become cubic splines, each in one variable, that are free to grow.

    Random effects become fixed ones, since the hunt would find what shrinkage leaves of them.
    """
    margins = []
    for margin in smooth.margins:
        if not margin.open:
            margins.append(replace(margin, fixed=margin.fixed or margin.basis == "re"))
        elif margin.basis == "cc":
            period = None if margin.knots is None else np.sort(margin.knots, axis=0)[[0, -1]]
            margins.append(Margin(margin.variables, "cc", knots=period))
        else:
            margins += [Margin((variable,), "open") for variable in margin.variables]
    function = "te" if len(margins) > len(smooth.margins) else smooth.function
    return replace(smooth, margins=tuple(margins), function=function)


def refit(
    space: Space,
    objective: Objective,
    log_smoothing: Floats | None = None,
    predictor: Floats | None = None,
) -> SplineFit:
    """Fit with the bases as they are, from any starting values."""
    solution = minimise(space.design, objective, _TOLERANCE, log_smoothing, predictor)
    return SplineFit.whole(space, solution, objective)


def fit_and_grow(space: Space, objective: Objective, start: SplineFit | None = None) -> SplineFit:
    """Fit, enlarge each basis that limits its curve, and repeat. Outgrown spaces are released."""
    log_smoothing = start.solution.log_smoothing if start else None
    predictor = start.local.predictor if start else None
    while True:
        fit = refit(space, objective, log_smoothing, predictor)
        if not space.design.n_smoothing:
            return fit
        room, terms, starts = _room(fit), list(space.terms), []
        for j, term in enumerate(space.terms):
            sizes = _next_sizes(term, fit, room)
            if sizes != term.sizes:
                terms[j] = build_term(space.frame, term.smooth, sizes)
                room -= (math.prod(sizes) - math.prod(term.sizes)) * term.by.shape[1]
            if terms[j] is term:
                starts += [fit.solution.log_smoothing[c.smoothing] for c in space.curves_of(term)]
            else:
                starts += [np.full(len(terms[j].basis.penalties), np.nan)] * len(term.smooth.names)
        if all(new.sizes == old.sizes for new, old in zip(terms, space.terms, strict=True)):
            return fit
        space.release()
        space = build_space(space.frame, terms)
        log_smoothing, predictor = np.concatenate(starts), fit.local.predictor


def _room(fit: SplineFit) -> float:
    """How many columns may be added. Repeated rows count once, so they are not interpolated."""
    space = fit.space
    distinct = len(np.unique(fit.local.residual.astype(np.float32)))
    spare = most_columns(space.frame.n) - space.design.matrix.shape[1] - len(space.names)
    return min(float(spare), _OF_DISTINCT * distinct - fit.edf)


def _next_sizes(term: Term, fit: SplineFit, room: float) -> tuple[int, ...]:
    """A lone margin doubles. Those of a tensor product grow by half."""
    sizes, tensor = list(term.sizes), len(term.sizes) > 1
    rows = np.count_nonzero(term.by, axis=0).max()
    limit, per = (_LARGEST_TENSOR, _ROWS_PER_CELL) if tensor else (_LARGEST_K, _ROWS_PER_KNOT)
    largest = min(limit, rows // per, int(math.prod(sizes) + room / term.by.shape[1]))
    for j in sorted(range(len(sizes)), key=sizes.__getitem__):
        if term.smooth.margins[j].open:
            most = min(largest * sizes[j] // math.prod(sizes), len(np.unique(term.x[:, j])))
            k = min(most, (3 * sizes[j] + 1) // 2 if tensor else 2 * sizes[j])
            if k > sizes[j] and _limits_fit(term, j, fit):
                sizes[j] = k
    return tuple(sizes)


def _limits_fit(term: Term, margin: int, fit: SplineFit) -> bool:
    """Whether a curve uses most of a margin's columns, or leaves a pattern that they cannot see."""
    basis, space = term.basis, fit.space
    edf = fit.solution.edf[space.design.n_free :]
    # grid[curve, column of this margin, column of the other margins]
    grid = np.zeros((term.by.shape[1], *(len(each.penalty) for each in basis.marginals)))
    own = [edf[curve.penalised] for curve in space.curves_of(term)]
    grid.reshape(len(grid), -1)[:, basis.order[basis.n_free :]] = own
    curved = np.moveaxis(grid, margin + 1, 1)[:, basis.marginals[margin].penalty > 0]
    used = curved.sum(axis=1).reshape(len(grid), -1).max(axis=1)
    if used.max() > _CROWDED * curved.shape[1]:
        return True
    if math.prod(term.sizes) >= _AMPLE_K and used.max() < _UNUSED * term.sizes[margin]:
        return False
    others = np.delete(term.x, margin, axis=1)
    views = [(others[:, :0], used)] * (term.smooth.function != "ti" or not others.size)
    views += [(others, np.sum(own, axis=1))] * bool(others.size)
    return any(leaves_pattern(fit, term, margin, *view) for view in views)
