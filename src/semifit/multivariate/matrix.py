"""A user's matrix of observations: checked, and smoothed where rounding has left ties."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from semifit.arrays import Bools, Floats
from semifit.errors import DataError, counted
from semifit.formula.table import NUMERIC_KINDS, to_pandas

_CONSTANT_ULPS, _TIED_ULPS = 8, 4  # Arithmetic alone moves values by a few units in the last place.
_SAME = 1e-5  # Of the interdecile range. Closer values differ only by floating-point arithmetic.
_LEAST_COMMON, _COMMON_PER_ROOT = 3, 0.2  # A value seen under 3 or 0.2 sqrt(n) times may be stray.
_UNEVEN = 1.6  # Neighbouring gaps in a larger ratio are not steps of one grid.
_BEAT = 1.5  # Uneven steps, as from inches to whole centimetres, beat: widen by their difference.


def read_matrix(data: Any, name: str, least_rows: int) -> tuple[Floats, pd.Index]:
    """The numbers, shape (n, p), and the columns' names. A vector is one column."""
    data = data.toarray() if sparse.issparse(data) else data
    try:
        is_frame = hasattr(type(data), "columns")
        frame = to_pandas(data) if is_frame else pd.DataFrame(data, copy=False)
    except TypeError, ValueError:
        message = f"`{name}` must be a matrix, a data frame or a vector of numbers."
        raise DataError(message) from None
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
    return np.asarray(np.ptp(values, axis=0) <= _CONSTANT_ULPS * np.spacing(np.abs(values[0])))


def unround(x: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A copy in which each column with ties has noise added, and the step of each one's grid.

    The noise is the sum of three uniforms, each one step wide. That gives a smooth density with no
    more modes than the counts have. A single uniform would give flat steps, which inflate the dip.
    """
    x, ordered = np.array(x, order="F"), np.sort(x, axis=0)
    steps = np.zeros(x.shape[1])
    tied = np.diff(ordered, axis=0) <= _TIED_ULPS * np.spacing(np.abs(ordered[1:]))
    for j in np.flatnonzero(tied.any(axis=0)):
        steps[j] = _step(ordered[:, j])
        x[:, j] += steps[j] * (rng.random((3, len(x))).sum(axis=0) - 1.5)
    return x, steps


def _step(ordered: Floats) -> float:
    """The coarsest regular spacing of the common values, or else the usual gap beside a tie.

    Rare values, such as an imputed one, may lie off the grid. A gap between clusters is not a
    step, since the gaps beside it are far smaller.
    """
    n = len(ordered)
    spread = ordered[-1 - n // 10] - ordered[n // 10] or np.ptp(ordered)
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > _SAME * spread)
    values, counts = ordered[first], np.diff(first, append=n)
    beside_ties = np.diff(values)[(counts[1:] > 1) | (counts[:-1] > 1)]
    usual = np.quantile(beside_ties, 0.5, method="lower") if len(beside_ties) else 0
    gaps = np.diff(values[counts >= max(_LEAST_COMMON, _COMMON_PER_ROOT * n**0.5)])
    larger, smaller = np.maximum(gaps[1:], gaps[:-1]), np.minimum(gaps[1:], gaps[:-1])
    steps = larger + _BEAT * (larger - smaller)
    return float(steps[larger <= _UNEVEN * smaller].max(initial=usual))
