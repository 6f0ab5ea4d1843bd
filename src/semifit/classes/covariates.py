"""The columns that the hunt sees."""

import numpy as np

from semifit import limits
from semifit.arrays import Floats
from semifit.errors import DataError
from semifit.formula.frame import ModelFrame, by_appearance
from semifit.formula.syntax import variable
from semifit.formula.values import Factor, check_factor
from semifit.learners.task import Covariates

_MOST_LEVELS = 40


def hunted_covariates(frame: ModelFrame) -> Covariates:
    """Numbers as they are, and an indicator for each common level of a factor."""
    if len(frame.covariates) > limits.COVARIATES:
        raise DataError(
            f"There are {len(frame.covariates):,} covariates; the limit is {limits.COVARIATES}. "
            "Name fewer in `covariates=`."
        )
    in_response = [name for name in frame.terms.response.names() if name in frame.evaluator.columns]
    if set(in_response) <= set(frame.covariates) and (
        added := [name for name in in_response if name not in frame.predictors]
    ):
        raise DataError(f"`{added[0]}` is in the response, so it cannot be a covariate.")
    parts = [_columns(frame, name) for name in frame.covariates]
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return Covariates(np.vstack([np.empty((0, frame.n)), *parts]), owner)


def _columns(frame: ModelFrame, name: str) -> Floats:
    value = frame.evaluator.column(variable(name))
    if isinstance(value, Factor):
        if name not in frame.predictors:
            check_factor(value, name)
    elif name not in frame.declared_factors and np.any(
        (value != value.min()) & (value != value.max())
    ):
        return value[None, :]
    codes = by_appearance(value)
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return np.asarray(codes == common[int(len(counts) <= 2) :, None], dtype=np.float64)
