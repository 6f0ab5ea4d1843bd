"""One spelling for `ml()` terms that state the same class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semifit.formula.columns import Coding
from semifit.formula.evaluate import Evaluator
from semifit.formula.smooths import Margin, Smooth, Variable
from semifit.formula.syntax import Node
from semifit.formula.values import as_factor


def arranged(smooths: Sequence[Smooth], evaluator: Evaluator) -> tuple[Smooth, ...]:
    """Beside g(z), a term f(t, z_S) with a two-valued t becomes (t - its mean) f(z_S).

    That is the difference between the arms, which is often far simpler than either. Any other
    factor in `by=` becomes one more argument.
    """
    plain = [{v.node for v in each.variables} for each in smooths if each.learned and not each.by]
    return tuple(_arranged(each, plain, evaluator) if each.learned else each for each in smooths)


def _arranged(smooth: Smooth, plain: list[set[Node]], evaluator: Evaluator) -> Smooth:
    variables, by = smooth.variables, smooth.by
    for node in [by.node] if by else [variable.node for variable in variables]:
        rest = tuple(variable for variable in variables if variable.node != node)
        nodes = {variable.node for variable in rest}
        beside = rest and any(nodes <= other and node not in other for other in plain)
        if beside and (contrast := _contrast(node, evaluator)):
            return replace(smooth, margins=(Margin(rest, "ml"),), by=contrast)
    if by and by.levels:
        margin = Margin((*variables, Variable(by.node, by.levels)), "ml")
        return replace(smooth, margins=(margin,), by=None)
    return smooth


def _contrast(node: Node, evaluator: Evaluator) -> Coding | None:
    value = evaluator.column(node)
    if isinstance(value, np.ndarray) and len(np.unique(value)) != 2:
        return None
    factor = as_factor(value).without_unused
    if len(factor.levels) != 2:
        return None
    return Coding(node, ("",), factor.levels, np.arange(2.0)[:, None] - factor.codes.mean())
