"""The boundary: a formula and a frame become checked arrays, once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Bools, Floats, Ints
from semifit.dependence import KINDS, Dependence, Rows
from semifit.errors import DataError, FormulaError, counted, nearest, warn
from semifit.formula.columns import Parametric, learn_parametric
from semifit.formula.evaluate import BUILTINS, Evaluator
from semifit.formula.functions import parse_numbers
from semifit.formula.learned import arranged
from semifit.formula.readings import (
    AS_LEVELS,
    Reading,
    check_columns,
    check_new_levels,
    check_spelling,
    readings,
)
from semifit.formula.response import Response, check_response, read_response
from semifit.formula.smooths import Smooth, learn_smooth
from semifit.formula.syntax import Node, match_arguments
from semifit.formula.table import Table
from semifit.formula.terms import Terms, expand
from semifit.formula.values import Factor, Memory, Value, as_factor, as_numbers
from semifit.losses import Loss
from semifit.streams import FIXED
from semifit.summary import listed


@dataclass(frozen=True)
class Errors:
    """The robust covariance of a model fitted elsewhere. `kind` is that library's name for it.

    `covariance` is that of the parametric coefficients, or None if the model has smooths too.
    """

    kind: str
    clustered: bool
    covariance: Floats | None


@dataclass(frozen=True)
class Origin:
    """A model fitted elsewhere, whose evaluated terms are the columns of a source's table.

    `title` is its own formula, `variables` are what its terms are functions of, and `derive`
    turns a frame of new rows into such columns. `knots` has each smooth's own. `reads` has the
    variables behind each column that is not one itself, and `outcome` those behind the response.
    `bare` variables stand in its formula as they are, so text among them became a factor unasked.
    `gaps` counts each variable's missing values in the rows that the library dropped.
    """

    title: str
    variables: tuple[str, ...]
    derive: Callable[[Any], Any]
    knots: Sequence[Mapping[str, Floats]] = ()
    reads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    outcome: tuple[str, ...] = ()
    errors: Errors | None = None
    bare: frozenset[str] = frozenset()
    gaps: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    """What the user passed. `weights`, `offset` and the arguments in `dependence`, by
    keyword, are column names or arrays.

    `learner` serves the `ml()` terms. Rows that are `excluded` count as incomplete. Of the
    covariates that the formula does not read, `factors` are known to be meant as categories.
    `dot` has the columns that a `.` may stand for, if not all of the table's.
    """

    formula: str
    table: Table
    family: Loss
    weights: Any = None
    offset: Any = None
    dependence: Mapping[str, Any] = field(default_factory=dict)
    covariates: Sequence[str] | None = None
    knots: Mapping[str, Any] | None = None
    origin: Origin | None = None
    learner: Any = None
    excluded: Bools | None = None
    factors: frozenset[str] = frozenset()
    dot: Sequence[str] | None = None

    def terms(self) -> Terms:
        """The formula, expanded. `.` leaves out the columns that other arguments name."""
        arguments = (self.weights, self.offset, *self.dependence.values())
        reserved = [each for each in arguments if isinstance(each, str)]
        return expand(
            self.formula, [name for name in self.dot or self.table.names if name not in reserved]
        )

    def response_levels(self) -> tuple[str, ...]:
        """Those in use, if the response is a column of text or a factor."""
        response = expand(self.formula, []).response
        value = self.table.column(response.value)[0] if response.kind == "name" else None
        return value.without_unused.levels if isinstance(value, Factor) else ()


@dataclass(frozen=True)
class ModelFrame:
    """The rows in use. `rows` gives their positions in the user's frame.

    `gaps` counts the missing values of each column or term that lost rows.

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
    dependence: Dependence
    predictors: tuple[str, ...]
    covariates: tuple[str, ...]
    rows: Ints
    n_missing: int
    n_weightless: int
    gaps: Mapping[str, int]
    seed: int = FIXED

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def subject(self) -> str:
        return self.source.family.subject(self.response.name, self.response.event)

    @property
    def learned(self) -> bool:
        """Whether the formula has an `ml()` term."""
        return any(smooth.learned for smooth in self.smooths)

    @cached_property
    def declared_factors(self) -> frozenset[str]:
        """The columns that are read only through `factor()`."""
        how = _readings(self.source, self.terms.variables)
        return frozenset(name for name in self.evaluator.columns if how.get(name) == {"factor"})

    @property
    def dates(self) -> frozenset[str]:
        """The columns that were read as days since 1970."""
        return frozenset(filter(self.source.table.holds_dates, self.evaluator.columns))

    @property
    def title(self) -> str:
        return self.source.origin.title if self.source.origin else self.terms.text

    @property
    def incomplete(self) -> str:
        """Where the missing values are, in words."""
        most = sorted(self.gaps, key=self.gaps.__getitem__, reverse=True)
        places = [f"{name} ({self.gaps[name]:,})" if most[1:] else name for name in most]
        return f"missing values in {listed(places)}" if places else "missing values"

    @property
    def usage(self) -> str:
        """How many rows were used and dropped, in words."""
        units = self.dependence
        groups = "" if units.independent else f", in {units.count:,} {units.unit}s"
        causes = ((self.n_missing, self.incomplete), (self.n_weightless, "zero weight"))
        dropped = [f"{count:,} dropped for {cause}" for count, cause in causes if count]
        return "; ".join([f"{self.n:,} used{groups}", *(dropped or ["none dropped"])])

    def on(self, newdata: Any, with_offset: bool) -> tuple[Evaluator, Floats, Bools]:
        """An evaluator on the complete rows of new data, their offset, and which rows they are."""
        table = Table(self.source.origin.derive(newdata) if self.source.origin else newdata)
        offsets = self.terms.offsets if with_offset else ()
        nodes, known = (*self.terms.variables, *offsets), self.evaluator.columns
        names = [name for node in nodes for name in node.names() if name in known]
        factors = [name for name in names if isinstance(known[name], Factor)]
        columns, missing = table.columns(names, factors)
        evaluator = _on_rows(columns, ~missing, self.evaluator.memory)
        for name in factors:
            check_new_levels(evaluator.columns[name], as_factor(known[name]), name)
        if evaluator.n and (absent := np.any([evaluator.missing(n) for n in nodes], axis=0)).any():
            missing[~missing], evaluator = absent, evaluator.on(~absent)
        for node in _cells(self.terms.variables):
            if evaluator.n and (empty := self._in_empty_cells(node, evaluator)).any():
                warn(
                    f"No estimate at {empty.sum():,} of the {table.n:,} rows: they lie in a level "
                    f"of `{node.text}` that has no fitted rows. They are NaN."
                )
                missing[~missing], evaluator = empty, evaluator.on(~empty)
        return evaluator, _formula_offset(offsets, evaluator), ~missing

    def _in_empty_cells(self, node: Node, evaluator: Evaluator) -> Bools:
        fitted, new = (each.value(node) for each in (self.evaluator, evaluator))
        if not isinstance(fitted, Factor) or not isinstance(new, Factor):
            return np.zeros(evaluator.n, bool)
        empty = set(fitted.every_level).difference(fitted.without_unused.levels)
        return np.array([level in empty for level in new.levels], bool)[new.codes]


def _cells(nodes: Sequence[Node]) -> Iterator[Node]:
    """The factors whose levels are made by the formula, and so can be empty by chance."""
    for node in nodes:
        if node.is_smooth:
            yield from _cells(node.arguments)
        elif node.calls("interaction") or node.calls("cut"):
            yield node


def model_frame(source: Source) -> ModelFrame:
    """Drop incomplete and weightless rows, then learn levels and transforms from the rest."""
    table, terms = source.table, source.terms()
    nodes = list(dict.fromkeys([terms.response, *terms.offsets, *terms.variables]))

    def names_in(nodes: Sequence[Node]) -> tuple[str, ...]:
        names = (name for node in nodes for name in node.names())
        return tuple(dict.fromkeys(n for n in names if n not in BUILTINS or n in table.names))

    predictors = source.origin.variables if source.origin else names_in(terms.variables)
    table.require(names_in(terms.mentioned))
    covariates = predictors if source.covariates is None else tuple(source.covariates)
    how = _readings(source, nodes)
    read = {
        name: table.column(name, as_levels=how.get(name, {"plain"}) <= AS_LEVELS)
        for name in dict.fromkeys([*names_in(nodes), *predictors, *covariates])
    }
    columns = {name: value for name, (value, _) in read.items()}
    gaps = {name: absent for name, (_, absent) in read.items()}
    weights, offset, units, missing = _arguments(source, gaps)
    used = ~missing & (weights > 0)
    _check_any(used, gaps)
    check_columns(columns, used, units.get("groups"), how)

    memory = _levels_of_whole_columns(nodes, columns, gaps) if not used.all() else {}
    evaluator = _on_rows(columns, used, memory)
    for node in nodes:
        if (absent := evaluator.missing(node)).any():
            gaps[node.label] = np.zeros(table.n, bool)
            gaps[node.label][used] = absent
            missing |= gaps[node.label]
    used &= ~missing
    _check_any(used, gaps)
    first = _on_rows(columns, used, deepcopy(memory))
    used[used] = read_response(terms.response, first, source.family).trials > 0
    _check_any(used, gaps)
    evaluator = _on_rows(columns, used, memory)
    response = read_response(terms.response, evaluator, source.family)
    weights = weights[used] * response.trials
    check_response(response, weights, source.family)
    text = {name: v for name, v in evaluator.columns.items() if isinstance(v, Factor)}
    spelled = {n: v for n, v in text.items() if how.get(n) == {"converted"} and not v.declared}
    evaluator.columns = {**evaluator.columns} | {n: parse_numbers(v, n) for n, v in spelled.items()}
    kinds = (KINDS[keyword].of(values[used]) for keyword, values in units.items())
    return ModelFrame(
        source=replace(source, factors=source.factors.union(text)),
        terms=terms,
        evaluator=evaluator,
        parametric=learn_parametric(terms, evaluator),
        smooths=_smooths(terms, evaluator, source),
        response=response,
        weights=weights,
        offset=offset[used] + _formula_offset(terms.offsets, evaluator),
        dependence=next(kinds, None) or Rows.numbering(len(weights)),
        predictors=predictors,
        covariates=tuple(dict.fromkeys(covariates)),
        rows=np.flatnonzero(used),
        n_missing=int(missing.sum()),
        n_weightless=int((~missing & ~used).sum()),
        gaps=_counted(gaps, source, terms),
    )


def _arguments(
    source: Source, gaps: dict[str, Bools]
) -> tuple[Floats, Floats, dict[str, Any], Bools]:
    """The weights, offset and dependence, and the incomplete rows. `gaps` gains what they lack."""
    table, given = source.table, {"weights": source.weights, "offset": source.offset}
    given = {key: value for key, value in given.items() if value is not None} | {
        **source.dependence
    }
    labels = {key: value if isinstance(value, str) else key for key, value in given.items()}
    read: dict[str, Any] = {"weights": np.ones(table.n), "offset": np.zeros(table.n)}
    numeric = [key for key in given if key not in KINDS or KINDS[key].numeric]
    for key, argument in given.items():
        if key in numeric:
            read[key], absent = table.argument(argument, key)
        else:
            read[key], names = table.labels(argument, key)
            check_spelling(names, labels[key], declared=True)
            absent = read[key] < 0
        gaps[labels[key]] = absent | gaps.get(labels[key], False)
    excluded = np.zeros(table.n, bool) if source.excluded is None else source.excluded
    missing = np.any([excluded, *gaps.values()], axis=0)
    read |= {key: _finite(read[key], labels[key], ~missing) for key in numeric}
    weights, offset = read.pop("weights"), read.pop("offset")
    if negative := np.count_nonzero(weights[~missing] < 0):
        raise DataError(
            f"`{labels['weights']}` is negative in {counted(negative, 'row')}. "
            "Weights must be 0 or more."
        )
    return weights, offset, read, missing


def _counted(gaps: Mapping[str, Bools], source: Source, terms: Terms) -> dict[str, int]:
    """The rows that another library dropped are blank in all its columns, so none is to blame."""
    blank = gaps.get(terms.response.label, np.False_) if source.origin else np.False_
    theirs = source.origin.gaps if source.origin else {}
    ours = {name: n for name, absent in gaps.items() if (n := int((absent & ~blank).sum()))}
    return {name: n for name, n in theirs.items() if n} | ours


def _readings(source: Source, nodes: Sequence[Node]) -> dict[str, set[Reading]]:
    """Another library has coded its own variables."""
    how: dict[str, set[Reading]] = {name: {"factor"} for name in source.factors}
    if source.origin:
        bare = source.origin.bare
        for name in source.origin.variables:
            how[name] = {"plain"} if name in bare else {"compared", "levels"}
    return how | readings(nodes)


def _levels_of_whole_columns(
    nodes: Sequence[Node], columns: Mapping[str, Value], gaps: Mapping[str, Bools]
) -> dict[str, Memory]:
    """R makes a factor before it drops rows, which shows in its codes and its `labels`."""
    memory: dict[str, Memory] = {}
    for node in nodes:
        memory |= _levels_of_whole_columns(node.arguments, columns, gaps)
        first = next(iter(node.arguments), node)
        if (
            (node.makes_factor or node.calls("ordered"))
            and first.kind == "name"
            and first.value in columns
        ):
            memory[node.text] = {
                "levels": as_factor(columns[first.value][~gaps[first.value]]).levels
            }
    return memory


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


def _check_any(used: Bools, gaps: Mapping[str, Bools]) -> None:
    if used.any():
        return
    lacking = [f"`{name}`" for name, absent in gaps.items() if absent.any()]
    empty = [name for name, absent in gaps.items() if absent.size and absent.all()]
    cause = f"`{empty[0]}` is missing in all" if empty else "none is complete with a weight above 0"
    where = f" Values are missing in {listed(lacking)}." if lacking and not empty else ""
    raise DataError(
        f"No rows to use: the data have {counted(len(used), 'row')}, and {cause}.{where}"
    )
