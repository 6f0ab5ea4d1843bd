"""The columns that span a formula's functions, on the training rows and on new ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.formula.columns import check_width
from semifit.formula.evaluate import Evaluator
from semifit.formula.frame import ModelFrame
from semifit.formula.smooths import Smooth
from semifit.splines.bases import Basis, spline_basis
from semifit.splines.design import Design, orthonormalise


@dataclass(frozen=True)
class Term:
    """A smooth with its basis, and on the training rows its argument, multipliers and columns."""

    smooth: Smooth
    basis: Basis
    x: Floats
    by: Floats
    columns: Floats

    @property
    def n_blocks(self) -> int:
        """Each curve has a smoothing parameter, unless it can only be straight."""
        return self.by.shape[1] if len(self.basis.penalty) else 0


def build_term(frame: ModelFrame, smooth: Smooth, k: int, kind: str) -> Term:
    x, by = smooth.values(frame.evaluator)
    check_width(min(k, len(x)) * by.shape[1], f"`s({smooth.x.text})`")
    basis, columns = spline_basis(x, k, kind)
    return Term(smooth, basis, x, by, columns)


@dataclass(frozen=True)
class Space:
    """The design's free columns are the `kept` ones of those in `names`, times `rotation`."""

    frame: ModelFrame
    terms: tuple[Term, ...]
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
        pieces = [(t, t.basis(x), by) for t, (x, by) in zip(self.terms, values, strict=True)]
        free, curved = _columns(self.frame.parametric.matrix(evaluator), pieces)
        return np.hstack([free[:, self.kept] @ self.rotation, *curved])


def build_space(frame: ModelFrame, terms: Sequence[Term], rows: Ints | None = None) -> Space:
    """The design covers all rows, but columns that `rows` cannot tell apart are aliased."""
    names = frame.parametric.names
    check_width(len(names) + sum(t.basis.k * t.by.shape[1] for t in terms), "The model")
    for term in terms:
        parts = ("linear",) if term.smooth.centred else ("constant", "linear")
        names += [f"{curve} ({part} part)" for curve in term.smooth.names for part in parts]
    pieces = [(term, term.columns, term.by) for term in terms]
    free, curved = _columns(frame.parametric.matrix(frame.evaluator), pieces)
    kept, rotation = orthonormalise(free if rows is None else free[rows])
    penalties = [term.basis.penalty for term in terms for _ in range(term.n_blocks)]
    design = Design(
        np.hstack([free[:, kept] @ rotation, *curved]),
        np.concatenate([np.empty(0), *penalties]),
        np.array([len(penalty) for penalty in penalties], np.intp),
    )
    return Space(frame, tuple(terms), tuple(names), kept, rotation, design)


def _columns(
    parametric: Floats, pieces: Sequence[tuple[Term, Floats, Floats]]
) -> tuple[Floats, list[Floats]]:
    """The free columns, and a block of penalised ones for each curve."""
    free, curved = [parametric], []
    for term, columns, multipliers in pieces:
        for by, unit in zip(multipliers.T, np.abs(term.by).max(axis=0), strict=True):
            by = by[:, None] / (unit or 1)
            if not term.smooth.centred:
                free.append(by)
            free.append(by * columns[:, :1])
            curved.append(by * columns[:, 1:])
    return np.hstack(free), curved
