"""The hunt for a direction along which the rows fall into clusters.

Many hunts run at once. Each has a row of `members`, which is 1 on its own observations, and a row
of weights that gives its direction as a sum of those observations.
"""

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.multivariate.dip import dips
from semifit.multivariate.inner_products import InnerProducts

# Pairs of power iterations for each leading principal component.
_ITERATIONS = (5, 3, 3)
# The candidates, as sums of those components. The diagonals cut between elongated clusters.
_CANDIDATES = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -1, 0], [0, 0, 1]], np.float32)
# Any other must beat the first one's dip by this factor, since chance alone often ties it.
_MARGIN = 1.4
_TWO_MEANS_STEPS = 4


def hunt(points: InnerProducts, members: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The weights of the candidate with the largest dip, and that dip. 2-means refines the first.

    Rows far from the centre count less, so that outliers do not set the direction.
    """
    squares = points.squares
    mass = members * np.minimum(1, np.median(squares) / (squares + 1e-30) + 1e-20)
    mass /= mass.sum(axis=1, keepdims=True)
    weights, scores = _components(points, mass, rng)
    count = len(scores)
    candidates = _CANDIDATES[~_CANDIDATES[:, count:].any(axis=1), :count]
    own = np.flatnonzero(members).reshape(len(members), -1)
    samples = np.sort(np.tensordot(candidates, scores.reshape(count, -1).take(own, axis=1), 1))
    dip = dips(samples.reshape(-1, own.shape[1])).reshape(len(candidates), -1)
    dip[1:] /= _MARGIN
    chosen = dip.argmax(axis=0)
    found = _two_means(points, mass, scores[0])
    others = np.flatnonzero(chosen)
    found[others] = np.einsum("hc,chn->hn", candidates[chosen[others]], weights[:, others])
    return found, dip.max(axis=0)


def sorted_part(scores: Floats, chosen: Bools) -> Floats:
    """Each row's chosen scores, in order. Every row must have as many."""
    return np.sort(scores.take(np.flatnonzero(chosen)).reshape(len(scores), -1))


def _components(points: InnerProducts, mass: Floats, rng: np.random.Generator) -> Floats:
    """Their weights and their scores, which have mean 0 and variance 1 within each hunt."""
    found: list[Floats] = []
    for iterations in _ITERATIONS[: points.matrix.shape[1]]:
        pair = rng.random((2, *mass.shape), np.float32)
        weights, scores = pair
        for step in range(iterations + 1):
            if step:
                middle = points.project(scores * mass)
                np.multiply(middle - _dot(middle, mass), mass, out=weights)
                scores[:] = points.project(weights)
            scores -= _dot(scores, mass)
            # Only the last step's weights are kept.
            moved = pair if step == iterations else pair[1:]
            for earlier in found:
                moved -= earlier[-len(moved) :] * _dot(scores * mass, earlier[1])
            moved /= np.sqrt(_dot(scores * mass, scores)) + 1e-20
        found.append(pair)
    return np.stack(found, axis=1)


def _two_means(points: InnerProducts, mass: Floats, scores: Floats) -> Floats:
    """The weights of the difference between two centres, starting from the signs of `scores`."""
    for step in range(_TWO_MEANS_STEPS):
        upper = mass * (scores > 0)
        lower = mass - upper
        upper /= upper.sum(axis=1, keepdims=True) + 1e-20
        lower /= lower.sum(axis=1, keepdims=True) + 1e-20
        if step < _TWO_MEANS_STEPS - 1:
            scores = points.project(upper - lower)
            scores -= _dot(scores, upper + lower) / 2
    return np.asarray(upper - lower)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
