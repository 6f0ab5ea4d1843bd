"""A model fitted elsewhere, written as a formula on a table of its evaluated terms."""

import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Ints
from semifit.formula.source import Origin, Source
from semifit.formula.syntax import variable
from semifit.formula.table import Table
from semifit.losses import Loss


def label(name: object) -> str:
    """A column's name as a formula can hold it."""
    return str(name).replace("`", "'") or "unnamed"


def symbol(name: object) -> str:
    return f"`{label(name)}`"


def fresh(name: object, taken: Container[str | None]) -> str:
    """A label that is not yet taken."""
    numbered = (f"{label(name)} ({j})" for j in itertools.count(2))
    return next(each for each in itertools.chain([label(name)], numbered) if each not in taken)


def source(
    origin: Origin, family: Loss, terms: Sequence[str], table: Table, used: Ints, **per_row: Any
) -> Source:
    """The response is the table's first column. `per_row` has any weights, offset and groups."""
    given = {k: _spread(v, used, table.n).to_numpy() for k, v in per_row.items() if v is not None}
    formula = f"{variable(table.names[0]).text} ~ {' + '.join(terms)}"
    weights, offset = given.pop("weights", None), given.pop("offset", None)
    return Source(formula, table, family, weights, offset, given, origin=origin)


def table(columns: Mapping[str, Any], used: Ints, n: int, frames: Any, index: Any = None) -> Table:
    """The model's columns over `n` rows, beside frames that supply `covariates` and `groups`.

    A frame has all the rows, or only those that were used. The first to have a name wins, and
    without a whole `index`, the first to have all the rows labels them.
    """
    parts = [pd.DataFrame({name: _spread(values, used, n) for name, values in columns.items()})]
    for frame in frames:
        extra = frame.loc[:, ~frame.columns.isin([name for part in parts for name in part])]
        parts.append(extra.set_axis(range(n) if len(extra) == n else used).reindex(range(n)))
    indices = (index, *(frame.index for frame in frames), range(n))
    index = next(each for each in indices if each is not None and len(each) == n)
    return Table(pd.concat(parts, axis=1).set_axis(index))


def _spread(values: Any, used: Ints, n: int) -> pd.Series:
    """Values on the rows that the fit used, with the rows that it dropped put back as missing."""
    series = pd.Series(pd.array(values) if np.asarray(values).dtype == bool else values)
    return series.set_axis(used).reindex(range(n))
