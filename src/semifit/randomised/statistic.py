"""A user's statistic on rows of their data, with its failures named."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence
from semifit.errors import DataError, SemifitError
from semifit.resampling.nulls import Null
from semifit.threads import stop_if_abandoned

# With more than this share of NaN, the rest no longer stand for all splits.
_MOST_MISSING = 0.1
# A normal statistic of infinite size counts as this, where its p-value underflows.
_LARGEST = 40.0
# On a resample, a z-score lies from 0 to 1 at most about half the time.
_PROBES = 60
_ROUNDING = 1e-9  # A p-value may lie this far outside 0 to 1.


def count_rows(data: Any) -> int:
    """`data` is an array, a list or a frame, or a tuple or dict of those with equally many rows."""
    if isinstance(data, tuple | dict):
        counts = {count_rows(part) for part in (data.values() if isinstance(data, dict) else data)}
        if len(counts) != 1:
            raise DataError(
                f"The parts of `data` must have equally many rows; got {sorted(counts)}."
            )
        return counts.pop()
    shape = (len(data),) if isinstance(data, list) else getattr(data, "shape", ())
    if not shape:
        raise DataError(f"`data` must be an array or a data frame; got {type(data).__name__}.")
    return int(shape[0])


def _each_part(data: Any, change: Callable[[Any], Any]) -> Any:
    """A container of the same kind, with each array, list or frame changed."""
    if isinstance(data, tuple):
        return getattr(data, "_make", tuple)(_each_part(part, change) for part in data)
    if not isinstance(data, dict):
        return change(data)
    changed = copy(data)
    changed.update({name: _each_part(part, change) for name, part in data.items()})
    return changed


def _take(part: Any, rows: Ints) -> Any:
    if isinstance(part, list):
        return [part[row] for row in rows]
    if isinstance(part, pd.DataFrame | pd.Series):
        return part.take(rows)
    frame = nw.from_native(part, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.Series):
        return frame[rows].to_native()
    return part.tocsr()[rows] if sparse.issparse(part) else part[rows]


def _fresh(part: Any) -> Any:
    return part.copy() if hasattr(part, "copy") else copy(part)


def _outside_unit(values: Floats) -> Floats:
    return values[np.abs(values - 0.5) > 0.5 + _ROUNDING]


@dataclass(frozen=True)
class Statistic:
    function: Callable[[Any, np.random.Generator], Any]
    data: Any
    units: Dependence
    null: Null

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        """Each call gets its own copy of the rows, so it may change them in place."""
        part = _each_part(self.data, partial(_take, rows=rows))
        whole = len(rows) == len(self.units.codes)
        where = f"all {len(rows):,} rows" if whole else f"a subsample of {len(rows):,} rows"
        results = []
        try:
            for _ in range(n_splits):
                stop_if_abandoned()
                results.append(self.function(_each_part(part, _fresh), rng))
        except Exception as error:
            advice = "" if whole else " If it needs more rows, raise `subsample_size`."
            raise SemifitError(
                f"The statistic `{self.name}` failed on {where}, with {type(error).__name__}: "
                f"{error}.{advice}"
            ) from error
        values = np.array([self._number(result) for result in results])[:, None]
        if self.null.uniform and (outside := _outside_unit(values)).size:
            raise SemifitError(
                f"The statistic `{self.name}` returned {outside[0]:g} on {where}, which is not a "
                'p-value. For a z-score, pass `null="normal"`.'
            )
        return np.where(np.isinf(values), np.copysign(_LARGEST, values), values)

    def _number(self, result: Any) -> float:
        if isinstance(result, float):
            return result
        if result is np.ma.masked:
            return np.nan
        value = np.asarray(result, dtype=object)
        if value.size != 1 or np.asarray(value.item()).dtype.kind not in "fiu":
            raise SemifitError(
                f"The statistic `{self.name}` must return one number; got {result!r:.80}."
            )
        return float(value.item())

    def check_missing(self, values: Floats, where: str) -> int:
        """How many values are NaN, unless they are too many."""
        missing = int(np.isnan(values).sum())
        if missing > _MOST_MISSING * values.size:
            raise SemifitError(
                f"The statistic `{self.name}` returned NaN in {missing:,} of {values.size:,} calls "
                f"on {where}. At most {_MOST_MISSING:.0%} may be left out."
            )
        return missing

    def check_not_a_pvalue(self, observed: Floats, size: int, rng: np.random.Generator) -> None:
        """Splits of one data set may all give a z-score from 0 to 1, but other rows soon do not."""
        if self.null.uniform or _outside_unit(observed).size:
            return
        n = len(self.units.codes)
        # A statistic that cannot run on fewer rows gets as many, drawn with replacement.
        for draw in (lambda: self.units.subsamples(size, 1, rng)[0], lambda: rng.integers(0, n, n)):
            inside = 0
            with suppress(SemifitError):
                for _ in range(_PROBES):
                    if _outside_unit(value := self.on_subsample(draw(), 1, rng)).size:
                        return
                    inside += not np.isnan(value).all()
            if inside > _PROBES / 2:
                raise SemifitError(
                    f"The statistic `{self.name}` lay from 0 to 1 on the data and on {inside} "
                    'resamples, so it is not N(0, 1). If it is a p-value, pass `null="uniform"`.'
                )

    def watched(self, batches: Iterator[Floats], size: int, missing: list[int]) -> Iterator[Floats]:
        """The batches, checked. Each one's count of NaN is added to `missing`."""
        for batch in batches:
            missing.append(self.check_missing(batch, f"subsamples of {size:,} {self.units.unit}s"))
            yield batch
