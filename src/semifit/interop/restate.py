"""A model fitted elsewhere, written as a formula on a table of its evaluated terms."""

import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Ints
from semifit.formula.syntax import variable
from semifit.formula.table import Table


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


def fresh(name: object, taken: Container[str | None]) -> str:
    """A label that is not yet taken."""
    numbered = (f"{label(name)} ({j})" for j in itertools.count(2))
    return next(each for each in itertools.chain([label(name)], numbered) if each not in taken)


def table(columns: Mapping[str, Any], used: Ints, n: int, *frames: Any, index: Any = None) -> Table:
    """The model's columns over `n` rows, beside frames that supply `covariates` and `groups`.

    A frame has all the rows, or only those that were used. The first to have a name wins.
    """
    parts = [pd.DataFrame({name: spread(values, used, n) for name, values in columns.items()})]
    for frame in (each for each in frames if each is not None):
        extra = frame.loc[:, ~frame.columns.isin([name for part in parts for name in part])]
        whole = len(extra) == n
        parts.append(extra.set_axis(range(n) if whole else used).reindex(range(n)))
    joined = pd.concat(parts, axis=1)
    return Table(joined if index is None else joined.set_axis(index))
