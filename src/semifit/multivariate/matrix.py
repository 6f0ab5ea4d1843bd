"""A user's matrix of observations, checked."""

from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats
from semifit.errors import DataError, counted
from semifit.formula.table import to_pandas


def read_matrix(data: Any, name: str, least_rows: int) -> tuple[Floats, pd.Index]:
    """The numbers, shape (n, p), and the columns' names. A vector is one column."""
    try:
        frame = (
            to_pandas(data)
            if hasattr(data, "columns") or isinstance(data, dict)
            else pd.DataFrame(data, copy=False)
        )
    except (ValueError, TypeError):
        raise DataError(
            f"`{name}` must be a matrix, a data frame or a vector of numbers."
        ) from None
    for dtype in set(frame.dtypes):
        if dtype.kind not in "fiub":
            for column, values in frame.loc[:, frame.dtypes == dtype].items():
                _check_numeric(values, column, name)
    values = (
        frame.to_numpy(np.float64, na_value=np.nan) if not frame.empty else np.empty(frame.shape)
    )
    if len(values) < least_rows or not values.size:
        rows = counted(len(values), "row") if values.shape[1] else "no columns"
        raise DataError(
            f"Too few rows: `{name}` has {rows}, and the test needs at least {least_rows} rows."
        )
    if (bad := ~np.isfinite(values)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        cause = "missing (NaN)" if np.isnan(values[row, column]) else "infinite"
        place = f", column `{frame.columns[column]}`" * (values.shape[1] > 1)
        raise DataError(
            f"`{name}` is {cause} at row {row}{place}, counting from 0. Drop or fill in the "
            f"{counted(bad.any(axis=1).sum(), 'row')} with such values."
        )
    return values, frame.columns


def _check_numeric(values: pd.Series, column: Any, name: str) -> None:
    numeric = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    if pd.api.types.infer_dtype(values) not in numeric:
        raise DataError(
            f"Column `{column}` of `{name}` is not numeric (for example "
            f"{values.dropna().head(1).tolist()}). Drop it, or convert it to numbers."
        )
