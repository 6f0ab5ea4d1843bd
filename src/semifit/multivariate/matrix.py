"""A user's matrix of observations, checked."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from semifit.arrays import Bools, Floats
from semifit.errors import DataError, counted
from semifit.formula.table import NUMERIC_KINDS, to_pandas


def read_matrix(data: Any, name: str, least_rows: int) -> tuple[Floats, pd.Index]:
    """The numbers, shape (n, p), and the columns' names. A vector is one column."""
    data = data.toarray() if sparse.issparse(data) else data
    try:
        frame = (
            to_pandas(data) if hasattr(type(data), "columns") else pd.DataFrame(data, copy=False)
        )
    except TypeError, ValueError:
        raise DataError(
            f"`{name}` must be a matrix, a data frame or a vector of numbers."
        ) from None
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiub":
            frame = frame.copy(deep=False)
            frame.isetitem(j, _numbers(frame.iloc[:, j], name))
    values = frame.to_numpy(np.float64, na_value=np.nan) if frame.size else np.empty(frame.shape)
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


def _numbers(column: pd.Series, name: str) -> Floats:
    values = column.astype(object).dropna()
    if pd.api.types.infer_dtype(values) not in (*NUMERIC_KINDS, "boolean"):
        raise DataError(
            f"Column `{column.name}` of `{name}` is not numeric (for example {values.iloc[0]!r}). "
            "Drop it, or convert it to numbers."
        )
    return np.asarray(column.astype(object).where(column.notna(), np.nan), np.float64)


def constant_columns(values: Floats) -> Bools:
    """Those that vary by no more than floating-point arithmetic explains."""
    return np.asarray(np.ptp(values, axis=0) <= 8 * np.spacing(np.abs(values[0])))
