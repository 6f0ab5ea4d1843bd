"""The check loss.

At a tie, the share of rows below the true quantile is not tau, and the hunt would find that. So a
test spreads rounded responses, and refuses a quantile that rests on a pile.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtri

from semifit.arrays import Bools, Floats
from semifit.errors import DataError, SemifitError
from semifit.losses.convex import Convex, expected, relative
from semifit.streams import stream
from semifit.ties import spikes

# With fewer distinct responses, rows beyond the quantile or residuals, there is no density to find.
_LEAST_VALUES, _LEAST_BEYOND, _LEAST_RESIDUALS = 10, 5, 5
# A value is heavy with this share of the rows. The fit may rest on one in this share of them.
_HEAVY, _RESTING = 0.2, 0.05
# A step is no wider than the median of this many, so a gap in the values is not taken for one.
_STEPS_COMPARED = 5
# Deviations are capped at this quantile, so that outliers do not set the model of their spread.
_CAPPED = 0.98
# Hall and Sheather's constant, 1.5 z^2, for intervals at 95%.
_HALL_SHEATHER = 5.76
# The solver leaves a residual of up to these shares of the median residual, of the response's
# spread and of its size, in a row that the fit passes through.
_OF_RESIDUALS, _OF_SPREAD, _OF_SIZE = 1e-6, 1e-8, 1e-13


@dataclass(frozen=True)
class Quantile(Convex):
    tau: float = 0.5

    # The scores are not enlarged for leverage, as a smooth loss's are.
    leverage_discount = 0.6

    def __post_init__(self) -> None:
        if not 0 < self.tau < 1:
            raise SemifitError("A quantile needs a level between 0 and 1, as in `quantile(0.9)`.")

    def __str__(self) -> str:
        return f"quantile({self.tau:g})"

    @property
    def kink(self) -> float:
        return self.tau

    def subject(self, response: str, event: str | None) -> str:
        return f"the {self.tau:g} quantile of {response}"

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return (y - mean) * self.score(y, mean)

    def score(self, y: Floats, f: Floats) -> Floats:
        return self.tau - (y < f)

    def curvature(self, y: Floats, f: Floats) -> Floats:
        return np.zeros(len(y))

    def expected_curvature(
        self, y: Floats, f: Floats, used: Bools, u: Floats, width: int
    ) -> Floats:
        """The errors' density at 0: a kernel on residuals that are divided by their spread."""
        fitted, used, residuals = y[used], used.copy(), y - f
        used[used] = ~_interpolated(fitted, f[used])
        if used.sum() < _LEAST_RESIDUALS:
            if len(fitted) - used.sum() < width + _LEAST_RESIDUALS:
                raise DataError(
                    "The quantile fit passes through nearly every row. Use a smaller model."
                )
            # The fit is exact, so the errors are no larger than rounding.
            return np.full(len(used), 1 / _rounding(fitted))
        deviations = np.abs(residuals - np.median(residuals[used]))
        deviations = np.minimum(deviations, np.quantile(deviations[used], _CAPPED))
        spread = np.sqrt(relative(deviations, u, used, 1))
        standard, z = residuals / spread, ndtri(self.tau)
        half = (_HALL_SHEATHER * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1) / used.sum()) ** (
            1 / 3
        )
        below = np.mean(standard[used] < 0)
        low, high = np.quantile(standard[used], np.clip([below - half, below + half], 0, 1))
        inside = (standard >= min(low, 0)) & (standard <= max(high, 0))
        return np.asarray(expected(inside / (max(high, 0) - min(low, 0)), u, used) / spread)

    def blurred_curvature(self, y: Floats, f: Floats, blur: Floats) -> Floats:
        kernel = np.exp(-0.5 * ((y - f) / blur) ** 2) / (blur * np.sqrt(2 * np.pi))
        return np.where(_interpolated(y, f), np.nan, kernel)

    def precision(self, score: Floats, curvature: Floats, weights: Floats, u: Floats) -> Floats:
        """The score's variance is constant."""
        return curvature

    def tested_response(self, y: Floats, name: str, seed: int) -> Floats:
        """A rounded response is spread evenly over each step."""
        values, beyond = np.unique(y), min(self.tau, 1 - self.tau)
        if len(y) < (least := np.ceil(round(_LEAST_BEYOND / beyond, 6))):
            raise DataError(
                f"Too few rows: there are {len(y):,}, and testing the {self.tau:g} quantile needs "
                f"at least {least:,.0f}."
            )
        if len(values) < _LEAST_VALUES:
            raise DataError(
                f"`{name}` has only {len(values)} distinct values. A test of quantiles needs "
                f"a response that is continuous, or rounded to at least {_LEAST_VALUES} values."
            )
        if len(values) == len(y):
            return y
        step = _steps(values)[np.searchsorted(values, y)]
        return np.asarray(y + step * stream(seed, "unrounding").uniform(-0.5, 0.5, len(y)))

    def check_null(self, y: Floats, tested: Floats, f: Floats, name: str, width: int) -> None:
        """The pile may be of equal responses, such as the zeros of a cost, or of zero residuals."""
        values, counts = np.unique(y, return_counts=True)
        heavy = spikes(counts) | (counts > _HEAVY * len(y))
        for value, step, count in zip(
            values[heavy], _steps(values)[heavy], counts[heavy], strict=True
        ):
            if np.mean(np.abs(f - value) <= step / 2) > _RESTING:
                raise DataError(
                    f"`{name}` is exactly {value:g} in {count / len(y):.0%} of the rows, and its "
                    f"{self.tau:g} quantile lies on that tie. Test a quantile that is clear of it."
                )
        exact = np.count_nonzero(np.abs(tested - f) <= _rounding(tested))
        if exact - width > _HEAVY * len(y):
            raise DataError(
                f"The model reproduces `{name}` exactly in {exact:,} of the {len(y):,} rows, "
                "so the quantile lies on a tie. Check whether the response was computed from the "
                "covariates in those rows, and leave them out."
            )


def _rounding(y: Floats) -> float:
    """The largest residual that counts as 0. An outlier does not move it."""
    deviations = np.abs(y - np.median(y))
    unit = np.median(deviations) or deviations.mean() or 1.0
    return float(_OF_SPREAD * unit + _OF_SIZE * np.median(np.abs(y)))


def _interpolated(y: Floats, f: Floats) -> Bools:
    """The rows that the fit passes through."""
    sizes = np.abs(y - f)
    return np.asarray(sizes <= max(_OF_RESIDUALS * np.median(sizes), _rounding(y)))


def _steps(values: Floats) -> Floats:
    gaps = np.gradient(values)
    return np.asarray(np.minimum(gaps, median_filter(gaps, _STEPS_COMPARED, mode="nearest")))
