"""Functions from a spline class: projections and fits."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.classes.space import Space
from semifit.errors import DataError
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.splines.reml import Solution


@dataclass(frozen=True, eq=False)
class Projection:
    """The projection of a target onto a class. No link or offset is applied."""

    space: Space = field(repr=False)
    solution: Solution = field(repr=False)
    rows: Ints = field(repr=False)

    @property
    def nobs(self) -> int:
        """The number of rows fitted."""
        return len(self.rows)

    @property
    def edf(self) -> float:
        """The total effective degrees of freedom."""
        return float(self.solution.edf.sum())

    @property
    def params(self) -> pd.Series:
        """The parametric terms' coefficients, under R's names. Aliased columns get NaN."""
        space = self.space
        values = np.full(len(space.names), np.nan)
        values[space.kept] = space.rotation @ self.solution.coefficients[: len(space.kept)]
        names = space.frame.parametric.names
        return pd.Series(values[: len(names)], index=names)

    @property
    def fittedvalues(self) -> Floats:
        """The values on the rows that were fitted, in their order."""
        return (self.space.design.matrix @ self.solution.coefficients)[self.rows]

    def predict(self, newdata: Any) -> Floats:
        """The values on a frame's rows, with NaN where a covariate is missing."""
        return self._predictor(newdata, with_offset=False)

    def _predictor(self, newdata: Any, with_offset: bool) -> Floats:
        evaluator, offset, complete = self.space.frame.on(newdata, with_offset)
        values = np.full(len(complete), np.nan)
        if complete.any():
            values[complete] = self.space.matrix(evaluator) @ self.solution.coefficients + offset
        return values


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Projection):
    """The minimiser of a family's loss over a class. Values are on the response scale."""

    def __repr__(self) -> str:
        frame = self.space.frame
        return f"Fit({frame.terms.text!r}, {frame.source.family}, edf={self.edf:.2f})"

    @property
    def fittedvalues(self) -> Floats:
        """The fitted means on the rows that were fitted, in their order."""
        frame = self.space.frame
        return frame.source.family.mean(super().fittedvalues + frame.offset[self.rows])

    def predict(self, newdata: Any, offset: Any = None) -> Floats:
        """The means on a frame's rows, with NaN where a covariate is missing.

        Offsets are read from `newdata`. If the class got its offset as an array, pass `offset`.
        """
        source = self.space.frame.source
        predictor = self._predictor(newdata, with_offset=True)
        if offset is None and source.offset is not None:
            if not isinstance(source.offset, str):
                raise DataError("The offset was given as an array, so `predict` needs `offset=`.")
            offset = source.offset
        if offset is not None:
            predictor += as_numbers(Table(newdata).argument(offset, "offset")[0], "offset")
        return source.family.mean(predictor)
