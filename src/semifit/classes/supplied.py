"""A user's function class, known only by its projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.engines.native import Native
from semifit.classes.splines.growth import OpenFit, refit
from semifit.classes.splines.space import Space
from semifit.classes.splines.spline_class import SplineClass
from semifit.errors import DataError, SemifitError
from semifit.formula.frame import model_frame
from semifit.losses.convex import Convex
from semifit.solvers.irls import Loss
from semifit.solvers.projector import Smoother
from semifit.streams import stream

_STEPS = 25
# The share of pure noise that a class may fit, if its projection is linear and if it is not.
_MOST_ABSORBED, _MOST_ADAPTIVE = 0.35, 0.08


def is_own_class(model: Any) -> bool:
    if isinstance(model, SplineClass) or not hasattr(model, "project"):
        return False
    if not isinstance(getattr(model, "formula", None), str) or not hasattr(model, "nobs"):
        raise SemifitError(
            "A class of your own needs `nobs`, and a `formula` such as 'y ~ x + z' that names the "
            "response and the covariates."
        )
    return True


@dataclass(frozen=True)
class OwnClass:
    """`absorbed` is the share of pure noise that the class fits."""

    model: Any
    absorbed: float = 0.0

    @classmethod
    def adopt(cls, model: Any, named: SplineClass, seed: int) -> tuple[SplineClass, OwnClass]:
        """`named` is the model's formula, compiled. Its terms give way to the class."""
        frame = named.frame
        if isinstance(frame.source.family, Convex) or not isinstance(named.engine, Native):
            raise SemifitError("A class of your own takes no engine, quantile or supplied loss.")
        if model.nobs != frame.n:
            raise DataError(
                f"The class has nobs = {model.nobs}, and the data have {frame.n:,} complete rows."
            )
        offsets = "".join(f" + {node.text}" for node in frame.terms.offsets)
        formula = f"{frame.terms.response.text} ~ 0{offsets}"
        excluded = ~np.isin(np.arange(frame.source.table.n), frame.rows)
        source = replace(
            frame.source, formula=formula, covariates=frame.covariates, excluded=excluded
        )
        own, noise = cls(model), stream(seed, "noise").standard_normal((2, frame.n))
        every = np.ones(frame.n), np.arange(frame.n)
        first, second, both = (own.project(each, *every) for each in (*noise, noise.sum(axis=0)))
        absorbed = float(np.sum(noise * [first, second]) / np.sum(noise**2))
        linear = np.std(both - first - second) < 0.01
        if absorbed > (_MOST_ABSORBED if linear else _MOST_ADAPTIVE):
            raise SemifitError(
                f"{type(model).__name__} fits {absorbed:.0%} of pure noise, too much for a valid "
                "test. For a flexible learner, write an `ml()` term and pass `learner=`."
            )
        return replace(named, frame=model_frame(source)), cls(model, max(absorbed, 0.0))

    def project(self, target: Floats, weights: Floats, rows: Ints) -> Floats:
        """All three are given on `rows`, and so is the result."""
        whole = np.zeros((2, self.model.nobs))
        whole[:, rows] = target, weights
        try:
            fitted = np.asarray(self.model.project(*whole, rows).fittedvalues, np.float64)
        except Exception as error:
            raise SemifitError(f"{type(self.model).__name__}.project failed: {error!r}") from error
        if fitted.shape != rows.shape or not np.isfinite(fitted).all():
            raise SemifitError(
                "A projection's `fittedvalues` must be one finite number for each of `rows`."
            )
        return fitted

    def fit(self, space: Space, loss: Loss) -> OpenFit:
        """By local scoring. The result enters the space, which has no columns, as an offset."""
        local, rows = loss.at(loss.family.start(loss.y, loss.weights)), np.arange(len(loss.y))
        for _ in range(1 if loss.family.least_squares else _STEPS):
            working, before = local.predictor - loss.offset + local.residual, local
            local = loss.at(loss.offset + self.project(working, local.curvature, rows))
            if not np.isfinite(local.deviance):
                raise DataError(f"The class's fit leaves the range of the family ({loss.family}).")
            if abs(before.deviance - local.deviance) < 1e-8 * local.deviance:
                break
        return refit(space, replace(loss, offset=local.predictor), predictor=local.predictor)

    def smoother(self, scale: Floats) -> Projector:
        constant = Smoother.of(np.ones((len(scale), 1)), scale, np.zeros(1))
        rows = np.arange(len(scale))
        return Projector(constant.root, constant.penalty, 1, self, rows, scale.astype(np.float64))


@dataclass(frozen=True)
class Projector(Smoother):
    """Stands in for a smoother matrix. Its `root` holds only the constant."""

    own: OwnClass
    rows: Ints
    scale: Floats

    def on(self, rows: Ints, share: float = 1.0) -> Projector:
        return replace(super().on(rows), rows=self.rows[rows], scale=self.scale[rows])

    def residuals(self, vectors: Floats) -> Floats:
        scale = self.scale
        fitted = [scale * self.own.project(v / scale, scale**2, self.rows) for v in vectors]
        return np.asarray(vectors - np.reshape(fitted, vectors.shape), np.float32)

    def adjoint(self, vectors: Floats) -> Floats:
        """The plain statistic of the paper, which takes a debiased direction as it is."""
        return vectors

    def retained(self, loadings: Floats) -> Floats:
        """Every row is taken to have the average leverage."""
        leverage = self.own.absorbed * self.own.model.nobs / len(self.rows)
        return np.full(len(loadings), max(1 - leverage, 0.3), np.float32)
