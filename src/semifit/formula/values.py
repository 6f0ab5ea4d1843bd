"""R's kinds of value: numbers and logicals are arrays, and text is a factor."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from semifit import limits
from semifit.arrays import Floats, Ints
from semifit.errors import DataError

_NUMBER_LIKE = r"\s*[-+$€£]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*(?:%|[^\W\d]{1,10})?\s*"
# Text such as '1st', '2nd', '3rd' is a factor: only many distinct numbers suggest a measurement.
_MANY_NUMBERS = 12
_DATE_LIKE = r"\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Factor:
    """Codes into `levels`, with -1 for missing. `declared` is false for plain text."""

    codes: Ints
    levels: tuple[str, ...]
    ordered: bool = False
    declared: bool = True

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Factor:
        """These rows, without the levels that they do not use."""
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        renumbered = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        return Factor(renumbered, tuple(self.levels[i] for i in used), self.ordered, self.declared)

    @property
    def without_unused(self) -> Factor:
        return self[:]

    def labels(self) -> NDArray[np.object_]:
        return np.array(self.levels, dtype=object)[self.codes]

    def recoded(self, levels: tuple[str, ...], name: str) -> Factor:
        """The same values against other levels, which must hold them all."""
        position = {level: i for i, level in enumerate(levels)}
        for code in np.unique(self.codes):
            if self.levels[code] not in position:
                raise DataError(
                    f"`{name}` has the level {self.levels[code]!r}, which is not among its "
                    f"known levels ({', '.join(levels[:10])}{', ...' * (len(levels) > 10)})."
                )
        mapping = np.array([position.get(level, -1) for level in self.levels], dtype=np.intp)
        return Factor(mapping[self.codes], levels, self.ordered, self.declared)


type Value = NDArray[Any] | Factor
# What a function learns on the training rows and reads on new ones.
type Memory = dict[str, Any]


def level_name(value: object) -> str:
    """A value as R prints it in a factor's levels."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return f"{value + 0.0:.15g}" if isinstance(value, float | np.floating) else str(value)


def from_labels(labels: Any, declared: bool = True) -> Factor:
    """A factor whose levels are sorted as R sorts them: numbers by size, text ignoring case."""
    codes, distinct = pd.factorize(labels)
    numeric = pd.api.types.infer_dtype(distinct) in ("floating", "integer", "boolean")
    names = [level_name(value) for value in distinct]
    keys: list[Any] = list(distinct) if numeric else [(n.casefold(), n.swapcase()) for n in names]
    levels = tuple(dict.fromkeys(names[i] for i in sorted(range(len(names)), key=keys.__getitem__)))
    position = {level: i for i, level in enumerate(levels)}
    mapping = np.array([position[name] for name in names] + [-1])
    return Factor(mapping[codes], levels, declared=declared)


def as_factor(value: Value) -> Factor:
    return value if isinstance(value, Factor) else from_labels(np.ravel(value))


def is_categorical(value: Value) -> bool:
    """Whether a model matrix codes the value by its levels."""
    return isinstance(value, Factor) or value.dtype.kind != "f"


def as_numbers(value: Value, name: str, within: str | None = None) -> Floats:
    """The numbers in a value that must be numeric. `within` is the expression that needs them."""
    if isinstance(value, Factor) or value.dtype.kind not in "fb":
        factor = as_factor(value)
        example = _not_a_number(factor.levels)
        kind = "a factor" if factor.declared and isinstance(value, Factor) else "text"
        prefix = f"`{within}`: " if within and within != name else ""
        cure = "dates with `pd.to_datetime`" if re.match(_DATE_LIKE, example) else "numbers"
        raise DataError(
            f"{prefix}`{name}` is {kind} (for example {example!r}). Convert it to {cure}."
        )
    return np.asarray(value, dtype=np.float64)


def whole_number(value: Any, name: str, least: int) -> int:
    """An argument that must be a count."""
    number = np.asarray(value)
    if number.dtype.kind != "f" or number.size != 1 or not least <= number <= limits.COLUMNS:
        raise ValueError(f"`{name}` must be one whole number from {least} to {limits.COLUMNS:,}")
    if number % 1:
        raise ValueError(f"`{name}` must be a whole number")
    return int(number.item())


def check_factor(factor: Factor, name: str) -> None:
    """Refuse a would-be factor that holds measurements or identifies rows."""
    levels = pd.Series(factor.levels, dtype=object)
    if not factor.declared and len(levels) > 2:
        numbers = levels[levels.str.fullmatch(_NUMBER_LIKE)]
        measured = (
            len(numbers) > _MANY_NUMBERS or numbers.str.contains(r"\d[.,]\d|\d\s+\w{1,3}$").any()
        )
        if len(numbers) > 0.8 * len(levels) and measured:
            raise DataError(
                f"`{name}` holds numbers stored as text (for example "
                f"{_not_a_number(factor.levels)!r}). Convert it to numbers, or write "
                f"`factor({name})` if they are categories."
            )
    if len(levels) > max(10, 0.6 * len(factor)):
        if levels.str.match(_DATE_LIKE).all():
            as_numbers(factor, name)
        raise DataError(
            f"`{name}` has {len(levels):,} levels in {len(factor):,} rows, so it looks like an "
            "identifier. Remove it; if it marks repeated measures, pass it as `groups=`."
        )


def _not_a_number(levels: tuple[str, ...]) -> str:
    """The level most likely to have stopped the column from being read as numbers."""
    parsed = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce")
    return levels[int(np.argmax(parsed.isna()))]
