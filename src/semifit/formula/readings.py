"""How a formula reads each column, and so what is asked of a column of text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from semifit.arrays import Bools, Ints
from semifit.errors import DataError, warn
from semifit.formula.syntax import Node, variable
from semifit.formula.text import look_alikes, misread, plain_spelling
from semifit.formula.values import Factor, Value

# "factor" is `factor(x)`, and "levels" any other call that makes one. A "unit" is a random effect.
type Reading = Literal["factor", "levels", "unit", "by", "compared", "converted", "plain"]

AS_LEVELS: frozenset[Reading] = frozenset({"factor", "levels", "unit"})


def readings(nodes: Iterable[Node]) -> dict[str, set[Reading]]:
    found = defaultdict(set)
    for node in nodes:
        for name, reading in _read(node, "plain"):
            found[name].add(reading)
    return dict(found)


def _read(node: Node, reading: Reading) -> Iterator[tuple[str, Reading]]:
    if node.kind == "name":
        yield node.value, reading
    for argument, inner in zip(node.arguments, _of_arguments(node, reading), strict=True):
        yield from _read(argument, inner)


def _of_arguments(node: Node, own: Reading) -> list[Reading]:
    """What only hands a value on, as brackets do, hands on its `own` reading too."""
    if node.is_smooth:
        basis = dict(zip(node.keywords, node.arguments, strict=True)).get("bs")
        bases = [each.value for each in basis.arguments or [basis]] if basis else [None]
        return [
            "by" if key == "by" else "unit" if bases[j % len(bases)] == "re" else "plain"
            for j, key in enumerate(node.keywords)
        ]
    reading: Reading = "plain"
    if node.makes_factor:
        reading = "factor"
    elif node.calls("ordered", "as.ordered", "relevel", "interaction"):
        reading = "levels"
    elif node.calls("as.numeric"):
        reading = "converted"
    elif node.kind == "chain" and set(node.value) <= {"==", "!=", "%in%"}:
        reading = "compared"
    elif node.kind == "brackets" or node.calls("I", "ifelse"):
        reading = "levels" if own == "factor" else own
    return [reading] * len(node.arguments)


def means_categories(how: set[Reading]) -> bool:
    """Whether text that is read in these ways is wanted as text, whatever it looks like."""
    return "plain" not in how or bool(how & {"unit", "by"})


def check_columns(
    columns: Mapping[str, Value], used: Bools, groups: Ints | None, how: Mapping[str, set[Reading]]
) -> None:
    """A column that makes the same groups as `groups=` is a set of units, whatever its name."""
    for name, column in columns.items():
        if isinstance(column, Factor):
            ways = how.get(name, {"plain"})
            if groups is not None and np.array_equal(
                *(pd.factorize(v[used])[0] for v in (column.codes, groups))
            ):
                ways = ways | {"unit"}
            check_text(column, column[used], name, ways)


def check_new_levels(new: Value, known: Factor, name: str) -> None:
    if isinstance(new, Factor) and (unseen := set(new.levels).difference(known.levels)):
        spellings = {plain_spelling(level): level for level in known.levels}
        for level in sorted(unseen):
            if (other := spellings.get(plain_spelling(level))) is not None:
                raise DataError(
                    f"`{name}` has the level {level!r}, which looks like the known level "
                    f"{other!r}. Respell it."
                )


def check_text(column: Factor, used: Factor, name: str, how: set[Reading]) -> None:
    """Refuse text that would give the wrong model as a factor. `used` is on the rows in use.

    Two values make the same model whether they are numbers or levels.
    """
    undecided = not column.declared and len(column.levels) > 2 and not means_categories(how)
    if undecided and (found := misread(column.levels, column.codes, name)):
        raise DataError(
            f"`{name}` holds {found.holds} stored as text (for example {found.example!r}). "
            f"{found.cure}. If they are categories, {_declaration(name)}."
        )
    if how != {"converted"}:
        check_spelling(used.levels, name, column.declared or bool(how & AS_LEVELS))


def check_spelling(levels: Sequence[str], name: str, declared: bool) -> None:
    """Levels that look alike are refused, unless the user has said that they are categories."""
    if pair := look_alikes(levels):
        message = (
            f"`{name}` has the levels {pair[0]!r} and {pair[1]!r}, which look alike. "
            f"If they are one level, respell it, as with "
            f"`data[{name!r}].str.strip().str.lower()`."
        )
        if not declared:
            raise DataError(f"{message} If not, {_declaration(name)}.")
        warn(f"{message} They count as two.")


def _declaration(name: str) -> str:
    return (
        f"make the column categorical, or write `factor({variable(name).text})` in the formula "
        "(`C()` in statsmodels)"
    )
