"""REML and GCV for a quadratic loss, with derivatives in the log smoothing parameters.

Both are in units of deviance. With K the shrinkage, r = S^(1/2) b, and A each penalty's share of
each column, a term with column `slope` s and `coupling` C has gradient As and Hessian
diag(As) - ACA':

    term          slope            coupling (products are entry by entry)
    D + b'Sb      r^2              2 K rr'
    D             2 r u, u = Kr    2 (K^2 - K) rr' + 2 K (ur' + ru')
    log|H|        diag K           K K
    log|S|        1                I
    edf           -diag(K - K^2)   -2 K (K - K^2)
    t'b           -a r             -K (ar' + ra'), where a = S^(1/2) H^-1 t

The `tilt` t is how log|H| or the edf moves with the coefficients, through the weights.
"""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats
from semifit.solvers.quadratic import ROUNDING, Point, Quadratic


@dataclass(frozen=True)
class Reml:
    """log|H| - log|S| + (D + b'Sb) / dispersion. Without one, the last is `df` log(D + b'Sb).

    The default `df` is the rows less the free columns.
    """

    dispersion: float | None
    df: float | None = None
    tilt: Floats | None = None

    def _df(self, point: Point) -> float:
        return self.df or max(point.quadratic.n - point.free, 1)

    def determinants(self, point: Point) -> float:
        value = 2 * np.log(point.factor.diagonal()).sum() - np.log(point.penalty).sum()
        return float(value) + point.change(self.tilt)

    def value(self, point: Point) -> float:
        if self.dispersion:
            return self.determinants(point) + point.minimum / self.dispersion
        misfit = self._df(point) * np.log(point.minimum / point.quadratic.total)
        return self.determinants(point) + float(misfit)

    def derivatives(self, point: Point, shares: Floats) -> tuple[Floats, Floats]:
        dispersion = self.dispersion or point.minimum / self._df(point)
        shrinkage, size = point.shrinkage, np.sqrt(point.penalty)
        rough = size * point.coefficients[point.free :]
        other = rough / dispersion
        roughness = shares @ (rough * other)
        if self.tilt is not None:
            other -= size * point.solve(self.tilt)[point.free :]
        coupling = rough[:, None] * (2 * other)
        coupling += shrinkage
        coupling *= shrinkage
        coupling.ravel()[:: len(rough) + 1] -= 1
        gradient, hessian = _assemble(shares, rough * other + shrinkage.diagonal() - 1, coupling)
        if not self.dispersion:
            hessian -= roughness[:, None] * (roughness / self._df(point))
        return gradient, hessian


@dataclass(frozen=True)
class Gcv:
    """n log(D / (n - edf)^2), or with a known dispersion Mallows' D / dispersion + 2 edf.

    The edf take the `expected` curvature, where that is not the loss's own.
    """

    dispersion: float | None
    tilt: Floats | None = None
    expected: Quadratic | None = None

    def _counted(self, point: Point) -> Floats:
        return (Point(self.expected, point.log_smoothing) if self.expected else point).shrinkage

    def parts(self, point: Point) -> tuple[float, float]:
        """D and the edf."""
        deviance = point.minimum - point.penalty @ point.coefficients[point.free :] ** 2
        edf = len(point.coefficients) - self._counted(point).trace() + point.change(self.tilt)
        return max(float(deviance), ROUNDING * point.quadratic.total), float(edf)

    def value(self, point: Point) -> float:
        (deviance, edf), n = self.parts(point), point.quadratic.n
        if self.dispersion:
            return deviance / self.dispersion + 2 * edf
        return float(n * np.log(deviance / (n - edf) ** 2)) if edf < n else np.inf

    def derivatives(self, point: Point, shares: Floats) -> tuple[Floats, Floats]:
        shrinkage, size = point.shrinkage, np.sqrt(point.penalty)
        rough, kept = size * point.coefficients[point.free :], shrinkage - shrinkage @ shrinkage
        u = shrinkage @ rough
        a = 0 * size if self.tilt is None else size * point.solve(self.tilt)[point.free :]
        coupling = 4 * shrinkage * np.outer(u, rough) - 2 * kept * np.outer(rough, rough)
        fit = _assemble(shares, 2 * rough * u, coupling)
        counted = self._counted(point)
        kept = counted - counted @ counted
        coupling = -2 * (counted * kept + shrinkage * np.outer(a, rough))
        trace = _assemble(shares, -kept.diagonal() - a * rough, coupling)
        if self.dispersion:
            return fit[0] / self.dispersion + 2 * trace[0], fit[1] / self.dispersion + 2 * trace[1]
        (deviance, edf), n = self.parts(point), point.quadratic.n
        first, second = fit[0] / deviance, trace[0] / (n - edf)
        hessian = fit[1] / deviance - np.outer(first, first)
        hessian += 2 * (trace[1] / (n - edf) + np.outer(second, second))
        return n * (first + 2 * second), n * hessian


type Criterion = Reml | Gcv


def _assemble(shares: Floats, slope: Floats, coupling: Floats) -> tuple[Floats, Floats]:
    """The coupling need not be symmetric: its symmetric part counts."""
    gradient, product = shares @ slope, shares @ coupling @ shares.T
    hessian = (product + product.T) * -0.5
    hessian.ravel()[:: len(gradient) + 1] += gradient
    return gradient, hessian
