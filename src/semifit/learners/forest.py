"""A small random forest on binned ranks, grown for many replicates in one call."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Bools, Floats, Ints
from semifit.compiled import compiled
from semifit.learners.task import Task, combined

_BINS = 16
_DEEPEST = 6
_ROWS_PER_LEAF = 8
# A leaf is shrunk as if it held this many more rows, with residual zero.
_PRIOR_ROWS = 6.0


@dataclass(frozen=True)
class Forest:
    """`bins` has shape (1 + twins, n, columns), and `signs` one entry for each layer.

    The null class holds any function of an `additive` column.
    """

    bins: Ints
    signs: Floats
    scale: Floats
    units: Ints
    additive: Ints
    n_trees: int

    @classmethod
    def prepare(cls, task: Task, n_trees: int) -> "Forest":
        bins = ((task.covariates.ranks + 1) * (_BINS / 2)).astype(np.uint8)
        additive = np.isin(task.covariates.owner, [o for group in task.covered for o in group])
        return cls(
            *task.with_twins(bins), task.scale, task.units, np.flatnonzero(additive), n_trees
        )

    def on(self, rows: Ints) -> "Forest":
        units = np.unique(self.units[rows], return_inverse=True)[1]
        return replace(self, bins=self.bins.take(rows, axis=1), scale=self.scale[rows], units=units)

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """The forest's predictions on all rows. On `rows` they are out of bag.

        Trees come in pairs that share out the groups, so each row is out of bag in half of them.
        """
        layers, n, width = self.bins.shape
        depth = int(np.clip(round(np.log2(len(rows) / 2 / _ROWS_PER_LEAF)), 2, _DEEPEST))
        tries = min(width, int(np.sqrt(width)) + 1)
        order = rng.random((self.n_trees, 2**depth, width)).argsort(axis=2)
        sides = rng.integers(0, 2, (self.n_trees // 2, self.units.max() + 1), dtype=bool)
        sides = sides[:, self.units[rows]]
        bags = np.ascontiguousarray(np.vstack([sides, ~sides]))
        scale, total = self.scale[rows], np.zeros((len(residuals), layers * n), np.float32)
        candidates = np.ascontiguousarray(order[:, :, :tries], np.uint32)
        bins, seen = self.bins.reshape(-1, width), rows.astype(np.uint32)
        _grow(bins, n, seen, residuals * scale, scale**2, bags, candidates, total)
        total = combined(total, self.signs)
        total[:, rows] *= 2
        _remove_main_effects(self.bins[0], self.additive, self.scale**2, total)
        return total / self.n_trees


@compiled
def _remove_main_effects(bins: Ints, columns: Ints, weights: Floats, total: Floats) -> None:
    """Subtract each bin's mean. Steps in one variable are in the class, but not in its basis."""
    for column in columns:
        where = bins[:, column].copy()
        mass = np.full(_BINS, 1e-12, np.float32)
        for i in range(len(where)):
            mass[where[i]] += weights[i]
        means = np.empty(_BINS, np.float32)
        for out in total:
            means[:] = 0
            for i in range(len(where)):
                means[where[i]] += weights[i] * out[i]
            for b in range(_BINS):
                means[b] /= mass[b]
            for i in range(len(where)):
                out[i] -= means[where[i]]


@compiled
def _grow(
    bins: Ints,
    layer: int,
    rows: Ints,
    scores: Floats,
    weights: Floats,
    bags: Bools,
    tried: Ints,
    total: Floats,
) -> None:
    """Add each tree's predictions to `total`, on every row that is not in its bag.

    A row's twins follow it at steps of `layer`.

    Trees are complete, with node j's children at 2j and 2j + 1, and grow a level at a time.
    A leaf is sum(score) / sum(weight), and a split gains sum(score)^2 / sum(weight).
    """
    n, (n_trees, leaves, tries) = len(bins), tried.shape
    one, two = np.uint32(1), np.uint32(2)
    sums = np.empty((leaves, tries, _BINS, 2), np.float32)
    column, cut = np.zeros(leaves, np.uint32), np.zeros(leaves, np.uint8)
    value = np.zeros(2 * leaves, np.float32)
    bag, node = np.empty(len(rows), np.uint32), np.empty(n, np.uint32)
    counted = np.empty(n, np.float32)
    for tree in range(n_trees):
        size, candidates = 0, tried[tree]
        counted[:] = 1
        for i in range(len(rows)):
            if bags[tree, i]:
                bag[size] = i
                for twin in range(np.int64(rows[i]), n, layer):
                    counted[twin] = 0
                size += 1
        for replicate in range(len(scores)):
            score, out = scores[replicate], total[replicate]
            node[:] = 1
            first = 1
            while first < leaves:
                sums[first : 2 * first] = 0
                for b in range(size):
                    member = bag[b]
                    row = rows[member]
                    at, s, w = node[row], score[member], weights[member]
                    for t in range(tries):
                        where = bins[row, candidates[at, t]]
                        sums[at, t, where, 0] += s
                        sums[at, t, where, 1] += w
                for j in range(first, 2 * first):
                    best, cut[j], value[2 * j], value[2 * j + 1] = _best_split(sums[j])
                    column[j] = candidates[j, best]
                for i in range(n):
                    at = node[i]
                    node[i] = two * at + one * (bins[i, column[at]] > cut[at])
                first *= 2
            for i in range(n):
                out[i] += counted[i] * value[node[i]]


@compiled
def _best_split(sums: Floats) -> tuple[int, int, float, float]:
    """The candidate and bin that gain most, and the two children's values."""
    score, weight = 0.0, 0.0
    for b in range(_BINS):
        score += sums[0, b, 0]
        weight += sums[0, b, 1]
    best, cut, best_score, best_weight = 0, _BINS, score, weight
    most = score * score / (weight + _PRIOR_ROWS) + 1e-6
    for t in range(len(sums)):
        s, w = 0.0, 0.0
        for b in range(_BINS - 1):
            s += sums[t, b, 0]
            w += sums[t, b, 1]
            left, right = w + _PRIOR_ROWS, weight - w + _PRIOR_ROWS
            gain = (s * s * right + (score - s) * (score - s) * left) / (left * right)
            # The margin keeps rounding from choosing between splits of the same rows.
            if gain > 1.0001 * most:
                most, best, cut, best_score, best_weight = gain, t, b, s, w
    right_value = (score - best_score) / (weight - best_weight + _PRIOR_ROWS)
    return best, cut, best_score / (best_weight + _PRIOR_ROWS), right_value
