"""A model as the user stated it, before its rows are chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.dependence import KINDS
from semifit.errors import DataError, counted
from semifit.formula.readings import Reading, check_spelling, readings
from semifit.formula.syntax import Node
from semifit.formula.table import Table
from semifit.formula.terms import Terms, expand
from semifit.formula.values import Factor, as_numbers
from semifit.losses import Loss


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

    def readings(self, nodes: Sequence[Node]) -> dict[str, set[Reading]]:
        """How each column is read. Another library has coded its own variables."""
        how: dict[str, set[Reading]] = {name: {"factor"} for name in self.factors}
        if origin := self.origin:
            for name in origin.variables:
                how[name] = {"plain"} if name in origin.bare else {"compared", "levels"}
        return how | readings(nodes)

    def arguments(self, gaps: dict[str, Bools]) -> tuple[Floats, Floats, dict[str, Any], Bools]:
        """The weights, offset, dependence and incomplete rows. `gaps` gains what they lack."""
        table, given = self.table, {"weights": self.weights, "offset": self.offset}
        given = {key: value for key, value in given.items() if value is not None}
        given |= self.dependence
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
        excluded = np.zeros(table.n, bool) if self.excluded is None else self.excluded
        missing = np.any([excluded, *gaps.values()], axis=0)
        for key in numeric:
            read[key] = as_numbers(read[key], labels[key])
            if infinite := np.count_nonzero(np.isinf(read[key][~missing])):
                raise DataError(f"`{labels[key]}` is infinite in {counted(infinite, 'row')}.")
        weights, offset = read.pop("weights"), read.pop("offset")
        if negative := np.count_nonzero(weights[~missing] < 0):
            raise DataError(
                f"`{labels['weights']}` is negative in {counted(negative, 'row')}. "
                "Weights must be 0 or more."
            )
        return weights, offset, read, missing
