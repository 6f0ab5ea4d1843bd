"""R expressions, evaluated on columns from a table of allowed functions."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.errors import DataError, FormulaError, SemifitError, counted, nearest
from semifit.formula.functions import FUNCTIONS, sequence
from semifit.formula.syntax import Node, match_arguments
from semifit.formula.values import Factor, Memory, Value, as_factor, as_numbers

_MISSING = ("NA", "NA_real_", "NA_integer_", "NA_character_")
# R's own variables, which a column of the same name hides.
BUILTINS: dict[str, Any] = {"pi": np.pi, "T": True, "F": False} | dict.fromkeys(_MISSING, np.nan)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "%%": np.mod, "%/%": np.floor_divide, "&": np.logical_and, "|": np.logical_or,
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
_ARITHMETIC = ("+", "-", "*", "/", "^", "%%", "%/%")
_MAKE_FACTORS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "cut", "interaction")
_TERMS = ("s", "te", "ti", "ml", "offset")
_NOT_SUPPORTED = ("t2", "lo", "C", "rcs", "pspline", "is.na", "Surv", "strata")


class Evaluator:
    """Evaluates on `columns` of `n` rows. `memory` keeps what functions learn, by expression."""

    def __init__(self, columns: Mapping[str, Value], n: int, memory: dict[str, Memory]) -> None:
        self.columns, self.n, self.memory = columns, n, memory

    def column(self, node: Node) -> Value:
        """The expression's value, checked to be finite and to have one entry for each row."""
        value = self.value(node)
        if (len(value) if isinstance(value, Factor) or value.ndim else -1) != self.n:
            raise FormulaError(f"`{node.text}` does not give one value for each row.")
        _refuse_nan(node, value, finite=True)
        return value

    def on(self, rows: Bools | slice) -> Evaluator:
        """For some of the rows, with the same memory."""
        columns = {name: value[rows] for name, value in self.columns.items()}
        return Evaluator(columns, np.empty(self.n, bool)[rows].size, self.memory)

    def missing(self, node: Node) -> Bools:
        """The rows for which an `ifelse` in the expression picks `NA`. They are dropped, as in R.

        `&`, `|` and `%in%` can give a value for `NA`, so under them it is refused instead.
        """
        logical = node.kind == "chain" and not {"&", "|", "%in%"}.isdisjoint(node.value)
        if logical or all(name not in _MISSING or name in self.columns for name in node.names()):
            return np.zeros(self.n, bool)
        bound = match_arguments(node, ("test", "yes", "no")) if node.calls("ifelse") else {}
        if len(bound) < 3:
            return reduce(np.logical_or, map(self.missing, node.arguments), np.zeros(self.n, bool))
        yes, no = (
            self.missing(bound[key]) | (bound[key].text in _MISSING) for key in ("yes", "no")
        )
        return np.where(self.numbers(bound["test"], node.text) != 0, yes, no)

    def offset(self, calls: Sequence[Node]) -> Floats:
        """The sum of a formula's `offset()` terms."""
        total = np.zeros(self.n)
        for call in calls:
            if not (bound := match_arguments(call, ("object",))):
                raise FormulaError("`offset()` needs an argument.")
            total += self.numbers(bound["object"], call.text)
        return total

    def numbers(self, node: Node, within: str | None = None) -> Floats:
        """The value of an expression that must be one numeric column."""
        numbers = as_numbers(self.column(node), node.label, within)
        if numbers.ndim != 1:
            raise FormulaError(f"`{within or node.text}` needs one column, and has several.")
        return numbers

    def value(self, node: Node) -> Value:
        try:
            with np.errstate(all="ignore"):
                value = self._value(node)
        except SemifitError:
            raise
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
            raise FormulaError(f"`{node.text}` cannot be evaluated: {error}.") from None
        return value if isinstance(value, Factor) else np.asarray(value)

    def _value(self, node: Node) -> Any:
        if node.kind == "constant":
            return node.value
        if node.kind == "name":
            if node.value in self.columns:
                return self.columns[node.value]
            if node.value not in BUILTINS:
                raise FormulaError(f"`{node.text}` must be a number here, not a variable.")
            return BUILTINS[node.value]
        if node.kind == "call":
            return self._call(node)
        first = node.arguments[0]
        value = self.value(first)
        if node.kind == "prefix":
            numbers = as_numbers(value, first.label, node.text)
            return {"-": -numbers, "+": numbers, "!": numbers == 0}[node.value]
        for operator, operand in zip(node.value or (), node.arguments[1:], strict=True):
            value = self._operate(node, operator, (first, value), (operand, self.value(operand)))
        return value

    def _operate(self, node: Node, operator: str, *operands: tuple[Node, Value]) -> Any:
        (_, left), (_, right) = operands
        if operator == ":":
            if any(isinstance(v, Factor) or v.size != 1 for v in (left, right)):
                raise FormulaError(
                    f"`{node.text}`: inside a call, `:` takes two numbers, as in `1:5`. "
                    "To cross factors, use `interaction()`."
                )
            return sequence(*(as_numbers(value, operand.label) for operand, value in operands))
        if operator not in _ARITHMETIC:
            for operand, value in operands:
                _refuse_nan(operand, value)
        if any(isinstance(v, Factor) or v.dtype.kind in "UO" for v in (left, right)):
            if operator in ("==", "!=", "%in%"):
                return _compare_labels(node, operator, left, right)
        elif operator == "%in%":
            return np.isin(np.asarray(left), np.asarray(right))
        numbers = (as_numbers(value, operand.label, node.text) for operand, value in operands)
        return _OPERATORS[operator](*numbers)

    def _call(self, node: Node) -> Any:
        if node.is_smooth or node.value == "offset":
            raise FormulaError(f"`{node.text}` must be a term of its own, to the right of `~`.")
        if node.value in _NOT_SUPPORTED:
            raise FormulaError(f"`{node.text}`: `{node.value}()` is not supported.")
        if node.value not in FUNCTIONS:
            hint = nearest(node.value.removeprefix("np."), [*FUNCTIONS, *_TERMS])
            raise FormulaError(f"`{node.text}`: unknown function `{node.value}`.{hint}")
        function = FUNCTIONS[node.value]

        def evaluated(argument: Node, numeric: bool) -> Value:
            value = self.value(argument)
            if node.value in _MAKE_FACTORS:
                _refuse_nan(argument, value)
            return as_numbers(value, argument.label, node.text) if numeric else value

        if not function.parameters:
            if node.value not in ("c", "cbind") and (named := list(filter(None, node.keywords))):
                raise FormulaError(f"`{node.text}`: the argument `{named[0]}` is not supported.")
            return function.apply(*(evaluated(a, bool(function.numeric)) for a in node.arguments))
        bound = match_arguments(node, function.parameters)
        for name in function.parameters[: function.required]:
            if name not in bound:
                raise FormulaError(f"`{node.text}` needs the argument `{name}`.")
        arguments: dict[str, Any] = {}
        for name, argument in bound.items():
            keyword = name.replace(".", "_").lower().replace("from", "start")
            arguments[keyword] = evaluated(argument, name in function.numeric)
        if function.learns:
            arguments["memory"] = self.memory.setdefault(node.text, {})
        try:
            return function.apply(**arguments)
        except DataError as error:
            raise DataError(f"`{node.text}`: {error}") from None


def _compare_labels(node: Node, operator: str, left: Value, right: Value) -> Any:
    kinds = [side.dtype.kind for side in (left, right) if not isinstance(side, Factor)]
    if len(kinds) == 2 and {"f", "b"} & set(kinds):
        raise DataError(
            f"`{node.text}` compares numbers with text. Dates count as days since 1970."
        )
    first, second = as_factor(left), as_factor(right)
    if operator == "%in%":
        return np.isin(first.levels, second.levels)[first.codes]
    return _OPERATORS[operator](first.labels(), second.labels())


def _refuse_nan(node: Node, value: Value, finite: bool = False) -> None:
    """A comparison or a factor would turn NaN into an ordinary value. A column must be finite."""
    if isinstance(value, Factor):
        if count := np.count_nonzero(value.codes < 0):
            raise DataError(f"`{node.label}` is NA in {counted(count, 'row')}. Drop those rows.")
    elif value.dtype.kind == "f":
        bad = ~np.isfinite(value) if finite else np.isnan(value)
        if rows := len(np.unique(np.atleast_1d(bad).nonzero()[0])):
            cause = "infinite" if np.isinf(value[bad]).any() else "not a number"
            hint = " A logarithm needs values above 0." if "log" in node.text else ""
            raise DataError(
                f"`{node.label}` is {cause} in {counted(rows, 'row')}.{hint} "
                "Drop those rows or change the expression."
            )
