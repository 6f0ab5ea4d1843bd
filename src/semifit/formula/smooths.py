"""What an `s()` term asks for."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats
from semifit.errors import FormulaError
from semifit.formula.columns import Coding, learn_coding
from semifit.formula.evaluate import Evaluator
from semifit.formula.functions import whole_number
from semifit.formula.syntax import Node, match_arguments

_BASES = ("tp", "cr")


@dataclass(frozen=True)
class Smooth:
    """`k` is None when the user did not write it. `by` has one column for each curve."""

    x: Node
    k: int | None
    basis: str
    by: Coding | None

    @property
    def names(self) -> list[str]:
        """mgcv's name for each curve."""
        name = f"s({self.x.text})"
        return [f"{name}:{column}" for column in self.by.names] if self.by else [name]

    @property
    def centred(self) -> bool:
        """As in mgcv, a curve sums to zero unless it multiplies a number."""
        return self.by is None or bool(self.by.levels)

    def values(self, evaluator: Evaluator) -> tuple[Floats, Floats]:
        """The argument, shape (n,), and each curve's multiplier, shape (n, curves)."""
        x = evaluator.numbers(self.x, f"s({self.x.text})")
        return x, self.by.matrix(evaluator) if self.by else np.ones((len(x), 1))


def learn_smooth(call: Node, evaluator: Evaluator) -> Smooth:
    if call.keywords.count(None) > 1:
        raise FormulaError(
            f"`{call.text}`: a smooth of several variables is not supported. "
            "Give other arguments by name, as in `s(x, k=20)`."
        )
    bound = match_arguments(call, ("x", "k", "by", "bs"))
    if "x" not in bound:
        raise FormulaError(f"`{call.text}` needs a variable.")
    basis = bound["bs"].value if "bs" in bound else "tp"
    if basis not in _BASES:
        raise FormulaError(
            f'`{call.text}`: bs = {bound["bs"].text} is not supported. Use "tp" or "cr".'
        )
    k = None
    if "k" in bound and bound["k"].text != "-1":
        written = evaluator.value(bound["k"])
        try:
            k = whole_number(written, "k", 3)
        except ValueError as error:
            raise FormulaError(f"`{call.text}`: {error}.") from None
    return Smooth(
        bound["x"], k, basis, _learn_by(bound["by"], evaluator) if "by" in bound else None
    )


def _learn_by(node: Node, evaluator: Evaluator) -> Coding:
    """As in mgcv, the first level of an ordered factor gets no curve."""
    coding = learn_coding(node, evaluator, every_level=True)
    if coding.contrasts is None:
        evaluator.numbers(node)
    elif getattr(evaluator.column(node), "ordered", False):
        return replace(coding, suffixes=coding.suffixes[1:], contrasts=coding.contrasts[:, 1:])
    return coding
