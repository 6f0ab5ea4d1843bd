"""A convex loss, fitted by turns with the least-squares problem that it is near its minimum.

With score r and expected curvature w, that problem has response f + r / w and weights w. It sets
the bases and the smoothness. The loss itself then sets the coefficients.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from semifit.arrays import Floats
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.growth import fit_and_grow, refit
from semifit.classes.splines.space import Space
from semifit.learners.variance import with_index
from semifit.losses import Convex, Objective
from semifit.solvers.convex import minimise_convex
from semifit.solvers.irls import minimise
from semifit.solvers.quadratic import RIDGE, Solution

# The turns stop at this many, or when the fit moves by this many standard errors a coefficient.
_TURNS, _SETTLED = 6, 0.3
# An `ml()` term is learned again in these turns, once the working problem has seen a curve.
_RELEARNING = (1, 2)
# The rough first fit is only a start, so it stops within this many standard errors.
_ROUGH = 1.0


def fit_convex(
    space: Space,
    loss: Convex,
    objective: Objective,
    u: Floats,
    first: Callable[[Space, Objective], SplineFit],
    grow: bool,
) -> SplineFit:
    """The minimiser, with the least-squares problem there. `first` fits that from the start.

    `objective` is least squares on the loss's data, and `u` has the covariates' ranks. A test's fit
    may `grow` its bases, and is weighted for efficiency once it has settled.
    """

    def expected(predictor: Floats, width: int) -> Floats:
        used, seen = objective.weights > 0, with_index(u, predictor)
        return loss.expected_curvature(objective.y, predictor, used, seen, width)

    def working_problem() -> Objective:
        weights = objective.weights * curvature
        return replace(objective, y=predictor + score / curvature, weights=weights)

    design, lines = space.design, space.design.unpenalised
    penalty: Floats = np.zeros(design.n_free)
    coefficients, predictor, score = minimise_convex(lines, loss, objective, penalty, penalty)
    curvature = expected(predictor, design.n_free)
    fit = first(space, working_problem())
    solution, parametric = fit.solution, not space.terms
    for reweighted in (False, True)[: 1 + grow]:
        if reweighted:
            gain = loss.precision(score, curvature, objective.weights, with_index(u, predictor))
            objective = replace(objective, weights=objective.weights * gain / gain.mean())
        for turn in range(0 if parametric and not reweighted else _TURNS):
            working, before = working_problem(), predictor
            if not grow:
                working = replace(working, dispersion=working.at(predictor).score_dispersion)
            if space.frame.learned and turn in _RELEARNING and not reweighted:
                fit = first(space, working)
            elif grow:
                fit = fit_and_grow(fit.space, working, fit)
            elif turn == 0 and not space.frame.learned:
                # Beside a straight line, a curve passes for noise. So start from a rough fit.
                fit = SplineFit.whole(space, minimise(design, working, _ROUGH, steps=0), working)
            else:
                fit = refit(fit.space, working, fit.solution.log_smoothing)
            design, solution = fit.space.design, fit.solution
            penalty = design.scaled_penalty(solution.log_smoothing)
            coefficients, predictor, score = minimise_convex(
                design, loss, objective, penalty, solution.coefficients
            )
            curvature = expected(predictor, design.n_free)
            moved = np.average((predictor - before) ** 2, weights=working.weights) * len(score)
            settled = moved <= (_SETTLED * fit.local.noise) ** 2 * solution.edf.sum()
            if parametric or (settled and (grow or turn > 0)):
                break
    gram = design.gram((working := working_problem()).weights)
    diagonal = penalty + RIDGE * (working.weights.sum() + gram.diagonal())
    solution = Solution(coefficients, solution.log_smoothing, gram, diagonal)
    return SplineFit.whole(fit.space, solution, working)
