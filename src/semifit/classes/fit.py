"""One function of a class: the result of minimising a loss over it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

from semifit.arrays import Floats, Ints
from semifit.losses import Loss, Objective
from semifit.losses.expansion import Expansion


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """`objective` has the data on the `rows` that were fitted."""

    objective: Objective = field(repr=False)
    rows: Ints = field(repr=False)

    @property
    def nobs(self) -> int:
        """The number of rows fitted."""
        return len(self.rows)

    @property
    def family(self) -> Loss:
        """Its `shape` is the negative binomial's theta or the Tweedie power."""
        return self.objective.family

    @property
    def fittedvalues(self) -> Floats:
        """The fitted means on the rows that were fitted, in their order."""
        return self.local.mean.copy()

    @property
    @abstractmethod
    def leverages(self) -> Floats:
        """The weight of each row's response in its own fitted value."""

    @cached_property
    def local(self) -> Expansion:
        """The loss's score and curvature at the fit."""
        return self.objective.at(self._values() + self.objective.offset)

    @abstractmethod
    def _values(self) -> Floats:
        """The function on those rows, before the offset and the link."""
