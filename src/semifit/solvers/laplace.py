"""The fit that mgcv::gam defines: smoothness chosen by the family's own REML or GCV criterion.

REML is the Laplace approximation of Wood (2011). It differs from a working model's criterion in
that the weights in H move with the coefficients. Each step here replaces the loss by its quadratic
expansion and that movement by a linear tilt, which match the true value and gradient. Minimising
this surrogate costs no pass over the rows, and a step is kept only if the true criterion falls.
"""

import numpy as np

from semifit.arrays import TINY
from semifit.losses import Family, Objective
from semifit.losses.saturated import Saturated
from semifit.solvers.criteria import Gcv, Reml
from semifit.solvers.design import Design
from semifit.solvers.irls import ITERATIONS, minimise
from semifit.solvers.quadratic import Point, Solution, least_squares
from semifit.solvers.search import choose_smoothing
from semifit.solvers.surrogate import Surrogate

# Distances between fits are in standard errors. A search ends with this error left, after a step
# under this length. With nothing to search the fit is exact, and a criterion is assessed this near.
_CLOSE, _LAST_STEP, _EXACT, _ASSESSED = 1e-3, 0.015, 1e-7, 1e-4
# A step of sqrt(n) changes the weights by about their own size. The first fit and its Newton steps
# stop at these shares of that, and later Newton steps at this share of the search's step.
_ROUGH, _FIRST, _LATER = 0.15, 0.02, 0.03
# The surrogate is minimised to this slope. A step is halved at most so often, and Newton's steps
# may leave this much change in the criterion.
_SLOPE, _HALVINGS, _DRIFT = 1e-4, 8, 0.01
# With few rows the surrogate is poor far away, and following it there can lead to another minimum.
# So its search takes a step for each so many rows, and that of the first fit fewer.
_ROWS_PER_STEP, _ROWS_PER_FIRST_STEP = 300, 900


# A trial step may overflow where a model interpolates its data. It is then rejected.
@np.errstate(all="ignore")
def fit_family(design: Design, objective: Objective, method: str) -> tuple[Solution, Family]:
    """The solution by "REML" or "GCV", and the family with any shape that it estimates."""
    if objective.family.least_squares:
        quadratic = least_squares(design, objective.y - objective.offset, objective.weights)
        criterion = Reml(objective.dispersion) if method == "REML" else Gcv(objective.dispersion)
        return choose_smoothing(quadratic, criterion).solution(), objective.family
    n, searching = len(objective.y), design.n_smoothing > 0 or objective.family.estimated
    rough = minimise(design, objective, _ROUGH * n**0.5, steps=n // _ROWS_PER_FIRST_STEP)
    state, last = _settled(_about(design, objective, rough, method), _FIRST * n**0.5), 0.0
    for _ in range(ITERATIONS):
        (shape, distance), here = state.next_shape(), state.log_smoothing
        quadratic, steps = state.point.quadratic, 1 + n // _ROWS_PER_STEP
        target = choose_smoothing(quadratic, state.criterion, here, _SLOPE, steps)
        distance += state.distance(target.coefficients)
        # While steps shrink by a steady ratio, this one leaves an error of that ratio times itself.
        remaining = distance * distance / max(last, distance, TINY)
        if (remaining < _CLOSE and distance < _LAST_STEP) if searching else distance < _EXACT:
            return state.solution(target, shape)
        for share in 0.5 ** np.arange(_HALVINGS):
            step = share * (target.log_smoothing - here)
            point = target if share == 1 else Point(quadratic, here + step)
            between = shape**share * state.family.shape ** (1 - share)
            trial = _settled(state.moved(point, between), _LATER * share * distance)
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
    """The criterion at a solution, on the scale that mgcv prints, and REML's dispersion.

    REML's flat prior is that of free columns which are orthogonal with mean square one.
    """
    state = _settled(_about(design, objective, solution, method), _ASSESSED)
    if method == "REML":
        return (state.value + state.saturated.constant) / 2, state.dispersion
    mean = state.value / (n := state.point.quadratic.n)
    return mean - 1 if objective.dispersion else n * float(np.exp(mean)), state.dispersion


def _about(design: Design, objective: Objective, start: Solution, method: str) -> Surrogate:
    saturated = Saturated(objective.family, objective.y, objective.weights)
    return Surrogate(design, objective, start.coefficients, start.log_smoothing, method, saturated)


def _settled(state: Surrogate, tolerance: float) -> Surrogate:
    """Newton's method in the coefficients, until the next step is shorter than `tolerance`."""
    penalty, drift = state.design.scaled_penalty(state.log_smoothing), max(tolerance, _DRIFT)
    for _ in range(1, ITERATIONS):
        target = state.point.coefficients
        # Near separation a short step can change the criterion much through the weights, since it
        # moves rows that have almost no weight.
        if state.distance(target) < tolerance and abs(state.point.change(state.tilt)) < drift:
            break
        better = state.descend(state.log_smoothing, target)
        if better.penalised(penalty) >= state.penalised(penalty):
            break
        state = better
    return state
