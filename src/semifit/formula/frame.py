"""The boundary: a formula and a frame become checked arrays, once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Bools, Floats, Ints
from semifit.errors import DataError, FormulaError, counted, nearest
from semifit.families.family import Family
from semifit.formula.columns import Parametric, learn_parametric
from semifit.formula.evaluate import BUILTINS, Evaluator
from semifit.formula.learned import arranged
from semifit.formula.response import Response, check_response, read_response
from semifit.formula.smooths import Smooth, learn_smooth
from semifit.formula.syntax import Node, match_arguments
from semifit.formula.table import Table
from semifit.formula.terms import Terms, expand
from semifit.formula.values import Factor, Memory, Value, as_numbers
from semifit.streams import FIXED


@dataclass(frozen=True)
class Origin:
    """A model fitted elsewhere, whose evaluated terms are the columns of a source's table.

    `title` is its own formula, `variables` are what its terms are functions of, and `derive`
    turns a frame of new rows into such columns. `knots` has each smooth's own.
    """

    title: str
    variables: tuple[str, ...]
    derive: Callable[[Any], Any]
    knots: Sequence[Mapping[str, Floats]] = ()


@dataclass(frozen=True)
class Source:
    """What the user passed. `weights`, `offset` and `groups` are column names or arrays.

    `learner` serves the `ml()` terms. Rows that are `excluded` count as incomplete.
    """

    formula: str
    table: Table
    family: Family
    weights: Any = None
    offset: Any = None
    groups: Any = None
    covariates: Sequence[str] | None = None
    knots: Mapping[str, Any] | None = None
    origin: Origin | None = None
    learner: Any = None
    excluded: Bools | None = None

    def terms(self) -> Terms:
        """The formula, expanded. `.` leaves out the columns named as weights, offset or groups."""
        reserved = [v for v in (self.weights, self.offset, self.groups) if isinstance(v, str)]
        return expand(self.formula, [name for name in self.table.names if name not in reserved])

    def response_levels(self) -> tuple[str, ...]:
        """Those in use, if the response is a column of text or a factor."""
        response = expand(self.formula, []).response
        value = self.table.column(response.value)[0] if response.kind == "name" else None
        return value.without_unused.levels if isinstance(value, Factor) else ()

    def on(self, data: Any) -> Source:
        """The same model for another frame."""
        if self.origin:
            raise DataError("A model fitted elsewhere brings its own data. Refit it on other data.")
        return replace(self, table=Table(data), excluded=None)


@dataclass(frozen=True)
class ModelFrame:
    """The rows in use. `rows` gives their positions in the user's frame.

    Whatever a fit to these rows draws at random descends from `seed`.
    """

    source: Source
    terms: Terms
    evaluator: Evaluator
    parametric: Parametric
    smooths: tuple[Smooth, ...]
    response: Response
    weights: Floats
    offset: Floats
    groups: Ints | None
    predictors: tuple[str, ...]
    covariates: tuple[str, ...]
    rows: Ints
    n_missing: int
    n_weightless: int
    seed: int = FIXED

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def units(self) -> Ints:
        """The independent unit of each row: its group, or the row itself."""
        return np.arange(self.n) if self.groups is None else self.groups

    @property
    def learned(self) -> bool:
        """Whether the formula has an `ml()` term."""
        return any(smooth.learned for smooth in self.smooths)

    @cached_property
    def declared_factors(self) -> frozenset[str]:
        """The columns that the terms read only through `factor()`."""

        def readings(node: Node) -> Iterator[tuple[str, bool]]:
            if node.makes_factor and node.arguments[0].kind == "name":
                yield node.arguments[0].value, True
            elif node.kind == "name":
                yield node.value, False
            else:
                for argument in node.arguments:
                    yield from readings(argument)

        found = {each for node in self.terms.variables for each in readings(node)}
        return frozenset(
            name for name, declared in found if declared and (name, False) not in found
        )

    @property
    def dates(self) -> frozenset[str]:
        """The columns that were read as days since 1970."""
        return frozenset(filter(self.source.table.holds_dates, self.evaluator.columns))

    @property
    def title(self) -> str:
        return self.source.origin.title if self.source.origin else self.terms.text

    @property
    def usage(self) -> str:
        """How many rows were used and dropped, in words."""
        groups = "" if self.groups is None else f", in {self.groups.max() + 1:,} groups"
        causes = ((self.n_missing, "missing values"), (self.n_weightless, "zero weight"))
        dropped = [f"{count:,} dropped for {cause}" for count, cause in causes if count]
        return "; ".join([f"{self.n:,} used{groups}", *(dropped or ["none dropped"])])

    def on(self, newdata: Any, with_offset: bool) -> tuple[Evaluator, Floats, Bools]:
        """An evaluator on the complete rows of new data, their offset, and which rows they are."""
        table = Table(self.source.origin.derive(newdata) if self.source.origin else newdata)
        offsets = self.terms.offsets if with_offset else ()
        names = [name for node in (*self.terms.variables, *offsets) for name in node.names()]
        names = [name for name in names if name in self.evaluator.columns]
        columns, missing = table.columns(names)
        evaluator = _on_rows(columns, ~missing, self.evaluator.memory)
        return evaluator, _formula_offset(offsets, evaluator), ~missing


def model_frame(source: Source) -> ModelFrame:
    """Drop incomplete and weightless rows, then learn levels and transforms from the rest."""
    table = source.table
    given = {"weights": source.weights, "offset": source.offset, "groups": source.groups}
    labels = {key: value if isinstance(value, str) else key for key, value in given.items()}
    terms = source.terms()

    def names_in(nodes: Sequence[Node]) -> tuple[str, ...]:
        names = (name for node in nodes for name in node.names())
        return tuple(dict.fromkeys(n for n in names if n not in BUILTINS or n in table.names))

    predictors = source.origin.variables if source.origin else names_in(terms.variables)
    table.require(names_in(terms.mentioned))
    covariates = predictors if source.covariates is None else tuple(source.covariates)
    columns, missing = table.columns(
        [*names_in([terms.response, *terms.offsets, *terms.variables]), *predictors, *covariates]
    )
    if source.excluded is not None:
        missing |= source.excluded
    extras: dict[str, Value] = {"weights": np.ones(table.n), "offset": np.zeros(table.n)}
    for key, value in given.items():
        if value is not None:
            extras[key], absent = (table.labels if key == "groups" else table.argument)(value, key)
            missing |= absent
    weights, offset = (_finite(extras[key], labels[key], ~missing) for key in ("weights", "offset"))
    if negative := np.count_nonzero(weights[~missing] < 0):
        raise DataError(
            f"`{labels['weights']}` is negative in {counted(negative, 'row')}. "
            "Weights must be 0 or more."
        )

    used = ~missing & (weights > 0)
    _check_any(used, table, columns)
    response = read_response(terms.response, _on_rows(columns, used, {}), source.family)
    used[used] = response.trials > 0
    _check_any(used, table, columns)
    evaluator = _on_rows(columns, used, {})
    response = read_response(terms.response, evaluator, source.family)
    check_response(response, source.family)
    groups = extras["groups"][used] if "groups" in extras else None
    return ModelFrame(
        source=source,
        terms=terms,
        evaluator=evaluator,
        parametric=learn_parametric(terms, evaluator),
        smooths=_smooths(terms, evaluator, source),
        response=response,
        weights=weights[used] * response.trials,
        offset=offset[used] + _formula_offset(terms.offsets, evaluator),
        groups=None if groups is None else by_appearance(groups),
        predictors=predictors,
        covariates=tuple(dict.fromkeys(covariates)),
        rows=np.flatnonzero(used),
        n_missing=int(missing.sum()),
        n_weightless=int((~missing & ~used).sum()),
    )


def by_appearance(value: Value) -> Ints:
    """Codes in order of first appearance, which do not depend on how levels are spelled."""
    return np.asarray(pd.factorize(value.codes if isinstance(value, Factor) else value)[0])


def _smooths(terms: Terms, evaluator: Evaluator, source: Source) -> tuple[Smooth, ...]:
    if source.origin and source.origin.knots:
        own = zip(terms.smooths, source.origin.knots, strict=True)
        return tuple(learn_smooth(call, evaluator, knots) for call, knots in own)
    given = source.knots or {}
    try:
        knots = {name: np.array(values, np.float64, ndmin=1) for name, values in given.items()}
    except AttributeError, TypeError, ValueError:
        raise FormulaError("`knots` must be a dict from variables to lists of numbers.") from None
    smooths = tuple(learn_smooth(call, evaluator, knots) for call in terms.smooths)
    smoothed = [v.node.label for smooth in smooths if not smooth.learned for v in smooth.variables]
    for name, values in knots.items():
        if name not in smoothed:
            hint = nearest(str(name), smoothed)
            raise FormulaError(f"`knots` names `{name}`, which is in no smooth.{hint}")
        if values.ndim != 1 or not np.isfinite(values).all():
            raise FormulaError(f"The `knots` for `{name}` must be a list of finite numbers.")
    return arranged(smooths, evaluator)


def _on_rows(columns: dict[str, Value], rows: Bools, memory: dict[str, Memory]) -> Evaluator:
    return Evaluator({name: v[rows] for name, v in columns.items()}, int(rows.sum()), memory)


def _formula_offset(calls: Sequence[Node], evaluator: Evaluator) -> Floats:
    total = np.zeros(evaluator.n)
    for call in calls:
        if not (bound := match_arguments(call, ("object",))):
            raise FormulaError("`offset()` needs an argument.")
        total += evaluator.numbers(bound["object"], call.text)
    return total


def _finite(value: Value, name: str, rows: Bools) -> Floats:
    numbers = as_numbers(value, name)
    if infinite := np.count_nonzero(np.isinf(numbers[rows])):
        raise DataError(f"`{name}` is infinite in {counted(infinite, 'row')}.")
    return numbers


def _check_any(used: Bools, table: Table, columns: dict[str, Value]) -> None:
    if used.any():
        return
    empty = [name for name in columns if table.n and table.column(name)[1].all()]
    cause = f"`{empty[0]}` is missing in all" if empty else "none is complete with a weight above 0"
    raise DataError(f"No rows to use: the data have {counted(table.n, 'row')}, and {cause}.")
