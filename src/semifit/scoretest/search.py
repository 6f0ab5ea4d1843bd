"""Where a test hunts: everywhere, or inside a larger model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from semifit.classes.blocks import Piece
from semifit.classes.learned.conditioning import Conditioning
from semifit.classes.splines.coverage import learned_sets
from semifit.classes.splines.growth import OpenFit
from semifit.classes.splines.space import Space
from semifit.errors import VacuousError
from semifit.formula.values import as_factor
from semifit.hunters.cells import Cells
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.portfolio import Portfolio
from semifit.hunters.products import Products
from semifit.hunters.span import span_dictionary
from semifit.hunters.task import Hunter, Multiplied, Scan, Task
from semifit.scoretest.places import Place, piece_place, set_place
from semifit.scoretest.plan import Plan
from semifit.summary import listed


@dataclass(frozen=True)
class Search:
    """The hunter, and the dictionary and scans that explain a misfit. `place` names some owners.

    The owner `index` is the null's predictor. `effect_unit` is the step of the multiplier from the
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


def allowed_sets(added: Sequence[Piece], alternative: Space) -> frozenset[frozenset[int]] | None:
    """The sets of covariates to hunt in freely, if `ml()` terms hold all that is added."""
    position = alternative.frame.covariates.index
    new = [piece.term for piece in added]
    sets = {owners for owners, term in learned_sets(alternative) if any(term is t for t in new)}
    wanted = ({position(name) for name in piece.variables} for piece in added)
    if not sets or not all(any(each <= owners for owners in sets) for each in wanted):
        return None
    return frozenset(each for each in sets if not any(each < other for other in sets))


def open_search(task: Task, plan: Plan, fit: OpenFit, conditioning: Conditioning | None) -> Search:
    arm, multiplier, unit = None, None, 1.0
    if conditioning:
        arm = None if conditioning.arm is None else int(task.covariates.owner[conditioning.arm])
        task, multiplier = conditioning.narrow(task)
    if task.allowed is not None:
        owners = [owner for each in task.allowed for owner in each]
        task = task.among(np.isin(task.covariates.owner, owners), owners)
        if not len(task.covariates.owner):
            raise VacuousError("Nothing to test: the alternative adds nothing that varies.")
    dictionary = Dictionary.prepare(task)
    scans: tuple[Scan, ...] = tuple(s for kind in (Cells, Products) if (s := kind.prepare(task)))
    hunter = plan.hunter(task, dictionary, scans)
    if multiplier is not None and arm is not None:
        hunter, frame = Multiplied(hunter, multiplier), fit.space.frame
        codes = as_factor(frame.evaluator.columns[frame.covariates[arm]]).codes
        unit = float(multiplier[codes > 0].mean() - multiplier[codes == 0].mean())
    place, index = partial(set_place, fit.space.frame, arm), max(task.covariates.owners) + 1
    return Search(hunter, plan.hunter_name, task, dictionary, place, index, unit, scans)


def span_search(
    task: Task, added: Sequence[Piece], fit: OpenFit, conditioning: Conditioning | None
) -> Search:
    """A hunt among the larger model's own columns."""
    blocks, names = [], fit.space.frame.covariates
    if conditioning and conditioning.arm is None:
        task = conditioning.narrow(task)[0]
    free = fit.space.design.matrix[:, : fit.space.design.n_free]
    for piece in added:
        columns = piece.columns
        for j, centring in task.conditions.centrings.items() if task.conditions else ():
            if names[task.covariates.owner[j]] in piece.variables and piece.term:
                columns = np.hstack(
                    [columns[:, : piece.n_free], centring(columns[:, piece.n_free :].T).T]
                )
        # The curves of a `by=` term take turns, column by column.
        width = columns.shape[1]
        curves = piece.term.by.shape[1] if piece.term and piece.n_free < width else width
        blocks.append((columns, np.arange(width) // max(curves, 1)))
    dictionary = span_dictionary(blocks, free, task)
    if dictionary is None:
        raise VacuousError("Nothing to test: on these rows the alternative adds nothing.")
    hunter = Portfolio((dictionary,), None, task.scale, task.correlation)
    place = partial(piece_place, fit.space.frame, added)
    return Search(
        hunter,
        f"the alternative's {listed([piece.label for piece in added])}",
        task,
        dictionary,
        place,
        len(added),
    )
