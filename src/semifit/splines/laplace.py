"""The fit that mgcv::gam defines: smoothness chosen by the family's own REML or GCV criterion.

REML is the Laplace approximation of Wood (2011). It differs from a working model's criterion in
that the weights in H move with the coefficients. Each step here replaces the loss by its quadratic
expansion and that movement by a linear tilt, which match the true value and gradient. Minimising
this stand-in costs no pass over the rows, and a step is kept only if the true criterion falls.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from semifit.arrays import Floats
from semifit.families.family import Family
from semifit.families.saturated import Saturated
from semifit.splines.criteria import Criterion, Gcv, Reml, Tilt
from semifit.splines.design import Design
from semifit.splines.irls import Iterate, Loss, descend, minimise
from semifit.splines.quadratic import Point, Solution, expand, least_squares
from semifit.splines.search import choose_smoothing

_ITERATIONS = 100
# Distances between fits are in standard errors.
_CLOSE, _EXACT = 1e-3, 1e-7
_SLOPE = 1e-4
# With few rows the stand-in is poor far away, and following it there can lead to another minimum.
_ROWS_PER_STEP = 300
_SHAPES = {"nb": (1e-5, 1e8), "Tweedie": (1.01, 1.99)}


def fit_family(design: Design, loss: Loss, method: str) -> tuple[Solution, Family]:
    """The solution by "REML" or "GCV", and the family with any shape that it estimates."""
    if loss.family.least_squares:
        quadratic = least_squares(design, loss.y - loss.offset, loss.weights)
        criterion = Reml(loss.scale) if method == "REML" else Gcv(loss.scale)
        return choose_smoothing(quadratic, criterion).solution(), loss.family
    n, searching = len(loss.y), design.n_smoothing > 0 or loss.family.estimated
    # A step of sqrt(n) standard errors changes the weights by about their own size.
    rough = minimise(design, loss, 0.15 * n**0.5, steps=n // (3 * _ROWS_PER_STEP))
    problem, last = _Problem(design, loss, method), 0.0
    state = problem.settle(loss.family, rough.log_smoothing, rough.coefficients, 0.02 * n**0.5)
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


def assess(design: Design, loss: Loss, solution: Solution, method: str) -> tuple[float, float]:
    """The criterion at a solution, on the scale that mgcv prints, and REML's estimate of the scale.

    REML's flat prior is that of free columns which are orthogonal with mean square one.
    """
    problem = _Problem(design, loss, method)
    state = problem.settle(loss.family, solution.log_smoothing, solution.coefficients, 1e-4)
    if method == "REML":
        return (state.value + problem.saturated.constant) / 2, state.scale
    n = state.point.quadratic.n
    return state.value / n - 1 if loss.scale else n * float(np.exp(state.value / n)), state.scale


@dataclass(frozen=True)
class _Problem:
    design: Design
    loss: Loss
    method: str

    @cached_property
    def saturated(self) -> Saturated:
        return Saturated(self.loss.family, self.loss.y, self.loss.weights)

    def settle(
        self, family: Family, log_smoothing: Floats, coefficients: Floats, tolerance: float
    ) -> "_State":
        """Newton's method in the coefficients, until the next step is shorter than `tolerance`."""
        design, loss = self.design, replace(self.loss, family=family)
        penalty, iterate = (
            design.scaled_penalty(log_smoothing),
            Iterate.at(design, loss, coefficients),
        )
        for _ in range(_ITERATIONS):
            local = iterate.local
            for weights in (local.observed[0], local.curvature):
                quadratic = expand(
                    design, iterate.coefficients, weights, local.score, local.deviance
                )
                if (point := Point(quadratic, log_smoothing)).definite:
                    break
            state = _State(self, iterate, point)
            if state.distance(point.coefficients) < tolerance:
                break
            better = descend(design, loss, penalty, iterate, point.coefficients)
            if better.objective(penalty) >= iterate.objective(penalty):
                break
            iterate = better
        return state


@dataclass(frozen=True)
class _State:
    """The loss expanded about `iterate`, and the minimum of that expansion."""

    problem: _Problem
    iterate: Iterate
    point: Point

    @property
    def family(self) -> Family:
        return self.iterate.local.family

    def distance(self, coefficients: Floats) -> float:
        """The change in the fit, in standard errors."""
        step, local = coefficients - self.iterate.coefficients, self.iterate.local
        squares = abs(step @ self.point.quadratic.gram @ step)
        return float(np.sqrt(squares / (local.pearson / len(local.y) + 1e-300)))

    @cached_property
    def leverages(self) -> Floats:
        """How log|H|, or for GCV the edf, changes with each row's weight."""
        inverse = lapack.dtrtri(self.point.factor, lower=True)[0]
        design = self.problem.design
        if self.problem.method == "REML":
            return design.row_norms(inverse)
        root = (inverse.T @ inverse)[design.n_free :] * np.sqrt(self.point.penalty)[:, None]
        square = np.vstack([root, np.zeros((design.n_free, len(inverse)))])
        return design.row_norms(np.linalg.qr(square[:, ::-1], mode="r")[::-1, ::-1])

    @cached_property
    def tilt(self) -> Tilt | None:
        design = self.problem.design
        if not design.n_smoothing + self.family.estimated:
            return None
        slope = self.leverages * self.iterate.local.observed[1] @ design.matrix
        return Tilt(slope, self.iterate.coefficients)

    @cached_property
    def scale(self) -> float:
        problem = self.problem
        return problem.loss.scale or problem.saturated.best_scale(
            self.family.shape, self.point.minimum, problem.design.n_free
        )

    @cached_property
    def criterion(self) -> Criterion:
        known = self.problem.loss.scale
        if self.problem.method == "GCV":
            return Gcv(known, self.tilt)
        return Reml(known, self.point.minimum / self.scale, self.tilt)

    @cached_property
    def value(self) -> float:
        if isinstance(self.criterion, Gcv):
            return self.criterion.value(self.point)
        misfit = self._misfit(self.family.shape, self.scale, self.point.minimum)
        return self.criterion.determinants(self.point) + misfit

    def improves_on(self, other: "_State") -> bool:
        """`other`'s value is inexact by a share of the Newton step that it has yet to take."""
        inexact = 0.1 * other.distance(other.point.coefficients) ** 2
        return self.value <= other.value + inexact + 1e-12 * abs(other.value) + 1e-9

    def _misfit(self, shape: float, scale: float, minimum: float) -> float:
        flat = self.problem.design.n_free * np.log(2 * np.pi * scale)
        return float(minimum / scale + self.problem.saturated(shape, scale) - flat)

    def next_shape(self) -> float:
        """Minimise REML in the shape and scale, with the coefficients' response linearised."""
        if not self.family.estimated or self.tilt is None:
            return self.family.shape
        local, free_scale = self.iterate.local, self.problem.loss.scale is None
        response = self.problem.design.matrix @ self.point.solve(self.tilt.slope)
        roughness = self.point.minimum - local.deviance

        def criterion(logs: Floats) -> float:
            shape, scale = np.exp(logs[0]), np.exp(logs[1]) if free_scale else self.scale
            other = replace(local, family=replace(self.family, shape=shape))
            determinant = self.leverages @ other.observed[0] + response @ other.score
            return self._misfit(shape, scale, other.deviance + roughness) + float(determinant)

        start = np.log([self.family.shape, self.scale][: 1 + free_scale])
        # Short steps, since the criterion is flat in theta where the family is all but Poisson.
        bounds = start[:, None] + [-2, 2]
        bounds[0] = bounds[0].clip(*np.log(_SHAPES[self.family.name]))
        base = criterion(start)
        best = minimize(lambda v: criterion(v) - base, start, jac="3-point", bounds=bounds)
        return float(np.exp(best.x[0]))

    def shape_distance(self, shape: float) -> float:
        """About how many standard errors the fit moves when the shape changes its weights."""
        if not self.family.estimated:
            return 0.0
        local = self.iterate.local
        change = np.log(
            replace(self.family, shape=shape).variance(local.mean)
            / self.family.variance(local.mean)
        )
        return float(np.sqrt(len(change) * np.mean(change**2)))

    def valid(self, coefficients: Floats) -> Floats:
        """Those coefficients, or the iterate's if they take the mean out of its range."""
        if self.family.functions.probability:
            return coefficients
        loss = replace(self.problem.loss, family=self.family)
        deviance = Iterate.at(self.problem.design, loss, coefficients).local.deviance
        return coefficients if np.isfinite(deviance) else self.iterate.coefficients

    def solution(self, point: Point, shape: float) -> tuple[Solution, Family]:
        """Its covariance and edf take the expected curvature, as mgcv's do."""
        solution = replace(point.solution(), coefficients=self.valid(point.coefficients))
        if not self.family.canonical:
            solution = replace(
                solution, gram=self.problem.design.gram(self.iterate.local.curvature)
            )
        return solution, replace(self.family, shape=shape, estimated=False)
