"""Whether one class lies inside another, judged by the functions and not by their names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import TINY, Floats, number_rows
from semifit.classes.blocks import Block, blocks_of
from semifit.classes.splines.covered import covered_sets, spans, whole_arguments
from semifit.classes.splines.space import Space
from semifit.formula.frame import ModelFrame
from semifit.formula.values import Factor, by_appearance

# The share of a column's variance that may lie outside a space that holds it. Splines with other
# knots are never exactly nested.
_EXACT, _NEARLY = 1e-14, 0.01
# Rounding error: in a singular value for the largest, and in a variance for the mean square.
_ROUNDING = 1e-13
# A number with distinct values in over this share of rows is known by its order, not by its ties.
_CONTINUOUS = 0.1
# A smooth of any size is judged by this many of its smoothest penalised columns.
_BENDS = 3
# More columns than this share of the rows would hold anything, so only the near ones count.
_MOST_COLUMNS = 0.8


@dataclass(frozen=True)
class Container:
    """A space as the holder of other models' terms. Their frames have the same covariates."""

    space: Space

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks_of(self.space)

    @cached_property
    def aliases(self) -> dict[str, bytes]:
        """A key for each variable. One that is a monotone function of another has the same key."""
        keys = {}
        for name, value in self.space.frame.evaluator.columns.items():
            codes = by_appearance(value)
            if not isinstance(value, Factor) and codes.max() > _CONTINUOUS * len(codes):
                codes = np.unique(value, return_inverse=True)[1]
            keys[name] = min(codes.tobytes(), (codes.max() - codes).tobytes())
        return keys

    def keys(self, names: Iterable[str]) -> set[bytes]:
        return {self.aliases[name] for name in names}

    def holds(self, block: Block, home: ModelFrame) -> bool:
        """Whether every function of a term from the model `home` lies in this one."""
        frame, wanted = self.space.frame, self.keys(block.variables)
        covered = ((frame.covariates[j] for j in each) for each in covered_sets(self.space))
        if any(wanted <= self.keys(each) for each in covered):
            return True
        if any(self._within(block, other) for other in self.blocks):
            return True
        # A smooth here that is any function of one of the block's variables can take up its curves.
        related = [o for o in self.blocks if o.open and self._arguments(o) & wanted]
        whole, near = any(wanted <= self.keys(o.variables) for o in related), self.blocks
        if sum(o.columns.shape[1] for o in near) > _MOST_COLUMNS * frame.n:
            near = [o for o in near if o in related or self.keys(o.variables) <= wanted]
        matrix = np.hstack([np.zeros((frame.n, 1)), *(o.columns for o in near)])
        if block.sampled:
            # Which of its functions the open smooths would take up is not known.
            named = wanted <= self.keys(name for o in self.blocks for name in o.variables)
            return (named and bool(related)) or _inside(block.columns, matrix, _NEARLY)
        if block.open:
            values = (home.evaluator.columns[name] for name in block.variables)
            if spans(matrix, number_rows([by_appearance(each) for each in values], frame.n)):
                return True
            if block.learned or not whole:
                return False
        columns = block.columns[:, : block.n_free + _BENDS] if block.open else block.columns
        return _inside(columns, matrix, _NEARLY if block.term or whole else _EXACT)

    def _arguments(self, block: Block) -> set[bytes]:
        return self.keys(whole_arguments(block.term, self.space) - {""}) if block.term else set()

    def _within(self, block: Block, other: Block) -> bool:
        """Whether `other` is the same term, or t times any function of the rest of `block`."""
        if not other.term:
            return False
        by = other.term.smooth.by
        if block.term and block.label == other.label:
            return np.array_equal(block.term.x, other.term.x)
        if not (other.learned and by and by.node in block.reads):
            return False
        if block.term and not (block.term.smooth.by and block.term.smooth.by.node == by.node):
            return False
        rest = (name for node, names in block.reads.items() if node != by.node for name in names)
        return not by.levels and self.keys(rest) <= self._arguments(other)


def _inside(columns: Floats, matrix: Floats, tolerance: float) -> bool:
    matrix = matrix / (np.abs(matrix).max(axis=0) + TINY)
    rest = columns - matrix @ lstsq(matrix, columns, cond=_ROUNDING, lapack_driver="gelsy")[0]
    whole = np.maximum(columns.var(axis=0), _ROUNDING * np.mean(columns**2, axis=0))
    return bool(np.all(np.mean(rest**2, axis=0) <= tolerance * whole))
