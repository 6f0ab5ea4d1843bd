"""What does a spline class's fitting."""

from dataclasses import dataclass, field
from typing import Protocol

from semifit.arrays import Ints
from semifit.classes.splines.space import Space
from semifit.losses.family import Family
from semifit.solvers.irls import Loss
from semifit.solvers.laplace import fit_family
from semifit.solvers.quadratic import Solution


@dataclass(frozen=True)
class Estimate:
    """A function in `space`, which has the engine's own bases. `family` has its final shape.

    `reported` has figures that another library computed itself, such as "edf" and "criterion".
    """

    space: Space
    solution: Solution
    family: Family
    reported: dict[str, float] = field(default_factory=dict)


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, space: Space, loss: Loss, rows: Ints, method: str) -> Estimate:
        """Minimise a loss on `rows` over the space's terms. `method` is "REML" or "GCV"."""


@dataclass(frozen=True)
class Native:
    name: str = "native"

    def fit(self, space: Space, loss: Loss, rows: Ints, method: str) -> Estimate:
        return Estimate(space, *fit_family(space.design.on(rows), loss, method))
