"""The boundary: a formula and a frame become checked arrays, once."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats, Ints
from semifit.dependence import KINDS, Dependence, Rows
from semifit.errors import DataError, counted, warn
from semifit.formula.columns import Parametric, learn_parametric
from semifit.formula.evaluate import BUILTINS, Evaluator
from semifit.formula.functions import parse_numbers
from semifit.formula.learned import arranged
from semifit.formula.readings import AS_LEVELS, check_columns, check_new_levels
from semifit.formula.response import Response, check_response, read_response
from semifit.formula.smooths import Smooth, learn_smooth, learn_smooths
from semifit.formula.source import Source
from semifit.formula.syntax import Node
from semifit.formula.table import Table
from semifit.formula.terms import Terms
from semifit.formula.values import Factor, Memory, Value, as_factor
from semifit.streams import FIXED
from semifit.summary import listed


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
        how = self.source.readings(self.terms.variables)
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
        columns, gaps = table.columns(names, factors)
        missing = np.any([np.zeros(table.n, bool), *gaps.values()], axis=0)
        evaluator = Evaluator(columns, table.n, self.evaluator.memory).on(~missing)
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
        return evaluator, evaluator.offset(offsets), ~missing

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
    how = source.readings(nodes)
    as_levels = [name for name, ways in how.items() if ways <= AS_LEVELS]
    columns, gaps = table.columns([*names_in(nodes), *predictors, *covariates], as_levels)
    weights, offset, units, missing = source.arguments(gaps)
    used = ~missing & (weights > 0)
    _check_any(used, gaps)
    check_columns(columns, used, units.get("groups"), how)

    memory = _levels_of_whole_columns(nodes, columns, gaps) if not used.all() else {}
    whole = Evaluator(columns, table.n, memory)
    evaluator = whole.on(used)
    for node in nodes:
        if (absent := evaluator.missing(node)).any():
            gaps[node.label] = np.zeros(table.n, bool)
            gaps[node.label][used] = absent
            missing |= gaps[node.label]
    used &= ~missing
    _check_any(used, gaps)
    first = Evaluator(columns, table.n, deepcopy(memory)).on(used)
    used[used] = read_response(terms.response, first, source.family).trials > 0
    _check_any(used, gaps)
    evaluator = whole.on(used)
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
        offset=offset[used] + evaluator.offset(terms.offsets),
        dependence=next(kinds, None) or Rows.numbering(len(weights)),
        predictors=predictors,
        covariates=tuple(dict.fromkeys(covariates)),
        rows=np.flatnonzero(used),
        n_missing=int(missing.sum()),
        n_weightless=int((~missing & ~used).sum()),
        gaps=_counted(gaps, source, terms),
    )


def _counted(gaps: Mapping[str, Bools], source: Source, terms: Terms) -> dict[str, int]:
    """The rows that another library dropped are blank in all its columns, so none is to blame."""
    blank = gaps.get(terms.response.label, np.False_) if source.origin else np.False_
    theirs = source.origin.gaps if source.origin else {}
    ours = {name: n for name, absent in gaps.items() if (n := int((absent & ~blank).sum()))}
    return {name: n for name, n in theirs.items() if n} | ours


def _levels_of_whole_columns(
    nodes: Sequence[Node], columns: Mapping[str, Value], gaps: Mapping[str, Bools]
) -> dict[str, Memory]:
    """R makes a factor before it drops rows, which shows in its codes and its `labels`."""
    memory: dict[str, Memory] = {}
    for node in nodes:
        memory |= _levels_of_whole_columns(node.arguments, columns, gaps)
        first = next(iter(node.arguments), node)
        name, is_column = first.value, first.kind == "name" and first.value in columns
        if is_column and node.calls("factor", "as.factor", "ordered"):
            memory[node.text] = {"levels": as_factor(columns[name][~gaps[name]]).levels}
    return memory


def _smooths(terms: Terms, evaluator: Evaluator, source: Source) -> tuple[Smooth, ...]:
    if source.origin and source.origin.knots:
        own = zip(terms.smooths, source.origin.knots, strict=True)
        return tuple(learn_smooth(call, evaluator, knots) for call, knots in own)
    return arranged(learn_smooths(terms.smooths, evaluator, source.knots or {}), evaluator)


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
