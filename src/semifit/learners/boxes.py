"""Jumps that a smooth fit can only blur: indicators of boxes in up to three variables.

Shallow trees propose the boxes. One is kept only if it clearly adds to the present fit.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.bases.marginal import Marginal
from semifit.dependence import Dependence

# The rows that trees see, their number and depth, and the boxes kept. All bound the time.
_ROWS, _ROOTS, _DEPTH, _MOST_BOXES = 4000, 5, 3, 8
_LEAST_ROWS, _LEAST_SAMPLE = 10, 60  # On each side of a cut, and in all. Fewer would fit noise.
# The chi-squared that a box must reach. Its edges were chosen to fit, so this is high.
_CLEAR = 20.0
# Floors against rounding: on a box's relative variance, and on a side's share of the weight.
_LEAST_VARIANCE, _LEAST_SHARE = 1e-6, 1e-9

# An edge is a column, a threshold, and whether the box lies above it.
type Edge = tuple[int, float, bool]
type Box = tuple[Edge, ...]


def learn_boxes(
    z: Floats,
    fitted: Floats,
    residuals: Floats,
    root_weights: Floats,
    leave: Callable[[Floats], Floats],
    dependence: Dependence,
    rng: np.random.Generator,
) -> Marginal | None:
    """`fitted` is `root_weights` times the present function. `leave` gives that fit's residuals."""
    rows = rng.permutation(np.flatnonzero(root_weights))[:_ROWS]
    if len(rows) < _LEAST_SAMPLE:
        return None
    scores = (fitted + residuals)[rows] * root_weights[rows]
    boxes = list(dict.fromkeys(_Trees(z[rows], scores, root_weights[rows] ** 2).boxes()))
    if not boxes:
        return None
    raw = np.array([_inside(box, z) for box in boxes]) * root_weights
    left, chosen = leave(raw), []
    for _ in range(_MOST_BOXES):
        sizes = np.einsum("ij,ij->i", left, raw)
        variances = np.maximum(left**2 @ residuals**2, sizes * np.mean(residuals**2))
        if not dependence.independent:
            variances = np.maximum(variances, dependence.variance(left * residuals))
        variances += _LEAST_VARIANCE * (residuals @ residuals) * np.mean(root_weights**2)
        evidence = (raw @ residuals) ** 2 / variances
        best = int(evidence.argmax())
        if not evidence[best] > _CLEAR:
            break
        chosen.append(boxes[best])
        step = left[best] / sizes[best]
        residuals = residuals - (raw[best] @ residuals) * step
        left = left - np.outer(left @ raw[best], step)
    count, evaluate = len(chosen), partial(_indicators, chosen)
    return Marginal(evaluate, np.eye(count), np.ones(count), count, False) if count else None


def _indicators(boxes: list[Box], z: Floats, coefficients: Floats) -> Floats:
    return np.asarray(np.array([_inside(box, z) for box in boxes]).T @ coefficients)


class _Trees:
    """Each row of `order` sorts one column. `sorted` has values, scores and weights in it."""

    def __init__(self, z: Floats, scores: Floats, weights: Floats) -> None:
        self.z, self.order = z, np.argsort(z.T, axis=1, kind="stable")
        self.sorted = np.sort(z.T, axis=1), scores[self.order], weights[self.order]

    def boxes(self) -> Iterator[Box]:
        """From the best cut of each leading column, the nodes of a greedy tree."""
        gains, cuts = self._cuts(())
        for column in np.argsort(-gains, kind="stable")[:_ROOTS].tolist():
            if gains[column] > 0:
                yield from self._nodes((), column, cuts[column])

    def _nodes(self, box: Box, column: int, cut: float) -> Iterator[Box]:
        if box:
            # The last edge was placed before this one was known, and may now sit better.
            for above in (False, True):
                earlier, before, side = box[-1]
                rest = (*box[:-1], (column, cut, above))
                gains, cuts = self._cuts(rest, [earlier])
                moved = earlier, cuts[0] if gains[0] > 0 else before, side
                yield tuple(sorted((*rest, moved)))
        else:
            yield ((column, cut, True),)
        for above in (False, True) if len(box) + 1 < _DEPTH else ():
            child = (*box, (column, cut, above))
            gains, cuts = self._cuts(child)
            if gains.max() > 0:
                yield from self._nodes(child, int(gains.argmax()), cuts[gains.argmax()])

    def _cuts(self, box: Box, columns: Any = slice(None)) -> tuple[Floats, Floats]:
        """For each column, the greatest gain from cutting the box, and where."""
        inside = _inside(box, self.z)[self.order[columns]]
        values, scores, weights = (a[columns][inside].reshape(len(inside), -1) for a in self.sorted)
        if values.shape[1] <= 2 * _LEAST_ROWS:
            return np.zeros(len(values)), np.zeros(len(values))
        places = slice(_LEAST_ROWS - 1, -_LEAST_ROWS)
        sums, masses = scores.cumsum(axis=1), weights.cumsum(axis=1)
        share = (masses[:, places] / masses[:, -1:]).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        gains = (sums[:, places] - share * sums[:, -1:]) ** 2 / (share * (1 - share))
        below, above = values[:, places], values[:, _LEAST_ROWS : 1 - _LEAST_ROWS]
        gains *= above > below
        at = np.arange(len(gains)), gains.argmax(axis=1)
        return gains[at], (below[at] + above[at]) / 2


def _inside(box: Box, z: Floats) -> Bools:
    inside = np.ones(len(z), bool)
    for column, cut, above in box:
        inside &= (z[:, column] > cut) == above
    return inside
