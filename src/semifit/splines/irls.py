"""A family's penalised loss, minimised by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.families import Family
from semifit.groups import group_sums, within_correlation
from semifit.splines.design import Design
from semifit.splines.reml import Problem, Solution

_ITERATIONS = 100
# Smoothing parameters are held after this many steps, which stops them cycling or running off.
_TUNING_ITERATIONS = 20
# Past this loss, squares in the next step would overflow.
_HOPELESS = 1e100


@dataclass(frozen=True)
class Loss:
    """A family with its data. `scale` is the dispersion, or None to estimate it.

    With `groups`, the choice of smoothness allows for correlation within them.
    """

    family: Family
    y: Floats
    weights: Floats
    offset: Floats
    scale: float | None
    groups: Ints | None = None

    def deviance(self, predictor: Floats) -> float:
        return self.family.deviance(self.y, predictor, self.weights)

    def linearise(self, predictor: Floats) -> tuple[Floats, Floats]:
        return self.family.linearise(self.y, predictor, self.weights)


def minimise(
    design: Design,
    loss: Loss,
    tolerance: float = 1e-6,
    log_smoothing: Floats | None = None,
    predictor: Floats | None = None,
) -> Solution:
    """Fit, choosing the smoothing parameters by REML on each step's working model.

    `log_smoothing` and `predictor` are starting values.
    """
    grouped = loss.groups is not None and len(design.sizes) > 0
    if predictor is None and grouped:
        # Straight lines cannot absorb the groups' effects, so their residuals show the correlation.
        lines = Design(design.matrix[:, : design.n_free], np.empty(0), np.empty(0, np.intp))
        predictor = lines.matrix @ minimise(lines, loss, tolerance).coefficients + loss.offset
    elif predictor is None:
        predictor = loss.family.start(loss.y, loss.weights)
    last: Solution | None = None
    for iteration in range(_ITERATIONS):
        residual, curvature = loss.linearise(predictor)
        target = predictor - loss.offset + residual
        variance = float(curvature @ residual**2) / len(residual)
        if grouped and loss.groups is not None and variance > 0:
            problem = Problem(design, target, curvature, loss.scale or variance)
            root = np.sqrt(curvature)
            shared = group_sums(design.matrix.T * root, loss.groups).T
            problem.discount(shared, within_correlation(root * residual, loss.groups))
        else:
            problem = Problem(design, target, curvature, loss.scale)
        fit = problem.solve(log_smoothing, tolerance if iteration < _TUNING_ITERATIONS else np.inf)
        if loss.family.least_squares and not grouped:
            return fit
        # A discounted step does not minimise the loss, so it need only beat a flat fit.
        fit = _descend(design, loss, fit, None if grouped else last)
        previous, predictor = predictor, design.matrix @ fit.coefficients + loss.offset
        last, log_smoothing = fit, fit.log_smoothing
        if curvature @ (predictor - previous) ** 2 <= tolerance**2 * variance:
            break
    return fit


def _descend(design: Design, loss: Loss, fit: Solution, last: Solution | None) -> Solution:
    """Halve the step until the mean is in range and the penalised loss has not risen."""
    penalty = design.scaled_penalty(fit.log_smoothing)

    def objective(coefficients: Floats) -> float:
        fitted = loss.deviance(design.matrix @ coefficients + loss.offset)
        return float(fitted + penalty @ coefficients**2)

    if last is not None:
        anchor = last.coefficients
    else:
        level = loss.family.start(loss.y, loss.weights).mean() - loss.offset.mean()
        anchor = np.zeros_like(fit.coefficients)
        anchor[: design.n_free] = level * design.matrix[:, : design.n_free].mean(axis=0)
    bound = min(objective(anchor), _HOPELESS) * (1 + 1e-10)
    for halvings in range(40):
        coefficients = anchor + (fit.coefficients - anchor) / 2**halvings
        if objective(coefficients) <= bound:
            return replace(fit, coefficients=coefficients)
    if last is None:
        raise DataError(
            f"No fit keeps the mean inside the range of the family ({loss.family}). "
            "Check that any offset is on the link scale, as in `offset(log(exposure))`, or try "
            "another link."
        )
    return last
