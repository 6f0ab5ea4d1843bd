"""A user's frame, read column by column into R's kinds of value. The frame is never changed."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from semifit.arrays import Bools, Ints
from semifit.errors import DataError, nearest
from semifit.formula.collation import sort_key
from semifit.formula.values import Factor, Value, from_labels, level_name

NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_DATE_KINDS = ("datetime64", "datetime", "date")
_SEPARATORS = {";": ";", "\t": r"\t", "|": "|", ",": ",", " ": r"\\s+"}
# Past the first, R's 15 digits merge whole numbers. Past the second, a float does.
_LONG, _INEXACT = 10**15, 2**53
_PEEK = 100  # The values that are looked at to tell a column of lists; all of them would be slow.


class Table:
    """Named columns of a pandas or polars frame, or of a dict of arrays."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping):
            try:
                data = pd.DataFrame({name: _exactly(each) for name, each in data.items()})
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

    def column(self, name: str, as_levels: bool = False) -> tuple[Value, Bools]:
        """A column's values, and where they are missing. `as_levels` keeps long integers apart."""
        series = self._series(name)
        if as_levels and _long_integers(series, name):
            codes, distinct = pd.factorize(series, sort=True)
            return Factor(codes, tuple(str(int(each)) for each in distinct)), codes < 0
        return _read(series, name)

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
                cause = _reading_fault(self.names, name) or nearest(name, self.names)
                raise DataError(f"The data have no column `{name}`.{cause}")

    def _series(self, name: str) -> pd.Series:
        self.require([name])
        if self.names.count(name) > 1:
            raise DataError(f"The data have more than one column named `{name}`. Rename one.")
        if isinstance(self._frame, pd.DataFrame):
            return _exactly(self._frame[self._frame.columns[self.names.index(name)]])
        return _to_pandas(self._frame[name])

    def columns(
        self, names: Iterable[str], as_levels: Container[str] = ()
    ) -> tuple[dict[str, Value], dict[str, Bools]]:
        """Several columns, and where each is missing."""
        values, gaps = {}, {}
        for name in dict.fromkeys(names):
            values[name], gaps[name] = self.column(name, name in as_levels)
        return values, gaps

    def argument(self, given: Any, name: str) -> tuple[Value, Bools]:
        """An argument that is a column's name, or one value for each row."""
        return _read(self.given(given, name), given if isinstance(given, str) else name)

    def labels(self, given: Any, name: str) -> tuple[Ints, list[str]]:
        """Such an argument as codes, with -1 for missing, and those of its values that are text."""
        series = self.given(given, name)
        _long_integers(series, given if isinstance(given, str) else name)
        codes, distinct = pd.factorize(series)
        text = [] if distinct.dtype.kind != "O" else distinct.tolist()
        return codes, [each for each in text if isinstance(each, str)]

    def given(self, given: Any, name: str) -> pd.Series:
        """Such an argument as it stands."""
        if isinstance(given, str):
            return self._series(given)
        if isinstance(given := _exactly(given), list | tuple):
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


def _reading_fault(names: Sequence[str], wanted: str) -> str:
    """A sentence for a header that shows that the file was read wrongly, or nothing."""
    for separator, option in _SEPARATORS.items():
        for name in names:
            parts = [part.strip('" ') for part in name.split(separator)]
            signs = (wanted in parts, len(names) == 1, separator not in ", ")
            if len(parts) > 1 and sum(signs) >= 2:
                comma = ', and `decimal=","` if its numbers have commas' * (separator == ";")
                return (
                    f" The header {name[:60]!r} was read as one column, so the file's separator "
                    f'is {separator!r}. Read it with `pd.read_csv(..., sep="{option}")`{comma}.'
                )
    if len(names) > 1 and all(name.startswith("Unnamed: ") for name in names[1:]):
        return " The columns have no names. If lines precede the file's header, use `skiprows=`."
    return ""


def _exactly(values: Any) -> Any:
    """Values in a form from which pandas loses no order of levels and no digit of an integer."""
    if isinstance(values, pd.Series):
        if hasattr(getattr(values.dtype, "pyarrow_dtype", None), "index_type"):
            return values.array.__arrow_array__().to_pandas().set_axis(values.index)
        return values
    if isinstance(values, list | tuple):
        long = any(isinstance(each, int) and abs(each) >= _INEXACT for each in values)
        return np.array(values, object) if long else values
    series = nw.from_native(values, series_only=True, pass_through=True)
    return _to_pandas(series).array if isinstance(series, nw.Series) else values


def _to_pandas(series: nw.Series[Any]) -> pd.Series:
    """By way of NumPy, since polars' own conversion needs pyarrow."""
    if series.dtype == nw.Categorical and series.implementation.is_pyarrow():
        return series.to_native().to_pandas()
    if series.dtype == nw.Int128 or (series.dtype in (nw.Int64, nw.UInt64) and series.null_count()):
        return pd.Series(_exactly(series.to_list()))
    values = pd.Series(series.to_numpy())
    if isinstance(series.dtype, nw.Enum):
        return values.astype(pd.CategoricalDtype(list(series.dtype.categories)))
    if series.dtype == nw.Categorical:
        return values.astype(pd.CategoricalDtype(sorted(values.dropna().unique(), key=sort_key)))
    return values


def _long_integers(series: pd.Series, name: str) -> bool:
    """Whether identifiers have too many digits to pass as numbers."""
    kind = _kind(series)
    if kind not in NUMERIC_KINDS or not (sizes := series.dropna().abs()).size:
        return False
    if kind != "floating" or sizes.max() < _LONG:
        return bool(sizes.max() >= _LONG and (sizes % 1 == 0).all())
    # A round number, such as a concentration of 1e17, has lost nothing.
    long = [each for each in sizes.unique() if each >= _LONG and float(level_name(each)) != each]
    if max(long, default=0) > _INEXACT:
        raise DataError(
            f"`{name}` holds identifiers as floats too large to tell apart (for example "
            f'{max(long):.0f}). Read it as text or as integers, as with `dtype="Int64"`.'
        )
    return bool(long and (sizes % 1 == 0).all())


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
    if kind == "complex" or not series.dropna().head(_PEEK).map(pd.api.types.is_scalar).all():
        raise DataError(f"`{name}` holds {kind} values that are not numbers, text or dates.")
    return from_labels(series.to_numpy(dtype=object, na_value=None), declared=False), missing


def _kind(series: pd.Series) -> str:
    return str(pd.api.types.infer_dtype(series.dropna() if series.dtype == object else series))


def _days(elapsed: pd.Series) -> Value:
    return np.asarray(elapsed.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / 86_400)
