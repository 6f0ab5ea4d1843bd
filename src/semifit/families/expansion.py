"""A family's loss and its derivatives, row by row, at one linear predictor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Floats
from semifit.families.family import EDGE, Family


@dataclass(frozen=True, eq=False)
class Expansion:
    """With prior weights a, the loss of a row has derivative -a (y - mu) mu' / V(mu)."""

    family: Family
    y: Floats
    weights: Floats
    predictor: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.family.mean(self.predictor)

    @cached_property
    def deviance(self) -> float:
        """Twice the loss; infinite where the mean leaves the family's range."""
        family, mean = self.family, self.mean
        bounded = not family.unbounded and not family.functions.probability
        if bounded and (mean.min() <= 0 or (family.name == "binomial" and mean.max() >= 1)):
            return np.inf
        with np.errstate(all="ignore"):
            total = 2 * float(self.weights @ family.half_deviances(self.y, mean))
        return total if np.isfinite(total) else np.inf

    @cached_property
    def _inside(self) -> tuple[Floats, Floats, Floats]:
        """eta, mu and mu', moved off the edge of the range."""
        family, link = self.family, self.family.functions
        predictor, mean = self.predictor, self.mean
        if family.allows_zero or (family.name, family.link) == ("gaussian", "log"):
            low, high = (
                (EDGE, 1 - EDGE)
                if family.name == "binomial"
                else (EDGE * np.abs(self.y).mean(), np.inf)
            )
            if mean.min() <= low or mean.max() >= high:
                mean = mean.clip(low, high)
                predictor = link.predictor(mean)
        return predictor, mean, link.slope(predictor, mean)

    @cached_property
    def residual(self) -> Floats:
        """The working residual (y - mu) / mu'."""
        _, mean, slope = self._inside
        return (self.y - mean) / slope

    @cached_property
    def curvature(self) -> Floats:
        """The expected second derivative a mu'^2 / V(mu)."""
        _, mean, slope = self._inside
        return np.asarray(self.weights * slope * (slope / self.family.variance(mean)))

    @cached_property
    def score(self) -> Floats:
        return self.curvature * self.residual

    @cached_property
    def pearson(self) -> float:
        return float(self.score @ self.residual)

    @cached_property
    def observed(self) -> tuple[Floats, Floats]:
        """The actual second and third derivatives. With u = (log mu'/V)', which is 0 for a
        canonical link, the second is the curvature less u times the score."""
        predictor, mean, slope = self._inside
        bend, bend_slope = self.family.functions.bend(predictor, mean)
        if self.family.canonical:
            return self.curvature, self._moving(self.curvature * bend)
        first, second = self.family.variance_slopes(mean)
        u = bend - slope * first
        u_slope = bend_slope - slope * (bend * first + slope * second)
        weight = self.curvature - u * self.score
        return weight, self._moving(weight * u + self.curvature * (bend + u) - self.score * u_slope)

    @property
    def curvature_slope(self) -> Floats:
        predictor, mean, slope = self._inside
        bend = self.family.functions.bend(predictor, mean)[0]
        return self._moving(
            self.curvature * (2 * bend - slope * self.family.variance_slopes(mean)[0])
        )

    def _moving(self, slopes: Floats) -> Floats:
        """A row that was moved off the edge keeps its weight as the predictor changes."""
        mean = self._inside[1]
        return slopes if mean is self.mean else slopes * (mean == self.mean)

    @property
    def skew(self) -> float:
        """Fletcher (2012) divides Pearson's estimate of the dispersion by one plus this."""
        _, mean, _ = self._inside
        return max(float(np.mean(self.family.variance_slopes(mean)[0] * (self.y - mean))), -0.9)
