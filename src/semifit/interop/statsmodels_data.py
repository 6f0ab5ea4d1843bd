"""What a statsmodels model's columns were computed from, which is what the hunt may see."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.formula.table import to_pandas
from semifit.interop import same_rows
from semifit.interop.feedback import check_feedback
from semifit.interop.python_formula import Term, read_response, read_terms
from semifit.interop.same_rows import SINGLE, on_used, same
from semifit.streams import FIXED, stream

_SUBSET = 1000  # The most rows on which a term is evaluated apart from the rest, to save time.


def trace(
    model: Any,
    spec: Any,
    formula: Any,
    columns: Mapping[str, Floats],
    data: Any,
    used: Ints,
    n: int,
) -> tuple[list[pd.DataFrame], Any, dict[str, Any]]:
    """Frames of the fitted rows, any index to use before theirs, and fields for the `Origin`.

    `columns` are the model's, under statsmodels' names. `data` may add to its own frame.
    """
    frames = [] if data is None else [same_rows.read_rows(data, used, n)]
    labels = model.data.row_labels
    if spec is None or formula is None or (own := _own_frame(model)) is None:
        for frame in frames:
            _check_arrays(model, columns, on_used(frame, used))
        return frames, labels, {"reads": {}}
    reader = _Reader(model, read_response(spec, formula), read_terms(spec), columns, used)
    if change := reader.change(own, n):
        if not frames:
            raise DataError(
                f"The model's frame has changed since the fit: {change}. Fit the model again, or "
                "pass the frame as it was as `data`."
            )
        if change := reader.change(own := frames[0], n):
            same_rows.refuse(f"In `data`, {change}")
    known = on_used(own, used)[reader.variables(own)]

    def agrees(rows: pd.DataFrame) -> bool:
        return all(same(known[name], rows[name]) for name in known if name in rows)

    for frame in (*frames, own):
        same_rows.check_columns(rows := on_used(frame, used), known)
        same_rows.check_order(rows, labels, agrees)
    response = reader.response
    outcome = tuple(name for name in response.names if name in own)
    outcome = outcome or tuple(name for name in own if response.mentions(name))
    mentions = {name: [t.label for t in reader.terms if t.mentions(name)] for name in outcome}
    check_feedback(mentions, partial(reader.probe, own))
    bare = frozenset(f.names[0] for term in reader.terms for f in term.factors if f.bare)
    gaps = (own[known.columns].isna().sum() - known.isna().sum()).to_dict()
    fields = {"reads": reader.reads(own), "outcome": outcome, "bare": bare, "gaps": gaps}
    return [*frames, own], None, fields


def _own_frame(model: Any) -> pd.DataFrame | None:
    with suppress(AttributeError, DataError):
        return to_pandas(model.data.frame).rename(columns=str)
    return None


@dataclass(frozen=True)
class _Reader:
    """Evaluates the formula again, since a frame can change and a term can be any code."""

    model: Any
    response: Term
    terms: Sequence[Term]
    columns: Mapping[str, Floats]
    used: Ints
    row_wise: dict[str, bool] = field(default_factory=dict)

    def variables(self, frame: pd.DataFrame) -> list[str]:
        names = (name for term in (self.response, *self.terms) for name in term.names)
        return [name for name in dict.fromkeys(names) if list(frame.columns).count(name) == 1]

    def change(self, frame: pd.DataFrame, n: int) -> str:
        """How the frame differs from the one that was fitted, if it does."""
        if len(frame) not in (n, len(self.used)):
            return f"it has {len(frame):,} rows, and had {n:,}"
        rows = self.used if len(frame) == n else np.arange(len(frame))
        endog = np.asarray(self.model.data.endog).reshape(len(rows), -1)
        # The user's functions are not kept with the response, so its code may fail here.
        values = self.response.values(frame) if self.response.reads_only(frame) else None
        if values is not None and not _equal(endog, values[rows]):
            return f"`{self.response.label}` is not what the model was fitted to"
        for term in self.terms:
            self.row_wise[term.label] = self._is_row_wise(term, frame, rows)
            unverified = not self.row_wise[term.label] and term.closed(frame)
            values = term.values(frame) if unverified else None
            if values is not None and not self._gives(term, values, rows, slice(None)):
                return f"`{term.label}` is not what the model was fitted to"
        return ""

    def reads(self, frame: pd.DataFrame) -> dict[str, tuple[str, ...]]:
        """The variables of each column that is a function of its own row's, as `change` found.

        A variable with gaps would cost rows.
        """
        rows, reads = on_used(frame, self.used), dict[str, tuple[str, ...]]()
        for term in self.terms:
            names = tuple(name for name in term.names if name in rows)
            if self.row_wise[term.label] and names and rows[list(names)].notna().all(axis=None):
                reads |= dict.fromkeys(term.columns, names)
        return reads

    def probe(self, frame: pd.DataFrame, name: str, place: float | None) -> list[Floats] | None:
        if place is not None:
            column = frame[name].copy()
            codes = pd.factorize(column, sort=True)[0]
            present = np.flatnonzero(codes >= 0)
            row = present[int(place * len(present))]
            far = 0 if 2 * codes[row] > codes.max() else codes.max()
            column.iloc[row] = column.iloc[np.argmax(codes == far)]
            frame = frame.assign(**{name: column})
        terms = (self.response, *(term for term in self.terms if term.mentions(name)))
        values = [each for term in terms if (each := term.values(frame, True)) is not None]
        return values if len(values) == len(terms) else None

    def _is_row_wise(self, term: Term, frame: pd.DataFrame, rows: Ints) -> bool:
        """An expression in one variable is a function of it if shuffling the rows only shuffles it.

        One in several could be a group's mean, so it must not need the other rows at all.
        """
        frame = frame[[name for name in term.names if name in frame]].reset_index(drop=True)
        if not len(frame.columns):
            return False
        simple = all(sum(name in frame for name in factor.names) <= 1 for factor in term.factors)
        # patsy codes a factor slowly, and a term's distinct rows usually settle the matter.
        if simple and len(frame[:_SUBSET].drop_duplicates()) < _SUBSET / 2 < len(frame) / 4:
            cells = frame.groupby(list(frame), sort=False, dropna=False).ngroup().to_numpy()
            _, first, cells = np.unique(cells, return_index=True, return_inverse=True)
            if self._gives(term, term.values(frame.iloc[first]), cells[rows], slice(None)):
                return True
        order = stream(FIXED, "row order").permutation(len(frame))
        shuffled = term.values(frame.iloc[order].reset_index(drop=True))
        if not self._gives(term, shuffled, np.argsort(order)[rows], slice(None)):
            return False
        if simple:
            return True
        some = order[order < len(rows)][: min(len(rows) // 2, _SUBSET)]
        return self._gives(term, term.values(frame.iloc[rows[some]]), slice(None), some)

    def _gives(self, term: Term, values: Floats | None, theirs: Any, ours: Any) -> bool:
        """Whether those rows of `values` are these rows of the columns that the model kept."""
        if values is None or values.shape[1] != len(term.columns):
            return False
        pairs = zip(term.columns, values[theirs].T, strict=True)
        return all(same(self.columns[name][ours], x) for name, x in pairs if name in self.columns)


def _equal(ours: Floats, theirs: Floats) -> bool:
    return ours.shape == theirs.shape and all(map(same, ours.T, theirs.T, strict=True))


def _check_arrays(model: Any, columns: Mapping[str, Floats], rows: pd.DataFrame) -> None:
    """Without a formula, a column of `data` is known by its name or by its values."""
    numbers = rows.select_dtypes(["number", "bool"], exclude="timedelta")
    numbers = {name: x.to_numpy(np.float64, na_value=np.nan) for name, x in numbers.items()}
    sizes = {name: np.abs(x).sum() for name, x in numbers.items()}
    response, y = str(np.ravel(model.endog_names)[0]), np.asarray(model.endog, np.float64)
    # statsmodels calls a nameless response y, and a named one keeps its name when transformed.
    named = getattr(model.data.orig_endog, "name", None) == response
    matched: list[tuple[str, Floats]] = []
    for name, x in [*columns.items(), (response, y)]:
        size = np.abs(x).sum()
        alike = [other for other in numbers if np.isclose(sizes[other], size, SINGLE, 0)]
        if equal := [other for other in alike if same(x, numbers[other])]:
            matched += [(other, x) for other in equal]
            continue
        moved = [other for other in alike if same(np.sort(x), np.sort(numbers[other]))]
        if moved and (name in moved or len(np.unique(x)) > len(x) / 2):
            found = name if name in moved else moved[0]
            same_rows.refuse(
                f"`{found}` in `data` is not what the model was fitted to, but in another order"
            )
        if name in numbers and (x is not y or (named and not _monotone(numbers[name], x))):
            same_rows.check_columns(rows, {name: x})

    def agrees(other: pd.DataFrame) -> bool:
        return all(same(x, other[name]) for name, x in matched)

    same_rows.check_order(rows, model.data.row_labels, agrees)


def _monotone(x: Floats, y: Floats) -> bool:
    steps = np.diff(y[np.argsort(x)])
    return bool(np.all(steps >= 0) or np.all(steps <= 0))
