"""A family's penalised loss, minimised by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats
from semifit.errors import DataError
from semifit.losses import Objective
from semifit.losses.expansion import Expansion
from semifit.solvers.bounds import Bounds
from semifit.solvers.criteria import Reml
from semifit.solvers.design import Design
from semifit.solvers.quadratic import Solution, expand, least_squares
from semifit.solvers.search import choose_smoothing

_ITERATIONS = 100
# Smoothing parameters are held after this many steps, which stops them cycling or running off.
_TUNING_ITERATIONS = 20
# Past this loss, squares in the next step would overflow.
_HOPELESS = 1e100


@dataclass(frozen=True)
class Iterate:
    """Coefficients, with the loss there."""

    coefficients: Floats
    local: Expansion

    @classmethod
    def at(cls, design: Design, objective: Objective, coefficients: Floats) -> Iterate:
        return cls(coefficients, objective.at(design.matrix @ coefficients + objective.offset))

    def penalised(self, penalty: Floats) -> float:
        return self.local.deviance + float(penalty @ self.coefficients**2)


def minimise(
    design: Design,
    objective: Objective,
    tolerance: float,
    log_smoothing: Floats | None = None,
    predictor: Floats | None = None,
    steps: int = _ITERATIONS,
) -> Solution:
    """Fit, choosing the smoothing parameters by REML on each step's working model.

    `log_smoothing` and `predictor` are starting values. It stops when a step moves the fit by
    less than `tolerance` standard errors. Each search for smoothing parameters takes at most
    `steps` steps.
    """
    dependent = not objective.dependence.independent and design.n_smoothing > 0
    if predictor is None and dependent:
        # Straight lines cannot absorb what units share, so their residuals show the correlation.
        lines = design.unpenalised
        predictor = (
            lines.matrix @ minimise(lines, objective, tolerance).coefficients + objective.offset
        )
    elif predictor is None:
        predictor = objective.start
    local, bounds = objective.at(predictor), Bounds.of(design.matrix, objective)
    last: Iterate | None = None
    for iteration in range(_ITERATIONS):
        curvature, variance, dispersion = local.stiffness, local.variance, objective.dispersion
        if last is None:
            quadratic = least_squares(
                design, local.predictor - objective.offset + local.residual, curvature
            )
        else:
            quadratic = expand(design, last.coefficients, curvature, local.score, local.pearson)
        if dependent and variance > 0:
            root, dispersion = np.sqrt(curvature), dispersion or variance
            correlation = objective.dependence.correlation(root * local.residual)
            quadratic = quadratic.discounted(
                correlation.covariance(design.matrix.T * root, quadratic.gram)
            )
        quadratic = replace(quadratic, bounds=bounds)
        steps *= iteration < _TUNING_ITERATIONS
        fit = choose_smoothing(
            quadratic, Reml(dispersion), log_smoothing, tolerance, steps
        ).solution()
        if objective.family.least_squares and not dependent:
            return fit
        # A discounted step does not minimise the loss, so it need only beat a flat fit.
        anchor = _flat(design, objective) if dependent or last is None else last
        last = descend(
            design, objective, design.scaled_penalty(fit.log_smoothing), anchor, fit.coefficients
        )
        previous, local, log_smoothing = local.predictor, last.local, fit.log_smoothing
        if curvature @ (local.predictor - previous) ** 2 <= tolerance**2 * variance:
            break
    assert last is not None
    return replace(fit, coefficients=last.coefficients)


def descend(
    design: Design, objective: Objective, penalty: Floats, anchor: Iterate, target: Floats
) -> Iterate:
    """Halve the step until the mean is in range and the penalised loss has not risen."""
    bound = min(anchor.penalised(penalty), _HOPELESS)
    for halvings in range(40):
        step = (target - anchor.coefficients) / 2**halvings
        trial = Iterate.at(design, objective, anchor.coefficients + step)
        if trial.penalised(penalty) <= bound + 1e-10 * abs(bound):
            return trial
    if bound == _HOPELESS:
        raise DataError(
            f"No fit keeps the mean inside the range of the family ({objective.family}). "
            "Check that any offset is on the link scale, as in `offset(log(exposure))`, or try "
            "another link."
        )
    return anchor


def _flat(design: Design, objective: Objective) -> Iterate:
    """The class's nearest function to a constant."""
    level = objective.start.mean() - objective.offset.mean()
    coefficients = np.zeros(design.matrix.shape[1])
    coefficients[: design.n_free] = level * design.matrix[:, : design.n_free].mean(axis=0)
    return Iterate.at(design, objective, coefficients)
