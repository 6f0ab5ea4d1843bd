"""Names for where a misfit lies, and the term that would take it up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semifit.classes.blocks import Block
from semifit.formula import syntax
from semifit.formula.frame import ModelFrame
from semifit.formula.values import Factor, Value, as_factor, is_categorical

# A number with fewer distinct values than this is treated as a factor.
_FEW_VALUES = 5


@dataclass(frozen=True)
class Place:
    """`axes` has the variables to draw the misfit over. `arm` names one whose effect it changes."""

    label: str
    suggestion: str
    axes: dict[str, Value]
    arm: str = ""


def set_place(frame: ModelFrame, arm: int | None, variables: tuple[int, ...]) -> Place:
    names = [frame.covariates[variable] for variable in variables]
    columns = frame.evaluator.columns
    axes = {n: as_factor(columns[n]) if n in frame.declared_factors else columns[n] for n in names}
    treatment = [] if arm is None else [frame.covariates[arm]]
    return Place(":".join(treatment + names), _term(frame, treatment + names), axes, *treatment)


def block_place(frame: ModelFrame, added: Sequence[Block], variables: tuple[int, ...]) -> Place:
    block, columns = added[variables[0]], frame.evaluator.columns
    axes = {name: columns[name] for name in block.variables if name in columns}
    return Place(":".join(block.variables) or block.label, block.label, axes)


def _term(frame: ModelFrame, names: list[str]) -> str:
    """A smooth of the numbers, for each level of the factors."""
    numbers, factors = [], []
    for name in names:
        value, text = frame.evaluator.columns[name], syntax.variable(name).text
        if isinstance(value, Factor) or is_categorical(value):
            factors.append(text)
        elif name in frame.declared_factors:
            factors.append(f"factor({text})")
        elif (count := len(np.unique(value))) < _FEW_VALUES:
            factors.append(text if count == 2 and len(names) != 2 else f"factor({text})")
        else:
            numbers.append(text)
    if not numbers:
        return " * ".join(factors)
    smooth = f"{'s' if len(numbers) == 1 else 'ti'}({', '.join(numbers)}"
    if not factors:
        return f"{smooth})"
    by = factors[0] if len(factors) == 1 else f"interaction({', '.join(factors)})"
    return f"{smooth}, by={by})"
