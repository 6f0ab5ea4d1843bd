"""Where a test hunts: everywhere, or inside a larger model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from semifit.classes import Null
from semifit.classes.blocks import Block
from semifit.errors import VacuousError
from semifit.formula.frame import ModelFrame
from semifit.formula.values import as_factor
from semifit.hunters.cells import Cells
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.portfolio import Portfolio
from semifit.hunters.products import Products
from semifit.hunters.span import span_dictionary
from semifit.hunters.task import Hunter, Multiplied, Scan, Task
from semifit.scoretest.places import Place, block_place, set_place
from semifit.scoretest.plan import Plan
from semifit.summary import listed


@dataclass(frozen=True)
class Search:
    """The hunter, and the dictionary and scans that explain a misfit. `place` names some variables.

    The variable `index` is the null's predictor. `effect_unit` is the multiplier's step from the
    first arm to the second, if there is one.
    """

    hunter: Hunter
    name: str
    task: Task
    dictionary: Dictionary | None
    place: Callable[[tuple[int, ...]], Place]
    index: int
    effect_unit: float = 1.0
    scans: tuple[Scan, ...] = ()


def open_search(task: Task, plan: Plan, null: Null, frame: ModelFrame) -> Search:
    (task, multiplier), arm, unit = null.narrow(task), null.treatment, 1.0
    if task.allowed is not None:
        variables = [variable for each in task.allowed for variable in each]
        task = task.among(np.isin(task.covariates.variable, variables), variables)
        if not len(task.covariates.variable):
            raise VacuousError("Nothing to test: the alternative adds nothing that varies.")
    dictionary = Dictionary.prepare(task)
    scans: tuple[Scan, ...] = tuple(s for kind in (Cells, Products) if (s := kind.prepare(task)))
    hunter = plan.hunter(task, dictionary, scans)
    if multiplier is not None and arm is not None:
        hunter = Multiplied(hunter, multiplier)
        codes = as_factor(frame.evaluator.columns[frame.covariates[arm]]).codes
        unit = float(multiplier[codes > 0].mean() - multiplier[codes == 0].mean())
    place, index = partial(set_place, frame, arm), max(task.covariates.variables) + 1
    return Search(hunter, plan.hunter_name, task, dictionary, place, index, unit, scans)


def span_search(task: Task, added: Sequence[Block], null: Null, frame: ModelFrame) -> Search:
    """A hunt among the larger model's own terms."""
    task, directions = null.inside(added, task)
    if (dictionary := span_dictionary(directions, task)) is None:
        raise VacuousError("Nothing to test: on these rows the alternative adds nothing.")
    hunter = Portfolio((dictionary,), None, task.root_weights, task.correlation)
    name = f"the alternative's {listed([block.label for block in added])}"
    return Search(hunter, name, task, dictionary, partial(block_place, frame, added), len(added))
