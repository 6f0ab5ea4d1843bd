"""A user's function class, known only by its projection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.growth import OpenFit, refit
from semifit.classes.space import Space
from semifit.classes.spline_class import SplineClass
from semifit.errors import DataError, SemifitError
from semifit.families.convex import Convex
from semifit.formula.frame import model_frame
from semifit.splines.irls import Loss
from semifit.splines.smoother import Smoother

_FOLDS, _STEPS = 5, 25
# A class that absorbs more than this share of pure noise is cross-fitted.
_FLEXIBLE = 0.25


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
    """`positions` place the rows in use among the data's. Only a flexible class has `folds`."""

    model: Any
    data: Any
    positions: Ints
    folds: Ints | None = None
    absorbed: float = 0.0

    @classmethod
    def adopt(cls, model: Any, named: SplineClass, data: Any) -> tuple[SplineClass, "OwnClass"]:
        """`named` is the model's formula, compiled. Its terms give way to the class."""
        frame = named.frame
        if isinstance(frame.source.family, Convex):
            raise SemifitError("A class of your own goes with a family that has a mean.")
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
        own, rng = cls(model, data, frame.rows), np.random.default_rng(0)
        noise = rng.standard_normal(frame.n)
        absorbed = (
            noise @ own.project(noise, np.ones(frame.n), np.arange(frame.n)) / (noise @ noise)
        )
        if absorbed > _FLEXIBLE:
            units = np.arange(frame.n) if frame.groups is None else frame.groups
            own = replace(own, folds=(rng.permutation(units.max() + 1) % _FOLDS)[units])
        else:
            own = replace(own, absorbed=max(float(absorbed), 0.0))
        return replace(named, frame=model_frame(source)), own

    def project(self, target: Floats, weights: Floats, rows: Ints) -> Floats:
        """All three are given on `rows`, and so is the result."""
        whole = np.zeros((2, len(self.positions)))
        whole[:, rows] = target, weights
        try:
            if self.folds is None:
                fitted = np.asarray(self.model.project(*whole, rows).fittedvalues, np.float64)
            else:
                fitted, folds = np.empty(len(rows)), self.folds[rows]
                for fold in np.unique(folds):
                    predicted = self.model.project(*whole, rows[folds != fold]).predict(self.data)
                    fitted[folds == fold] = np.asarray(predicted)[
                        self.positions[rows[folds == fold]]
                    ]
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
        for _ in range(1 if loss.family.least_squares else _STEPS if self.folds is None else 4):
            working, before = local.predictor - loss.offset + local.residual, local
            local = loss.at(loss.offset + self.project(working, local.curvature, rows))
            if not np.isfinite(local.deviance):
                raise DataError(f"The class's fit leaves the range of the family ({loss.family}).")
            if abs(before.deviance - local.deviance) < 1e-8 * local.deviance:
                break
        return refit(space, replace(loss, offset=local.predictor), predictor=local.predictor)

    def smoother(self, scale: Floats) -> "Projector":
        column = scale.astype(np.float64)[:, None]
        return Projector(column, np.zeros(1), self, np.arange(len(scale)))


@dataclass(frozen=True)
class Projector(Smoother):
    """Stands in for a smoother matrix. Its one column is the rows' scale."""

    own: OwnClass
    rows: Ints

    def on(self, rows: Ints) -> "Projector":
        return replace(self, matrix=self.matrix[rows], rows=self.rows[rows])

    def residuals(self, vectors: Floats) -> Floats:
        scale = self.matrix[:, 0]
        fitted = [scale * self.own.project(v / scale, scale**2, self.rows) for v in vectors]
        return np.asarray(vectors - fitted, np.float32)

    def adjoint(self, vectors: Floats) -> Floats:
        """The plain statistic of the paper, which takes a debiased direction as it is."""
        return vectors

    def retained(self, loadings: Floats) -> Floats:
        """Every row is taken to have the average leverage."""
        leverage = self.own.absorbed * len(self.own.positions) / len(self.rows)
        return np.full(len(loadings), max(1 - leverage, 0.3), np.float32)
