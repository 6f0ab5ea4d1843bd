"""What an `s()`, `te()`, `ti()` or `ml()` term asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.errors import FormulaError, SemifitError, nearest
from semifit.formula.columns import Coding, learn_coding
from semifit.formula.evaluate import Evaluator
from semifit.formula.sizes import check_width
from semifit.formula.syntax import Node, match_arguments
from semifit.formula.values import as_factor, check_factor, is_categorical, whole_number

_BASES = ("tp", "cr", "cc", "ps", "re")
_OPTIONS = ("k", "fx", "bs", "m", "by")
_HIGHEST_ORDER = 8  # Of a penalty. The unpenalised polynomials grow in number with it.


@dataclass(frozen=True)
class Variable:
    """A smooth's argument. One with `levels`, in a random effect or `ml()`, is their position."""

    node: Node
    levels: tuple[str, ...] = ()

    def values(self, evaluator: Evaluator, within: str) -> Floats:
        if not self.levels:
            return evaluator.numbers(self.node, within)
        factor = as_factor(evaluator.column(self.node))
        return factor.recoded(self.levels, self.node.label).codes.astype(np.float64)


@dataclass(frozen=True, eq=False)
class Margin:
    """One basis: all of an `s()`, or one factor of a tensor product.

    `k` is None when the user did not write it. `order` is mgcv's m, and `fixed` its fx.
    """

    variables: tuple[Variable, ...]
    basis: str
    k: int | None = None
    order: tuple[int, ...] = ()
    fixed: bool = False
    knots: Floats | None = None

    @property
    def open(self) -> bool:
        """Whether, in a test, it stands for any smooth function."""
        return self.k is None and self.basis not in ("re", "ml")


@dataclass(frozen=True)
class Smooth:
    """`label` is mgcv's name for the term. `by` has one column for each curve."""

    label: str
    function: str
    margins: tuple[Margin, ...]
    by: Coding | None

    @property
    def variables(self) -> list[Variable]:
        return [variable for margin in self.margins for variable in margin.variables]

    @property
    def learned(self) -> bool:
        """Whether it is an `ml()` term, whose basis is chosen for each target."""
        return self.function == "ml"

    @property
    def names(self) -> list[str]:
        """mgcv's name for each curve."""
        if self.learned:
            return [self.label]
        return [f"{self.label}:{column}" for column in self.by.names] if self.by else [self.label]

    @property
    def centred(self) -> bool:
        """As in mgcv, a curve sums to zero unless it multiplies a number."""
        return self.by is None or (bool(self.by.levels) and not self.learned)

    def by_margin(self, x: Floats) -> list[Floats]:
        """Each margin's columns of the arguments."""
        return [x] if len(self.margins) == 1 else [x[:, j : j + 1] for j in range(x.shape[1])]

    def values(self, evaluator: Evaluator) -> tuple[Floats, Floats]:
        """The arguments, shape (n, variables), and each curve's multiplier, shape (n, curves)."""
        x = np.array([variable.values(evaluator, self.label) for variable in self.variables]).T
        return x, self.by.matrix(evaluator) if self.by else np.broadcast_to(1.0, (len(x), 1))


def learn_smooths(calls: Sequence[Node], evaluator: Evaluator, given: Any) -> list[Smooth]:
    """`given` is the user's `knots`."""
    try:
        knots = {name: np.array(values, np.float64, ndmin=1) for name, values in given.items()}
    except AttributeError, TypeError, ValueError:
        raise FormulaError("`knots` must be a dict from variables to lists of numbers.") from None
    smooths = [learn_smooth(call, evaluator, knots) for call in calls]
    smoothed = [v.node.label for smooth in smooths if not smooth.learned for v in smooth.variables]
    for name, values in knots.items():
        if name not in smoothed:
            hint = nearest(str(name), smoothed)
            raise FormulaError(f"`knots` names `{name}`, which is in no smooth.{hint}")
        if values.ndim != 1 or not np.isfinite(values).all():
            raise FormulaError(f"The `knots` for `{name}` must be a list of finite numbers.")
    return smooths


def learn_smooth(call: Node, evaluator: Evaluator, knots: Mapping[str, Floats]) -> Smooth:
    nodes = call.unnamed
    options = match_arguments(call, ("by",) if call.value == "ml" else _OPTIONS, dots=True)
    if not nodes:
        raise FormulaError(f"`{call.text}` needs a variable, as in `{call.value}(x)`.")
    if any(node.kind == "constant" for node in nodes):
        if call.value == "ml":
            raise FormulaError(f"`{call.text}` takes variables and `by=`, and no constants.")
        raise FormulaError(f"`{call.text}`: give options by name, as in `{call.value}(x, k=20)`.")
    if len(set(nodes)) < len(nodes):
        raise FormulaError(f"`{call.text}` repeats a variable.")
    by = options.get("by")
    coding = _learn_by(by, evaluator) if by and by.text != "NA" else None
    label = f"{call.value}({','.join(node.text for node in nodes)})"
    if call.value == "ml":
        variables = tuple(_variable(node, "ml", evaluator) for node in nodes)
        label += f":{coding.node.text}" if coding else ""
        return Smooth(label, "ml", (Margin(variables, "ml"),), coding)
    groups = [nodes] if call.value == "s" else [[node] for node in nodes]
    try:
        k, fx, bs, m = (_for_each_margin(options, o, len(groups), evaluator) for o in _OPTIONS[:4])
        bases = [given[0] if given else "tp" if call.value == "s" else "cr" for given in bs]
        margins = [
            _margin(evaluator, knots, *row) for row in zip(groups, bases, k, fx, m, strict=True)
        ]
    except SemifitError:
        raise
    except ValueError as error:
        raise FormulaError(f"`{call.text}`: {error}.") from None
    return Smooth(label, call.value, tuple(margins), coding)


def _for_each_margin(
    options: dict[str, Node], name: str, count: int, evaluator: Evaluator
) -> list[list[Any]]:
    """An option's values for each margin: none where it is absent, NA or, for `k`, -1."""
    if name not in options:
        return [[]] * count
    node = options[name]
    if node.calls("list"):
        entries = [np.ravel(np.asarray(evaluator.value(part))) for part in node.arguments]
    else:
        values = np.ravel(np.asarray(evaluator.value(node)))
        entries = [values] if count == 1 else list(values[:, None])
    if len(entries) not in (1, count) or any(not 0 < len(e) <= 1 + (name == "m") for e in entries):
        raise ValueError(f"`{name}` has the wrong number of values")
    absent = ("nan", "-1.0") if name == "k" else ("nan",)
    given = [[value for value in entry.tolist() if str(value) not in absent] for entry in entries]
    return given * (count // len(given))


def _margin(
    evaluator: Evaluator,
    knots: Mapping[str, Floats],
    nodes: list[Node],
    basis: str,
    k: list[Any],
    fx: list[Any],
    m: list[Any],
) -> Margin:
    if basis not in _BASES:
        raise ValueError(f'bs = "{basis}" is not supported. Use one of {", ".join(_BASES)}')
    if len(nodes) > 1 and basis in ("cr", "cc", "ps"):
        raise ValueError(f'bs = "{basis}" takes one variable. Use `te()` for several')
    if fx and fx[0] not in (True, False):
        raise ValueError("`fx` must be TRUE or FALSE")
    order = tuple(whole_number(value, "m", 0) for value in m)
    _check_order(order, basis, len(nodes))
    placed = [knots[node.label] for node in nodes if node.label in knots and basis != "re"]
    if placed and (len(placed) < len(nodes) or len({len(each) for each in placed}) > 1):
        raise ValueError("`knots` needs the same number of values for each of its variables")
    return Margin(
        tuple(_variable(node, basis, evaluator) for node in nodes),
        basis,
        whole_number(k[0], "k", 3) if k and basis != "re" else None,
        order,
        bool(fx and fx[0]),
        np.column_stack(placed) if placed else None,
    )


def _check_order(order: tuple[int, ...], basis: str, dimension: int) -> None:
    if max(order, default=0) > _HIGHEST_ORDER:
        raise ValueError(f"the limit for `m` is {_HIGHEST_ORDER}")
    if basis in ("cr", "cc", "re") and order not in ((), (2,)):
        raise ValueError(f'`m` has no effect on bs = "{basis}". Remove it, or use "tp" or "ps"')
    if basis == "ps" and order and order[-1] == 0:
        raise ValueError("a difference penalty of order 0 is not supported")
    if basis == "tp" and len(order) > 1:
        raise ValueError('a second value of `m` is not supported for bs = "tp"')
    if basis == "tp" and order and 2 * order[0] <= dimension:
        raise ValueError(f"`m` must be above {dimension / 2:g}, half the number of variables")


def _variable(node: Node, basis: str, evaluator: Evaluator) -> Variable:
    if basis not in ("re", "ml") or not is_categorical(value := evaluator.column(node)):
        return Variable(node)
    factor = as_factor(value).without_unused
    if basis == "ml":
        check_factor(factor, node.label)
    check_width(len(factor.levels), evaluator.n, f"`{node.label}`")
    return Variable(node, factor.levels)


def _learn_by(node: Node, evaluator: Evaluator) -> Coding:
    """As in mgcv, the first level of an ordered factor gets no curve."""
    coding = learn_coding(node, evaluator, every_level=True)
    if coding.contrasts is None:
        evaluator.numbers(node)
    elif getattr(evaluator.column(node), "ordered", False):
        return replace(coding, suffixes=coding.suffixes[1:], contrasts=coding.contrasts[:, 1:])
    return coding
