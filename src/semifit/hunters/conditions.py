"""What keeps a hunt to functions with mean zero given the arguments z of an `ml()` term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from semifit.arrays import Floats, Ints, root_mean_square, sums_by
from semifit.learners.covariates import Covariates
from semifit.solvers.projector import Projector
from semifit.streams import stream

# The most rows in a stratum, ties aside, and those among which a variable is permuted. Fewer are
# more alike in z, but leave less variation.
_STRATUM_ROWS, _NEIGHBOURS = 24, 12
# z determines a function that keeps under the first share of its size, and a large factor that
# varies within strata on under the second share of the rows.
_LEAST_LEFT, _LEAST_MIXED = 0.03, 0.08
DECIMALS = 9  # Values of E(x | z) that agree to this many differ by rounding, and are tied.
_LEAST_STRETCH = 1e-3  # Columns that say nothing of a factor's levels still break ties.


@dataclass(frozen=True)
class Centring:
    """Takes functions of one covariate to what is left of them given z."""

    projector: Projector
    root_weights: Floats

    def __call__(self, functions: Floats) -> Floats:
        """Rows of functions with unit variance, or zero where z determines them."""
        weighted = functions * self.root_weights
        left = self.projector.residuals(weighted.astype(np.float32))
        size = root_mean_square(left)
        kept = size > _LEAST_LEFT * root_mean_square(weighted)
        return np.asarray(left * kept / size / self.root_weights, np.float32)


@dataclass(frozen=True)
class Strata:
    """Small sets of rows that are near in `points`, with each row's weight."""

    codes: Ints
    weights: Floats

    @classmethod
    def near(cls, points: Floats, weights: Floats) -> Strata:
        """The leaves of a k-d tree, which never parts equal points."""
        tree, codes = cKDTree(points, _STRATUM_ROWS), np.empty(len(points), np.intp)
        nodes, count = [tree.tree], 0
        while nodes:
            if (node := nodes.pop()).lesser is None:
                codes[node.indices], count = count, count + 1
            else:
                nodes += [node.lesser, node.greater]
        return cls(codes, weights.astype(np.float32))

    @classmethod
    def for_factor(cls, levels: Ints, z: Floats, weights: Floats) -> Strata:
        """Each column of z counts as much as it tells the levels apart."""
        counts = np.bincount(levels)
        between = sums_by(z.T, levels) ** 2 @ (1 / counts)
        share = (between - len(counts)) / (len(levels) - len(counts) + 1)
        points = np.column_stack([z * (share.clip(0) + _LEAST_STRETCH), np.zeros(len(z))])
        return cls.near(points, weights)

    def mix(self, levels: Ints) -> bool:
        """Whether a large factor varies within the strata."""
        first = levels[np.unique(self.codes, return_index=True)[1]]
        return bool(np.mean(levels != first[self.codes]) > _LEAST_MIXED)

    def on(self, rows: Ints) -> Strata:
        return Strata(self.codes[rows], self.weights[rows])

    def centred(self, functions: Floats) -> Floats:
        sums, mass = (sums_by(v, self.codes) for v in (functions * self.weights, self.weights))
        return np.asarray(functions - sums[:, self.codes] / mass[self.codes])


@dataclass(frozen=True)
class Conditions:
    """`centrings` are by column. `strata` are by variable, which has about one law in each.

    Copy t of the rows is a conditional permutation: its row i takes variable j from row
    `permuted[t, j, i]`. A function's sum over a row and its copies, with `signs`, has no part that
    depends on z alone.
    """

    centrings: Mapping[int, Centring]
    strata: Mapping[int, Strata]
    permuted: Ints
    signs: Floats


def permutations(
    seen: Covariates, sets: Sequence[frozenset[int]], keys: Mapping[int, Floats | Ints], seed: int
) -> tuple[Ints, Floats]:
    """Copies of the rows in which each variable outside a set comes from a row with a similar key.

    One set gets two copies. Two sets get each one's copy and their joint one, with opposite signs.
    """
    n, rng = seen.values.shape[1], stream(seed, "twins")

    def shuffled(sources: Ints, variables: frozenset[int]) -> Ints:
        sources = sources.copy()
        for variable in sorted(seen.variables - variables):
            key = keys.get(variable, np.zeros(n)).round(DECIMALS)
            order = np.lexsort(np.array([rng.random(n), key]))
            mixed = order[np.argsort(np.arange(n) // _NEIGHBOURS + rng.random(n))]
            sources[variable, mixed] = sources[variable, np.roll(mixed, 1)]
        return sources

    same = np.tile(np.arange(n, dtype=np.int32), (max(seen.variables) + 1, 1))
    if len(sets) > 1:
        first, second = shuffled(same, sets[0]), shuffled(same, sets[1])
        return np.array([first, second, shuffled(first, sets[1])]), np.array([-1, -1, 1])
    copies = [shuffled(same, variables) for variables in (*sets, *sets)]
    return np.array(copies, np.int32).reshape(-1, *same.shape), np.full(len(copies), -0.5)


def combined(predictions: Floats, signs: Floats) -> Floats:
    """The signed sum over each row and its permuted copies, which follow it along the last axis."""
    if len(signs) == 1:
        return predictions
    return np.asarray(signs @ predictions.reshape(len(predictions), len(signs), -1))
