"""A user's own `FunctionClass`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import Ints
from semifit.classes.projected import ProjectedClass
from semifit.classes.protocol import Fitted
from semifit.errors import DataError
from semifit.formula.frame import ModelFrame, model_frame


class SuppliedClass(ProjectedClass):
    @classmethod
    def accepts(cls, frame: ModelFrame, model: Any) -> bool:
        return model is not None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model.nobs not in (self.nobs, len(self._complete)):
            raise DataError(
                f"The class has nobs = {self.model.nobs}, and the data have "
                f"{self.nobs:,} complete rows."
            )

    @cached_property
    def _complete(self) -> Ints:
        """The rows that its formula alone would use. A test may lose more, to other columns."""
        if self.model.nobs == self.nobs:
            return self.frame.rows
        return model_frame(
            replace(self.frame.source, covariates=None, dependence={}, excluded=None)
        ).rows

    def project(self, target: Any, weights: Any, rows: Any) -> Fitted:
        if self.model.nobs != self.nobs:
            places, given = np.searchsorted(self._complete, self.frame.rows), (target, weights)
            target, weights = (np.bincount(places, each, self.model.nobs) for each in given)
            rows = places[rows]
        fitted: Fitted = self.model.project(target, weights, rows)
        return fitted
