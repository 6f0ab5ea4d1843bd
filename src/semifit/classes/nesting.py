"""Whether one class lies inside another, judged by the functions and not by their names."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import Floats, number_rows
from semifit.classes.blocks import Piece, pieces
from semifit.classes.splines.coverage import covered_sets, spans, whole_arguments
from semifit.classes.splines.space import Space
from semifit.errors import SemifitError, VacuousError
from semifit.formula.frame import by_appearance
from semifit.formula.values import Factor

# The share of a column's variance that may lie outside a space that holds it. Splines with other
# knots are never exactly nested.
_EXACT, _NEARLY = 1e-14, 0.01


def added_terms(null: Space, alternative: Space) -> list[Piece]:
    """What the alternative adds to the null, which must lie inside it."""
    aliases = _aliases(null, alternative)
    small, large = (_Model(space, pieces(space), aliases) for space in (null, alternative))
    added = [piece for piece in large.pieces if not small.holds(piece, large)]
    if missing := [piece for piece in small.pieces if not large.holds(piece, small)]:
        hint = "" if added else " The null comes first: swap the two."
        raise SemifitError(
            f"The models are not nested: the alternative does not hold `{missing[0].label}`.{hint}"
        )
    if not added:
        raise VacuousError("Nothing to test: the two models hold the same functions.")
    return added


def _aliases(*spaces: Space) -> dict[str, bytes]:
    """A key for each variable. One that is a monotone function of another has the same key."""
    keys = {}
    for space in spaces:
        for name, value in space.frame.evaluator.columns.items():
            codes = by_appearance(value)
            if not isinstance(value, Factor) and codes.max() > 0.1 * len(codes):
                codes = np.unique(value, return_inverse=True)[1]
            keys[name] = min(codes.tobytes(), (codes.max() - codes).tobytes())
    return keys


@dataclass(frozen=True)
class _Model:
    space: Space
    pieces: list[Piece]
    aliases: dict[str, bytes]

    def keys(self, names: Iterable[str]) -> set[bytes]:
        return {self.aliases[name] for name in names}

    def holds(self, piece: Piece, home: _Model) -> bool:
        """Whether every function of a term from the model `home` lies in this one."""
        frame, wanted = self.space.frame, self.keys(piece.variables)
        covered = (
            self.keys(frame.covariates[o] for o in each) for each in covered_sets(self.space)
        )
        if any(wanted <= each for each in covered) or any(
            self._within(piece, o) for o in self.pieces
        ):
            return True
        # A smooth here that is any function of one of the piece's variables can take up its curves.
        related = [o for o in self.pieces if o.open and self._arguments(o) & wanted]
        matrix = self._matrix(piece, related)
        if piece.open:
            values = (home.space.frame.evaluator.columns[name] for name in piece.variables)
            if spans(matrix, number_rows([by_appearance(each) for each in values], frame.n)):
                return True
            if piece.learned or not any(wanted <= self.keys(o.variables) for o in related):
                return False
        columns = piece.columns[:, : piece.n_free + 3] if piece.open else piece.columns
        exact = not piece.term and not any(wanted <= self.keys(o.variables) for o in related)
        return _inside(columns, matrix, _EXACT if exact else _NEARLY)

    def _arguments(self, piece: Piece) -> set[bytes]:
        return self.keys(whole_arguments(piece.term, self.space)) if piece.term else set()

    def _within(self, piece: Piece, other: Piece) -> bool:
        """Whether `other` is the same term, or t times any function of the rest of `piece`."""
        if not other.term:
            return False
        by = other.term.smooth.by
        if piece.term and piece.label == other.label:
            return np.array_equal(piece.term.x, other.term.x)
        if not (other.learned and by and by.node in piece.reads):
            return False
        if piece.term and not (piece.term.smooth.by and piece.term.smooth.by.node == by.node):
            return False
        rest = (name for node, names in piece.reads.items() if node != by.node for name in names)
        return not by.levels and self.keys(rest) <= self._arguments(other)

    def _matrix(self, piece: Piece, related: list[Piece]) -> Floats:
        """The columns, or only the near ones if there are so many as to hold anything."""
        chosen, n = self.pieces, self.space.frame.n
        if sum(each.columns.shape[1] for each in chosen) > 0.8 * n:
            wanted = self.keys(piece.variables)
            chosen = [o for o in chosen if o in related or self.keys(o.variables) <= wanted]
        return np.hstack([np.zeros((n, 1)), *(each.columns for each in chosen)])


def _inside(columns: Floats, matrix: Floats, tolerance: float) -> bool:
    matrix = matrix / (np.abs(matrix).max(axis=0) + 1e-300)
    rest = columns - matrix @ lstsq(matrix, columns, cond=1e-13, lapack_driver="gelsy")[0]
    whole = np.maximum(columns.var(axis=0), 1e-13 * np.mean(columns**2, axis=0))
    return bool(np.all(np.mean(rest**2, axis=0) <= tolerance * whole))
