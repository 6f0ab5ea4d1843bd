"""A family's loss and its derivatives, row by row, at one linear predictor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import TINY, Floats
from semifit.losses.family import Family

# Nearer than this to a boundary, for the predictor's size, derivatives cancel to rounding error.
_NEAR = 1e-6
# A fit is constant if it varies by under these shares of the noise and of its own size.
_OF_NOISE, _OF_SIZE = 1e-6, 1e-13
# Under this, 1 - mu has lost digits and is taken from the link.
_NEAR_ONE = 1e-4
# Floors: on a Gaussian's mean under the log link, for the response's size; on a working weight, for
# their mean, which keeps it within single precision; and on the variance of a separated fit.
_LEAST_MEAN, _LEAST_WEIGHT, _LEAST_VARIANCE = 1e-10, 1e-24, 1e-10
# mgcv's floor on Fletcher's correction, which keeps the dispersion positive.
_LEAST_SKEW = -0.9


@dataclass(frozen=True, eq=False)
class _Tangent:
    """eta, mu and mu'. `rest` is a binomial's 1 - mu, with all its digits where mu is near 1."""

    family: Family
    y: Floats
    predictor: Floats
    mean: Floats

    @cached_property
    def rest(self) -> Floats | None:
        if not self.family.proportion:
            return None
        rest, exact = 1 - self.mean, self.family.functions.rest
        if exact and rest.min() < _NEAR_ONE:
            near = np.flatnonzero(rest < _NEAR_ONE)
            rest[near] = exact(self.predictor[near])
        return rest

    @cached_property
    def slope(self) -> Any:
        if self.rest is not None and self.family.canonical:
            return self.mean * self.rest
        return self.family.functions.slope(self.predictor, self.mean)

    @cached_property
    def information(self) -> Any:
        return self.slope * (self.slope / self.family.variance(self.mean, self.rest))

    @cached_property
    def gap(self) -> Floats:
        """y - mu."""
        y = self.y
        return y - self.mean if self.rest is None else y * self.rest - (1 - y) * self.mean

    def clipped(self, low: Any, high: Any) -> _Tangent:
        if not ((self.predictor < low).any() or (self.predictor > high).any()):
            return self
        predictor = self.predictor.clip(low, high)
        return _Tangent(self.family, self.y, predictor, self.family.mean(predictor))


@dataclass(frozen=True, eq=False)
class Expansion:
    """With prior weights a, the loss of a row has derivative -a (y - mu) mu' / V(mu).

    `curvature`, `residual` and `pearson` describe the working least-squares problem, in which no
    row near the edge of the range may outweigh the others. The rest describes the loss itself.
    """

    family: Family
    y: Floats
    weights: Floats
    predictor: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.family.mean(self.predictor)

    @cached_property
    def _reached(self) -> _Tangent:
        """The point, moved to where its powers do not underflow."""
        family, here = self.family, _Tangent(self.family, self.y, self.predictor, self.mean)
        if family.unbounded and family.link == "log":
            return here.clipped(np.log(_LEAST_MEAN * np.abs(self.y).mean()), np.inf)
        return here.clipped(*family.functions.reach) if family.allows_zero else here

    @cached_property
    def _inside(self) -> _Tangent:
        """The point, also moved off any boundary."""
        if not any(self.family.boundaries):
            return self._reached
        return self._reached.clipped(*self.family.bounds(self.y, _NEAR * self.family.room(self.y)))

    @property
    def n_at_bounds(self) -> int:
        return int(np.sum(self._inside.predictor != self._reached.predictor))

    @cached_property
    def deviance(self) -> float:
        """Twice the loss; infinite where the mean leaves the family's range."""
        family, mean, here = self.family, self.mean, self._reached
        bounded = not family.unbounded and not family.functions.probability
        if bounded and (mean.min() <= 0 or (family.proportion and mean.max() >= 1)):
            return np.inf
        with np.errstate(all="ignore"):
            total = 2 * float(self.weights @ family.half_deviances(self.y, here.mean, here.rest))
            if family.allows_zero and here.predictor is not self.predictor:
                # Out of reach, the loss of a response that the fit rules out is a straight line.
                total += 2 * np.maximum(self.score * (here.predictor - self.predictor), 0).sum()
        return float(total) if np.isfinite(total) else np.inf

    @cached_property
    def information(self) -> Floats:
        """The expected second derivative a mu'^2 / V(mu)."""
        return np.asarray(self.weights * self._inside.information)

    @cached_property
    def score(self) -> Floats:
        return np.asarray(self.information * (self._inside.gap / self._inside.slope))

    @property
    def chi_squared(self) -> float:
        """Pearson's statistic, sum a (y - mu)^2 / V(mu)."""
        return float(self.score @ (self._inside.gap / self._inside.slope))

    @cached_property
    def _tempered(self) -> _Tangent:
        """The point at which the working problem takes mu' and V.

        A response over n times its mean is not expected in n rows, and would swamp Pearson's
        statistic. By a boundary the weight 1 / V has no bound, while mu is known only to n^(-1/2).
        """
        family, y, n, here = self.family, self.y, len(self.y), self._reached
        if not family.allows_zero:
            return self._inside
        at_zero, at_one = family.boundaries
        low = y.mean() / n**0.5 if at_zero else y / n
        moved = here.mean < low
        if here.rest is not None:
            high = (1 - y.mean()) / n**0.5 if at_one else (1 - y) / n
            moved |= here.rest < high
        if not moved.any():
            return here
        mean = here.mean.clip(low, None if here.rest is None else 1 - high)
        predictor = here.predictor.copy()
        predictor[moved] = family.functions.predictor(mean[moved])
        return _Tangent(family, y, predictor, np.where(moved, mean, here.mean))

    @cached_property
    def residual(self) -> Floats:
        """The working residual (y - mu) / mu'."""
        return np.asarray(self._reached.gap / self._tempered.slope)

    @cached_property
    def curvature(self) -> Floats:
        """The working weight."""
        information = self._tempered.information
        if self.family.allows_zero:
            information = np.maximum(information, _LEAST_WEIGHT * np.mean(information))
        return np.asarray(self.weights * information)

    @cached_property
    def pearson(self) -> float:
        return float(self.curvature * self.residual @ self.residual)

    @cached_property
    def variance(self) -> float:
        """The unit of squared distances between fits. Separation does not take it to 0."""
        return self.pearson / len(self.y) + _LEAST_VARIANCE * self.family.proportion

    @property
    def noise(self) -> float:
        """The typical standard deviation of a working residual."""
        return float(np.sqrt(self.pearson / self.curvature.sum()))

    @property
    def score_dispersion(self) -> float:
        """The variance of the summed scores for each unit of summed curvature.

        Pearson's mean of the rows' ratios is far larger when the spread varies.
        """
        return float(self.score @ self.score / self.curvature.sum()) + TINY

    def varies(self, predictor: Floats) -> bool:
        """Whether values on the link scale differ by more than rounding."""
        return bool(predictor.std() > _OF_NOISE * self.noise + _OF_SIZE * np.abs(predictor).max())

    @property
    def step_weights(self) -> Floats:
        """The working weight, raised to the second derivative where tempering hides that."""
        if self._tempered is self._reached:
            return self.curvature
        moved = self._tempered.predictor != self.predictor
        return np.asarray(np.maximum(self.curvature, self.observed[0] * moved))

    @cached_property
    def observed(self) -> tuple[Floats, Floats]:
        """The actual second and third derivatives. With u = (log mu'/V)', which is 0 for a
        canonical link, the second is the information less u times the score."""
        here, information = self._inside, self.information
        bend, bend_slope = self.family.functions.bend(here.predictor, here.mean)
        if self.family.canonical:
            return information, self._moving(information * bend)
        first, second = self.family.variance_slopes(here.mean, here.rest)
        u = bend - here.slope * first
        u_slope = bend_slope - here.slope * (bend * first + here.slope * second)
        weight = information - u * self.score
        third = self._moving(weight * u + information * (bend + u) - self.score * u_slope)
        if any(self.family.boundaries):
            # The loss may run straight into a boundary, where Newton's step would have no length.
            weight = weight + _NEAR * self.curvature
        return weight, third

    @property
    def information_slope(self) -> Floats:
        here = self._inside
        bend = self.family.functions.bend(here.predictor, here.mean)[0]
        first = self.family.variance_slopes(here.mean, here.rest)[0]
        return self._moving(self.information * (2 * bend - here.slope * first))

    def _moving(self, slopes: Floats) -> Floats:
        """A row that was moved off the edge keeps its weight as the predictor changes."""
        predictor = self._inside.predictor
        return slopes if predictor is self.predictor else slopes * (predictor == self.predictor)

    @property
    def skew(self) -> float:
        """Fletcher (2012) divides Pearson's estimate of the dispersion by one plus this."""
        first = self.family.variance_slopes(self._inside.mean, self._inside.rest)[0]
        return max(float(np.mean(first * self._inside.gap)), _LEAST_SKEW)
