"""What a test of quantiles needs of the response: enough rows in the tail, and no ties at the fit.

At a tie, the share of rows below the true quantile is not tau, and the hunt would find that.
"""

import numpy as np
from scipy.ndimage import median_filter

from semifit.arrays import Floats
from semifit.classes.splines.growth import OpenFit
from semifit.errors import DataError
from semifit.formula.response import Response
from semifit.losses.convex import rounding
from semifit.streams import stream
from semifit.ties import spikes

_LEAST_VALUES, _LEAST_BEYOND = 10, 5
# A value is heavy with this share of the rows. The fit may rest on one in this share of them.
_HEAVY, _RESTING = 0.2, 0.05


def untied(response: Response, tau: float, seed: int) -> Floats:
    """A rounded response, spread evenly over each step."""
    y, values = response.y, np.unique(response.y)
    if len(y) * min(tau, 1 - tau) < _LEAST_BEYOND:
        raise DataError(
            f"Too few rows: there are {len(y):,}, and testing the {tau:g} quantile needs at least "
            f"{np.ceil(_LEAST_BEYOND / min(tau, 1 - tau) - 1e-9):,.0f}."
        )
    if len(values) < _LEAST_VALUES:
        raise DataError(
            f"`{response.name}` has only {len(values)} distinct values. A test of quantiles needs "
            f"a response that is continuous, or rounded to at least {_LEAST_VALUES} values."
        )
    if len(values) == len(y):
        return y
    step = _steps(values)[np.searchsorted(values, y)]
    return np.asarray(y + step * stream(seed, "unrounding").uniform(-0.5, 0.5, len(y)))


def check_atoms(response: Response, tau: float, fitted: Floats) -> None:
    """Refuse a quantile that lies on a pile of equal responses, such as the zeros of a cost."""
    values, counts = np.unique(response.y, return_counts=True)
    heavy = spikes(counts) | (counts > _HEAVY * len(fitted))
    for value, step, count in zip(values[heavy], _steps(values)[heavy], counts[heavy], strict=True):
        if np.mean(np.abs(fitted - value) <= step / 2) > _RESTING:
            raise DataError(
                f"`{response.name}` is exactly {value:g} in {count / len(fitted):.0%} of the rows, "
                f"and its {tau:g} quantile lies on that tie. Test a quantile that is clear of it."
            )


def check_exact_rows(response: Response, y: Floats, fit: OpenFit) -> None:
    """Refuse a pile of residuals at 0, beyond the rows that any quantile fit passes through."""
    exact = np.count_nonzero(np.abs(y - fit.local.predictor) <= rounding(y))
    if exact - len(fit.solution.coefficients) > _HEAVY * len(y):
        raise DataError(
            f"The model reproduces `{response.name}` exactly in {exact:,} of the {len(y):,} rows, "
            "so the quantile lies on a tie. Check whether the response was computed from the "
            "covariates in those rows, and leave them out."
        )


def _steps(values: Floats) -> Floats:
    gaps = np.gradient(values)
    return np.asarray(np.minimum(gaps, median_filter(gaps, 5, mode="nearest")))
