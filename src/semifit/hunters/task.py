"""What a hunter is given, and what it returns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from semifit import limits
from semifit.arrays import Bools, Floats, Ints
from semifit.dependence import Correlation
from semifit.errors import DataError
from semifit.hunters.conditions import Centring, Conditions
from semifit.learners.covariates import Covariates, polynomials
from semifit.solvers.projector import Projector

# Added to the weights that standardise features, which stay bounded where a fit is separated.
WEIGHT_FLOOR = 0.01
_MOST_INDICATORS = 50_000_000  # Entries, which take 400 MB.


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

    @property
    def centrings(self) -> Mapping[int, Centring]:
        return self.conditions.centrings if self.conditions else {}

    def polynomials(self, degree: int) -> Floats:
        """In each column's ranks, and centred given z: shape (columns, degree, n)."""
        curves = polynomials(self.covariates.ranks, self.root_weights**2 + WEIGHT_FLOOR, degree)
        for column, centring in self.centrings.items():
            curves[column] = centring(curves[column])
        return curves

    def worth_finding(self, variables: Collection[int]) -> bool:
        """Whether a function of those variables is allowed, and not covered."""
        return not any(group.issuperset(variables) for group in self.covered) and (
            self.allowed is None or any(group.issuperset(variables) for group in self.allowed)
        )

    def among(self, columns: Bools, variables: Collection[int]) -> Task:
        """The hunt for a function of those columns, and of the large factors among `variables`."""
        seen, kept = self.covariates, np.flatnonzero(columns).tolist()
        centrings = {kept.index(j): each for j, each in self.centrings.items() if j in kept}
        conditions = self.conditions and replace(self.conditions, centrings=centrings)
        factors = {own: codes for own, codes in seen.factors.items() if own in variables}
        covariates = Covariates(seen.values[kept], seen.variable[kept], factors)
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
        values = np.vstack([seen.values[kept], *levels])
        variable = np.append(seen.variable[kept], np.repeat(list(seen.factors), counts))
        return replace(self, covariates=Covariates(values, variable))

    def with_permuted(self, columns: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
        """Values of shape (columns, n) as (1 + copies, n, columns), with the sign of each layer."""
        layers, signs = columns[None], np.ones(1, np.float32)
        if self.conditions:
            sources = self.conditions.permuted[:, self.covariates.variable]
            layers = np.vstack([layers, np.take_along_axis(layers, sources, 2)])
            signs = np.append(signs, self.conditions.signs)
        return np.ascontiguousarray(layers.transpose(0, 2, 1)), signs.astype(np.float32)


class Hunter(Protocol):
    """A regression of residuals on the covariates, prepared for one task."""

    def on(self, rows: Ints) -> Hunter:
        """The same hunter for a subsample, whose rows are numbered afresh."""

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """From residuals on `rows`, shape (replicates, rows), f on all rows: (replicates, n)."""


# For each replicate: the likeliest function on all rows, its log odds and its variables.
type Found = tuple[Floats, Floats, Sequence[Sequence[int]]]


class Scan(Protocol):
    """A part of the default hunter that searches where the dictionary is too coarse."""

    def on(self, rows: Ints) -> Scan: ...

    def __call__(self, residuals: Floats, rows: Ints) -> Found: ...


@dataclass(frozen=True)
class Multiplied:
    """Hunts for `multiplier * f(x)`, with a hunter whose root weights hold the multiplier."""

    hunter: Hunter
    multiplier: Floats

    def on(self, rows: Ints) -> Multiplied:
        return Multiplied(self.hunter.on(rows), self.multiplier[rows])

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        return self.hunter(residuals, rows, rng) * self.multiplier
