"""A class that is known only by its projection."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.classes.blocks import Block
from semifit.classes.compiled import CompiledClass
from semifit.classes.engines import Native
from semifit.classes.fit import Fit
from semifit.classes.null import Addition, Description, Null
from semifit.errors import DataError, SemifitError
from semifit.formula.frame import ModelFrame
from semifit.formula.syntax import Node, variable
from semifit.learners.covariates import Covariates
from semifit.losses import Family, Objective
from semifit.solvers.design import Design, orthonormalise
from semifit.solvers.laplace import fit_family
from semifit.solvers.projector import DenseProjector, Projector
from semifit.streams import stream

# Local scoring takes at most this many steps, until the deviance moves by this share.
_STEPS, _CONVERGED = 25, 1e-8
# The share of pure noise that a class may fit and keep the test's level, if its projection is
# linear and if it is not. It is linear if sums of unit noise go through it to this error.
_MOST_ABSORBED, _MOST_ADAPTIVE, _LINEAR = 0.35, 0.08, 0.01
# A row's residual is taken to keep at least this share of its variance, however few are refitted.
_LEAST_RETAINED = 0.3
# A column lies in the class if the projection leaves under this share of its length.
_INSIDE = 1e-6


class ProjectedClass(CompiledClass):
    """A kind gives `accepts` and `project`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.frame.source.family, Family) and isinstance(self.engine, Native)):
            raise SemifitError(f"{self.name} takes no engine, quantile or supplied loss.")

    @property
    def name(self) -> str:
        return type(self if self.model is None else self.model).__name__

    def projected(self, target: Floats, weights: Floats, rows: Ints) -> Floats:
        """All three are given on `rows`, and so is the result."""
        whole = np.zeros((2, self.nobs))
        whole[:, rows] = target, weights
        try:
            fitted = np.asarray(self.project(whole[0], whole[1], rows).fittedvalues, np.float64)
        except Exception as error:
            raise SemifitError(f"{self.name}.project failed: {error!r}") from error
        if fitted.shape != rows.shape or not np.isfinite(fitted).all():
            raise SemifitError(
                "A projection's `fittedvalues` must be one finite number for each of `rows`."
            )
        return fitted

    def fit(self, rows: ArrayLike | None = None, method: str = "REML") -> Fit:
        return self._scored(self._objective(chosen := self._rows(rows)), chosen)

    def minimise(self, objective: Objective, start: Any = None) -> Fit:
        return self._scored(objective, np.arange(self.nobs))

    def _scored(self, objective: Objective, rows: Ints) -> Fit:
        """By local scoring."""
        local, family = objective.at(objective.start), objective.family
        for _ in range(1 if family.least_squares else _STEPS):
            working, before = local.predictor - objective.offset + local.residual, local
            values = self.projected(working, local.curvature, rows)
            local = objective.at(objective.offset + values)
            if not np.isfinite(local.deviance):
                raise DataError(f"The class's fit leaves the range of the family ({family}).")
            if abs(before.deviance - local.deviance) < _CONVERGED * local.deviance:
                break
        return _Fit(objective, rows, values, self.edf)

    def _with_shape(self, objective: Objective) -> Family:
        known = replace(objective, offset=self.minimise(objective).local.predictor)
        return fit_family(Design(np.empty((self.nobs, 0)), np.empty((0, 0))), known, "REML")[1]

    @cached_property
    def _noise(self) -> tuple[Floats, Floats]:
        """Two vectors of pure noise and their sum, and the projections of those."""
        noise = stream(self.frame.seed, "noise").standard_normal((2, self.nobs))
        noise = np.vstack([noise, noise.sum(axis=0)])
        return noise, self._each(noise, np.ones(self.nobs))

    def _each(self, vectors: Floats, weights: Floats) -> Floats:
        return np.array([self.projected(v, weights, np.arange(self.nobs)) for v in vectors])

    @property
    def edf(self) -> float:
        """The trace of the projection, from the share of pure noise that it fits."""
        noise, fitted = (each[:2] for each in self._noise)
        return self.nobs * max(float(np.sum(noise * fitted) / np.sum(noise**2)), 0.0)

    @property
    def blocks(self) -> list[Block]:
        reads: dict[Node, tuple[str, ...]] = {
            variable(name): (name,) for name in self.frame.predictors
        }
        return [Block(self.name, reads, self._noise[1][:2].T, 2, sampled=True)]

    def holds(self, block: Block, home: ModelFrame) -> bool:
        return not block.open and not self.outside(block.columns, np.ones((self.nobs, 1)))[0].size

    def outside(self, columns: Floats, weights: Floats) -> tuple[Ints, Floats]:
        """The weighted columns that are not in the class, and their residuals from it."""
        left = weights * (columns - self._each(columns.T, weights[:, 0] ** 2).T)
        sizes = np.linalg.norm([left, weights * columns], axis=1)
        return (added := np.flatnonzero(sizes[0] > _INSIDE * sizes[1])), left[:, added]

    def beyond(self, null: CompiledClass) -> Addition:
        raise SemifitError(
            f"{self.name} can only be the null: the hunt needs the alternative's terms."
        )

    def fit_null(self, seen: Covariates, addition: Addition, treatment: Floats | None) -> Null:
        (first, second, both), absorbed = self._noise[1], self.edf / self.nobs
        if absorbed > (
            _MOST_ABSORBED if np.std(both - first - second) < _LINEAR else _MOST_ADAPTIVE
        ):
            raise SemifitError(
                f"{self.name} fits {absorbed:.0%} of pure noise, too much for a valid "
                "test. For a flexible learner, write an `ml()` term and pass `learner=`."
            )
        fit = self._efficient_fit(seen)
        words = f"The regression function lies in the class {self.name}."
        return _Null(fit, Description(str(fit.family), words), self)


@dataclass(frozen=True, eq=False)
class _Fit(Fit):
    values: Floats
    edf: float

    @property
    def leverages(self) -> Floats:
        return np.full(self.nobs, self.edf / self.nobs)

    def _values(self) -> Floats:
        return self.values


@dataclass(frozen=True)
class _Null(Null):
    home: ProjectedClass

    def projector(self) -> Projector:
        n, weights = self.fit.nobs, self.root_weights
        constant = DenseProjector.of(np.ones((n, 1)), weights, np.zeros(1))
        return _Projector(
            self.home, self.home.edf, np.arange(n), weights.astype(np.float64), constant
        )

    def _beyond(self, columns: Floats, weights: Floats) -> tuple[Ints, Floats]:
        added, left = self.home.outside(columns, weights)
        kept, rotation = orthonormalise(left)
        return added[kept], left[:, kept] @ rotation


@dataclass(frozen=True)
class _Projector(Projector):
    """Every row is taken to have the average leverage. The hunt's many features are not projected,
    and it is guided as if the class held only the `constant`."""

    home: ProjectedClass
    edf: float
    rows: Ints
    root_weights: Floats
    constant: DenseProjector
    n_free: int = 1
    rank: int = 1

    def on(self, rows: Ints, share: float = 1.0) -> Projector:
        weights, constant = self.root_weights[rows], self.constant.on(rows)
        return replace(self, rows=self.rows[rows], root_weights=weights, constant=constant)

    def residuals(self, vectors: Floats) -> Floats:
        root = self.root_weights
        fitted = [root * self.home.projected(v / root, root**2, self.rows) for v in vectors]
        return np.asarray(vectors - np.reshape(fitted, vectors.shape), np.float32)

    def adjoint(self, vectors: Floats) -> Floats:
        """The plain statistic of the paper, which takes a debiased direction as it is."""
        return vectors

    def retained(self, vectors: sparse.csc_array | None = None) -> Floats:
        count = len(self.rows) if vectors is None else vectors.shape[0]
        return np.full(count, max(1 - self.edf / len(self.rows), _LEAST_RETAINED), np.float32)

    def coordinates(self, functions: Floats, rows: slice, root_weights: Floats) -> Floats:
        return self.constant.coordinates(functions, rows, root_weights)

    def absorbed(self, coordinates: Floats) -> Floats:
        return self.constant.absorbed(coordinates)
