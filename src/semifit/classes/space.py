"""The columns that span a formula's functions, on the training rows and on new ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.terms import Term
from semifit.formula.columns import check_width
from semifit.formula.evaluate import Evaluator
from semifit.formula.frame import ModelFrame
from semifit.splines.design import Design, orthonormalise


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
    design: Design

    @property
    def aliased(self) -> tuple[str, ...]:
        return tuple(np.delete(np.array(self.names, dtype=object), self.kept))

    def matrix(self, evaluator: Evaluator) -> Floats:
        """The design's columns on new rows."""
        values = (term.smooth.values(evaluator) for term in self.terms)
        pieces = [(term.at(x), by) for term, (x, by) in zip(self.terms, values, strict=True)]
        layout = _Layout(self.terms, self.curves, pieces)
        free = layout.free(self.frame.parametric.matrix(evaluator), len(self.names))
        return layout.matrix(free, self.kept, self.rotation)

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
    check_width(len(names) + sum(t.columns.shape[1] * t.by.shape[1] for t in terms), "The model")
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
    layout = _Layout(terms, curves, [(term.columns, term.by) for term in terms])
    columns = layout.free(frame.parametric.matrix(frame.evaluator), len(names))
    kept, rotation = orthonormalise(columns if rows is None else columns[rows])
    design = Design(layout.matrix(columns, kept, rotation), penalties, head_start)
    return Space(frame, tuple(terms), tuple(curves), tuple(names), kept, rotation, design)


def _parts(term: Term) -> list[str]:
    """Names for a curve's free columns."""
    count, marginal = term.basis.n_free, term.basis.marginals[0]
    low = ["constant part", "linear part"][term.smooth.centred :]
    if len(term.sizes) == term.x.shape[1] == 1 and marginal.has_constant and count <= len(low):
        return low[:count]
    return [f"unpenalised part {j + 1}" for j in range(count)]


@dataclass(frozen=True)
class _Layout:
    """`pieces` has each term's columns and multipliers on some rows."""

    terms: Sequence[Term]
    curves: Sequence[Curve]
    pieces: Sequence[tuple[Floats, Floats]]

    def free(self, parametric: Floats, width: int) -> Floats:
        free = np.empty((len(parametric), width), order="F")
        free[:, : parametric.shape[1]] = parametric
        for curve, columns, by in self._each():
            np.multiply(columns[:, : curve.term.basis.n_free], by, out=free[:, curve.free])
        return free

    def matrix(self, free: Floats, kept: Ints, rotation: Floats) -> Floats:
        width = self.curves[-1].penalised.stop if self.curves else 0
        matrix = np.empty((len(free), len(kept) + width), order="F")
        free = free if len(kept) == free.shape[1] else free[:, kept]
        np.matmul(rotation.T, free.T, out=matrix[:, : len(kept)].T)
        for curve, columns, by in self._each():
            out = matrix[:, len(kept) :][:, curve.penalised]
            np.multiply(columns[:, curve.term.basis.n_free :], by, out=out)
        return matrix

    def _each(self) -> Iterator[tuple[Curve, Floats, Floats | float]]:
        pieces = {id(term): piece for term, piece in zip(self.terms, self.pieces, strict=True)}
        for curve in self.curves:
            term, (columns, by) = curve.term, pieces[id(curve.term)]
            level = slice(curve.level, curve.level + 1)
            yield curve, columns, by[:, level] / term.units[level] if term.smooth.by else 1.0
