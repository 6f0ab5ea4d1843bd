"""A small random forest on binned ranks, grown for many replicates in one call."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semifit.arrays import TINY32, Bools, Floats, Ints
from semifit.compiled import compiled
from semifit.hunters.conditions import combined
from semifit.hunters.task import Task

# More bins and deeper trees resolve more, at the cost of time and of noisier leaves.
_BINS, _DEPTHS, _ROWS_PER_LEAF = 16, (2, 6), 8
# A leaf is shrunk as if it held this many more rows, with residual zero.
_PRIOR_ROWS = 6.0
# Margins that keep rounding from making a split, or choosing between splits of the same rows.
_LEAST_GAIN, _LEAST_RATIO = 1e-6, 1.0001


@dataclass(frozen=True)
class Forest:
    """`bins` has shape (1 + copies, n, columns), and `signs` one entry for each layer.

    The null class holds any function of an `additive` column.
    """

    bins: Ints
    signs: Floats
    root_weights: Floats
    units: Ints
    additive: Ints
    n_trees: int

    @classmethod
    def prepare(cls, task: Task, n_trees: int) -> Forest:
        bins = np.array([((u + 1) * (_BINS / 2)).astype(np.uint8) for u in task.covariates.ranks])
        covered = [variable for group in task.covered for variable in group]
        additive = np.flatnonzero(np.isin(task.covariates.variable, covered))
        units = task.correlation.dependence.codes
        return cls(*task.with_permuted(bins), task.root_weights, units, additive, n_trees)

    def on(self, rows: Ints) -> Forest:
        bins, units = self.bins.take(rows, axis=1), np.unique_inverse(self.units[rows])[1]
        return replace(self, bins=bins, root_weights=self.root_weights[rows], units=units)

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """The forest's predictions on all rows. On `rows` they are out of bag.

        Trees come in pairs that share out the groups, so each row is out of bag in half of them.
        """
        layers, n, width = self.bins.shape
        depth = int(np.clip(round(np.log2(len(rows) / 2 / _ROWS_PER_LEAF)), *_DEPTHS))
        tries = min(width, int(np.sqrt(width)) + 1)
        order = rng.random((self.n_trees, 2**depth, width)).argsort(axis=2)
        sides = rng.integers(0, 2, (self.n_trees // 2, self.units.max() + 1), dtype=bool)
        sides = sides.take(self.units[rows], axis=1)
        bags, tried = np.vstack([sides, ~sides]), order[:, :, :tries].astype(np.uint32, order="C")
        weights, total = self.root_weights**2, np.zeros((len(residuals), layers * n), np.float32)
        bins, scores = self.bins.reshape(-1, width), residuals * self.root_weights[rows]
        _grow(bins, self._by_column, rows.astype(np.uint32), scores, weights, bags, tried, total)
        total = combined(total, self.signs)
        if len(self.additive):
            by_row = np.ascontiguousarray(total.T)
            _remove_main_effects(self._by_column, self.additive, weights, by_row)
            total[:] = by_row.T
        return total

    @cached_property
    def _by_column(self) -> Ints:
        return np.ascontiguousarray(self.bins.reshape(-1, self.bins.shape[2]).T)


@compiled
def _remove_main_effects(bins: Ints, columns: Ints, weights: Floats, total: Floats) -> None:
    """Subtract each bin's mean. Steps in one variable are in the class, but not in its basis."""
    n, count = total.shape
    for column in columns:
        mass, means = np.full(_BINS, TINY32, np.float32), np.zeros((_BINS, count), np.float32)
        for i in range(n):
            where, weight = bins[column, i], weights[i]
            mass[where] += weight
            for r in range(count):
                means[where, r] += weight * total[i, r]
        means /= mass[:, None]
        for i in range(n):
            where = bins[column, i]
            for r in range(count):
                total[i, r] -= means[where, r]


@compiled
def _grow(
    bins: Ints,
    by_column: Ints,
    rows: Ints,
    scores: Floats,
    weights: Floats,
    bags: Bools,
    tried: Ints,
    total: Floats,
) -> None:
    """Set `total` to each row's mean prediction by the trees whose bag it is not in.

    Trees are complete, with node j's children at 2j and 2j + 1, and grow a level at a time.
    A leaf is sum(score) / sum(weight), and a split gains sum(score)^2 / sum(weight). The two sums
    are the parts of one complex number. A row's copies follow it at steps of `len(weights)`.
    """
    n, (n_trees, leaves, tries) = len(bins), tried.shape
    sums, value = np.empty((leaves, tries, _BINS), np.complex64), np.zeros(2 * leaves, np.float32)
    bag, node = np.empty(len(rows), np.uint32), np.empty(n, np.uint8)
    counted = np.empty(n, np.float32)
    for tree in range(n_trees):
        size, candidates = 0, tried[tree]
        counted[:] = 1 / n_trees
        for i in range(len(rows)):
            bag[size] = i
            size += bags[tree, i]
            for copy in range(np.int64(rows[i]), n, len(weights)):
                counted[copy] = 2 * (1 - bags[tree, i]) / n_trees
        for replicate in range(len(scores)):
            node[:] = 1
            first = 1
            while first < leaves:
                sums[first : 2 * first] = 0
                for member in bag[:size]:
                    row = rows[member]
                    at, both = node[row], complex(scores[replicate, member], weights[row])
                    for t in range(tries):
                        sums[at, t, bins[row, candidates[at, t]]] += np.complex64(both)
                for j in range(first, 2 * first):
                    best, cut, value[2 * j], value[2 * j + 1] = _best_split(sums[j])
                    _divide(node, np.uint8(j), by_column[candidates[j, best]], np.uint8(cut))
                first *= 2
            for i in range(n):
                total[replicate, i] += counted[i] * value[node[i]]


@compiled
def _divide(node: Ints, parent: np.uint8, column: Ints, cut: np.uint8) -> None:
    """A pass over all rows, which is quicker than finding the parent's since it takes bytes."""
    left, right = np.uint8(2 * parent), np.uint8(2 * parent + 1)
    for i in range(len(node)):
        child = right if column[i] > cut else left
        node[i] = child if node[i] == parent else node[i]


@compiled
def _best_split(sums: Floats) -> tuple[int, int, float, float]:
    """The candidate and bin that gain most, and the two children's values."""
    score, weight = 0.0, 0.0
    for b in range(_BINS):
        score += sums[0, b].real
        weight += sums[0, b].imag
    best, cut, best_score, best_weight = 0, _BINS, score, weight
    most = score * score / (weight + _PRIOR_ROWS) + _LEAST_GAIN
    for t in range(len(sums)):
        s, w = 0.0, 0.0
        for b in range(_BINS - 1):
            s += sums[t, b].real
            w += sums[t, b].imag
            left, right = w + _PRIOR_ROWS, weight - w + _PRIOR_ROWS
            gain = (s * s * right + (score - s) * (score - s) * left) / (left * right)
            if gain > _LEAST_RATIO * most:
                most, best, cut, best_score, best_weight = gain, t, b, s, w
    right_value = (score - best_score) / (weight - best_weight + _PRIOR_ROWS)
    return best, cut, best_score / (best_weight + _PRIOR_ROWS), right_value
