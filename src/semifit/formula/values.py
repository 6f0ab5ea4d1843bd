"""R's kinds of value: numbers and logicals are arrays, and text is a factor."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from semifit import limits
from semifit.arrays import Floats, Ints
from semifit.errors import DataError
from semifit.formula.collation import sort_key
from semifit.formula.text import conversion, misread

# A factor with more levels than this, and than this share of its rows, is taken for an identifier.
_FEW_LEVELS, _IDENTIFIER_SHARE = 10, 0.6


@dataclass(frozen=True)
class Factor:
    """Codes into `levels`, with -1 for missing. `declared` is false for plain text.

    If levels were dropped for want of rows, `original` has them all.
    """

    codes: Ints
    levels: tuple[str, ...]
    ordered: bool = False
    declared: bool = True
    original: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Factor:
        """These rows, without the levels that they do not use."""
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        renumbered = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        levels = tuple(self.levels[i] for i in used)
        return replace(self, codes=renumbered, levels=levels, original=self.every_level)

    @property
    def every_level(self) -> tuple[str, ...]:
        """The levels as R counts them, with or without rows."""
        return self.original or self.levels

    @property
    def without_unused(self) -> Factor:
        return self[:]

    def labels(self) -> NDArray[np.object_]:
        return np.array([*self.levels, None], dtype=object)[self.codes]

    def recoded(self, levels: tuple[str, ...], name: str) -> Factor:
        """The same values against other levels, which must hold them all."""
        position = {level: i for i, level in enumerate(levels)}
        codes = np.array([position.get(level, -1) for level in self.levels] + [-1])[self.codes]
        if (unknown := self.codes[(codes < 0) & (self.codes >= 0)]).size:
            raise DataError(
                f"`{name}` has the level {self.levels[unknown.min()]!r}, which is not among its "
                f"known levels ({', '.join(levels[:10])}{', ...' * (len(levels) > 10)})."
            )
        return Factor(codes, levels, self.ordered, self.declared)


type Value = NDArray[Any] | Factor
# What a function learns on the training rows and reads on new ones.
type Memory = dict[str, Any]


def level_name(value: object) -> str:
    """A value as R prints it in a factor's levels."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if not isinstance(value, float | np.floating):
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    plain = f"{value + 0.0:.15g}".replace("inf", "Inf")
    if not 0 < abs(float(value)) < 1e-3:
        return plain
    short = np.format_float_scientific(float(plain), trim="-")
    return min(np.format_float_positional(float(plain)), short, key=len)


def from_labels(labels: Any, declared: bool = True) -> Factor:
    """A factor whose levels are sorted as R sorts them: numbers by size, and text by collation."""
    codes, distinct = pd.factorize(labels)
    numeric = pd.api.types.infer_dtype(distinct) in ("floating", "integer", "boolean")
    names = tuple(map(level_name, distinct))
    keys: list[Any] = list(distinct) if numeric else list(map(sort_key, names))
    levels = tuple(dict.fromkeys(names[i] for i in sorted(range(len(names)), key=keys.__getitem__)))
    return Factor(codes, names, declared=declared).recoded(levels, "")


def as_factor(value: Value) -> Factor:
    return value if isinstance(value, Factor) else from_labels(np.ravel(value))


def by_appearance(value: Value) -> Ints:
    """Codes in order of first appearance, which do not depend on how levels are spelled."""
    return np.asarray(pd.factorize(value.codes if isinstance(value, Factor) else value)[0])


def is_categorical(value: Value) -> bool:
    """Whether a model matrix codes the value by its levels."""
    return isinstance(value, Factor) or value.dtype.kind != "f"


def as_numbers(value: Value, name: str, within: str | None = None) -> Floats:
    """The numbers in a value that must be numeric. `within` is the expression that needs them."""
    if isinstance(value, Factor) or value.dtype.kind not in "fb":
        factor = as_factor(value)
        found = misread(factor.levels, factor.codes, name) or conversion(factor.levels, name)
        kind = "a factor" if factor.declared and isinstance(value, Factor) else "text"
        prefix = f"`{within}`: " if within and within != name else ""
        raise DataError(
            f"{prefix}`{name}` is {kind} (for example {found.example!r}). {found.cure}."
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
    """Refuse a would-be factor that identifies rows."""
    if len(factor.levels) > max(_FEW_LEVELS, _IDENTIFIER_SHARE * len(factor)):
        raise DataError(
            f"`{name}` has {len(factor.levels):,} levels in {len(factor):,} rows, so it looks like "
            "an identifier. Remove it; if it marks repeated measures, pass it as `groups=`."
        )
