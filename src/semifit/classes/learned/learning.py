"""How an `ml()` term gets its basis: curves, surfaces, jumps, and any learner of the user's.

The parts are columns of one penalised fit, so REML decides how much of each to use.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats
from semifit.bases.cubic import cubic_regression
from semifit.bases.marginal import Marginal
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.growth import refit
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import LearnedTerm
from semifit.formula.sizes import most_columns
from semifit.learners.boxes import learn_boxes
from semifit.learners.covariates import polynomials
from semifit.learners.cross_fit import cross_fitted
from semifit.learners.encoding import View
from semifit.learners.surface import learn_surface
from semifit.losses import Objective
from semifit.losses.expansion import Expansion
from semifit.streams import stream

_MOST_CURVES = 16
_MOST_SURFACES = 3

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


@dataclass(frozen=True)
class _Through:
    """A marginal's function of some view of the encoded variables."""

    view: Callable[[Floats], Floats] | int
    evaluate: Callable[[Floats, Floats], Floats]

    def __call__(self, z: Floats, coefficients: Floats) -> Floats:
        seen = z[:, [self.view]] if isinstance(self.view, int) else self.view(z)
        return self.evaluate(seen, coefficients)


def _curves(term: LearnedTerm, local: Expansion, objective: Objective) -> Parts:
    """The bends of a spline in each numeric variable, or in the likeliest when there are many."""
    z, by = term.encoded, term.by[:, 0]
    bendable = [j for j, c in enumerate(z.T) if np.any((c > c.min()) & (c < c.max()))]
    if len(bendable) > _MOST_CURVES:
        working = local.predictor - objective.offset + local.residual
        working -= np.average(working, weights=local.curvature)
        evidence = _relevance(z[:, bendable], working * local.curvature * by)
        bendable = [bendable[j] for j in np.sort(np.argsort(-evidence)[:_MOST_CURVES])]
    rows = int(np.count_nonzero(local.curvature * by))
    k = int(np.clip(rows**0.25 * (2.2 + 6 / max(len(bendable), 1)), 5, min(60, max(rows // 5, 5))))
    parts = []
    for j in bendable:
        spline = cubic_regression(z[:, [j]], k, None, by_density=True)
        bends = Marginal(
            _Through(j, spline.evaluate), spline.coefficients[:, 2:], spline.penalty[2:], k, False
        )
        parts.append((bends, bends(z)))
    return parts


def _relevance(z: Floats, scores: Floats) -> Floats:
    """Chi-squared evidence that the scores follow a cubic in each column."""
    features = polynomials(np.tanh(z.T / 2), np.ones(len(z)), 3)
    unit = (scores / np.sqrt(scores @ scores + 1e-300)).astype(np.float32)
    return np.asarray(((features @ unit).astype(np.float64) ** 2).sum(axis=1))


def _scaled(term: LearnedTerm, fit: SplineFit) -> tuple[Floats, Floats, Floats]:
    """On rows scaled to equal weight: the term's centred fit, the residuals and its multiplier."""
    root, own = np.sqrt(fit.local.curvature), term.columns @ contribution(fit, term)
    root_weights = root * term.by[:, 0]
    own = root_weights * (own - np.average(own, weights=root_weights**2 + 1e-300))
    return own, root * fit.local.residual, root_weights


def _boxes(term: LearnedTerm, fit: SplineFit) -> Parts:
    matrix = fit.space.design.matrix * np.sqrt(fit.local.curvature)[:, None]
    inverse = fit.solution.covariance
    boxes = learn_boxes(
        term.encoded,
        *_scaled(term, fit),
        lambda v: v - v @ matrix @ inverse @ matrix.T,
        fit.objective.dependence,
        stream(fit.frame.seed, "boxes"),
    )
    return [(boxes, boxes(term.encoded))] if boxes else []


def _surface(term: LearnedTerm, fit: SplineFit) -> Parts:
    z, (own, residuals, root_weights) = term.encoded, _scaled(term, fit)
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
    surface = replace(surface, evaluate=_Through(view, surface.evaluate))
    return [(surface, surface(z))]


def _predictions(term: LearnedTerm, fit: SplineFit) -> Parts:
    """The user's learner, fitted to all that the other terms leave."""
    frame, by = fit.frame, term.by[:, 0]
    if frame.source.learner is None:
        return []
    target = term.columns @ contribution(fit, term)
    target += fit.local.residual / np.where(by == 0, np.inf, by)
    weights = fit.local.curvature * by**2
    rng = stream(frame.seed, "folds")
    units = frame.dependence.codes
    return [cross_fitted(frame.source.learner, term.encoded, target, weights, units, rng)]
