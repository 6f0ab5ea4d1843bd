"""A model's terms, each with columns and with the variables that it reads."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import LearnedTerm, Term
from semifit.formula.frame import ModelFrame
from semifit.formula.syntax import Node
from semifit.learners.covariates import Covariates, polynomials

# The degrees of the products that stand for an `ml()` term, smoothest first, and their most.
_DEGREES = ((2,), (3,), (1, 1), (4,), (1, 2), (2, 1), (5,), (6,), (1, 1, 1), (2, 2), (7,), (8,))
_MOST_PRODUCTS = 100


@dataclass(frozen=True, eq=False)
class Block:
    """One term. Its `columns` run from smooth to rough, and the first `n_free` are unpenalised.

    `reads` has the variables in each of the expressions that it multiplies or smooths, and `term`
    is None if it is parametric. The columns of a `sampled` one are only some of its functions.
    """

    label: str
    reads: dict[Node, tuple[str, ...]]
    columns: Floats
    n_free: int
    term: Term | None = None
    sampled: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for names in self.reads.values() for name in names))

    @property
    def ranks(self) -> Ints:
        """Each column's, from smooth to rough. The curves of a `by=` term take turns."""
        width = self.columns.shape[1]
        curves = self.term.by.shape[1] if self.term and self.n_free < width else width
        return np.arange(width) // max(curves, 1)

    @property
    def learned(self) -> bool:
        return isinstance(self.term, LearnedTerm)

    @property
    def open(self) -> bool:
        """Whether it stands for more than its columns."""
        return self.learned or bool(self.term and any(m.open for m in self.term.smooth.margins))


def blocks_of(space: Space) -> list[Block]:
    frame, found = space.frame, []
    matrix = frame.parametric.matrix(frame.evaluator)
    for codings, place in space.parametric_terms():
        columns, nodes = matrix[:, place], [coding.node for coding in codings]
        label = ":".join(node.label for node in nodes) or "the intercept"
        found.append(Block(label, _reads(nodes, frame), columns, columns.shape[1]))
    for term, call in zip(space.terms, frame.terms.smooths, strict=True):
        smooth, free = term.smooth, term.basis.n_free
        roughness = np.r_[np.zeros(free), term.basis.penalties.sum(axis=0)]
        ordered = term.columns[:, np.argsort(roughness, kind="stable")]
        if isinstance(term, LearnedTerm):
            ordered = np.hstack([ordered, _products(term.encoded)])
        columns = (ordered[:, :, None] * term.by[:, None, :]).reshape(frame.n, -1)
        nodes = [each.node for each in (*smooth.variables, smooth.by) if each]
        found.append(Block(call.text, _reads(nodes, frame), columns, free * term.by.shape[1], term))
    return found


def _reads(nodes: Sequence[Node], frame: ModelFrame) -> dict[Node, tuple[str, ...]]:
    """A column from another library's fit stands for the variables that it was computed from."""
    behind = frame.source.origin.reads if frame.source.origin else {}

    def names(node: Node) -> tuple[str, ...]:
        own = (name for name in node.names() if name in frame.evaluator.columns)
        return tuple(dict.fromkeys(each for name in own for each in behind.get(name, (name,))))

    return {node: names(node) for node in nodes}


def _products(z: Floats) -> Floats:
    n, p = z.shape
    powers = polynomials(Covariates(z.T, np.arange(p)).ranks, np.ones(n), max(map(max, _DEGREES)))
    products = (
        math.prod(powers[j, d - 1] for j, d in zip(chosen, degrees, strict=True))
        for degrees in _DEGREES
        for chosen in itertools.combinations(range(p), len(degrees))
    )
    kept = itertools.islice((each for each in products if np.any(each)), _MOST_PRODUCTS)
    return np.reshape(list(kept), (-1, n)).T
