"""What a hunter is given, and what it returns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from semifit import limits
from semifit.arrays import Bools, Floats, Ints, root_mean_square, sums_by
from semifit.dependence import Correlation
from semifit.errors import DataError
from semifit.learners.covariates import Covariates
from semifit.solvers.projector import Projector

# A stratum holds from half this many rows to this many, unless they are tied.
_STRATUM_ROWS = 24
_MOST_INDICATORS = 50_000_000


@dataclass(frozen=True)
class Centring:
    """Takes functions of one covariate to what is left of them given the variables z.

    `projector` acts on rows multiplied by `root`. `expected` is the covariate's mean given z.
    """

    projector: Projector
    root: Floats
    expected: Floats

    def __call__(self, functions: Floats) -> Floats:
        """Rows of functions with unit variance, or zero where z determines them."""
        left = self.projector.residuals((functions * self.root).astype(np.float32))
        size = root_mean_square(left)
        kept = size > 0.03 * root_mean_square(functions * self.root)
        return np.asarray(left * kept / size / self.root, np.float32)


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

    def on(self, rows: Ints) -> Strata:
        return Strata(self.codes[rows], self.weights[rows])

    def centred(self, functions: Floats) -> Floats:
        sums, mass = (sums_by(v, self.codes) for v in (functions * self.weights, self.weights))
        return np.asarray(functions - sums[:, self.codes] / mass[self.codes])


@dataclass(frozen=True)
class Conditions:
    """What keeps a hunt clear of functions that the null class holds, but can only estimate.

    `centrings` are by column. `strata` are by variable, and hold rows in which it has about one law
    given z. Copy t of the rows is a conditional permutation: its row i takes variable j from row
    `permuted[t, j, i]`. The sum of any function over a row and its copies, with `signs`, has no
    part that depends on z alone.
    """

    centrings: Mapping[int, Centring]
    strata: Mapping[int, Strata]
    permuted: Ints
    signs: Floats


@dataclass(frozen=True)
class Task:
    """Find f such that the residuals have mean `root_weights * f(x)`.

    The other fields are the same in every replicate, and only guide the search.

    covariates : what f may depend on
    root_weights : of mean square one
    index : the null's linear predictor in units of the noise, if a function of the covariates
    spread : the size of each residual before the variance was modelled
    correlation : that of the residuals, with the units that must stay together
    projector : the projection onto the null class, whose functions are not worth finding
    covered : sets of variables, any function of which is in the null class
    seed : what the preparation draws from
    conditions : given when the null has `ml()` terms
    allowed : if given, f must be a sum of functions of these sets of variables
    """

    covariates: Covariates
    root_weights: Floats
    index: Floats | None
    spread: Floats
    correlation: Correlation
    projector: Projector
    covered: frozenset[frozenset[int]]
    seed: int
    conditions: Conditions | None = None
    allowed: frozenset[frozenset[int]] | None = None

    def worth_finding(self, variables: Collection[int]) -> bool:
        """Whether a function of those variables is allowed, and not covered."""
        return not any(group.issuperset(variables) for group in self.covered) and (
            self.allowed is None or any(group.issuperset(variables) for group in self.allowed)
        )

    def among(self, columns: Bools, variables: Collection[int]) -> Task:
        """The hunt for a function of those columns, and of the large factors among `variables`."""
        kept = np.flatnonzero(columns)
        conditions = self.conditions and replace(
            self.conditions,
            centrings={
                new: self.conditions.centrings[old]
                for new, old in enumerate(kept.tolist())
                if old in self.conditions.centrings
            },
        )
        factors = {own: codes for own, codes in self.covariates.factors.items() if own in variables}
        covariates = Covariates(
            self.covariates.values[kept], self.covariates.variable[kept], factors
        )
        return replace(self, covariates=covariates, conditions=conditions)

    def with_every_level(self) -> Task:
        """The hunt with an indicator for each level of the large factors."""
        seen = self.covariates
        if not seen.factors:
            return self
        kept = ~np.isin(seen.variable, list(seen.factors))
        counts = [int(codes.max()) + 1 for codes in seen.factors.values()]
        if sum(counts) > limits.COLUMNS or sum(counts) * len(self.root_weights) > _MOST_INDICATORS:
            raise DataError(
                f"A `hunter` sees an indicator for each level, and {sum(counts):,} levels in "
                f"{len(self.root_weights):,} rows are too many. The default hunter takes them."
            )
        levels = (codes == np.arange(codes.max() + 1)[:, None] for codes in seen.factors.values())
        variable = np.append(seen.variable[kept], np.repeat(list(seen.factors), counts))
        return replace(
            self, covariates=Covariates(np.vstack([seen.values[kept], *levels]), variable)
        )

    def with_permuted(self, columns: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
        """Values of shape (columns, n) as (1 + copies, n, columns), with the sign of each layer."""
        layers, signs = columns[None], np.ones(1, np.float32)
        if self.conditions:
            permuted = np.take_along_axis(
                layers, self.conditions.permuted[:, self.covariates.variable], 2
            )
            layers, signs = np.vstack([layers, permuted]), np.append(signs, self.conditions.signs)
        return np.ascontiguousarray(layers.transpose(0, 2, 1)), signs.astype(np.float32)


def combined(predictions: Floats, signs: Floats) -> Floats:
    """The signed sum over each row and its permuted copies, which follow it along the last axis."""
    if len(signs) == 1:
        return predictions
    return np.asarray(signs @ predictions.reshape(len(predictions), len(signs), -1))


class Hunter(Protocol):
    """A regression of residuals on the covariates, prepared for one task."""

    def on(self, rows: Ints) -> Hunter:
        """The same hunter for a subsample, whose rows are numbered afresh."""

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """From residuals on `rows`, shape (replicates, rows), f on all rows: (replicates, n)."""


class Scan(Protocol):
    """A part of the default hunter that searches where the dictionary is too coarse."""

    def on(self, rows: Ints) -> Scan: ...

    def __call__(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """As a `Hunter`, with each replicate's log odds of a misfit."""

    def likeliest(self, residuals: Floats) -> tuple[tuple[int, ...], Floats, float]:
        """The variables, the function and the log odds, for one vector on all rows."""


@dataclass(frozen=True)
class Multiplied:
    """Hunts for `multiplier * f(x)`, with a hunter whose task has the multiplier in its scale."""

    hunter: Hunter
    multiplier: Floats

    def on(self, rows: Ints) -> Multiplied:
        return Multiplied(self.hunter.on(rows), self.multiplier[rows])

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        return self.hunter(residuals, rows, rng) * self.multiplier
