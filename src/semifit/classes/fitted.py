"""A function from a spline class."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.classes.space import Space
from semifit.splines.quadratic import Solution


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
        return self._by_name(self._parametric @ self.solution.coefficients)

    @property
    def fittedvalues(self) -> Floats:
        """The values on the rows that were fitted, in their order."""
        return (self.space.design.matrix @ self.solution.coefficients)[self.rows]

    def predict(self, newdata: Any) -> Floats:
        """The values on a frame's rows, with NaN where a covariate is missing."""
        matrix, offset = self._columns(newdata, with_offset=False)
        return matrix @ self.solution.coefficients + offset

    def _columns(self, newdata: Any, with_offset: bool) -> tuple[Floats, Floats]:
        """The design on new rows, and the formula's offset, which is NaN on incomplete rows."""
        evaluator, offset, complete = self.space.frame.on(newdata, with_offset)
        if complete.all() and len(complete):
            return self.space.matrix(evaluator), offset
        matrix = np.zeros((len(complete), len(self.solution.coefficients)))
        offsets = np.full(len(complete), np.nan)
        if complete.any():
            matrix[complete], offsets[complete] = self.space.matrix(evaluator), offset
        return matrix, offsets

    @property
    def _parametric(self) -> Floats:
        return self.space.loadings(slice(len(self.space.frame.parametric.names)))

    def _by_name(self, values: Floats) -> pd.Series:
        names = self.space.frame.parametric.names
        return pd.Series(
            np.where(np.isin(range(len(names)), self.space.kept), values, np.nan), names
        )
