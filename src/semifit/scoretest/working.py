"""The null model, reduced to what every split and replicate needs, and its refit on some rows."""

from dataclasses import dataclass
from functools import cached_property

from semifit.arrays import Floats, Ints
from semifit.dependence import Dependence
from semifit.dependence.leverage import Leverage
from semifit.solvers.projector import Projector


@dataclass(frozen=True)
class Working:
    """Rows are scaled as in `Null`. A refit is one Newton step from the fit on all rows, with the
    same weights and penalties."""

    residuals: Floats
    root_weights: Floats
    projector: Projector
    dependence: Dependence

    @property
    def spare(self) -> float:
        """The share of rows that the unpenalised coefficients leave over."""
        return 1 - self.projector.n_free / len(self.residuals)

    @cached_property
    def leverage(self) -> Leverage:
        return Leverage(self.dependence, self.root_weights, self.projector.retained)

    def on(self, rows: Ints, share: float = 1.0) -> Working:
        """The refit on those rows, under that `share` of the penalty."""
        projector, dependence = self.projector.on(rows, share), self.dependence.on(rows)
        return Working(self.residuals[rows], self.root_weights[rows], projector, dependence)
