"""A family's penalised loss, minimised by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.groups import group_sums, within_correlation
from semifit.losses.expansion import Expansion
from semifit.losses.family import Family
from semifit.solvers.criteria import Reml
from semifit.solvers.design import Design
from semifit.solvers.quadratic import Solution, expand, least_squares
from semifit.solvers.search import choose_smoothing
from semifit.solvers.walls import Walls

_ITERATIONS = 100
# Smoothing parameters are held after this many steps, which stops them cycling or running off.
_TUNING_ITERATIONS = 20
# Past this loss, squares in the next step would overflow.
_HOPELESS = 1e100
# A fit on the boundary stays this far inside it, for the predictor's size.
_MARGIN = 1e-10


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

    def at(self, predictor: Floats) -> Expansion:
        return Expansion(self.family, self.y, self.weights, predictor)

    def walls(self, design: Design) -> Walls | None:
        """What keeps the mean in range where the loss itself does not."""
        if not any(self.family.walled):
            return None
        size = self.family.room(self.y)
        low, high = self.family.walls(self.y, _MARGIN * size)
        return Walls(design.matrix, low - self.offset, high - self.offset, 0.5 * _MARGIN * size)

    def on_all_rows(self, rows: Ints, n: int) -> Loss:
        """This loss on those of `n` rows, with weight 0 on the others."""
        y, offset = np.full(n, self.y[0]), np.full(n, self.offset[0])
        y[rows], offset[rows] = self.y, self.offset
        weights = np.bincount(rows, self.weights, n).astype(np.float64)
        return replace(self, y=y, weights=weights, offset=offset)


@dataclass(frozen=True)
class Iterate:
    """Coefficients, with the loss there."""

    coefficients: Floats
    local: Expansion

    @classmethod
    def at(cls, design: Design, loss: Loss, coefficients: Floats) -> Iterate:
        return cls(coefficients, loss.at(design.matrix @ coefficients + loss.offset))

    def objective(self, penalty: Floats) -> float:
        return self.local.deviance + float(penalty @ self.coefficients**2)


def minimise(
    design: Design,
    loss: Loss,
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
    grouped = loss.groups is not None and design.n_smoothing > 0
    if predictor is None and grouped:
        # Straight lines cannot absorb the groups' effects, so their residuals show the correlation.
        lines = Design(design.matrix[:, : design.n_free], np.empty((0, 0)))
        predictor = lines.matrix @ minimise(lines, loss, tolerance).coefficients + loss.offset
    elif predictor is None:
        predictor = loss.family.start(loss.y, loss.weights)
    local, walls = loss.at(predictor), loss.walls(design)
    last: Iterate | None = None
    for iteration in range(_ITERATIONS):
        curvature, variance, scale = local.stiffness, local.variance, loss.scale
        if last is None:
            quadratic = least_squares(
                design, local.predictor - loss.offset + local.residual, curvature
            )
        else:
            quadratic = expand(design, last.coefficients, curvature, local.score, local.pearson)
        if grouped and loss.groups is not None and variance > 0:
            root, scale = np.sqrt(curvature), scale or variance
            shared = group_sums(design.matrix.T * root, loss.groups).T
            correlation = within_correlation(root * local.residual, loss.groups)
            quadratic = quadratic.discounted(shared, correlation)
        quadratic = replace(quadratic, walls=walls)
        steps *= iteration < _TUNING_ITERATIONS
        fit = choose_smoothing(quadratic, Reml(scale), log_smoothing, tolerance, steps).solution()
        if loss.family.least_squares and not grouped:
            return fit
        # A discounted step does not minimise the loss, so it need only beat a flat fit.
        anchor = _flat(design, loss) if grouped or last is None else last
        last = descend(
            design, loss, design.scaled_penalty(fit.log_smoothing), anchor, fit.coefficients
        )
        previous, local, log_smoothing = local.predictor, last.local, fit.log_smoothing
        if curvature @ (local.predictor - previous) ** 2 <= tolerance**2 * variance:
            break
    assert last is not None
    return replace(fit, coefficients=last.coefficients)


def descend(
    design: Design, loss: Loss, penalty: Floats, anchor: Iterate, target: Floats
) -> Iterate:
    """Halve the step until the mean is in range and the penalised loss has not risen."""
    bound = min(anchor.objective(penalty), _HOPELESS)
    for halvings in range(40):
        step = (target - anchor.coefficients) / 2**halvings
        trial = Iterate.at(design, loss, anchor.coefficients + step)
        if trial.objective(penalty) <= bound + 1e-10 * abs(bound):
            return trial
    if bound == _HOPELESS:
        raise DataError(
            f"No fit keeps the mean inside the range of the family ({loss.family}). "
            "Check that any offset is on the link scale, as in `offset(log(exposure))`, or try "
            "another link."
        )
    return anchor


def _flat(design: Design, loss: Loss) -> Iterate:
    """The class's nearest function to a constant."""
    level = loss.family.start(loss.y, loss.weights).mean() - loss.offset.mean()
    coefficients = np.zeros(design.matrix.shape[1])
    coefficients[: design.n_free] = level * design.matrix[:, : design.n_free].mean(axis=0)
    return Iterate.at(design, loss, coefficients)
