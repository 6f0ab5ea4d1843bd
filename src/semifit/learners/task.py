"""What a hunter is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from semifit.arrays import Bools, Floats, Ints, root_mean_square
from semifit.splines.smoother import Smoother


@dataclass(frozen=True)
class Covariates:
    """The hunt's columns, shape (columns, n). A factor has several, which share an `owner`."""

    values: Floats
    owner: Ints

    @cached_property
    def ranks(self) -> Floats:
        """Each column on (-1, 1) by its mid-ranks."""
        ranks = np.empty_like(self.values)
        for out, column in zip(ranks, self.values, strict=True):
            _, position, counts = np.unique(column, return_inverse=True, return_counts=True)
            out[:] = ((2 * np.cumsum(counts) - counts) / len(column) - 1)[position]
        return ranks


@dataclass(frozen=True)
class Centring:
    """Takes functions of one covariate to what is left of them given the variables z.

    `smoother` acts on rows multiplied by `root`. `expected` is the covariate's mean given z.
    """

    smoother: Smoother
    root: Floats
    expected: Floats

    def __call__(self, functions: Floats) -> Floats:
        """Rows of functions with unit variance, or zero where z determines them."""
        left = self.smoother.residuals((functions * self.root).astype(np.float32))
        size = root_mean_square(left)
        kept = size > 0.03 * root_mean_square(functions * self.root)
        return np.asarray(left * kept / size / self.root, np.float32)


@dataclass(frozen=True)
class Conditions:
    """What keeps a hunt clear of functions that the null class holds, but can only estimate.

    `centrings` are by column. Twin t of row i takes column j from row `twins[t, j, i]`. The sum of
    any function over a row and its twins, with `signs`, has no part that depends on z alone.
    """

    centrings: Mapping[int, Centring]
    twins: Ints
    signs: Floats


@dataclass(frozen=True)
class Task:
    """Find f such that the residuals have mean `scale * f(x)`. `scale` has mean square one.

    The other fields are the same in every replicate, and only guide the search.

    covariates : what f may depend on
    index : the null's linear predictor in units of the noise, if a function of the covariates
    spread : the size of each residual before the variance was modelled
    units : the group of each row
    correlation : that of two residuals in one group
    smoother : the projection onto the null class, whose functions are not worth finding
    covered : sets of owners, any function of which is in the null class
    seed : what the preparation draws from
    conditions : given when the null has `ml()` terms
    allowed : if given, f must be a sum of functions of these sets of owners
    """

    covariates: Covariates
    scale: Floats
    index: Floats | None
    spread: Floats
    units: Ints
    correlation: float
    smoother: Smoother
    covered: frozenset[frozenset[int]]
    seed: int
    conditions: Conditions | None = None
    allowed: frozenset[frozenset[int]] | None = None

    def among(self, columns: Bools) -> Task:
        """The hunt for a function of those columns alone."""
        kept = np.flatnonzero(columns)
        conditions = self.conditions and replace(
            self.conditions,
            centrings={
                new: self.conditions.centrings[old]
                for new, old in enumerate(kept.tolist())
                if old in self.conditions.centrings
            },
            twins=self.conditions.twins[:, kept],
        )
        covariates = Covariates(self.covariates.values[kept], self.covariates.owner[kept])
        return replace(self, covariates=covariates, conditions=conditions)

    def with_twins(self, columns: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
        """Values of shape (columns, n) as (1 + twins, n, columns), with the sign of each layer."""
        layers, signs = columns[None], np.ones(1, np.float32)
        if self.conditions:
            twins = np.take_along_axis(layers, self.conditions.twins, axis=2)
            layers, signs = np.vstack([layers, twins]), np.append(signs, self.conditions.signs)
        return np.ascontiguousarray(layers.transpose(0, 2, 1)), signs.astype(np.float32)


def combined(predictions: Floats, signs: Floats) -> Floats:
    """The signed sum over each row and its twins, which follow it along the last axis."""
    if len(signs) == 1:
        return predictions
    return np.asarray(signs @ predictions.reshape(len(predictions), len(signs), -1))


class Hunter(Protocol):
    """A regression of residuals on the covariates, prepared for one task."""

    def on(self, rows: Ints) -> Hunter:
        """The same hunter for a subsample, whose rows are numbered afresh."""

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """From residuals on `rows`, shape (replicates, rows), f on all rows: (replicates, n)."""


@dataclass(frozen=True)
class Multiplied:
    """Hunts for `multiplier * f(x)`, with a hunter whose task has the multiplier in its scale."""

    hunter: Hunter
    multiplier: Floats

    def on(self, rows: Ints) -> Multiplied:
        return Multiplied(self.hunter.on(rows), self.multiplier[rows])

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        return self.hunter(residuals, rows, rng) * self.multiplier
