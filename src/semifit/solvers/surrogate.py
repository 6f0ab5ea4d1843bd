"""A family's smoothness criterion at one point, and the surrogate with the same gradient."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.optimize import minimize

from semifit.arrays import TINY, Floats
from semifit.losses import Family
from semifit.losses.saturated import Saturated
from semifit.solvers.bounds import Bounds
from semifit.solvers.criteria import Criterion, Gcv, Reml
from semifit.solvers.design import inverted
from semifit.solvers.irls import Iterate
from semifit.solvers.quadratic import Point, Quadratic, Solution, expand

# A value is inexact by this share of the squared Newton step that is left, and by rounding error,
# relative and absolute.
_INEXACT, _RELATIVE, _ABSOLUTE = 0.1, 1e-12, 1e-9
# Steps in the log shape are short, since the criterion is flat in theta for all but Poisson data.
_LONGEST_STEP = 2
# Variances are compared at no less than this share of the mean response, since at 0 they vanish.
_LEAST_MEAN = 1e-10
# Coefficients that multiply the deviance by this are no place to start from.
_ASTRAY = 1e6


@dataclass(frozen=True)
class Surrogate(Iterate):
    """The criterion of `method`, "REML" or "GCV", about coefficients and smoothing parameters."""

    log_smoothing: Floats
    method: str
    saturated: Saturated

    @property
    def family(self) -> Family:
        return self.objective.family

    @cached_property
    def point(self) -> Point:
        """The minimum of the loss's expansion, under the first weights that give it one."""
        local, bounds = self.local, Bounds.of(self.design.matrix, self.objective)
        for weights in (local.observed[0], local.information, local.curvature):
            quadratic = replace(self._expanded(weights), bounds=bounds)
            if (point := Point(quadratic, self.log_smoothing)).definite:
                break
        return point

    def _expanded(self, weights: Floats) -> Quadratic:
        local = self.local
        return expand(self.design, self.coefficients, weights, local.score, local.deviance)

    def distance(self, coefficients: Floats) -> float:
        """The change in the fit, in standard errors."""
        step, quadratic = coefficients - self.coefficients, self.point.quadratic
        squares = abs(step @ quadratic.gram @ step) + quadratic.ridge @ step**2
        return float(np.sqrt(squares / (self.local.variance + TINY)))

    @cached_property
    def expected(self) -> Quadratic:
        """The expansion under the expected curvature, which mgcv takes for edf and covariances."""
        canonical = self.family.canonical
        return self.point.quadratic if canonical else self._expanded(self.local.information)

    @cached_property
    def leverages(self) -> Floats:
        """How log|H|, or for GCV the edf, changes with each row's weight."""
        design = self.design
        if self.method == "REML":
            return design.row_norms(inverted(self.point.factor))
        inverse = inverted(Point(self.expected, self.log_smoothing).factor)
        root = (inverse.T @ inverse)[design.n_free :] * np.sqrt(self.point.penalty)[:, None]
        square = np.vstack([root, np.zeros((design.n_free, len(inverse)))])
        return design.row_norms(np.flip(np.linalg.qr(square[:, ::-1], mode="r")))

    @cached_property
    def tilt(self) -> Floats | None:
        if not self.design.n_smoothing + self.family.estimated:
            return None
        change = self.local.observed[1] if self.method == "REML" else self.local.information_slope
        return self.leverages * change @ self.design.matrix

    @cached_property
    def dispersion(self) -> float:
        return self.objective.dispersion or self.saturated.best_dispersion(
            self.family.shape, self.point.minimum, self.design.n_free
        )

    @cached_property
    def criterion(self) -> Criterion:
        if self.method == "GCV":
            return Gcv(self.objective.dispersion, self.tilt, self.expected)
        return Reml(self.objective.dispersion, self.point.minimum / self.dispersion, self.tilt)

    @cached_property
    def value(self) -> float:
        if isinstance(self.criterion, Gcv):
            return self.criterion.value(self.point)
        misfit = self._misfit(self.family.shape, self.dispersion, self.point.minimum)
        return self.criterion.determinants(self.point) + misfit

    def improves_on(self, other: Surrogate) -> bool:
        inexact = _INEXACT * other.distance(other.point.coefficients) ** 2
        return self.value <= other.value + inexact + _RELATIVE * abs(other.value) + _ABSOLUTE

    def _misfit(self, shape: float, dispersion: float, minimum: float) -> float:
        flat = self.design.n_free * np.log(2 * np.pi * dispersion)
        return float(minimum / dispersion + self.saturated(shape, dispersion) - flat)

    def next_shape(self) -> tuple[float, float]:
        """Minimise REML in the shape and dispersion, with the coefficients' response linearised.

        With the shape comes about how many standard errors its weights move the fit.
        """
        family, local, free = self.family, self.local, self.objective.dispersion is None
        if not family.estimated or self.tilt is None:
            return family.shape, 0.0
        response = self.design.matrix @ self.point.solve(self.tilt)
        roughness = self.point.minimum - local.deviance

        @cache
        def over_rows(shape: float) -> tuple[float, float]:
            other = replace(local, family=replace(family, shape=shape))
            determinant = self.leverages @ other.observed[0] + response @ other.score
            return other.deviance + roughness, float(determinant)

        def criterion(logs: Floats) -> float:
            shape, dispersion = np.exp(logs[0]), np.exp(logs[1]) if free else self.dispersion
            minimum, determinant = over_rows(shape)
            return self._misfit(shape, dispersion, minimum) + determinant

        start = np.log([family.shape, self.dispersion][: 1 + free])
        bounds, base = start[:, None] + [-_LONGEST_STEP, _LONGEST_STEP], criterion(start)
        bounds[0] = bounds[0].clip(*np.log(family.shapes))
        best = minimize(lambda v: criterion(v) - base, start, jac="3-point", bounds=bounds)
        shape, mean = float(np.exp(best.x[0])), local.mean.clip(_LEAST_MEAN * local.y.mean())
        change = np.log(replace(family, shape=shape).variance(mean) / family.variance(mean))
        return shape, float(np.linalg.norm(change))

    def moved(self, point: Point, shape: float) -> Surrogate:
        """About that point, unless its coefficients take the mean out of range or far astray."""
        new = replace(self, coefficients=point.coefficients)
        limit = _ASTRAY * (self.local.deviance + TINY)
        start = new if self.family.functions.probability or new.local.deviance < limit else self
        objective = replace(self.objective, family=replace(self.family, shape=shape))
        return replace(start, objective=objective, log_smoothing=point.log_smoothing)

    def solution(self, point: Point, shape: float) -> tuple[Solution, Family]:
        best = self.descend(point.log_smoothing, point.coefficients).coefficients
        diagonal = self.design.scaled_penalty(point.log_smoothing) + self.expected.ridge
        family = replace(self.family, shape=shape, estimated=False)
        return Solution(best, point.log_smoothing, self.expected.gram, diagonal), family
