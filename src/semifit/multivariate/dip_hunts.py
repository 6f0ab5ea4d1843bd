"""Dip hunting: find a direction on one half, and test the other half's projection on it.

Many hunts run at once. Each has a row of `members`, which is 1 on its own observations, and a row
of weights that gives its direction as a sum of those observations.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semifit.arrays import TINY, TINY32, Floats, Ints
from semifit.dependence import Dependence, Rows
from semifit.multivariate import dip, shape
from semifit.multivariate.inner_products import InnerProducts, unit_scaled
from semifit.resampling.sampling import two_halves

# Blocks of this many entries stay in cache, but a pass over XX' needs several splits to repay it.
_BLOCK_ENTRIES, _LEAST_BLOCK = 2**15, 25
_MIXED_UNITS = 3.0  # A larger ratio of standard deviations suggests columns in different units.
_COMPONENTS = 5  # More would keep more directions, but fewer subsamples would find the best.
_ITERATIONS = (5, 3, 3)  # Pairs of power iterations for each component. Any direction is valid.
# The candidates, as sums of those components. The diagonals cut between elongated clusters.
_CANDIDATES = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -1, 0], [0, 0, 1]], np.float32)
_MARGIN = 1.4  # Others must beat the first one's dip by this factor, as chance often ties it.
_TWO_MEANS_STEPS = 4  # They start from the first component, and each costs a projection.
_LEAST_EVIDENCE = 0.01  # Added to -log p, so that a consensus exists when every p is 1.

type _Block = tuple[Ints, Floats, Floats, Floats]


@dataclass(frozen=True)
class DipHunts:
    """`views` are the rows as given and, for mixed units, with their columns standardised.

    Subsamples hunt in `reduced`. `averaged` says that there are many splits.
    """

    views: tuple[InnerProducts, ...]
    reduced: tuple[InnerProducts, ...]
    units: Dependence
    averaged: bool

    @classmethod
    def of(cls, x: Floats, averaged: bool = True) -> DipHunts:
        """The columns must be centred, and none constant."""
        sd = _standard_deviations(x)
        views = [x, x / sd] if sd.max() > _MIXED_UNITS * sd.min() else [x]
        reduced = whole = tuple(InnerProducts.of(unit_scaled(view)) for view in views)
        # Among so many columns a subsample misses a direction that all the rows find. Its splits
        # then agree too little, and the reference is too narrow.
        if x.shape[1] > len(x) / np.log(len(x)):
            reduced = tuple(view.leading(_COMPONENTS) for view in whole)
        return cls(whole, reduced, Rows.numbering(len(x)), averaged)

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        return np.vstack([p.reshape(2, -1).T for *_, p in self._run(rows, n_splits, rng)])

    def _run(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Iterator[_Block]:
        """Blocks of splits, both ways: each hunt's view, weights, testing half and p-value."""
        n = len(rows)
        views = [view.on(rows) for view in (self.views if n == self.units.count else self.reduced)]
        block = max(_BLOCK_ENTRIES // n, _LEAST_BLOCK if views[0].formed else 1)
        for start in range(0, n_splits, block):
            first, second = two_halves(min(block, n_splits - start), n, rng)
            hunting, testing = np.vstack([first, second]), np.vstack([second, first])
            weights, dips = zip(*(_hunt(view, hunting, rng) for view in views), strict=True)
            chosen = np.argmax(dips, axis=0), np.arange(len(hunting))
            scores = np.array([view.project(w) for view, w in zip(views, weights, strict=True)])
            held_out = scores[chosen].take(np.flatnonzero(testing > 0))
            samples = np.sort(held_out.reshape(len(testing), -1))
            pvalues = dip.pvalues(dip.dips(samples), *dip.reference(samples, self.averaged))
            yield chosen[0], np.array(weights)[chosen], testing, pvalues

    def consensus(
        self, x: Floats, n_splits: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """The direction that the hunts agree on, the same for standardised columns, and each
        row's projection on it.

        Hunts count by their evidence. A row is projected only by those that did not see it, since
        in many dimensions any rows can be made to look clustered.
        """
        blocks, sd = self._run(np.arange(len(x)), n_splits, rng), _standard_deviations(x)
        view, weights, testing, pvalues = map(np.concatenate, zip(*blocks, strict=True))
        standard = x / sd
        loadings = weights @ standard * np.where(view[:, None], 1, (sd / sd.max()) ** 2)
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True) + TINY
        root = np.sqrt(_LEAST_EVIDENCE - np.log(pvalues))
        shares = np.linalg.eigh(loadings @ loadings.T * np.outer(root, root))[1][:, -1] * root
        shares *= np.sign(max(shares @ loadings, key=abs))
        agreed, seen_by = shares @ loadings, np.abs(shares) @ testing
        agreed /= np.linalg.norm(agreed) or 1
        total = shares @ (testing * (loadings @ standard.T))
        projection = total / np.where(seen_by > 0, seen_by, np.nan)
        direction = agreed / (sd / sd.min())
        length = np.linalg.norm(direction) or 1
        return direction / length, agreed, projection * sd.min() / length


def _standard_deviations(x: Floats) -> Floats:
    largest = np.maximum(x.max(axis=0), -x.min(axis=0))
    return np.asarray(largest * (x / largest).std(axis=0))


def _hunt(view: InnerProducts, members: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The weights of the candidate with the largest dip, and that dip. 2-means refines the first.

    Rows far from the centre count less, so that outliers do not set the direction.
    """
    squares = view.squares
    mass = members * np.minimum(1, np.median(squares) / (squares + TINY32) + shape.FLOOR)
    mass /= mass.sum(axis=1, keepdims=True)
    weights, scores = _components(view, mass, rng)
    count = len(scores)
    candidates = _CANDIDATES[~_CANDIDATES[:, count:].any(axis=1), :count]
    own = np.flatnonzero(members).reshape(len(members), -1)
    samples = np.sort(np.tensordot(candidates, scores.reshape(count, -1).take(own, axis=1), 1))
    dips = dip.dips(samples.reshape(-1, own.shape[1])).reshape(len(candidates), -1)
    dips[1:] /= _MARGIN
    chosen = dips.argmax(axis=0)
    found = _two_means(view, mass, scores[0])
    others = np.flatnonzero(chosen)
    found[others] = np.einsum("hc,chn->hn", candidates[chosen[others]], weights[:, others])
    return found, dips.max(axis=0)


def _components(view: InnerProducts, mass: Floats, rng: np.random.Generator) -> Floats:
    """Their weights and their scores, which have mean 0 and variance 1 within each hunt."""
    found: list[Floats] = []
    for iterations in _ITERATIONS[: view.matrix.shape[1]]:
        pair = rng.random((2, *mass.shape), np.float32)
        weights, scores = pair
        for step in range(iterations + 1):
            if step:
                middle = view.project(scores * mass)
                np.multiply(middle - _dot(middle, mass), mass, out=weights)
                scores[:] = view.project(weights)
            scores -= _dot(scores, mass)
            # Only the last step's weights are kept.
            moved = pair if step == iterations else pair[1:]
            for earlier in found:
                moved -= earlier[-len(moved) :] * _dot(scores * mass, earlier[1])
            moved /= np.sqrt(_dot(scores * mass, scores)) + shape.FLOOR
        found.append(pair)
    return np.stack(found, axis=1)


def _two_means(view: InnerProducts, mass: Floats, scores: Floats) -> Floats:
    """The weights of the difference between two centres, starting from the signs of `scores`."""
    for step in range(_TWO_MEANS_STEPS):
        upper = mass * (scores > 0)
        lower = mass - upper
        upper /= upper.sum(axis=1, keepdims=True) + shape.FLOOR
        lower /= lower.sum(axis=1, keepdims=True) + shape.FLOOR
        if step < _TWO_MEANS_STEPS - 1:
            scores = view.project(upper - lower)
            scores -= _dot(scores, upper + lower) / 2
    return np.asarray(upper - lower)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
