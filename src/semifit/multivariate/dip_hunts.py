"""Splits of dip hunting: hunt on one half, and test the other half's projection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence, Rows
from semifit.multivariate import dip
from semifit.multivariate.hunt import hunt, sorted_part
from semifit.multivariate.inner_products import InnerProducts, unit_scaled
from semifit.resampling.sampling import two_halves

# Splits run in blocks of about this many entries, which stay in cache.
_BLOCK_ENTRIES = 2**15
# Columns whose standard deviations differ by more than this may be in different units.
_MIXED_UNITS = 3.0
_COMPONENTS = 5


@dataclass(frozen=True)
class _Hunted:
    """Some splits, both ways. Each hunt chose a `view`, and weights for its rows."""

    view: Ints
    weights: Floats
    testing: Floats
    pvalues: Floats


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
        return np.vstack([each.pvalues.reshape(2, -1).T for each in self._run(rows, n_splits, rng)])

    def _run(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Iterator[_Hunted]:
        n = len(rows)
        views = [view.on(rows) for view in (self.views if n == self.units.count else self.reduced)]
        block = max(_BLOCK_ENTRIES // n, 25 if views[0].formed else 1)
        for start in range(0, n_splits, block):
            first, second = two_halves(min(block, n_splits - start), n, rng)
            hunting, testing = np.vstack([first, second]), np.vstack([second, first])
            weights, dips = zip(*(hunt(view, hunting, rng) for view in views), strict=True)
            chosen = np.argmax(dips, axis=0), np.arange(len(hunting))
            scores = np.array([view.project(w) for view, w in zip(views, weights, strict=True)])
            samples = sorted_part(scores[chosen], testing > 0)
            pvalues = dip.pvalues(dip.dips(samples), *dip.reference(samples, self.averaged))
            yield _Hunted(chosen[0], np.array(weights)[chosen], testing, pvalues)

    def consensus(
        self, x: Floats, n_splits: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """The direction that the hunts agree on, the same for standardised columns, and each
        row's projection on it.

        Hunts count by their evidence. A row is projected only by those that did not see it, since
        in many dimensions any rows can be made to look clustered.
        """
        runs, sd = list(self._run(np.arange(len(x)), n_splits, rng)), _standard_deviations(x)
        view, weights, testing, pvalues = (
            np.concatenate([getattr(run, name) for run in runs]) for name in vars(runs[0])
        )
        standard = x / sd
        loadings = weights @ standard * np.where(view[:, None], 1, (sd / sd.max()) ** 2)
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-300
        root = np.sqrt(0.01 - np.log(pvalues))
        shares = np.linalg.eigh(loadings @ loadings.T * np.outer(root, root))[1][:, -1] * root
        shares *= np.sign(max(shares @ loadings, key=abs))
        agreed, seen_by = shares @ loadings, np.abs(shares) @ testing
        agreed /= np.linalg.norm(agreed) or 1
        projection = (
            shares @ (testing * (loadings @ standard.T)) / np.where(seen_by > 0, seen_by, np.nan)
        )
        direction = agreed / (sd / sd.min())
        length = np.linalg.norm(direction) or 1
        return direction / length, agreed, projection * sd.min() / length


def _standard_deviations(x: Floats) -> Floats:
    largest = np.maximum(x.max(axis=0), -x.min(axis=0))
    return np.asarray(largest * (x / largest).std(axis=0))
