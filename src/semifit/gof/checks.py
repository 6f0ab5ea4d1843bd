"""Data on which the test would mean nothing, or not what the user thinks."""

import numpy as np

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.growth import OpenFit
from semifit.classes.space import Space
from semifit.errors import DataError, counted, warn
from semifit.formula.frame import ModelFrame
from semifit.learners.task import Covariates

_LEAST_ROWS = 20
_LEAST_SPARE_ROWS = 10
_LEAST_GROUPS = 10


def check_size(space: Space) -> None:
    frame, free = space.frame, space.design.n_free
    needed = max(_LEAST_ROWS, free + _LEAST_SPARE_ROWS)
    if frame.n < needed:
        dropped = f" ({frame.n_missing:,} more have a missing value)" if frame.n_missing else ""
        raise DataError(
            f"Too few rows: there are {frame.n:,}{dropped}, and testing a model with "
            f"{counted(free, 'unpenalised coefficient')} needs at least {needed:,}."
        )
    if frame.groups is not None and (count := frame.groups.max() + 1) < _LEAST_GROUPS:
        raise DataError(
            f"Too few groups: there are {count}, and the test needs at least {_LEAST_GROUPS}. "
            "With so few, put the grouping variable in the formula as a factor."
        )


def check_residuals(fit: OpenFit) -> None:
    """Refuse a fit that leaves only rounding error."""
    frame = fit.space.frame
    family, y = frame.source.family, frame.response.y
    if family.reproduces(y, fit.local.predictor):
        cause = "separates the outcomes of" if family.binary(y) else "reproduces"
        raise DataError(
            f"The model {cause} `{frame.response.name}` exactly, so no residuals are left to test. "
            "Check whether a covariate was computed from the response."
        )


def warn_of_repeats(frame: ModelFrame, covariates: Covariates) -> None:
    """Warn when rows repeat far more often than they would with the responses shuffled."""
    y = frame.response.y
    if frame.groups is not None:
        return
    cells = number_rows([*covariates.values, frame.offset], frame.n)
    if cells.max() > 0.9 * frame.n:
        return
    shuffled = np.random.default_rng(0).permutation(y)
    distinct, expected = (number_rows([cells, each], frame.n).max() + 1 for each in (y, shuffled))
    if expected - distinct > max(10, 0.05 * expected) and _unlike_rounding(cells, y):
        warn(
            f"{frame.n - distinct:,} of the {frame.n:,} rows repeat another row exactly. The test "
            "takes rows to be independent, so copies make it reject too often. Drop them, or "
            "mark them with `groups=`."
        )


def _unlike_rounding(cells: Ints, y: Floats) -> bool:
    """Whether ties in y among rows with equal covariates are more than a strong effect explains.

    Either such rows never differ, or they tie far more often than they hold adjacent values.
    """
    values, level, frequency = np.unique(y, return_inverse=True, return_counts=True)
    keys, copies = np.unique(cells * (len(values) + 1) + level, return_counts=True)
    shared = np.bincount(cells) > 1
    if np.mean(np.bincount(keys // (len(values) + 1))[shared] == 1) > 0.98:
        return True
    rare = frequency[keys % (len(values) + 1)] < 0.05 * len(y)
    adjacent = (np.diff(keys) == 1) @ (copies[1:] * copies[:-1])
    return bool((copies * (copies - 1)) @ rare > 4 * adjacent + 20)
