"""Whether the `data` passed with a fit are the rows that it was fitted to."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.formula.frame import ModelFrame, model_frame
from semifit.formula.table import Table, to_pandas
from semifit.formula.values import Factor

# Numbers are equal to single precision, but within a share of their range, since a large shift
# must not hide a difference. They are always equal to rounding, of the range or of their own size.
SINGLE, _MOST_OF_RANGE = 1e-6, 1e-3
_ROUNDING_OF_RANGE, _ROUNDING = 1e-9, 1e-14


def refuse(difference: str) -> NoReturn:
    raise DataError(
        f"{difference}. A fit stands for its model on the rows that it was fitted to, and is not "
        "tested or refitted on other data. Pass those rows in the same order, or leave `data` out. "
        "To test the model on other rows, pass its formula or fit it to them."
    )


def same(ours: Any, theirs: Any) -> bool:
    """Equal numbers, up to single precision, or else labels that group the rows alike."""
    a, b = pd.Series(ours), pd.Series(theirs)
    if a.dtype.kind in "fiu" and b.dtype.kind in "fiu":
        x, y = (each.to_numpy(np.float64, na_value=np.nan) for each in (a, b))
        if np.array_equal(x, y):
            return True
        spread = np.ptp(finite) if len(finite := x[np.isfinite(x)]) else 0
        size = np.nan_to_num(np.abs(x), posinf=0)
        slack = np.minimum(SINGLE * size, _MOST_OF_RANGE * spread) + _ROUNDING_OF_RANGE * spread
        return bool(np.allclose(x, y, _ROUNDING, slack, equal_nan=True))
    return np.array_equal(pd.factorize(a)[0], pd.factorize(b)[0])


def read_rows(data: Any, used: Ints, n: int) -> pd.DataFrame:
    """`data`, which must have all `n` rows, or only those that were used."""
    frame = to_pandas(data).rename(columns=str)
    if len(frame) not in (n, len(used)):
        refuse(f"`data` has {len(frame):,} rows, and the model was fitted to {len(used):,}")
    return frame


def on_used(frame: pd.DataFrame, used: Ints) -> pd.DataFrame:
    """The rows that were used, without the columns whose name is ambiguous."""
    rows = frame if len(frame) == len(used) else frame.iloc[used]
    return rows.loc[:, ~rows.columns.duplicated(keep=False)]


def check_columns(rows: pd.DataFrame, known: Mapping[str, Any]) -> None:
    for name, values in known.items():
        if name in rows and not same(values, rows[name]):
            refuse(f"`{name}` in `data` is not what the model was fitted to")


def check_order(rows: pd.DataFrame, labels: Any, agrees: Callable[[pd.DataFrame], bool]) -> None:
    """Refuse rows whose index has the fit's `labels` in another order, if values cannot decide."""
    if labels is None or rows.index.equals(labels) or not rows.index.is_unique:
        return
    order = rows.index.get_indexer(labels)
    if labels.is_unique and order.min() >= 0 and agrees(rows.iloc[order]):
        refuse("The data have the index of the fitted rows in another order")


def on_data(frame: ModelFrame, data: Any, fitted: bool) -> ModelFrame:
    """One of semifit's classes compiled on `data`. That of a fit must find its own rows there."""
    source, table = frame.source, Table(data)
    if source.origin:
        raise DataError(
            "This model came from another library, and brings its own data. Leave `data` out, or "
            "pass it with that library's fit."
        )
    # An array belongs to the rows by position.
    arrays = [k for k in ("weights", "offset") if not isinstance(getattr(source, k), str | None)]
    difference = f"`data` has {table.n:,} rows, and the model has {source.table.n:,}"
    if not arrays or table.n == source.table.n:
        dot = source.dot or source.table.names
        other = model_frame(replace(source, table=table, excluded=None, dot=dot))
        if not (fitted or arrays) or not (difference := _difference(frame, other, not arrays)):
            return other
    if fitted:
        refuse(difference)
    raise DataError(
        f"{difference}, and the class got its `{arrays[0]}` as an array for its own rows. "
        "Leave `data` out, or call `function_class` on the new rows."
    )


def _difference(ours: ModelFrame, theirs: ModelFrame, any_order: bool) -> str:
    if ours.n != theirs.n:
        return f"`data` has {theirs.n:,} complete rows, and the model has {ours.n:,}"
    first, second = _numbers(ours, ours), _numbers(theirs, ours)
    differing = [name for name in first if not same(first[name], second[name])]
    if differing and any_order:
        a, b = (np.lexsort(list(each.values())) for each in (first, second))
        if all(same(first[name][a], second[name][b]) for name in first):
            return ""
    return f"`{differing[0]}` in `data` is not what the model was given" if differing else ""


def _numbers(frame: ModelFrame, like: ModelFrame) -> dict[str, Floats]:
    """What a fit depends on, with each factor coded by the levels that it has in `like`."""
    columns = {}
    for name, theirs in like.evaluator.columns.items():
        value = frame.evaluator.columns[name]
        if isinstance(value, Factor):
            levels = theirs.levels if isinstance(theirs, Factor) else ()
            value = pd.Index(levels).get_indexer(pd.Index(value.levels))[value.codes]
        columns[name] = np.asarray(value, np.float64)
    return {**columns, "(weights)": frame.weights, "(offset)": frame.offset}
