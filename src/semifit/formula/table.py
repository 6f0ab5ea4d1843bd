"""A user's frame, read column by column into R's kinds of value. The frame is never changed."""

from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from semifit.arrays import Bools
from semifit.errors import DataError, nearest
from semifit.formula.values import Factor, Value, from_labels, level_name

NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_DATE_KINDS = ("datetime64", "datetime", "date")


class Table:
    """Named columns of a pandas or polars frame, or of a dict of arrays."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping):
            try:
                data = pd.DataFrame(data)
            except ValueError:
                raise DataError("A dict of data needs columns of one length.") from None
        if isinstance(data, pd.DataFrame):
            self._frame = data.copy(deep=False)
        else:
            self._frame = nw.from_native(data, eager_only=True, pass_through=True)
        if not isinstance(self._frame, pd.DataFrame | nw.DataFrame):
            raise DataError(
                f"`data` must be a pandas or polars data frame; got {type(data).__name__}."
            )
        self.names = [str(name) for name in self._frame.columns]
        self.n = len(self._frame)

    def column(self, name: str) -> tuple[Value, Bools]:
        """A column's values, and where they are missing."""
        return _read(self._series(name), name)

    def holds_dates(self, name: str) -> bool:
        series = self._series(name)
        return isinstance(series.dtype, pd.PeriodDtype) or _kind(series) in _DATE_KINDS

    def joined(self, other: Table, names: Iterable[str]) -> Table:
        """With those of the other's columns that this one lacks. Rows go by position."""
        if not (lacking := [name for name in names if name not in self.names]):
            return self
        added = {name: other._series(name).reset_index(drop=True) for name in lacking}
        return Table(to_pandas(self._frame).reset_index(drop=True).assign(**added))

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.names:
                raise DataError(f"The data have no column `{name}`.{nearest(name, self.names)}")

    def _series(self, name: str) -> pd.Series:
        self.require([name])
        if self.names.count(name) > 1:
            raise DataError(f"The data have more than one column named `{name}`. Rename one.")
        if isinstance(self._frame, pd.DataFrame):
            return self._frame[self._frame.columns[self.names.index(name)]]
        return _to_pandas(self._frame[name])

    def columns(self, names: Iterable[str]) -> tuple[dict[str, Value], Bools]:
        """Several columns, and the rows in which any is missing."""
        values, missing = {}, np.zeros(self.n, bool)
        for name in dict.fromkeys(names):
            values[name], absent = self.column(name)
            missing |= absent
        return values, missing

    def argument(self, given: Any, name: str) -> tuple[Value, Bools]:
        """An argument that is a column's name, or one value for each row."""
        return _read(self.given(given, name), given if isinstance(given, str) else name)

    def labels(self, given: Any, name: str) -> tuple[Value, Bools]:
        """Such an argument as codes. Long integer identifiers would not survive as floats."""
        codes = pd.factorize(self.given(given, name))[0]
        return codes, codes < 0

    def given(self, given: Any, name: str) -> pd.Series:
        """Such an argument as it stands."""
        if isinstance(given, str):
            return self._series(given)
        if isinstance(given, list | tuple):
            given = pd.Series(given).to_numpy()
        if np.shape(given) != (self.n,):
            raise DataError(
                f"`{name}` must be a column name or hold one value for each of the data's "
                f"{self.n:,} rows; its shape is {np.shape(given)}."
            )
        if isinstance(given, pd.Series) and isinstance(self._frame, pd.DataFrame):
            index = self._frame.index
            if not given.index.equals(index) and set(given.index) == set(index):
                raise DataError(
                    f"`{name}` has the data's index in another order. Use `.loc[data.index]` "
                    "to match rows by label, or `.to_numpy()` to match them by position."
                )
        return pd.Series(given)


def to_pandas(data: Any) -> pd.DataFrame:
    """Anything that `Table` takes, as a pandas frame."""
    frame = Table(data)._frame
    if isinstance(frame, pd.DataFrame):
        return frame
    return pd.DataFrame({name: _to_pandas(frame[name]) for name in frame.columns})


def _to_pandas(series: nw.Series[Any]) -> pd.Series:
    """By way of NumPy, since polars' own conversion needs pyarrow."""
    values = pd.Series(series.to_numpy())
    if isinstance(series.dtype, nw.Enum):
        return values.astype(pd.CategoricalDtype(list(series.dtype.categories)))
    return values


def _read(series: pd.Series, name: str) -> tuple[Value, Bools]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
        numbers = series.to_numpy(np.float64)
        return numbers, np.isnan(numbers)
    missing = series.isna().to_numpy()
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = tuple(level_name(level) for level in series.cat.categories)
        codes = series.cat.codes.to_numpy(np.intp)
        return Factor(codes, levels, bool(series.cat.ordered)), missing
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    kind = _kind(series)
    if kind == "boolean":
        return series.to_numpy(dtype=bool, na_value=False), missing
    if kind in NUMERIC_KINDS:
        return series.to_numpy(dtype=np.float64, na_value=np.nan), missing
    if kind in _DATE_KINDS:
        instants = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        return _days(pd.Series(instants - np.datetime64(0, "us"))), missing
    if kind in ("timedelta64", "timedelta"):
        return _days(pd.to_timedelta(series)), missing
    if kind == "time":
        return _days(pd.to_timedelta(series.map(str, na_action="ignore"))), missing
    if kind == "complex" or not series.dropna().head(100).map(pd.api.types.is_scalar).all():
        raise DataError(f"`{name}` holds {kind} values that are not numbers, text or dates.")
    return from_labels(series.to_numpy(dtype=object, na_value=None), declared=False), missing


def _kind(series: pd.Series) -> str:
    return str(pd.api.types.infer_dtype(series, skipna=True))


def _days(elapsed: pd.Series) -> Value:
    return np.asarray(elapsed.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / 86_400)
