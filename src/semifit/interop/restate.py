"""A model fitted elsewhere, written as a formula on a table of its evaluated terms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Ints
from semifit.errors import DataError
from semifit.formula.syntax import variable
from semifit.formula.table import Table, to_pandas


def label(name: object) -> str:
    """A column's name as a formula can hold it."""
    return str(name).replace("`", "'") or "unnamed"


def symbol(name: object) -> str:
    return f"`{label(name)}`"


def formula(response: str, intercept: bool, terms: Sequence[str]) -> str:
    return f"{variable(response).text} ~ {' + '.join([str(int(intercept)), *terms])}"


def spread(values: Any, used: Ints, n: int) -> pd.Series:
    """Values on the rows that the fit used, with the rows that it dropped put back as missing."""
    series = pd.Series(pd.array(values) if np.asarray(values).dtype == bool else values)
    return series.set_axis(used).reindex(range(n))


def table(columns: Mapping[str, Any], used: Ints, n: int, data: Any) -> Table:
    """The model's columns over `n` rows, beside those of the user's `data`, if any.

    `data` supplies `covariates` and `groups`. It has all the rows, or only those that were used.
    """
    frame = pd.DataFrame({name: spread(values, used, n) for name, values in columns.items()})
    if data is None:
        return Table(frame)
    extra = to_pandas(data).reset_index(drop=True).rename(columns=str)
    if len(extra) not in (n, len(used)):
        raise DataError(
            f"`data` has {len(extra):,} rows, and the model was fitted to {len(used):,}."
        )
    extra = extra if len(extra) == n else extra.set_axis(used).reindex(range(n))
    for name in list(columns)[1:]:
        ours, theirs = frame[name].iloc[used], extra.get(name)
        numeric = (
            isinstance(theirs, pd.Series) and ours.dtype.kind == "f" and theirs.dtype.kind in "fiu"
        )
        if numeric and not np.allclose(ours, theirs.iloc[used].astype(float), 1e-6, 0):
            raise DataError(
                f"`{name}` in `data` is not what the model was fitted to. "
                "Pass the same rows in the same order, or leave `data` out."
            )
    return Table(pd.concat([frame, extra.drop(columns=list(columns), errors="ignore")], axis=1))
