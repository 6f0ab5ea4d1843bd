"""The columns that span a formula's functions, on the training rows and on new ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Floats, Ints, row_blocks
from semifit.classes.splines.aliasing import Aliasing
from semifit.classes.splines.terms import Term
from semifit.formula.columns import Coding
from semifit.formula.evaluate import Evaluator
from semifit.formula.frame import ModelFrame
from semifit.formula.sizes import check_width
from semifit.solvers.design import Design

# mgcv's own scaling of a thin plate basis makes its log smoothing parameter begin this much higher.
_THIN_PLATE_START = 2


@dataclass(frozen=True)
class Curve:
    """One function of a term, for column `level` of its multipliers.

    `free` indexes the space's `names`, `penalised` its design's penalised columns, and `smoothing`
    its smoothing parameters.
    """

    name: str
    term: Term
    level: int
    free: slice
    penalised: slice
    smoothing: slice


class Space:
    """The design covers all rows, but of the columns in `names`, which are unpenalised, those that
    `rows` cannot tell apart are aliased.

    Smooths that share a variable overlap only in functions that neither penalises. Aliasing those
    in the smooth with more variables gives the fit that mgcv's side constraints give.
    """

    def __init__(self, frame: ModelFrame, terms: tuple[Term, ...], rows: Ints | slice) -> None:
        self.frame, self.terms = frame, terms
        self.names, first_free = list(frame.parametric.names), {}
        for term in sorted(terms, key=lambda term: term.x.shape[1]):
            first_free[id(term)] = len(self.names)
            self.names += [f"{c} ({part})" for c in term.smooth.names for part in _parts(term)]
        self.curves, smoothing, penalised = list[Curve](), 0, 0
        for term in terms:
            (count, width), free = term.basis.penalties.shape, first_free[id(term)]
            for level, name in enumerate(term.smooth.names):
                places = ((free, term.basis.n_free), (penalised, width), (smoothing, count))
                self.curves.append(Curve(name, term, level, *(slice(a, a + b) for a, b in places)))
                free, penalised, smoothing = (a + b for a, b in places)
        self._penalties, self._start = np.zeros((smoothing, penalised)), np.zeros(smoothing)
        for curve in self.curves:
            self._penalties[curve.smoothing, curve.penalised] = curve.term.basis.penalties
            if curve.term.smooth.function == "s" and curve.term.smooth.margins[0].basis == "tp":
                self._start[curve.smoothing] = _THIN_PLATE_START
        matrix = self.columns(frame.evaluator)
        self.aliasing = Aliasing(matrix[rows, : len(self.names)])
        self.aliased = [self.names[j] for j in self.aliasing.dropped]
        self.design = Design(self.aliasing.rotated(matrix), self._penalties, self._start)

    @cached_property
    def design(self) -> Design:
        matrix = self.aliasing.rotated(self.columns(self.frame.evaluator))
        return Design(matrix, self._penalties, self._start)

    def release(self) -> None:
        """Free the design, which takes most of a test's memory. It is made again if wanted."""
        vars(self).pop("design", None)

    def curves_of(self, term: Term) -> list[Curve]:
        return [curve for curve in self.curves if curve.term is term]

    def parametric_terms(self) -> Iterator[tuple[tuple[Coding, ...], slice]]:
        """Each with its place among the `names`."""
        start = 0
        for term in self.frame.parametric.terms:
            yield term, slice(start, start := start + math.prod(len(c.suffixes) for c in term))

    def columns(self, evaluator: Evaluator) -> Floats:
        """The named columns and then the penalised ones, on the training rows or on new ones."""
        named, parametric = len(self.names), self.frame.parametric
        spare = named + self._penalties.shape[1] - len(parametric.names)
        matrix = parametric.matrix(evaluator, spare)
        for term in self.terms:
            here, free = term, term.basis.n_free
            if evaluator is not self.frame.evaluator:
                x, by = term.smooth.values(evaluator)
                here = Term(term.smooth, term.basis, x, by, term.at(x))
            for rows in row_blocks(evaluator.n, term.width):
                columns, first, rest = here.on(rows), matrix[rows, :named], matrix[rows, named:]
                for curve in self.curves_of(term):
                    j = curve.level
                    factor = here.by[rows, j, None] / term.units[j] if term.smooth.by else 1.0
                    np.multiply(columns[:, :free], factor, out=first[:, curve.free])
                    np.multiply(columns[:, free:], factor, out=rest[:, curve.penalised])
        return matrix

    def loadings(self, free: slice, penalised: slice = slice(0)) -> Floats:
        """Takes the design's coefficients to those of some named and some penalised columns."""
        count, width = self.design.n_free, self.design.matrix.shape[1]
        named = np.zeros((len(self.names), width))
        named[self.aliasing.kept, :count] = self.aliasing.rotation
        first, last, _ = penalised.indices(width - count)
        return np.vstack([named[free], np.eye(last - first, width, count + first)])


def build_space(frame: ModelFrame, terms: Sequence[Term], rows: Ints | None = None) -> Space:
    """That of the parametric terms and these, unless it is too wide."""
    width = len(frame.parametric.names) + sum(term.width * term.by.shape[1] for term in terms)
    check_width(width, frame.n, "The model")
    return Space(frame, tuple(terms), slice(None) if rows is None else rows)


def _parts(term: Term) -> list[str]:
    """Names for a curve's free columns."""
    count, marginal = term.basis.n_free, term.basis.marginals[0]
    low = ["constant part", "linear part"][term.smooth.centred :]
    if len(term.sizes) == term.x.shape[1] == 1 and marginal.has_constant and count <= len(low):
        return low[:count]
    return [f"unpenalised part {j + 1}" for j in range(count)]
