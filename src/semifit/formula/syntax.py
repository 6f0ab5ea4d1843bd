"""R expressions, parsed into trees. Nothing here runs what it reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, Literal, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from semifit import limits
from semifit.errors import FormulaError

# Rules run from the loosest operator to the tightest, as in R's ?Syntax.
_GRAMMAR = r"""
?start: either | either "~" either -> formula | "~" either -> one_sided
?either: both (OR both)*                -> chain
?both: negation (AND negation)*         -> chain
?negation: NOT negation -> prefix | comparison
?comparison: sum (COMPARE sum)?         -> chain
?sum: product (SIGN product)*           -> chain
?product: member (TIMES member)*        -> chain
?member: cross (SPECIAL cross)*         -> chain
?cross: signed (COLON signed)*          -> chain
?signed: SIGN signed -> prefix | power
?power: atom (POWER signed)?            -> chain
?atom: NUMBER -> number | STRING -> string | NAME -> name
     | "(" either ")" -> brackets
     | NAME "(" (argument ("," argument)*)? ")" -> call
argument: either | NAME "=" either

OR: "|"
AND: "&"
NOT: "!"
COMPARE.2: "<=" | ">=" | "==" | "!=" | "<" | ">"
SIGN: "+" | "-"
TIMES: "*" | "/"
POWER.2: "^" | "**"
COLON: ":"
SPECIAL: "%in%" | "%%" | "%/%"
NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
STRING: /"([^"\\]|\\.)*"/ | /'([^'\\]|\\.)*'/
NAME: /`[^`]+`/ | /([^\W\d_]|\.)[\w.]*/
PACKAGE.3: /(base|stats|splines|mgcv|MASS)::/
%ignore PACKAGE
%ignore /\s+/
%ignore /#[^\n]*/
"""
_CONSTANTS = {"TRUE": True, "FALSE": False, "Inf": float("inf")}
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_PLAIN_NAME = re.compile(r"([^\W\d_]|\.)[\w.]*")


@dataclass(frozen=True)
class Node:
    """One expression. Two nodes are equal when R would print them alike.

    `value` is the name, the constant, the function, the prefix operator, or for a chain such as
    `a + b - c` the operators between its arguments. `keywords` has one entry per call argument.
    """

    text: str
    kind: Literal["name", "constant", "call", "prefix", "chain", "brackets", "formula"]
    value: Any = field(default=None, compare=False)
    arguments: tuple[Node, ...] = field(default=(), compare=False)
    keywords: tuple[str | None, ...] = field(default=(), compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        depth = 1 + max((argument.depth for argument in self.arguments), default=0)
        if depth > limits.FORMULA_NESTING:
            raise FormulaError(f"The formula nests past the limit of {limits.FORMULA_NESTING}.")
        object.__setattr__(self, "depth", depth)

    @property
    def label(self) -> str:
        """The expression as messages and plots name it."""
        return str(self.value) if self.kind == "name" else self.text

    @property
    def unnamed(self) -> list[Node]:
        """The arguments of a call that are given by position."""
        return [node for key, node in zip(self.keywords, self.arguments, strict=True) if not key]

    @property
    def is_smooth(self) -> bool:
        return self.calls("s", "te", "ti", "ml")

    @property
    def makes_factor(self) -> bool:
        return self.calls("factor", "as.factor")

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def names(self) -> Iterator[str]:
        """The variables that the expression reads, in order of appearance."""
        if self.kind == "name":
            yield self.value
        for argument in self.arguments:
            yield from argument.names()


def variable(name: str) -> Node:
    """The expression that reads one column."""
    return Node(name if _PLAIN_NAME.fullmatch(name) else f"`{name}`", "name", name)


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def number(self, token: Token) -> Node:
        value = float(token.rstrip("L"))
        return Node(f"{value:.15g}", "constant", value)

    def string(self, token: Token) -> Node:
        value = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
        return Node(f'"{value}"', "constant", value)

    def name(self, token: Token) -> Node:
        if token in _CONSTANTS:
            return Node(str(token), "constant", _CONSTANTS[token])
        return variable(token.strip("`"))

    def brackets(self, inner: Node) -> Node:
        return Node(f"({inner.text})", "brackets", None, (inner,))

    def prefix(self, operator: Token, operand: Node) -> Node:
        return Node(f"{operator}{operand.text}", "prefix", str(operator), (operand,))

    def chain(self, first: Node, *rest: Any) -> Node:
        if not rest:
            return first
        operators = tuple("^" if token == "**" else str(token) for token in rest[::2])
        text = first.text + "".join(
            (operator if operator in ("^", ":", "/", "%%", "%/%") else f" {operator} ")
            + operand.text
            for operator, operand in zip(operators, rest[1::2], strict=True)
        )
        return Node(text, "chain", operators, (first, *rest[1::2]))

    def argument(self, *parts: Any) -> tuple[str | None, Node]:
        return (parts[0].strip("`") if len(parts) == 2 else None), parts[-1]

    def call(self, function: Token, *arguments: tuple[str | None, Node]) -> Node:
        text = ", ".join(f"{key} = {node.text}" if key else node.text for key, node in arguments)
        keywords = tuple(key for key, _ in arguments)
        nodes = tuple(node for _, node in arguments)
        return Node(f"{function}({text})", "call", function.strip("`"), nodes, keywords)

    def formula(self, left: Node, right: Node) -> Node:
        return Node(f"{left.text} ~ {right.text}", "formula", None, (left, right))

    def one_sided(self, right: Node) -> Node:
        raise FormulaError(f"`~ {right.text}` has no response. Name one to the left of `~`.")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


@lru_cache(maxsize=64)
def parse(text: str) -> Node:
    """The tree of an R expression or formula."""
    if len(text) > limits.FORMULA_CHARACTERS:
        raise FormulaError(
            f"The formula has {len(text):,} characters; the limit is {limits.FORMULA_CHARACTERS:,}."
        )
    try:
        return cast(Node, _parser().parse(text))
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        position = len(text) if ended else error.pos_in_stream or 0
        before = text[max(0, position - 40) : position].replace("\n", " ")
        after = text[position : position + 20].replace("\n", " ")
        raise FormulaError(
            f"Syntax error at position {position + 1}: "
            f"{'the formula ends too early' if ended else 'this is not R formula syntax'}.\n"
            f"  {before}{after}\n  {' ' * len(before)}^"
        ) from None


def match_arguments(call: Node, parameters: tuple[str, ...], dots: bool = False) -> dict[str, Node]:
    """Bind arguments as R does: by name, then the rest by position, unless `dots` take them."""
    bound: dict[str, Node] = {}
    for keyword, argument in zip(call.keywords, call.arguments, strict=True):
        if keyword is None:
            continue
        if keyword in bound:
            raise FormulaError(f"`{call.text}`: the argument `{keyword}` is given twice.")
        if keyword not in parameters:
            raise FormulaError(
                f"`{call.text}`: the argument `{keyword}` is not supported. "
                f"`{call.value}` takes: {', '.join(parameters) or 'no named arguments'}."
            )
        bound[keyword] = argument
    free = [name for name in parameters if name not in bound]
    unnamed = [] if dots else call.unnamed
    if len(unnamed) > len(free):
        raise FormulaError(f"`{call.text}` has too many arguments.")
    return bound | dict(zip(free, unnamed, strict=False))
