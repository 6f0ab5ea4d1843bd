"""The function class of a formula with parametric terms and smooths."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semifit.arrays import Floats, Ints
from semifit.classes.engine import Engine
from semifit.classes.fitted import Projection
from semifit.classes.gam import GamFit
from semifit.classes.space import Space, build_space
from semifit.classes.terms import build_term
from semifit.errors import DataError, SemifitError, SemifitWarning, counted
from semifit.families.family import Family
from semifit.formula.frame import ModelFrame
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.splines.irls import Loss
from semifit.threads import one_blas_thread

_METHODS = {"REML": "REML", "GCV": "GCV", "GCV.Cp": "GCV"}


@dataclass(frozen=True, eq=False)
class SplineClass:
    """Made by `function_class`. Levels, knots and transforms are fixed on all its rows."""

    frame: ModelFrame
    engine: Engine

    def __repr__(self) -> str:
        return f"SplineClass({self.frame.title!r}, {self.frame.source.family}, nobs={self.nobs})"

    @property
    def nobs(self) -> int:
        """The number of rows in use: those that are complete and have a weight above 0."""
        return self.frame.n

    @cached_property
    def space(self) -> Space:
        return build_space(self.frame, [build_term(self.frame, s) for s in self.frame.smooths])

    def project(
        self, target: ArrayLike, weights: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> Projection:
        """Minimise sum w (target - f)^2 over the class, with smoothness chosen by REML.

        Parameters
        ----------
        target, weights : array
            One value for each row in use, or for each row of the original frame, whatever
            `rows` is. The default weights are the class's own.
        rows : array, optional
            Positions among the rows in use, or a mask over them. The default is all.
        """
        chosen = self._rows(rows)
        z = self._aligned(target, "target", chosen)
        w = (
            self.frame.weights[chosen]
            if weights is None
            else self._aligned(weights, "weights", chosen)
        )
        if w.min() < 0 or w.max() == 0:
            raise DataError("`weights` must be 0 or more, and not all 0.")
        loss = Loss(Family("gaussian", "identity"), z, w, np.zeros(len(z)), scale=None)
        with one_blas_thread():
            estimate = self.engine.fit(self._space_on(chosen[w > 0]), loss, chosen, "REML")
        return Projection(estimate.space, estimate.solution, chosen)

    def fit(self, rows: ArrayLike | None = None, method: str = "REML") -> GamFit:
        """Minimise the family's loss over the class, on all rows in use or on `rows`.

        `method` chooses the smoothness: "REML" or "GCV.Cp".
        """
        chosen, frame, family = self._rows(rows), self.frame, self.frame.source.family
        if not isinstance(method, str) or method not in _METHODS:
            raise SemifitError(f'The method {method!r} is not supported. Use "REML" or "GCV.Cp".')
        if family.estimated and method != "REML":
            raise SemifitError(
                f'The family ({family}) needs `method="REML"` to estimate its shape.'
            )
        y, weights, offset = (v[chosen] for v in (frame.response.y, frame.weights, frame.offset))
        loss = Loss(family, y, weights, offset, 1.0 if family.known_scale else None)
        with one_blas_thread():
            found = self.engine.fit(self._space_on(chosen), loss, chosen, _METHODS[method])
        loss = replace(loss, family=found.family)
        fit = GamFit(
            found.space, found.solution, chosen, loss, _METHODS[method], self.engine, found.reported
        )
        if family.binary(y) and family.reproduces(y, fit.predict(link=True)):
            message = f"The model separates `{frame.response.name}`, so no finite fit is best."
            warnings.warn(message, SemifitWarning, stacklevel=2)
        return fit

    def _space_on(self, rows: Ints) -> Space:
        whole = np.bincount(rows, minlength=self.nobs).all()
        return self.space if whole else build_space(self.frame, self.space.terms, rows)

    def _rows(self, rows: Any) -> Ints:
        try:
            chosen: Ints = np.arange(self.nobs)[slice(None) if rows is None else np.asarray(rows)]
        except (IndexError, ValueError):
            chosen = np.empty(0, np.intp)
        if chosen.ndim != 1 or not len(chosen):
            raise DataError(
                f"`rows` must pick some of the {self.nobs:,} rows in use, by position or by a mask."
            )
        return chosen

    def _aligned(self, given: Any, name: str, rows: Ints) -> Floats:
        table = self.frame.source.table
        if self.nobs < table.n and np.shape(given) == (self.nobs,):
            table = Table({name: np.asarray(given)})
        else:
            rows = self.frame.rows[rows]
        values = as_numbers(table.argument(given, name)[0], name)[rows]
        if bad := np.count_nonzero(~np.isfinite(values)):
            raise DataError(f"`{name}` is missing or infinite in {counted(bad, 'row')}.")
        return values
