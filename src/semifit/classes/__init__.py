"""Function classes, their projections and their fits."""

from typing import Any

from semifit.classes.compiled import CompiledClass
from semifit.classes.engines import Engine
from semifit.classes.fit import Fit
from semifit.classes.learned.learned_class import LearnedClass
from semifit.classes.null import Addition, Null
from semifit.classes.splines.spline_class import SplineClass
from semifit.classes.supplied import SuppliedClass
from semifit.formula.frame import ModelFrame

__all__ = ["KINDS", "Addition", "CompiledClass", "Fit", "Null", "compile_class"]

# A model becomes the first kind that accepts it.
KINDS: list[type[CompiledClass]] = [
    SuppliedClass,
    LearnedClass,
    SplineClass,
]


def compile_class(frame: ModelFrame, engine: Engine, model: Any = None) -> CompiledClass:
    """`model` is the user's own class, if it is one."""
    return next(kind for kind in KINDS if kind.accepts(frame, model))(frame, engine, model)
