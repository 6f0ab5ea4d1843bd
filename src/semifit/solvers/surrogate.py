"""A family's smoothness criterion at one point, and the surrogate with the same gradient."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from semifit.arrays import Floats
from semifit.losses import Family, Objective
from semifit.losses.saturated import Saturated
from semifit.solvers.bounds import Bounds
from semifit.solvers.criteria import Criterion, Gcv, Reml, Tilt
from semifit.solvers.design import Design
from semifit.solvers.irls import Iterate, descend
from semifit.solvers.quadratic import Point, Quadratic, Solution, damping, expand

_ITERATIONS = 100


@dataclass(frozen=True)
class Problem:
    design: Design
    objective: Objective
    method: str

    @cached_property
    def saturated(self) -> Saturated:
        return Saturated(self.objective.family, self.objective.y, self.objective.weights)

    def settle(
        self, family: Family, log_smoothing: Floats, coefficients: Floats, tolerance: float
    ) -> State:
        """Newton's method in the coefficients, until the next step is shorter than `tolerance`."""
        design, objective = self.design, replace(self.objective, family=family)
        penalty, bounds = design.scaled_penalty(log_smoothing), Bounds.of(design.matrix, objective)
        iterate = Iterate.at(design, objective, coefficients)
        for _ in range(_ITERATIONS):
            local = iterate.local
            for weights in (local.observed[0], local.information, local.curvature):
                quadratic = expand(
                    design, iterate.coefficients, weights, local.score, local.deviance
                )
                if (point := Point(replace(quadratic, bounds=bounds), log_smoothing)).definite:
                    break
            state = State(self, iterate, point)
            short = state.distance(point.coefficients) < tolerance
            if short and state.drift < max(tolerance, 0.01):
                break
            better = descend(design, objective, penalty, iterate, point.coefficients)
            if better.penalised(penalty) >= iterate.penalised(penalty):
                break
            iterate = better
        return state


@dataclass(frozen=True)
class State:
    """The loss expanded about `iterate`, and the minimum of that expansion."""

    problem: Problem
    iterate: Iterate
    point: Point

    @property
    def family(self) -> Family:
        return self.iterate.local.family

    def distance(self, coefficients: Floats) -> float:
        """The change in the fit, in standard errors."""
        step, quadratic = coefficients - self.iterate.coefficients, self.point.quadratic
        squares = abs(step @ quadratic.gram @ step) + quadratic.ridge @ step**2
        return float(np.sqrt(squares / (self.iterate.local.variance + 1e-300)))

    @cached_property
    def expected(self) -> Quadratic:
        """The expansion under the expected curvature, which mgcv takes for edf and covariances."""
        if self.family.canonical:
            return self.point.quadratic
        design, weights = self.problem.design, self.iterate.local.information
        gram = design.gram(weights)
        ridge = damping(design, gram, weights)
        return replace(self.point.quadratic, gram=gram, ridge=ridge, bounds=None)

    @cached_property
    def leverages(self) -> Floats:
        """How log|H|, or for GCV the edf, changes with each row's weight."""
        design = self.problem.design
        if not design.matrix.size:
            return np.zeros(len(design.matrix))
        if self.problem.method == "REML":
            return design.row_norms(lapack.dtrtri(self.point.factor, lower=True)[0])
        factor = Point(self.expected, self.point.log_smoothing).factor
        inverse = lapack.dtrtri(factor, lower=True)[0]
        root = (inverse.T @ inverse)[design.n_free :] * np.sqrt(self.point.penalty)[:, None]
        square = np.vstack([root, np.zeros((design.n_free, len(inverse)))])
        return design.row_norms(np.flip(np.linalg.qr(square[:, ::-1], mode="r")))

    @cached_property
    def tilt(self) -> Tilt | None:
        design = self.problem.design
        if not design.n_smoothing + self.family.estimated:
            return None
        local = self.iterate.local
        change = local.observed[1] if self.problem.method == "REML" else local.information_slope
        return Tilt(self.leverages * change @ design.matrix, self.iterate.coefficients)

    @property
    def drift(self) -> float:
        """What the next Newton step does to the criterion through the weights. Near separation it
        can be large though the step is short, since it moves rows that have almost no weight."""
        tilt = self.tilt
        return abs(float(tilt.slope @ (self.point.coefficients - tilt.centre))) if tilt else 0.0

    @cached_property
    def dispersion(self) -> float:
        problem = self.problem
        return problem.objective.dispersion or problem.saturated.best_dispersion(
            self.family.shape, self.point.minimum, problem.design.n_free
        )

    @cached_property
    def criterion(self) -> Criterion:
        known = self.problem.objective.dispersion
        if self.problem.method == "GCV":
            return Gcv(known, self.tilt, self.expected)
        return Reml(known, self.point.minimum / self.dispersion, self.tilt)

    @cached_property
    def value(self) -> float:
        if isinstance(self.criterion, Gcv):
            return self.criterion.value(self.point)
        misfit = self._misfit(self.family.shape, self.dispersion, self.point.minimum)
        return self.criterion.determinants(self.point) + misfit

    def improves_on(self, other: State) -> bool:
        """`other`'s value is inexact by a share of the Newton step that it has yet to take."""
        inexact = 0.1 * other.distance(other.point.coefficients) ** 2
        return self.value <= other.value + inexact + 1e-12 * abs(other.value) + 1e-9

    def _misfit(self, shape: float, dispersion: float, minimum: float) -> float:
        flat = self.problem.design.n_free * np.log(2 * np.pi * dispersion)
        return float(minimum / dispersion + self.problem.saturated(shape, dispersion) - flat)

    def next_shape(self) -> float:
        """Minimise REML in the shape and scale, with the coefficients' response linearised."""
        if not self.family.estimated or self.tilt is None:
            return self.family.shape
        local, free = self.iterate.local, self.problem.objective.dispersion is None
        response = self.problem.design.matrix @ self.point.solve(self.tilt.slope)
        roughness = self.point.minimum - local.deviance

        @cache
        def over_rows(shape: float) -> tuple[float, float]:
            other = replace(local, family=replace(self.family, shape=shape))
            determinant = self.leverages @ other.observed[0] + response @ other.score
            return other.deviance + roughness, float(determinant)

        def criterion(logs: Floats) -> float:
            shape, dispersion = np.exp(logs[0]), np.exp(logs[1]) if free else self.dispersion
            minimum, determinant = over_rows(shape)
            return self._misfit(shape, dispersion, minimum) + determinant

        start = np.log([self.family.shape, self.dispersion][: 1 + free])
        # Short steps, since the criterion is flat in theta where the family is all but Poisson.
        bounds = start[:, None] + [-2, 2]
        bounds[0] = bounds[0].clip(*np.log(self.family.shapes))
        base = criterion(start)
        best = minimize(lambda v: criterion(v) - base, start, jac="3-point", bounds=bounds)
        return float(np.exp(best.x[0]))

    def shape_distance(self, shape: float) -> float:
        """About how many standard errors the fit moves when the shape changes its weights."""
        if not self.family.estimated:
            return 0.0
        mean = self.iterate.local.mean.clip(1e-10 * self.problem.objective.y.mean())
        change = np.log(
            replace(self.family, shape=shape).variance(mean) / self.family.variance(mean)
        )
        return float(np.sqrt(len(change) * np.mean(change**2)))

    def valid(self, coefficients: Floats) -> Floats:
        """Those coefficients, or the iterate's if they take the mean out of range or far astray."""
        if self.family.functions.probability:
            return coefficients
        objective = replace(self.problem.objective, family=self.family)
        deviance = Iterate.at(self.problem.design, objective, coefficients).local.deviance
        return (
            coefficients
            if deviance < 1e6 * (self.iterate.local.deviance + 1e-300)
            else self.iterate.coefficients
        )

    def solution(self, point: Point, shape: float) -> tuple[Solution, Family]:
        design, family = self.problem.design, replace(self.family, shape=shape, estimated=False)
        penalty = design.scaled_penalty(point.log_smoothing)
        objective = replace(self.problem.objective, family=self.family)
        best = descend(design, objective, penalty, self.iterate, point.coefficients).coefficients
        gram, ridge = self.expected.gram, self.expected.ridge
        return Solution(best, point.log_smoothing, gram, penalty + ridge), family
