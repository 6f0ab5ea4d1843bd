"""The resampling options that several tests share, checked."""

from typing import Any

import numpy as np

from semifit import limits
from semifit.dependence import Dependence
from semifit.errors import SemifitError

# Replicates are drawn in these rounds, unless the user fixes their number.
_ROUNDS = (64, 64, 128, 244)
_LEAST_SUBSAMPLES = 20  # With fewer, no p-value could fall below 5%.
# Where a hunt learns much from its rows, the splits of a small subsample agree less than those of
# the whole, which narrows the reference. So a subsample is a share of the units, up to this many.
_LARGEST_SHARE = 1000


def _whole(value: Any, name: str, least: int, most: int, why: str = "the limit of ") -> int:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not (whole and least <= value <= most):
        raise SemifitError(
            f"`{name}` must be a whole number from {least} to {why}{most:,}; got {value!r}."
        )
    return int(value)


def split_count(n_splits: Any) -> int:
    return _whole(n_splits, "n_splits", 1, limits.SPLITS)


def rounds(n_subsamples: Any, n_splits: int) -> tuple[int, ...]:
    """How many replicates to draw in each round."""
    if n_subsamples is None:
        return _ROUNDS
    most = min(limits.SUBSAMPLES, limits.RESAMPLED // n_splits)
    return (_whole(n_subsamples, "n_subsamples", _LEAST_SUBSAMPLES, most),)


def subsample_size(
    given: Any, units: Dependence, least: int, usual: int = 0, whole: bool = False
) -> int:
    """The user's, or the published n / log n, raised to `usual` and to `least`.

    It is at most half the units, unless it may be the `whole`.
    """
    if given is None:
        return max(int(units.count / np.log(units.count)), usual, least)
    why = f"{'all' if whole else 'half'} the {units.unit}s, "
    return _whole(given, "subsample_size", least, units.count // (2 - whole), why)


def share_of(units: Dependence, parts: int) -> int:
    """The usual size of a subsample: one of `parts` of the units."""
    return min(units.count // parts, _LARGEST_SHARE)


def as_calibration(calibration: Any) -> str:
    if calibration is not None and str(calibration) not in ("multiplier", "subsample"):
        raise SemifitError(
            f'`calibration` must be "multiplier" or "subsample"; got {calibration!r}.'
        )
    return str(calibration or "multiplier")
