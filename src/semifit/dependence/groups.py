"""Rows that share a label, such as the visits of one subject."""

from typing import Any

import numpy as np

from semifit.dependence.base import Dependence, Rows
from semifit.errors import DataError


class Groups(Dependence):
    unit = "group"
    way_out = " With so few, put the grouping variable in the formula as a factor."

    @classmethod
    def read(cls, labels: Any, n: int) -> Dependence:
        """For a test with no formula: from a label for each of `n` rows, or from None."""
        if labels is None:
            return Rows.numbering(n)
        if np.shape(labels) != (n,):
            raise DataError(f"`groups` must have one label for each of the {n:,} rows.")
        codes = (groups := cls.of(np.asarray(labels))).codes
        if codes.min() < 0:
            raise DataError(f"`groups` is missing at row {codes.argmin()}, counting from 0.")
        return groups
