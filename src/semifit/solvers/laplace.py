"""The fit that mgcv::gam defines: smoothness chosen by the family's own REML or GCV criterion.

REML is the Laplace approximation of Wood (2011). It differs from a working model's criterion in
that the weights in H move with the coefficients. Each step here replaces the loss by its quadratic
expansion and that movement by a linear tilt, which match the true value and gradient. Minimising
this surrogate costs no pass over the rows, and a step is kept only if the true criterion falls.
"""

from dataclasses import replace

import numpy as np

from semifit.losses import Family, Objective
from semifit.solvers.criteria import Gcv, Reml
from semifit.solvers.design import Design
from semifit.solvers.irls import minimise
from semifit.solvers.quadratic import Point, Solution, least_squares
from semifit.solvers.search import choose_smoothing
from semifit.solvers.surrogate import Problem

_ITERATIONS = 100
# Distances between fits are in standard errors.
_CLOSE, _EXACT = 1e-3, 1e-7
_SLOPE = 1e-4
# With few rows the surrogate is poor far away, and following it there can lead to another minimum.
_ROWS_PER_STEP = 300


# A trial step may overflow where a model interpolates its data. It is then rejected.
@np.errstate(all="ignore")
def fit_family(design: Design, objective: Objective, method: str) -> tuple[Solution, Family]:
    """The solution by "REML" or "GCV", and the family with any shape that it estimates."""
    if objective.family.least_squares:
        quadratic = least_squares(design, objective.y - objective.offset, objective.weights)
        criterion = Reml(objective.dispersion) if method == "REML" else Gcv(objective.dispersion)
        return choose_smoothing(quadratic, criterion).solution(), objective.family
    n, searching = len(objective.y), design.n_smoothing > 0 or objective.family.estimated
    # A step of sqrt(n) standard errors changes the weights by about their own size.
    rough = minimise(design, objective, 0.15 * n**0.5, steps=n // (3 * _ROWS_PER_STEP))
    problem, last = Problem(design, objective, method), 0.0
    state = problem.settle(objective.family, rough.log_smoothing, rough.coefficients, 0.02 * n**0.5)
    for _ in range(_ITERATIONS):
        shape, here = state.next_shape(), state.point.log_smoothing
        quadratic, steps = state.point.quadratic, 1 + n // _ROWS_PER_STEP
        target = choose_smoothing(quadratic, state.criterion, here, _SLOPE, steps)
        distance = state.distance(target.coefficients) + state.shape_distance(shape)
        # While steps shrink by a steady ratio, this one leaves an error of that ratio times itself.
        remaining = distance * distance / max(last, distance, 1e-300)
        if (remaining < _CLOSE and distance < 15 * _CLOSE) if searching else distance < _EXACT:
            return state.solution(target, shape)
        for share in 0.5 ** np.arange(8):
            family = replace(state.family, shape=shape**share * state.family.shape ** (1 - share))
            point = (
                target
                if share == 1
                else Point(quadratic, here + share * (target.log_smoothing - here))
            )
            start = state.valid(point.coefficients)
            trial = problem.settle(family, point.log_smoothing, start, 0.03 * share * distance)
            if not searching or trial.improves_on(state):
                break
        else:
            break
        state, last = trial, distance * (share == 1)
    return state.solution(state.point, state.family.shape)


@np.errstate(all="ignore")
def assess(
    design: Design, objective: Objective, solution: Solution, method: str
) -> tuple[float, float]:
    """The criterion at a solution, on the scale that mgcv prints, and REML's estimate of the scale.

    REML's flat prior is that of free columns which are orthogonal with mean square one.
    """
    problem = Problem(design, objective, method)
    state = problem.settle(objective.family, solution.log_smoothing, solution.coefficients, 1e-4)
    if method == "REML":
        return (state.value + problem.saturated.constant) / 2, state.dispersion
    n = state.point.quadratic.n
    return state.value / n - 1 if objective.dispersion else n * float(
        np.exp(state.value / n)
    ), state.dispersion
