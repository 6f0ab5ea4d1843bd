"""What every function class offers."""

from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from semifit.arrays import Floats


class Fitted(Protocol):
    """One function from a class."""

    @property
    def fittedvalues(self) -> Floats:
        """Its values on the rows that it was fitted to."""

    def predict(self, newdata: Any) -> Floats:
        """Its values on the rows of a frame."""


@runtime_checkable
class FunctionClass(Protocol):
    """A linear space of functions of the covariates, with a weighted projection onto it."""

    @property
    def nobs(self) -> int:
        """The number of rows that the class was compiled on."""

    def project(
        self, target: ArrayLike, weights: ArrayLike | None = None, rows: ArrayLike | None = None
    ) -> Fitted:
        """The function f that minimises sum w (target - f)^2, regularised."""

    def fit(self, rows: ArrayLike | None = None) -> Fitted:
        """The function that minimises the family's loss, regularised."""
