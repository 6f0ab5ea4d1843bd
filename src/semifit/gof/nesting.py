"""Whether one class lies inside another, judged by the functions and not by their names."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import Floats
from semifit.classes.space import Space
from semifit.classes.terms import Term
from semifit.errors import SemifitError, VacuousError
from semifit.formula.syntax import Node
from semifit.gof.coverage import covered_sets

# The share of a column's variance that may lie outside a space that holds it. Splines with other
# knots are never exactly nested.
_EXACT, _NEARLY = 1e-10, 0.01


@dataclass(frozen=True, eq=False)
class Piece:
    """One term's columns, from smooth to rough. The first `n_free` are unpenalised.

    `term` is None for a parametric one. `variables` are the columns of the data that it reads.
    """

    label: str
    variables: tuple[str, ...]
    columns: Floats
    n_free: int
    term: Term | None = None

    @property
    def open(self) -> bool:
        """Whether it stands for more than its columns."""
        smooth = self.term and self.term.smooth
        return bool(smooth and (smooth.learned or any(margin.open for margin in smooth.margins)))


def pieces(space: Space) -> list[Piece]:
    frame, found, start = space.frame, [], 0

    def variables(nodes: list[Node]) -> tuple[str, ...]:
        names = (name for node in nodes for name in node.names())
        return tuple(dict.fromkeys(name for name in names if name in frame.evaluator.columns))

    matrix = frame.parametric.matrix(frame.evaluator)
    for codings in frame.parametric.terms:
        width, nodes = math.prod(len(c.suffixes) for c in codings), [c.node for c in codings]
        label = ":".join(node.label for node in nodes) or "the intercept"
        found.append(Piece(label, variables(nodes), matrix[:, start : start + width], width))
        start += width
    for term, call in zip(space.terms, frame.terms.smooths, strict=True):
        roughness = np.r_[np.zeros(term.basis.n_free), term.basis.penalties.sum(axis=0)]
        ordered = term.columns[:, np.argsort(roughness, kind="stable")]
        columns = (ordered[:, :, None] * term.by[:, None, :]).reshape(frame.n, -1)
        free = term.basis.n_free * term.by.shape[1]
        found.append(Piece(call.text, variables([call]), columns, free, term))
    return found


def added_terms(null: Space, alternative: Space) -> list[Piece]:
    """What the alternative adds to the null, which must lie inside it."""
    added = _outside(alternative, null)
    if missing := _outside(null, alternative):
        hint = "" if added else " The null comes first: swap the two."
        raise SemifitError(
            f"The models are not nested: the alternative does not hold `{missing[0].label}`.{hint}"
        )
    if not added:
        raise VacuousError("Nothing to test: the two models hold the same functions.")
    return added


def _outside(inner: Space, outer: Space) -> list[Piece]:
    """The terms of `inner` that `outer` does not hold."""
    names = outer.frame.covariates
    covered = [{names[owner] for owner in owners} for owners in covered_sets(outer)]
    others = pieces(outer)
    return [
        piece
        for piece in pieces(inner)
        if not any(set(piece.variables) <= each for each in covered)
        and not _held(piece, others, outer.design.matrix)
    ]


def _held(piece: Piece, others: list[Piece], matrix: Floats) -> bool:
    related = [o for o in others if o.open and set(o.variables) & set(piece.variables)]
    if piece.open:
        # No finite basis holds it, and an `ml()` term's own columns are only its straight lines.
        wider = [o for o in related if set(piece.variables) <= set(o.variables)]
        if piece.term and piece.term.smooth.learned:
            wider = [o for o in wider if o.term and o.term.smooth.learned]
        if not wider:
            return False
    if any(_same_multiplier(piece, other) for other in related):
        return True
    columns = piece.columns[:, : max(piece.n_free, 1) + 3] if piece.open else piece.columns
    if matrix.shape[1] > 0.8 * len(matrix):
        # So many columns would hold anything, so only the related terms count.
        near = [
            o.columns for o in others if set(o.variables) <= set(piece.variables) or o in related
        ]
        matrix = np.hstack([np.empty((len(matrix), 0)), *near])
    matrix = matrix / (np.abs(matrix).max(axis=0, initial=0) + 1e-300)
    rest = (
        columns - matrix @ lstsq(matrix, columns, cond=1e-12, lapack_driver="gelsy")[0]
        if matrix.size
        else columns
    )
    whole = np.maximum(columns.var(axis=0), 1e-10 * np.mean(columns**2, axis=0))
    exact = piece.term is None and not any(
        set(piece.variables) <= set(o.variables) for o in related
    )
    return bool(np.all(np.mean(rest**2, axis=0) <= (_EXACT if exact else _NEARLY) * whole))


def _same_multiplier(piece: Piece, other: Piece) -> bool:
    """Whether `other` is t times any function of variables that hold the rest of the piece's."""
    if not (piece.term and other.term and other.term.smooth.learned):
        return False
    ours, theirs = piece.term.smooth.by, other.term.smooth.by
    same = (ours and ours.node) == (theirs and theirs.node)
    return same and set(piece.variables) <= set(other.variables)
