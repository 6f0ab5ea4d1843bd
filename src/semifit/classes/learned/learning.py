"""How an `ml()` term gets its basis: curves, surfaces, jumps, and any learner of the user's.

The parts are columns of one penalised fit, so REML decides how much of each to use.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from semifit.arrays import TINY, Floats
from semifit.bases.cubic import cubic_regression
from semifit.bases.marginal import Marginal
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.growth import refit
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import LearnedTerm
from semifit.formula.sizes import most_columns
from semifit.learners.boxes import learn_boxes
from semifit.learners.covariates import many_valued, polynomials
from semifit.learners.cross_fit import cross_fitted
from semifit.learners.encoding import View
from semifit.learners.surface import learn_surface
from semifit.losses import Objective
from semifit.losses.expansion import Expansion
from semifit.streams import stream

_MOST_CURVES, _MOST_SURFACES = 16, 3  # Each adds a smoothing parameter, and so time.
# A curve has n^(1/4) times this many knots, and all share n^(1/4) times this many more.
_OWN_KNOTS, _SHARED_KNOTS = 2.2, 6
_LEAST_KNOTS, _MOST_KNOTS, _ROWS_PER_KNOT = 5, 60, 5  # Limits for very few rows, and very many.

type Evaluate = Callable[[Floats, Floats], Floats]
type Parts = Sequence[tuple[Marginal, Floats]]


def learn(space: Space, objective: Objective) -> SplineFit:
    """Fit, with each `ml()` term's basis chosen for this loss. Rows of weight 0 play no part."""
    first = objective.at(objective.start)
    terms = [
        term.plus(_curves(term, first, objective)) if isinstance(term, LearnedTerm) else term
        for term in space.terms
    ]
    fit = refit(build_space(space.frame, terms), objective)
    places = [j for j, term in enumerate(terms) if isinstance(term, LearnedTerm)]
    for stage, rounds in ((_surface, _MOST_SURFACES), (_boxes, 1), (_predictions, 1)):
        for place in places:
            for _ in range(rounds):
                term = fit.space.terms[place]
                assert isinstance(term, LearnedTerm)
                if not (term.encoded.size and (parts := stage(term, fit))):
                    break
                fit = extended(fit, place, parts)
    return fit


def extended(fit: SplineFit, place: int, parts: Parts) -> SplineFit:
    """The fit with more parts in one of its terms."""
    space, terms = fit.space, list(fit.space.terms)
    term = terms[place]
    assert isinstance(term, LearnedTerm)
    added = sum(columns.shape[1] for _, columns in parts)
    if len(space.names) + space.design.matrix.shape[1] + added > most_columns(space.frame.n):
        return fit
    terms[place] = term.plus(parts)
    end = next(curve.smoothing.stop for curve in space.curves if curve.term is term)
    fresh = np.full(len(terms[place].basis.penalties) - len(term.basis.penalties), np.nan)
    log_smoothing = np.insert(fit.solution.log_smoothing, end, fresh)
    return refit(build_space(space.frame, terms), fit.objective, log_smoothing, fit.local.predictor)


def contribution(fit: SplineFit, term: LearnedTerm) -> Floats:
    """The coefficients of the term's own columns."""
    curve = next(curve for curve in fit.space.curves if curve.term is term)
    return fit.space.loadings(curve.free, curve.penalised) @ fit.solution.coefficients / term.units


def _through(view: Callable[[Floats], Floats], evaluate: Evaluate, z: Floats, b: Floats) -> Floats:
    """A basis with coefficients b, in some view of the encoded variables."""
    return evaluate(view(z), b)


def _curves(term: LearnedTerm, local: Expansion, objective: Objective) -> Parts:
    """The bends of a spline in each numeric variable, or in the likeliest when there are many."""
    z, by = term.encoded, term.by[:, 0]
    bendable = [j for j, c in enumerate(z.T) if many_valued(c)]
    if len(bendable) > _MOST_CURVES:
        working = local.predictor - objective.offset + local.residual
        working -= np.average(working, weights=local.curvature)
        evidence = _relevance(z[:, bendable], working * local.curvature * by)
        bendable = [bendable[j] for j in np.sort(np.argsort(-evidence)[:_MOST_CURVES])]
    rows = int(np.count_nonzero(local.curvature * by))
    wanted = rows**0.25 * (_OWN_KNOTS + _SHARED_KNOTS / max(len(bendable), 1))
    k = max(min(int(wanted), _MOST_KNOTS, rows // _ROWS_PER_KNOT), _LEAST_KNOTS)
    parts = []
    for j in bendable:
        spline = cubic_regression(z[:, [j]], k, None, by_density=True)
        evaluate = partial(_through, itemgetter(np.s_[:, [j]]), spline.evaluate)
        bends = Marginal(evaluate, spline.coefficients[:, 2:], spline.penalty[2:], k, False)
        parts.append((bends, bends(z)))
    return parts


def _relevance(z: Floats, scores: Floats) -> Floats:
    """Chi-squared evidence that the scores follow a cubic in each column."""
    features = polynomials(np.tanh(z.T / 2), np.ones(len(z)), 3)
    unit = (scores / np.sqrt(scores @ scores + TINY)).astype(np.float32)
    return np.asarray(((features @ unit).astype(np.float64) ** 2).sum(axis=1))


def _weighted(term: LearnedTerm, fit: SplineFit) -> tuple[Floats, Floats, Floats]:
    """On weighted rows: the term's centred fit, the residuals, and the term's root weights."""
    root, own = np.sqrt(fit.local.curvature), term.columns @ contribution(fit, term)
    root_weights = root * term.by[:, 0]
    own = root_weights * (own - np.average(own, weights=root_weights**2 + TINY))
    return own, root * fit.local.residual, root_weights


def _boxes(term: LearnedTerm, fit: SplineFit) -> Parts:
    matrix = fit.space.design.matrix * np.sqrt(fit.local.curvature)[:, None]
    z, inverse, rng = term.encoded, fit.solution.covariance, stream(fit.frame.seed, "boxes")

    def leave(vectors: Floats) -> Floats:
        return vectors - vectors @ matrix @ inverse @ matrix.T

    boxes = learn_boxes(z, *_weighted(term, fit), leave, fit.objective.dependence, rng)
    return [(boxes, boxes(z))] if boxes else []


def _surface(term: LearnedTerm, fit: SplineFit) -> Parts:
    z, (own, residuals, root_weights) = term.encoded, _weighted(term, fit)
    if term.x.shape[1] < 2 or z.shape[1] < 2:
        return []
    view = View.learn(z, root_weights, own)
    seen = view(z)
    correlation = fit.objective.dependence.correlation(residuals)
    relevance = _relevance(seen, root_weights * (own + residuals))
    rng = stream(fit.frame.seed, "surface")
    surface = learn_surface(seen, residuals, root_weights, relevance, correlation, rng)
    if surface is None:
        return []
    surface = replace(surface, evaluate=partial(_through, view, surface.evaluate))
    return [(surface, surface(z))]


def _predictions(term: LearnedTerm, fit: SplineFit) -> Parts:
    """The user's learner, fitted to all that the other terms leave."""
    frame, by = fit.frame, term.by[:, 0]
    if frame.source.learner is None:
        return []
    target = term.columns @ contribution(fit, term)
    target += fit.local.residual / np.where(by == 0, np.inf, by)
    weights = fit.local.curvature * by**2
    units, rng = frame.dependence.codes, stream(frame.seed, "folds")
    return [cross_fitted(frame.source.learner, term.encoded, target, weights, units, rng)]
