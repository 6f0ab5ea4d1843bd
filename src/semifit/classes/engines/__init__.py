"""What fits a spline class: semifit's own solvers, mgcv or pygam, which load on first use."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Protocol

from semifit.arrays import Ints
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Space
from semifit.errors import SemifitError
from semifit.losses import Objective
from semifit.solvers.laplace import fit_family


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def fit(self, space: Space, objective: Objective, rows: Ints, method: str) -> SplineFit:
        """The minimum over the space's terms, in the engine's own bases, by "REML" or "GCV"."""


@dataclass(frozen=True)
class Native:
    name: str = "native"

    def fit(self, space: Space, objective: Objective, rows: Ints, method: str) -> SplineFit:
        solution, family = fit_family(space.design.on(rows), objective, method)
        return SplineFit(replace(objective, family=family), rows, space, solution)


def engine_named(name: str | None) -> Engine:
    if name in (None, "native"):
        return Native()
    if name not in ("mgcv", "pygam"):
        raise SemifitError(
            f'The engine {name!r} is not supported. Use "native", "mgcv" or "pygam".'
        )
    chosen: Engine = import_module(f"{__name__}.{name}").load()
    return chosen
