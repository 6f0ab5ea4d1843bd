"""What every loss tells the formula, the words of a summary, and the checks."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np

from semifit.arrays import Bools, Floats

# Residuals under these shares of the response's spread are rounding error, or show separation.
EXACT, _SEPARATED = 1e-7, 1e-3


class Loss(ABC):
    """l(y, f), for a response and a linear predictor. Build on `Family` or on `Convex`."""

    # Whether the response is a share of trials; whether it piles up at 0, as counts do; and whether
    # the loss is least at its mean.
    proportion: ClassVar[bool] = False
    allows_zero: ClassVar[bool] = False
    targets_mean: ClassVar[bool] = False

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def subject(self, response: str, event: str | None) -> str:
        """What the predictor is a model of, such as "the log of the mean of y"."""

    @abstractmethod
    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        """Each row's loss, less that of a perfect fit. `rest` is a more exact 1 - mean."""

    @property
    def target(self) -> Hashable:
        """Two losses with the same one estimate the same function."""
        return self

    @property
    def known_dispersion(self) -> bool:
        return False

    def dispersed(self) -> Self:
        """The same loss, with a dispersion to estimate if it can have one."""
        return self

    def support(self, y: Floats) -> tuple[Bools, str]:
        """Which responses the loss allows, and the rule in words."""
        return np.isfinite(y), "finite"

    def mean(self, predictor: Floats) -> Floats:
        """The predictor, on the scale of the response."""
        return predictor

    def binary(self, y: Floats) -> bool:
        """Whether the response is 0 or 1, so that its mean fixes its variance."""
        return self.proportion and bool(((y == 0) | (y == 1)).all())

    def reproduces(self, y: Floats, predictor: Floats) -> bool:
        """Whether a fit leaves only rounding error, or has separated a binary response."""
        tolerance = _SEPARATED if self.binary(y) else EXACT
        return bool(np.abs(y - self.mean(predictor)).max() < tolerance * y.std())
