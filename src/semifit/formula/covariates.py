"""The columns that the hunt sees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from semifit import limits
from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.formula import syntax
from semifit.formula.frame import ModelFrame
from semifit.formula.values import Factor, by_appearance, check_factor
from semifit.learners.covariates import Covariates

# A factor with more levels is large. Only those with this share of its rows get a column.
_MOST_LEVELS = 40


def hunted_covariates(frame: ModelFrame) -> Covariates:
    """Numbers as they are, and an indicator for each common level of a factor."""
    if len(frame.covariates) > limits.COVARIATES:
        raise DataError(
            f"There are {len(frame.covariates):,} covariates; the limit is {limits.COVARIATES}. "
            "Name fewer in `covariates=`."
        )
    in_response = [name for name in frame.terms.response.names() if name in frame.evaluator.columns]
    added = [name for name in in_response if name not in frame.predictors]
    if added and set(in_response) <= set(frame.covariates):
        raise DataError(f"`{added[0]}` is in the response, so it cannot be a covariate.")
    parts = [_read(frame, name) for name in frame.covariates]
    columns = [x[None] if x.dtype.kind == "f" else _indicators(x) for x in parts]
    variable = np.repeat(np.arange(len(parts)), [len(each) for each in columns])
    large = {j: x for j, x in enumerate(parts) if x.dtype.kind != "f" and x.max() >= _MOST_LEVELS}
    return Covariates(np.vstack([np.empty((0, frame.n)), *columns]), variable, large)


def _read(frame: ModelFrame, name: str) -> NDArray[Any]:
    """A number's values, or the codes of a factor or of anything with two values."""
    value = frame.evaluator.column(syntax.variable(name))
    if isinstance(value, Factor):
        if name not in frame.predictors:
            check_factor(value, name)
    elif (
        name not in frame.declared_factors and not np.isin(value, [value.min(), value.max()]).all()
    ):
        return value
    return by_appearance(value)


def _indicators(codes: Ints) -> Floats:
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")
    if len(counts) > _MOST_LEVELS:
        common = common[: max(np.count_nonzero(counts * _MOST_LEVELS >= len(codes)), 1)]
    return np.asarray(codes == common[int(len(counts) <= 2) :, None], dtype=np.float64)
