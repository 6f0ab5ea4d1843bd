"""Covariances that rest on no model of the errors' variance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semifit.arrays import Floats
from semifit.classes.splines.fit import SplineFit
from semifit.errors import DataError
from semifit.formula.source import Errors
from semifit.losses import Convex, Objective
from semifit.solvers.criteria import Reml
from semifit.solvers.quadratic import Point, least_squares
from semifit.solvers.search import lightest_smoothing

# Squared scores are divided by this power of 1 - leverage, between HC2's and HC3's, and that is
# taken as at least this, so that one row that is fitted exactly does not decide.
_LEVERAGE_POWER, _LEAST_RETAINED = 1.5, 0.05
# The curvature and its window are found by turns, this many times. A window that catches no row
# would leap to an infinite one, so it grows by at most this factor, and leverage is capped too.
_ROUNDS, _FASTEST_GROWTH, _MOST_LEVERAGE = 4, 5, 0.9


class Sandwich(NamedTuple):
    """`df` is that of Student's t, if not the fit's. The `undetermined` columns are functions of an
    `ml()` term's arguments, and count as aliased."""

    covariance: Floats
    df: float | None = None
    undetermined: frozenset[str] = frozenset()


def robust_covariance(fit: SplineFit) -> Floats:
    """H^-1 (X'VX + dispersion S) H^-1, where V has the squared scores, enlarged for leverage.

    The penalty's term is the Bayesian allowance for smoothing bias.
    """
    local, leverage, inverse = fit.local, fit.leverages, fit.solution.covariance
    dispersion = local.pearson / max(float(np.count_nonzero(local.curvature) - leverage.sum()), 1)
    middle = _squared_scores(fit, leverage) + dispersion * np.diag(fit.solution.diagonal)
    return inverse @ middle @ inverse


def borrowed_sandwich(fit: SplineFit, errors: Errors, dispersion: float) -> Sandwich:
    """Another library's robust covariance if this is its fit, or else a sandwich of the same kind.

    A clustered one has the small-sample factor CR1, and a degree of freedom fewer than clusters.
    """
    frame, units = fit.frame, fit.frame.dependence.on(fit.rows)
    if units.count < 2:
        raise DataError("Clustered standard errors need rows from at least two clusters.")
    df = units.count - 1 if errors.clustered else None
    if errors.covariance is not None and np.array_equal(np.sort(fit.rows), np.arange(frame.n)):
        # The design's columns are orthogonal, so this takes the library's coefficients to ours.
        turn = fit.space.design.matrix.T @ frame.parametric.matrix(frame.evaluator) / frame.n
        return Sandwich(turn @ errors.covariance @ turn.T, df)
    if not df:
        return Sandwich(robust_covariance(fit))
    scores, inverse = units.sums(fit.design.matrix.T * fit.local.score), fit.solution.covariance
    factor = units.count / df * (fit.nobs - 1) / max(fit.nobs - fit.edf, 1)
    penalty = np.nan_to_num(dispersion) * np.diag(fit.solution.diagonal)
    return Sandwich(inverse @ (factor * scores @ scores.T + penalty) @ inverse, df)


def induced_sandwich(fit: SplineFit, loss: Convex, objective: Objective) -> Sandwich:
    """That of a convex loss on the objective's data, with an H that needs no model of the spread.

    Each row's second derivative is averaged over the uncertainty in its own fitted value, which H
    sets in turn. So the window is wide where the errors are. `fit` is of the working problem, whose
    modelled curvature gives the start, and serves for rows that say nothing of their own.
    """
    design, local, curvature = fit.design, fit.local, fit.local.curvature
    # Scores say little of the smoothness, so the intervals allow for as rough a curve as they do.
    quadratic = least_squares(design, local.y - objective.offset, curvature)
    criterion, best = Reml(local.score_dispersion), fit.solution.log_smoothing
    solution = Point(quadratic, lightest_smoothing(quadratic, criterion, best)).solution()
    middle = local.score_dispersion * np.diag(solution.diagonal)
    if loss.kink is None:
        middle = middle + _squared_scores(fit, curvature * design.variances(solution.covariance))
    else:
        middle = middle + loss.kink * (1 - loss.kink) * design.gram(objective.weights**2)

    def inverse(weights: Floats) -> Floats:
        return replace(solution, gram=design.gram(weights)).covariance

    bread, blur = solution.covariance, np.full(len(curvature), np.inf)
    for _ in range(_ROUNDS):
        errors = np.sqrt(design.variances(bread @ middle @ bread).clip(0))
        blur = np.minimum(errors, _FASTEST_GROWTH * blur)
        with np.errstate(all="ignore"):
            seen = objective.weights * loss.blurred_curvature(objective.y, local.predictor, blur)
        seen = np.where(np.isfinite(seen), seen, curvature)
        # An H that rests on few rows is noisy, which this allows for as Student's t would.
        leverage = (seen * design.variances(inverse(seen))).clip(0, _MOST_LEVERAGE)
        bread = inverse(seen * (1 - leverage) ** loss.leverage_discount)
    return Sandwich(bread @ middle @ bread)


def _squared_scores(fit: SplineFit, leverage: Floats) -> Floats:
    retained = np.maximum(1 - leverage, _LEAST_RETAINED)
    return fit.design.gram(fit.local.score**2 / retained**_LEVERAGE_POWER)
