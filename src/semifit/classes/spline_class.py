"""The function class of a formula with parametric terms and smooths."""

import warnings
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semifit.arrays import Floats, Ints
from semifit.classes.fitted import Fit, Projection
from semifit.classes.space import Space, build_space, build_term
from semifit.errors import DataError, FormulaError, SemifitError, SemifitWarning, counted
from semifit.families import as_family
from semifit.formula.frame import ModelFrame, Source, model_frame
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.splines.irls import Loss, minimise
from semifit.splines.reml import Problem
from semifit.threads import one_blas_thread

_DEFAULT_K = 10


@dataclass(frozen=True, eq=False)
class SplineClass:
    """Made by `function_class`. Levels, knots and transforms are fixed on all its rows."""

    frame: ModelFrame

    def __repr__(self) -> str:
        return (
            f"SplineClass({self.frame.terms.text!r}, {self.frame.source.family}, nobs={self.nobs})"
        )

    @property
    def nobs(self) -> int:
        """The number of rows in use: those that are complete and have a weight above 0."""
        return self.frame.n

    @cached_property
    def space(self) -> Space:
        frame = self.frame
        terms = [build_term(frame, s, s.k or _DEFAULT_K, s.basis) for s in frame.smooths]
        return build_space(frame, terms)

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
        with one_blas_thread():
            space = self._space_on(chosen[w > 0])
            solution = Problem(space.design.on(chosen), z, w, scale=None).solve()
        return Projection(space, solution, chosen)

    def fit(self, rows: ArrayLike | None = None) -> Fit:
        """Minimise the family's loss over the class, on all rows in use or on `rows`."""
        chosen, frame = self._rows(rows), self.frame
        family, y, offset = frame.source.family, frame.response.y[chosen], frame.offset[chosen]
        scale = 1.0 if family.known_scale or family.binary(y) else None
        with one_blas_thread():
            space = self._space_on(chosen)
            design = space.design.on(chosen)
            solution = minimise(design, Loss(family, y, frame.weights[chosen], offset, scale))
        if family.binary(y) and family.reproduces(
            y, design.matrix @ solution.coefficients + offset
        ):
            message = f"The model separates `{frame.response.name}`, so no finite fit is best."
            warnings.warn(message, SemifitWarning, stacklevel=2)
        return Fit(space, solution, chosen)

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


def function_class(
    formula: str,
    data: Any,
    family: Any = "gaussian",
    weights: Any = None,
    offset: Any = None,
    engine: str = "native",
) -> SplineClass:
    """Compile an R formula to a linear space of functions with a weighted projection.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"y ~ s(x1) + log(x2) + g"``. It is parsed, never executed.
    data : pandas or polars frame
        Rows with a missing value in a used column, or with weight 0, are dropped.
    family : str or statsmodels family
        As R spells it: ``"binomial"``, ``"Gamma(link='log')"``.
    weights, offset : column name or array, optional
        Prior weights, and an offset on the link scale.
    engine : {"native"}
        What does the fitting.

    Examples
    --------
    >>> import pandas as pd, semifit as sf
    >>> data = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> sf.function_class("y ~ x", data).fit().params.round(6).to_dict()
    {'(Intercept)': 1.0, 'x': 2.0}
    """
    weights, offset = copy(weights), copy(offset)
    if engine != "native":
        raise SemifitError(f'The engine {engine!r} is not supported. Use "native".')
    if not isinstance(formula, str):
        raise FormulaError(f"The formula must be text; got {type(formula).__name__}.")
    return SplineClass(
        model_frame(Source(formula, Table(data), as_family(family), weights, offset))
    )
