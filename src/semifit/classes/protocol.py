"""All that a function class must have."""

from typing import Any, Protocol, runtime_checkable

from semifit.arrays import Floats


class Fitted(Protocol):
    @property
    def fittedvalues(self) -> Floats:
        """One function's values on the rows that it was fitted to."""


@runtime_checkable
class FunctionClass(Protocol):
    """A linear space of functions of the covariates, with a weighted projection onto it.

    `function_class` makes one from a formula. Any object with these three members is one too, and
    serves in `gof_test` and `multisplit`, as the null of `compare_models`, and as the pilot of
    `outrigger` and `local_polynomial`.
    """

    @property
    def formula(self) -> str:
        """Names the response and the covariates, as in ``"y ~ x + z"``."""

    @property
    def nobs(self) -> int:
        """The number of rows in use: those that are complete and have a weight above 0."""

    def project(self, target: Any, weights: Any, rows: Any) -> Fitted:
        """The function f that minimises sum w (target - f)^2 over `rows`, perhaps regularised.

        `target` and `weights` cover all the rows in use. The result's `fittedvalues` cover `rows`.
        """
