"""The function class of a formula with parametric terms and smooths."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.blocks import Block
from semifit.classes.compiled import CompiledClass
from semifit.classes.engines import Native
from semifit.classes.gam.fit import ConvexFit, GamFit
from semifit.classes.gam.sandwich import borrowed_sandwich, induced_sandwich
from semifit.classes.gam.separation import checked_for_separation
from semifit.classes.null import Addition
from semifit.classes.splines.convex import fit_convex
from semifit.classes.splines.covered import covered_sets, spans
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.growth import fit_and_grow, refit, starting_space
from semifit.classes.splines.nesting import Container
from semifit.classes.splines.null import SplineNull
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import Term, build_terms, written_size
from semifit.classes.splines.words import describe
from semifit.errors import DataError, SemifitError, counted
from semifit.formula.covariates import hunted_covariates
from semifit.formula.frame import ModelFrame
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.learners.covariates import Covariates
from semifit.losses import LEAST_SQUARES, Convex, Family, Objective
from semifit.solvers.laplace import fit_family
from semifit.threads import one_blas_thread

_METHODS = {"REML": "REML", "GCV": "GCV", "GCV.Cp": "GCV"}


class SplineClass(CompiledClass):
    """Made by `function_class`. Levels, knots and transforms are fixed on all its rows."""

    batched = True

    @classmethod
    def accepts(cls, frame: ModelFrame, model: Any) -> bool:
        return True

    def __post_init__(self) -> None:
        super().__post_init__()
        loss, learned = self.frame.source.family, self.frame.learned
        if not isinstance(self.engine, Native) and (learned or isinstance(loss, Convex)):
            what = "`ml()` terms" if learned else f"the family {loss}"
            raise SemifitError(f"Only the native engine can fit {what}.")

    @cached_property
    def space(self) -> Space:
        if self.open:
            return starting_space(self.frame)
        smooths = self.frame.smooths
        sizes = [[written_size(margin, each) for margin in each.margins] for each in smooths]
        return build_space(self.frame, build_terms(self.frame, smooths, sizes))

    def project(
        self, target: ArrayLike, weights: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> SplineFit:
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
        own = self.frame.weights[chosen]
        w = own if weights is None else self._aligned(weights, "weights", chosen)
        if w.min() < 0 or w.max() == 0:
            raise DataError("`weights` must be 0 or more, and not all 0.")
        objective = Objective.plain(LEAST_SQUARES, z, w)
        with one_blas_thread():
            space = self._space_on(self._terms_for(objective, chosen), chosen[w > 0])
            return self.engine.fit(space, objective, chosen, "REML")

    def fit(self, rows: ArrayLike | None = None, method: str = "REML") -> GamFit:
        """Minimise the family's loss over the class, on all rows in use or on `rows`.

        `method` chooses the smoothness: "REML" or "GCV.Cp".
        """
        chosen, source = self._rows(rows), self.frame.source
        loss, objective = source.family, self._objective(chosen)
        if not isinstance(method, str) or method not in _METHODS:
            raise SemifitError(f'The method {method!r} is not supported. Use "REML" or "GCV.Cp".')
        if (isinstance(loss, Convex) or objective.family.estimated) and method != "REML":
            why = " to estimate its shape" * objective.family.estimated
            raise SemifitError(f'The family ({loss}) needs `method="REML"`{why}.')
        with one_blas_thread():
            if isinstance(loss, Convex):
                return self._fit_convex(loss, objective, chosen)
            fit = self._fit(objective, chosen, _METHODS[method])
        fit = checked_for_separation(fit) if loss.binary(objective.y) else fit
        errors = source.origin and source.origin.errors
        return replace(fit, sandwich=borrowed_sandwich(fit, errors, fit.scale)) if errors else fit

    def minimise(self, objective: Objective, start: SplineFit | None = None) -> SplineFit:
        """The bases of an open class grow until they no longer limit the fit."""
        if start is None:
            return self._first_fit(self.space, objective)
        return fit_and_grow(start.space, objective, start)

    @property
    def flexible(self) -> bool:
        return bool(self.frame.smooths)

    @property
    def n_free(self) -> int:
        return self.space.design.n_free

    @cached_property
    def covered(self) -> frozenset[frozenset[int]]:
        return covered_sets(self.space)

    def holds_everything(self, seen: Covariates) -> bool:
        if super().holds_everything(seen):
            return True
        return spans(self.space.design.matrix, number_rows(seen.columns, self.nobs))

    @property
    def blocks(self) -> list[Block]:
        return self._container.blocks

    def holds(self, block: Block, home: ModelFrame) -> bool:
        return self._container.holds(block, home)

    def fit_null(
        self, seen: Covariates, addition: Addition, treatment: Floats | None
    ) -> SplineNull:
        """Another engine fits the same loss, with its own bases of the sizes that were reached."""
        loss = self.frame.source.family
        if isinstance(loss, Convex):
            return self._convex_null(loss, seen)
        fit = self._efficient_fit(seen)
        description = describe(fit.space, fit.family)
        if not isinstance(self.engine, Native):
            fit = self.engine.fit(fit.space, fit.objective, fit.rows, "REML")
        return SplineNull(fit, description)

    def _convex_null(self, loss: Convex, seen: Covariates) -> SplineNull:
        frame, squares = self.frame, self._objective(np.arange(self.nobs))
        # Least squares sees an exact fit, which the spreading of ties would hide.
        self._checked(refit(self.space, squares))
        y = loss.tested_response(squares.y, frame.response.name, frame.seed)
        objective = replace(squares, y=y, dependence=frame.dependence)
        fit = fit_convex(self.space, loss, objective, seen.ranks, self._first_fit, grow=True)
        width = len(self._checked(fit).solution.coefficients)
        loss.check_null(squares.y, y, fit.local.predictor, frame.response.name, width)
        return SplineNull(fit, describe(fit.space, loss))

    @cached_property
    def _container(self) -> Container:
        return Container(self.space)

    def _with_shape(self, objective: Objective) -> Family:
        return fit_family(self.space.design, objective, "REML")[1]

    def _first_fit(self, space: Space, objective: Objective) -> SplineFit:
        return (fit_and_grow if self.open else refit)(space, objective)

    def _terms_for(self, objective: Objective, rows: Ints) -> tuple[Term, ...]:
        return self.space.terms

    def _debiased(self, space: Space, objective: Objective) -> tuple[SplineFit, frozenset[str]]:
        """A first fit for inference, and the columns whose coefficients mean nothing."""
        return refit(space, objective), frozenset()

    def _fit(self, objective: Objective, rows: Ints, method: str) -> GamFit:
        fit = self.engine.fit(self._space_on(self.space.terms, rows), objective, rows, method)
        return GamFit.of(fit, method, self.engine)

    def _fit_convex(self, loss: Convex, objective: Objective, rows: Ints) -> GamFit:
        space = self._space_on(self.space.terms, rows)
        whole = objective.on_all_rows(rows, self.nobs)
        undetermined: frozenset[str] = frozenset()

        def first(space: Space, working: Objective) -> SplineFit:
            nonlocal undetermined
            fit, undetermined = self._debiased(space, working)
            return fit

        fit = fit_convex(space, loss, whole, hunted_covariates(self.frame).ranks, first, grow=False)
        sandwich = induced_sandwich(fit, loss, whole)._replace(undetermined=undetermined)
        fields = (objective, rows, fit.space, fit.solution)
        return ConvexFit(*fields, engine=self.engine, sandwich=sandwich, loss=loss)

    def _space_on(self, terms: tuple[Term, ...], rows: Ints) -> Space:
        if terms is self.space.terms and np.bincount(rows, minlength=self.nobs).all():
            return self.space
        return build_space(self.frame, terms, rows)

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
