"""The function class of a formula with parametric terms, smooths and `ml()` terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semifit.arrays import Floats, Ints
from semifit.classes.engines.native import Engine, Native
from semifit.classes.gam.borrowed import with_errors
from semifit.classes.gam.fit import GamFit
from semifit.classes.gam.sandwich import RobustFit, induced_sandwich, sandwich
from semifit.classes.gam.separation import checked_for_separation
from semifit.classes.learned.learning import learn
from semifit.classes.learned.nuisance import with_debiased_coefficients
from semifit.classes.splines.convex import fit_convex
from semifit.classes.splines.fit import Projection
from semifit.classes.splines.growth import OpenFit, refit
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import Term, build_terms, written_size
from semifit.errors import DataError, SemifitError, counted
from semifit.formula.covariates import hunted_covariates
from semifit.formula.frame import ModelFrame
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.losses.convex import Convex
from semifit.losses.family import Family
from semifit.solvers.irls import Loss
from semifit.threads import one_blas_thread

_METHODS = {"REML": "REML", "GCV": "GCV", "GCV.Cp": "GCV"}


@dataclass(frozen=True, eq=False)
class SplineClass:
    """Made by `function_class`. Levels, knots and transforms are fixed on all its rows."""

    frame: ModelFrame
    engine: Engine

    def __post_init__(self) -> None:
        source = self.frame.source
        if source.learner is not None and not self.frame.learned:
            raise SemifitError("`learner` is for `ml()` terms, and the formula has none.")
        if not isinstance(self.engine, Native) and (self.frame.learned or self._convex):
            what = "`ml()` terms" if self.frame.learned else f"the family {source.family}"
            raise SemifitError(f"Only the native engine can fit {what}.")

    @property
    def _convex(self) -> bool:
        return isinstance(self.frame.source.family, Convex)

    def __repr__(self) -> str:
        return f"SplineClass({self.frame.title!r}, {self.frame.source.family}, nobs={self.nobs})"

    @property
    def nobs(self) -> int:
        """The number of rows in use: those that are complete and have a weight above 0."""
        return self.frame.n

    @cached_property
    def space(self) -> Space:
        smooths = self.frame.smooths
        sizes = [[written_size(margin, each) for margin in each.margins] for each in smooths]
        return build_space(self.frame, build_terms(self.frame, smooths, sizes))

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
            terms = self.space.terms
            if self.frame.learned:
                terms = learn(self.space, loss.on_all_rows(chosen, self.nobs)).space.terms
            estimate = self.engine.fit(self._space_on(terms, chosen[w > 0]), loss, chosen, "REML")
        return Projection(estimate.space, estimate.solution, chosen)

    def fit(self, rows: ArrayLike | None = None, method: str = "REML") -> GamFit:
        """Minimise the family's loss over the class, on all rows in use or on `rows`.

        `method` chooses the smoothness: "REML" or "GCV.Cp".
        """
        chosen, frame, family = self._rows(rows), self.frame, self.frame.source.family
        if not isinstance(method, str) or method not in _METHODS:
            raise SemifitError(f'The method {method!r} is not supported. Use "REML" or "GCV.Cp".')
        if (self._convex or family.estimated) and method != "REML":
            why = " to estimate its shape" if family.estimated else ""
            raise SemifitError(f'The family ({family}) needs `method="REML"`{why}.')
        y, weights, offset = (v[chosen] for v in (frame.response.y, frame.weights, frame.offset))
        loss = Loss(family, y, weights, offset, 1.0 if family.known_scale else None)
        with one_blas_thread():
            fit = (
                self._fit_convex(loss, chosen)
                if self._convex
                else self._fit(loss, chosen, _METHODS[method])
            )
        fit = checked_for_separation(fit) if family.binary(y) else fit
        errors = frame.source.origin and frame.source.origin.errors
        return with_errors(fit, errors) if errors else fit

    def _fit(self, loss: Loss, rows: Ints, method: str) -> GamFit:
        terms = self.space.terms
        if self.frame.learned:
            learned = learn(self.space, loss.on_all_rows(rows, self.nobs))
            learned, undetermined = with_debiased_coefficients(learned)
            terms = learned.space.terms
        found = self.engine.fit(self._space_on(terms, rows), loss, rows, method)
        loss = replace(loss, family=found.family)
        fields = (found.space, found.solution, rows, loss, method, self.engine, found.reported)
        if not self.frame.learned:
            return GamFit(*fields)
        design = found.space.design.on(rows)
        local = loss.at(design.matrix @ found.solution.coefficients + loss.offset)
        return RobustFit(*fields, sandwich(design, found.solution, local), undetermined)

    def _fit_convex(self, loss: Loss, rows: Ints) -> GamFit:
        space, whole = self._space_on(self.space.terms, rows), loss.on_all_rows(rows, self.nobs)
        undetermined: frozenset[str] = frozenset()

        def first(space: Space, working: Loss) -> OpenFit:
            nonlocal undetermined
            if not self.frame.learned:
                return refit(space, working)
            fit, undetermined = with_debiased_coefficients(learn(space, working))
            return fit

        fit = fit_convex(space, whole, hunted_covariates(self.frame), first, grow=False)
        covariance = induced_sandwich(fit.space.design, fit.solution, fit.local, whole)
        return RobustFit(
            fit.space, fit.solution, rows, loss, "REML", self.engine, {}, covariance, undetermined
        )

    def _space_on(self, terms: tuple[Term, ...], rows: Ints) -> Space:
        whole = np.bincount(rows, minlength=self.nobs).all()
        if whole and terms is self.space.terms:
            return self.space
        return build_space(self.frame, terms, rows)

    def _rows(self, rows: Any) -> Ints:
        try:
            chosen: Ints = np.arange(self.nobs)[slice(None) if rows is None else np.asarray(rows)]
        except IndexError, ValueError:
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
