"""A family's penalised loss, minimised by iteratively reweighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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

# The most steps of a fit, and of those that move the smoothing parameters, which might cycle.
ITERATIONS, _TUNING_ITERATIONS = 100, 20
# A step is halved at most so often, until the loss has risen by no more than this rounding error.
_HALVINGS, _ROUNDING = 40, 1e-10
# Past this loss, squares in the next step would overflow.
_HOPELESS = 1e100


@dataclass(frozen=True)
class Iterate:
    """Coefficients, with the loss there."""

    design: Design
    objective: Objective
    coefficients: Floats

    @cached_property
    def local(self) -> Expansion:
        return self.objective.at(self.design.matrix @ self.coefficients + self.objective.offset)

    def penalised(self, penalty: Floats) -> float:
        return self.local.deviance + float(penalty @ self.coefficients**2)

    def descend(self, log_smoothing: Floats, target: Floats) -> Self:
        """Halve the step until the mean is in range and the penalised loss has not risen."""
        penalty, step = self.design.scaled_penalty(log_smoothing), target - self.coefficients
        bound = min(self.penalised(penalty), _HOPELESS)
        for halvings in range(_HALVINGS):
            trial = replace(self, coefficients=self.coefficients + step / 2**halvings)
            if trial.penalised(penalty) <= bound + _ROUNDING * abs(bound):
                return trial
        if bound == _HOPELESS:
            raise DataError(
                f"No fit keeps the mean inside the range of the family ({self.objective.family}). "
                "Check that any offset is on the link scale, as in `offset(log(exposure))`, or try "
                "another link."
            )
        return self


def minimise(
    design: Design,
    objective: Objective,
    tolerance: float,
    log_smoothing: Floats | None = None,
    predictor: Floats | None = None,
    steps: int = ITERATIONS,
) -> Solution:
    """Fit, choosing the smoothing parameters by REML on each step's working model.

    `log_smoothing` and `predictor` are starting values. It stops when a step moves the fit by
    less than `tolerance` standard errors. Each search for smoothing parameters takes at most
    `steps` steps.
    """
    dependent = not objective.dependence.independent and design.n_smoothing > 0
    if predictor is None and dependent:
        # Straight lines cannot absorb what units share, so their residuals show the correlation.
        lines = minimise(design.unpenalised, objective, tolerance).coefficients
        predictor = design.unpenalised.matrix @ lines + objective.offset
    local = objective.at(objective.start if predictor is None else predictor)
    bounds = Bounds.of(design.matrix, objective)
    last: Iterate | None = None
    for iteration in range(ITERATIONS):
        curvature, variance, dispersion = local.step_weights, local.variance, objective.dispersion
        if last is None:
            working = local.predictor - objective.offset + local.residual
            quadratic = least_squares(design, working, curvature)
        else:
            quadratic = expand(design, last.coefficients, curvature, local.score, local.pearson)
        if dependent and variance > 0:
            root, dispersion = np.sqrt(curvature), dispersion or variance
            correlation = objective.dependence.correlation(root * local.residual)
            covariance = correlation.covariance(design.matrix.T * root, quadratic.gram)
            quadratic = quadratic.discounted(covariance)
        quadratic, criterion = replace(quadratic, bounds=bounds), Reml(dispersion)
        steps *= iteration < _TUNING_ITERATIONS
        fit = choose_smoothing(quadratic, criterion, log_smoothing, tolerance, steps).solution()
        if objective.family.least_squares and not dependent:
            return fit
        # A discounted step does not minimise the loss, so it need only beat a flat fit.
        anchor = _flat(design, objective) if dependent or last is None else last
        last = anchor.descend(fit.log_smoothing, fit.coefficients)
        previous, local, log_smoothing = local.predictor, last.local, fit.log_smoothing
        if curvature @ (local.predictor - previous) ** 2 <= tolerance**2 * variance:
            break
    assert last is not None
    return replace(fit, coefficients=last.coefficients)


def _flat(design: Design, objective: Objective) -> Iterate:
    """The class's nearest function to a constant."""
    level = objective.start.mean() - objective.offset.mean()
    coefficients = np.zeros(design.matrix.shape[1])
    coefficients[: design.n_free] = level * design.matrix[:, : design.n_free].mean(axis=0)
    return Iterate(design, objective, coefficients)
