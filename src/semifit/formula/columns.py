"""The model matrix of the parametric terms, with R's contrasts and column names."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from formulaic.transforms.contrasts import PolyContrasts

from semifit import limits
from semifit.arrays import Floats, row_blocks
from semifit.errors import DataError
from semifit.formula.evaluate import Evaluator
from semifit.formula.sizes import check_width
from semifit.formula.syntax import Node
from semifit.formula.terms import Terms
from semifit.formula.values import as_factor, as_numbers, check_factor, is_categorical


@dataclass(frozen=True)
class Coding:
    """How one expression becomes columns. For a factor, `contrasts` has a row for each level."""

    node: Node
    suffixes: tuple[str, ...]
    levels: tuple[str, ...] = ()
    contrasts: Floats | None = None

    @property
    def names(self) -> list[str]:
        return [self.node.text + suffix for suffix in self.suffixes]

    def matrix(self, evaluator: Evaluator) -> Floats:
        return self.reader(evaluator)(slice(None))

    def reader(self, evaluator: Evaluator) -> Callable[[slice], Floats]:
        """Gives the columns on some rows, so that a factor's need not all be held at once."""
        value, contrasts = evaluator.column(self.node), self.contrasts
        if contrasts is None:
            numbers = as_numbers(value, self.node.label).reshape(evaluator.n, len(self.suffixes))
            return lambda rows: numbers[rows]
        codes = as_factor(value).recoded(self.levels, self.node.label).codes
        return lambda rows: contrasts[codes[rows]]


def learn_coding(node: Node, evaluator: Evaluator, every_level: bool) -> Coding:
    """Numbers as they are; a factor by one indicator for `every_level`, or else by contrasts."""
    value = evaluator.column(node)
    if isinstance(value, np.ndarray) and not is_categorical(value):
        width = value.size // len(value)
        return Coding(node, tuple(str(j + 1) for j in range(width)) if width > 1 else ("",))
    factor = as_factor(value).without_unused
    check_factor(factor, node.label)
    logical = isinstance(value, np.ndarray) and value.dtype == bool and not every_level
    levels = ("FALSE", "TRUE") if logical else factor.levels
    check_width(len(levels) - 1, evaluator.n, f"`{node.label}`")
    if every_level or len(levels) == 1:
        return Coding(node, levels, levels, np.eye(len(levels)))
    if factor.ordered:
        if len(levels) > limits.ORDERED_LEVELS:
            raise DataError(
                f"`{node.label}` is ordered and has {len(levels):,} levels; the limit for "
                f"polynomial contrasts is {limits.ORDERED_LEVELS}. "
                "Use `factor(x, ordered=FALSE)` or a smooth."
            )
        contrasts = PolyContrasts().get_coding_matrix(levels, reduced_rank=True)
        return Coding(node, tuple(contrasts.columns), levels, contrasts.to_numpy())
    return Coding(node, levels[1:], levels, np.eye(len(levels))[:, 1:])


@dataclass(frozen=True)
class Parametric:
    """The codings of each term. The intercept is the term with none."""

    terms: tuple[tuple[Coding, ...], ...]

    @property
    def names(self) -> list[str]:
        """As in R, the first variable of an interaction varies fastest."""
        return [
            ":".join(reversed(parts)) or "(Intercept)"
            for term in self.terms
            for parts in itertools.product(*(coding.names for coding in reversed(term)))
        ]

    def matrix(self, evaluator: Evaluator, spare: int = 0) -> Floats:
        """The columns, followed by `spare` ones for the caller to fill."""
        matrix, start = np.empty((evaluator.n, len(self.names) + spare), order="F"), 0
        for term in self.terms:
            readers = [coding.reader(evaluator) for coding in term]
            width = math.prod(len(coding.suffixes) for coding in term)
            for rows in row_blocks(evaluator.n, width):
                block = np.ones((len(matrix[rows]), 1))
                for read in readers:
                    block = (read(rows)[:, :, None] * block[:, None, :]).reshape(len(block), -1)
                matrix[rows, start : start + width] = block
            start += width
        return matrix


def learn_parametric(terms: Terms, evaluator: Evaluator) -> Parametric:
    """R's rule: a factor is coded by contrasts when the rest of its term is in an earlier one.

    Without an intercept, the first factor keeps every level.
    """
    coded: list[tuple[Coding, ...]] = [()] if terms.intercept else []
    earlier: list[set[Node]] = [set()]
    constant_spanned, width = terms.intercept, 0
    for term in terms.parametric:
        codings = []
        for node in term:
            rest = set(term) - {node}
            coding = learn_coding(node, evaluator, not any(rest <= other for other in earlier))
            if coding.levels and not constant_spanned:
                coding, constant_spanned = learn_coding(node, evaluator, True), True
            codings.append(coding)
        width += math.prod(len(coding.suffixes) for coding in codings)
        check_width(width, evaluator.n, "The model")
        coded.append(tuple(codings))
        earlier.append(set(term))
    return Parametric(tuple(coded))
