"""What a hunter is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from semifit.arrays import Floats, Ints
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
    """

    covariates: Covariates
    scale: Floats
    index: Floats | None
    spread: Floats
    units: Ints
    correlation: float
    smoother: Smoother
    covered: frozenset[frozenset[int]]


class Hunter(Protocol):
    """A regression of residuals on the covariates, prepared for one task."""

    def on(self, rows: Ints) -> "Hunter":
        """The same hunter for a subsample, whose rows are numbered afresh."""

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """From residuals on `rows`, shape (replicates, rows), f on all rows: (replicates, n)."""
