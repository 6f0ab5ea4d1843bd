"""The right-hand side's terms, expanded by formulaic's algebra.

formulaic sees a placeholder for each variable or call, so it never evaluates anything. Its
operators are applied one at a time, so that the limit on terms is checked before each product.
"""

from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import Factor, OrderedSet, Term

from semifit import limits
from semifit.errors import FormulaError
from semifit.formula.syntax import Node, parse, variable

_OPERATORS: dict[str, Any] = {
    operator.symbol: operator.to_terms
    for operator in DefaultOperatorResolver().operators
    if operator.arity == 2 and operator.symbol in ("+", "-", ":", "*", "/")
}
# Products merge, as a:b and b:a do, so this many may be formed for each term of the limit.
_PRODUCTS_PER_TERM = 20


@dataclass(frozen=True)
class Terms:
    """A formula, expanded. A term is the tuple of expressions that it multiplies.

    `mentioned` has every expression on the right, those of removed terms too.
    """

    text: str
    response: Node
    intercept: bool
    parametric: tuple[tuple[Node, ...], ...]
    smooths: tuple[Node, ...]
    offsets: tuple[Node, ...]
    mentioned: tuple[Node, ...]

    @property
    def variables(self) -> list[Node]:
        """The expressions in the parametric terms, and the smooths."""
        return [*(node for term in self.parametric for node in term), *self.smooths]


def expand(text: str, columns: list[str]) -> Terms:
    """Read a formula. `.` stands for those of `columns` that are not in the response."""
    tree = parse(text)
    if tree.kind != "formula":
        raise FormulaError(f"`{text}` is not a formula. Write it as `response ~ terms`.")
    response, right = tree.arguments
    used = set(response.names())
    algebra = _Algebra([name for name in columns if name not in used])
    expanded = algebra.expand(right, positive=True)
    nodes = list(algebra.positions)
    terms = [
        tuple(nodes[i] for i in sorted(int(factor.expr) for factor in term.factors))
        for term in sorted(expanded, key=lambda term: len(term.factors))
    ]
    for term in terms:
        label = ":".join(node.text for node in term)
        if term == (response,):
            raise FormulaError(f"`{response.label}` is both the response and a term. Remove it.")
        if len(term) > 1 and any(node.is_smooth for node in term):
            raise FormulaError(
                f"`{label}`: a smooth cannot be in an interaction. Use `s(x, by=g)` or `ti(x, z)`."
            )
        if len(term) > 1 and any(node.calls("offset") for node in term):
            raise FormulaError(f"`{label}`: an offset cannot be in an interaction.")
    return Terms(
        tree.text,
        response,
        algebra.intercept,
        tuple(term for term in terms if not (term[0].is_smooth or term[0].calls("offset"))),
        tuple(term[0] for term in terms if term[0].is_smooth),
        tuple(node for node in nodes if node.calls("offset")),
        tuple(nodes),
    )


class _Algebra:
    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.positions: dict[Node, int] = {}
        self.intercept = True

    def expand(self, node: Node, positive: bool) -> OrderedSet[Term]:
        """`positive` is false under an odd number of minus signs, where 1 removes the intercept."""
        if node.kind == "constant":
            if node.value not in (0, 1):
                raise FormulaError(f"`{node.text}` is not a term. For arithmetic, use `I(...)`.")
            self.intercept = bool(node.value) == positive
            return OrderedSet()
        if node.kind == "name" and node.value == ".":
            _check_size(len(self.dot))
            return OrderedSet(self.term(variable(name)) for name in self.dot)
        if node.kind == "brackets" or (node.kind == "prefix" and node.value == "+"):
            return self.expand(node.arguments[0], positive)
        if node.kind == "prefix" and node.value == "-":
            self.expand(node.arguments[0], not positive)
            return OrderedSet()
        if node.kind == "chain" and node.value[0] == "^":
            return self.power(node, positive)
        if node.kind == "chain" and node.value[0] == "|":
            raise FormulaError(
                f"`{node.text}`: this syntax is not supported. For repeated measures, "
                "pass `groups=` or write `s(g, bs='re')`; for a logical or, write `I(a | b)`."
            )
        if node.kind == "chain" and set(node.value) <= {*_OPERATORS, "%in%"}:
            terms = self.expand(node.arguments[0], positive)
            for operator, operand in zip(node.value, node.arguments[1:], strict=True):
                terms = _apply(operator, terms, self.expand(operand, positive != (operator == "-")))
            return terms
        return OrderedSet([self.term(node)])

    def term(self, node: Node) -> Term:
        position = self.positions.setdefault(node, len(self.positions))
        return Term([Factor(str(position), eval_method="lookup")])

    def power(self, node: Node, positive: bool) -> OrderedSet[Term]:
        base, exponent = node.arguments
        if not isinstance(exponent.value, float) or exponent.value < 1 or exponent.value % 1:
            raise FormulaError(
                f"`{node.text}`: in a formula, `^` takes a whole number and means interactions. "
                "For a power, use `I(...)`."
            )
        terms = first = self.expand(base, positive)
        for _ in range(int(min(exponent.value, len(first))) - 1):
            terms = _apply(":", first, terms)
        return terms


def _apply(operator: str, left: OrderedSet[Term], right: OrderedSet[Term]) -> OrderedSet[Term]:
    if operator in (":", "*"):
        _check_size(len(left) * len(right) // _PRODUCTS_PER_TERM)
    if operator in ("*", "/") and not left:
        return left
    if operator == "%in%":
        operator, right = ":", OrderedSet([reduce(mul, right)] if right else [])
    terms: OrderedSet[Term] = _OPERATORS[operator](left, right)
    _check_size(len(terms))
    return terms


def _check_size(count: int) -> None:
    if count > limits.TERMS:
        raise FormulaError(f"The formula expands past the limit of {limits.TERMS:,} terms.")
