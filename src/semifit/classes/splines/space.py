"""The columns that span a formula's functions, on the training rows and on new ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Bools, Floats, Ints, row_blocks
from semifit.classes.splines.aliasing import Aliasing
from semifit.classes.splines.terms import Term
from semifit.formula.columns import Parametric
from semifit.formula.evaluate import Evaluator
from semifit.formula.frame import ModelFrame
from semifit.formula.sizes import check_width
from semifit.solvers.design import Design, orthonormalise

# Terms, each with some rows, and its columns and multipliers there.
type Pieces = Iterable[tuple[Term, slice, Floats, Floats]]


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


@dataclass(frozen=True)
class Space:
    """The design's free columns are the `kept` ones of those in `names`, times `rotation`."""

    frame: ModelFrame
    terms: tuple[Term, ...]
    curves: tuple[Curve, ...]
    names: tuple[str, ...]
    kept: Ints
    rotation: Floats
    penalties: Floats
    head_start: Floats
    aliasing: Aliasing

    @property
    def aliased(self) -> tuple[str, ...]:
        return tuple(np.delete(np.array(self.names, dtype=object), self.kept))

    @cached_property
    def design(self) -> Design:
        matrix = self._named(self.frame.evaluator, _on_training_rows(self.terms))
        return Design(self._turned(matrix), self.penalties, self.head_start)

    def release(self) -> None:
        """Free the design, which takes most of a test's memory. It is made again if wanted."""
        vars(self).pop("design", None)

    def on(self, evaluator: Evaluator) -> tuple[Floats, Bools]:
        """The design on new rows, and for each the `aliased` columns that leave it undetermined."""
        values = ((term, *term.smooth.values(evaluator)) for term in self.terms)
        blocks = ((term, slice(None), term.at(x), by) for term, x, by in values)
        matrix = self._named(evaluator, blocks)
        broken = self.aliasing.broken(matrix)
        return self._turned(matrix), broken

    def _named(self, evaluator: Evaluator, blocks: Pieces) -> Floats:
        return _laid_out(self.frame.parametric, evaluator, blocks, self.curves, len(self.names))

    def _turned(self, matrix: Floats) -> Floats:
        return _rotated(matrix, len(self.names), self.kept, self.rotation)

    def loadings(self, free: slice, penalised: slice = slice(0)) -> Floats:
        """Takes the design's coefficients to those of some named and some penalised columns."""
        count, width = len(self.kept), self.design.matrix.shape[1]
        named = np.zeros((len(self.names), width))
        named[self.kept, :count] = self.rotation
        first, last, _ = penalised.indices(width - count)
        return np.vstack([named[free], np.eye(last - first, width, count + first)])


def build_space(frame: ModelFrame, terms: Sequence[Term], rows: Ints | None = None) -> Space:
    """The design covers all rows, but columns that `rows` cannot tell apart are aliased.

    Smooths that share a variable overlap only in functions that neither penalises. Aliasing those
    in the smooth with more variables gives the fit that mgcv's side constraints give.
    """
    names = frame.parametric.names
    check_width(len(names) + sum(t.width * t.by.shape[1] for t in terms), frame.n, "The model")
    first_free = {}
    for term in sorted(terms, key=lambda term: term.x.shape[1]):
        first_free[id(term)] = len(names)
        names += [f"{curve} ({part})" for curve in term.smooth.names for part in _parts(term)]
    curves, smoothing, penalised = [], 0, 0
    for term in terms:
        (count, width), free = term.basis.penalties.shape, first_free[id(term)]
        for level, name in enumerate(term.smooth.names):
            places = ((free, term.basis.n_free), (penalised, width), (smoothing, count))
            curves.append(Curve(name, term, level, *(slice(a, a + b) for a, b in places)))
            free, penalised, smoothing = (a + b for a, b in places)
    penalties, head_start = np.zeros((smoothing, penalised)), np.zeros(smoothing)
    for curve in curves:
        penalties[curve.smoothing, curve.penalised] = curve.term.basis.penalties
        # mgcv's own scaling of a thin plate basis makes it begin about this much smoother.
        smooth = curve.term.smooth
        head_start[curve.smoothing] = 2 * (
            smooth.function == "s" and smooth.margins[0].basis == "tp"
        )
    blocks = _on_training_rows(terms)
    matrix = _laid_out(frame.parametric, frame.evaluator, blocks, curves, len(names))
    fitted = matrix[slice(None) if rows is None else rows, : len(names)]
    kept, rotation = orthonormalise(fitted)
    layout = (tuple(terms), tuple(curves), tuple(names), kept, rotation)
    space = Space(frame, *layout, penalties, head_start, Aliasing.of(fitted, kept, rotation))
    matrix = _rotated(matrix, len(names), kept, rotation)
    vars(space)["design"] = Design(matrix, penalties, head_start)
    return space


def _parts(term: Term) -> list[str]:
    """Names for a curve's free columns."""
    count, marginal = term.basis.n_free, term.basis.marginals[0]
    low = ["constant part", "linear part"][term.smooth.centred :]
    if len(term.sizes) == term.x.shape[1] == 1 and marginal.has_constant and count <= len(low):
        return low[:count]
    return [f"unpenalised part {j + 1}" for j in range(count)]


def _on_training_rows(terms: Sequence[Term]) -> Pieces:
    for term in terms:
        for rows in row_blocks(len(term.x), term.width):
            yield term, rows, term.on(rows), term.by[rows]


def _laid_out(
    parametric: Parametric,
    evaluator: Evaluator,
    blocks: Pieces,
    curves: Sequence[Curve],
    named: int,
) -> Floats:
    """The named columns and then the penalised ones."""
    width = named + (curves[-1].penalised.stop if curves else 0)
    matrix = parametric.matrix(evaluator, spare=width - len(parametric.names))
    for term, rows, columns, by in blocks:
        free, first, rest = term.basis.n_free, matrix[rows, :named], matrix[rows, named:]
        for curve in (curve for curve in curves if curve.term is term):
            multiplier = by[:, [curve.level]] / term.units[curve.level] if term.smooth.by else 1.0
            np.multiply(columns[:, :free], multiplier, out=first[:, curve.free])
            np.multiply(columns[:, free:], multiplier, out=rest[:, curve.penalised])
    return matrix


def _rotated(matrix: Floats, named: int, kept: Ints, rotation: Floats) -> Floats:
    """In place, the design's free columns instead of the named ones."""
    first = named - len(kept)
    for rows in row_blocks(len(matrix), named):
        matrix[rows, first:named] = (rotation.T @ matrix[rows, kept].T).T
    return matrix[:, first:]
