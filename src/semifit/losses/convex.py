"""A loss that is no likelihood, known by its score and curvature."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.errors import DataError
from semifit.learners.variance import relative_variance
from semifit.losses.base import Loss

# The working response divides by the curvature, so that is kept above this share of its mean.
_LEAST_CURVATURE = 1e-10
# The score's slope is taken over this share of a typical residual, and of the largest prediction.
_STEP, _ROUNDING = 1e-4, 1e-11
# An expected curvature need not equal that slope, but one that is off by a factor of 2 is wrong.
_SLOPE_OVER_CURVATURE = (0.6, 1.6)


class Convex(Loss):
    """A kind gives `__str__`, `score` and `curvature`. The other methods suit any smooth loss.

    The predictor is the loss's minimiser, with no link. `u` has the covariates' ranks, as rows.
    """

    # In a sandwich, each row's curvature is reduced by 1 - leverage to this power, which gives
    # intervals their coverage when few rows carry the curvature.
    leverage_discount: ClassVar[float] = 0.25

    @abstractmethod
    def score(self, y: Floats, f: Floats) -> Floats:
        """Minus the derivative in f."""

    @abstractmethod
    def curvature(self, y: Floats, f: Floats) -> Floats:
        """The second derivative in f, or its expectation."""

    @property
    def kink(self) -> float | None:
        """tau, if the score is tau - 1 below the predictor and tau above it."""
        return None

    def subject(self, response: str, event: str | None) -> str:
        return f"the prediction of {response} that minimises the {self}"

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        """NaN, unless a kind knows the loss itself."""
        return np.full(len(y), np.nan)

    def expected_curvature(
        self, y: Floats, f: Floats, used: Bools, u: Floats, width: int
    ) -> Floats:
        """E(l'' | x), at a fit of `width` free columns to the rows `used`.

        It must not depend on a row's own response, or it would bias the scores.
        """
        seen = self.curvature(y, f)
        self._check_curvature(y[used], f[used], seen[used])
        if np.array_equal(seen, self.curvature(np.roll(y, 1), f)):
            return np.asarray(np.maximum(seen, _LEAST_CURVATURE * seen.mean()))
        return expected(seen, u, used)

    def blurred_curvature(self, y: Floats, f: Floats, blur: Floats) -> Floats:
        """The second derivative, averaged over f plus or minus `blur`. NaN says nothing of it."""
        return np.maximum(self.score(y, f - blur) - self.score(y, f + blur), 0) / (2 * blur)

    def precision(self, score: Floats, curvature: Floats, weights: Floats, u: Floats) -> Floats:
        """The curvature over the score's variance: the efficient weight, up to a constant."""
        return 1 / relative(score * np.sqrt(weights / curvature), u, weights > 0, 2)

    def tested_response(self, y: Floats, name: str, seed: int) -> Floats:
        """The response that a test takes, or a refusal."""
        return y

    def check_null(self, y: Floats, tested: Floats, f: Floats, name: str, width: int) -> None:
        """Refuse a fit of `width` coefficients at which the score's mean need not be 0."""

    def _check_curvature(self, y: Floats, f: Floats, curvature: Floats) -> None:
        """A curvature off by a factor would scale every standard error by it."""
        if not (mean := curvature.mean()):
            raise DataError("The loss's `curvature` is 0 in every row at the minimum.")
        step = _STEP * np.median(np.abs(self.score(y, f))) / mean + _ROUNDING * np.abs(f).max()
        slope = np.mean(self.score(y, f - step) - self.score(y, f + step)) / (2 * step)
        if not _SLOPE_OVER_CURVATURE[0] < slope / mean < _SLOPE_OVER_CURVATURE[1]:
            raise DataError(
                f"The loss's `curvature` averages {mean:.3g}, but its `score` falls at "
                f"{slope:.3g} on average. The curvature must be minus the score's derivative in f."
            )


def expected(values: Floats, u: Floats, used: Bools) -> Floats:
    """A log-linear model of the mean of values that are never negative."""
    shape = relative(np.sqrt(values), u, used, 2)
    return np.asarray(shape * np.mean(values[used] / shape[used]))


def relative(values: Floats, u: Floats, used: Bools, power: float) -> Floats:
    """`relative_variance`, or 1 without a pattern. Rows not `used` stand at the average."""
    typical = np.mean(np.abs(values[used]) ** power) ** (1 / power)
    variance = relative_variance(np.where(used, values, typical), u, power) if typical else None
    return np.ones(len(values)) if variance is None else variance
