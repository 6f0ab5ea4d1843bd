"""A function from a spline class."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, row_blocks
from semifit.classes.fit import Fit
from semifit.classes.splines.space import Space
from semifit.errors import warn
from semifit.formula.frame import ModelFrame
from semifit.losses import Objective
from semifit.solvers.design import Design
from semifit.solvers.quadratic import Solution
from semifit.summary import listed

# New rows are predicted at least so many at a time, which trades memory for fewer calls.
_LEAST_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class SplineFit(Fit):
    """`reported` has figures that another library computed itself, such as its "edf"."""

    space: Space = field(repr=False)
    solution: Solution = field(repr=False)
    reported: dict[str, float] = field(default_factory=dict, repr=False)

    @classmethod
    def whole(cls, space: Space, solution: Solution, objective: Objective) -> SplineFit:
        return cls(objective, np.arange(space.frame.n), space, solution)

    @property
    def frame(self) -> ModelFrame:
        return self.space.frame

    @property
    def design(self) -> Design:
        return self.space.design.on(self.rows)

    @property
    def leverages(self) -> Floats:
        return self.local.curvature * self.design.variances(self.solution.covariance)

    @property
    def edf(self) -> float:
        """The total effective degrees of freedom."""
        return float(self.solution.edf.sum())

    @property
    def params(self) -> pd.Series:
        """The parametric terms' coefficients, under R's names. Aliased columns get NaN."""
        return self._by_name(self._parametric @ self.solution.coefficients)

    def _values(self) -> Floats:
        return (self.space.design.matrix @ self.solution.coefficients)[self.rows]

    def predict(self, newdata: Any) -> Floats:
        """The values on a frame's rows, with no link or offset. NaN marks a missing covariate.

        They are also NaN, with a warning, where the rows that were fitted do not determine them.
        """
        return self._on(newdata, with_offset=False)[0]

    def _on(
        self, newdata: Any, with_offset: bool, errors: Callable[[Floats], Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """The values on new rows, and their `errors`, which is a function of the design's rows."""
        space, coefficients = self.space, self.solution.coefficients
        evaluator, offset, complete = space.frame.on(newdata, with_offset)
        (values, spreads), places = np.full((2, len(complete)), np.nan), np.flatnonzero(complete)
        undetermined, causes = 0, np.zeros(len(space.aliased), bool)
        for rows in row_blocks(evaluator.n, len(coefficients), _LEAST_BLOCK):
            matrix, broken = space.aliasing.on_new_rows(space.columns(evaluator.on(rows)))
            lost = broken.any(axis=1)
            values[places[rows]] = np.where(lost, np.nan, matrix @ coefficients + offset[rows])
            spreads[places[rows]] = errors(matrix) if errors else np.nan
            undetermined, causes = undetermined + int(lost.sum()), causes | broken.any(axis=0)
        if undetermined:
            names = [f"`{space.aliased[j]}`" for j in np.flatnonzero(causes)]
            warn(
                f"No estimate at {undetermined:,} of the {len(complete):,} rows: they depend on "
                f"{listed(names)}, which the fitted rows do not determine, as when a level or a "
                "cell has no rows. They are NaN."
            )
        return values, spreads

    @property
    def _parametric(self) -> Floats:
        return self.space.loadings(slice(len(self.frame.parametric.names)))

    def _by_name(self, values: Floats) -> pd.Series:
        names = self.frame.parametric.names
        kept = np.isin(range(len(names)), self.space.aliasing.kept)
        return pd.Series(np.where(kept, values, np.nan), names)
