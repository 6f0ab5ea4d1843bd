"""The R functions that a formula may call.

Each takes R's argument names. One that learns from the data (a centre, a set of breaks) takes
`memory`, a dict that it fills on the training rows and reads on new ones.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from formulaic.transforms import poly as orthogonal_polynomials
from scipy import special

from semifit import limits
from semifit.arrays import Floats
from semifit.formula.values import Factor, Value, as_factor, from_labels, level_name

Memory = dict[str, Any]


@dataclass(frozen=True)
class Function:
    """`numeric` parameters arrive as floats. With no `parameters`, any number are taken."""

    apply: Callable[..., Any]
    parameters: tuple[str, ...] = ("x",)
    numeric: tuple[str, ...] = ("x",)
    learns: bool = False
    required: int = 1


def whole_number(value: Any, name: str, least: int) -> int:
    """An argument that must be a count."""
    number = np.asarray(value)
    if number.dtype.kind != "f" or number.size != 1 or not least <= number <= limits.COLUMNS:
        raise ValueError(f"`{name}` must be one whole number from {least} to {limits.COLUMNS:,}")
    if number % 1:
        raise ValueError(f"`{name}` must be a whole number")
    return int(number.item())


def _log(x: Floats, base: Any = np.e) -> Value:
    return np.asarray(np.log(x) / np.log(base))


def _scale(memory: Memory, x: Floats, center: Any = np.True_, scale: Any = np.True_) -> Value:
    if not memory:
        memory["center"] = center * x.mean(axis=0) if center.dtype == bool else center
        spread = np.sqrt(((x - memory["center"]) ** 2).sum(axis=0) / (len(x) - 1))
        memory["scale"] = np.where(scale, spread, 1.0) if scale.dtype == bool else scale
    return np.asarray((x - memory["center"]) / memory["scale"])


def _poly(memory: Memory, x: Floats, degree: Any = 1.0, raw: Any = False) -> Value:
    degree = whole_number(degree, "degree", 1)
    if x.ndim != 1 or np.ndim(raw):
        raise ValueError("it takes one variable")
    if raw:
        return np.asarray(x[:, None] ** np.arange(1, degree + 1))
    if not memory:
        if degree >= len(np.unique(x)):
            raise ValueError(f"the degree must be below the {len(np.unique(x))} distinct values")
        memory.update(center=x.mean(), scale=x.std(), state={})
    standard = (x - memory["center"]) / memory["scale"]
    return np.asarray(orthogonal_polynomials(standard, degree=degree, _state=memory["state"]))


def _factor(x: Value, levels: Any = None, ordered: Any = None) -> Value:
    factor = as_factor(x)
    if levels is not None:
        names = tuple(level_name(level) for level in np.ravel(levels))
        if absent := [level for level in factor.levels if level not in names]:
            raise ValueError(f"{absent[0]!r} is not among the `levels`")
        factor = factor.recoded(names, "levels")
    return replace(
        factor, declared=True, ordered=bool(factor.ordered if ordered is None else ordered)
    )


def _relevel(memory: Memory, x: Value, ref: Any) -> Value:
    factor = replace(as_factor(x), declared=True)
    if not memory:
        text = ref.dtype.kind != "f"
        memory["first"] = str(ref) if text else factor.levels[whole_number(ref, "ref", 1) - 1]
        if memory["first"] not in factor.levels:
            raise ValueError(f"{memory['first']!r} is not one of the levels")
    rest = (level for level in factor.levels if level != memory["first"])
    return factor.recoded((memory["first"], *rest), "x")


def _cut(
    memory: Memory, x: Floats, breaks: Floats, right: Any = True, include_lowest: Any = False
) -> Value:
    if not memory:
        if breaks.size == 1:
            breaks = np.linspace(x.min(), x.max(), whole_number(breaks, "breaks", 2) + 1)
            breaks[[0, -1]] += np.ptp(x) * np.array([-1e-3, 1e-3])
        memory["breaks"] = np.unique(breaks)
    breaks = memory["breaks"]
    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0]], codes[x == breaks[-1]] = 0, len(breaks) - 2
    if outside := np.count_nonzero((codes < 0) | (codes > len(breaks) - 2)):
        raise ValueError(f"{outside:,} of the values lie outside the breaks")
    digits = next(d for d in range(3, 18) if len({f"{b:.{d}g}" for b in breaks}) == len(breaks))
    ends = [f"{b:.{digits}g}" for b in breaks]
    pattern = "({},{}]" if right else "[{},{})"
    return Factor(codes, tuple(map(pattern.format, ends, ends[1:])))


def _ifelse(test: Floats, yes: Value, no: Value) -> Value:
    yes, no = (v.labels() if isinstance(v, Factor) else v for v in (yes, no))
    chosen = np.where(test != 0, yes, no)
    return chosen if chosen.dtype.kind in "fb" else from_labels(chosen)


def _as_numeric(memory: Memory, x: Value) -> Value:
    if not isinstance(x, Factor):
        return x.astype(np.float64)
    if x.declared:
        return x.recoded(memory.setdefault("levels", x.levels), "as.numeric()").codes + 1.0
    return np.array(x.levels, dtype=np.float64)[x.codes]


def _summary(statistic: Callable[[Floats], Any]) -> Function:
    return Function(lambda memory, x: memory.setdefault("value", statistic(x)), learns=True)


def _elementwise(function: Callable[[Floats], Any]) -> Function:
    return Function(lambda x: function(x))


_ELEMENTWISE: dict[str, Callable[[Floats], Any]] = {
    "abs": np.abs, "sign": np.sign, "sqrt": np.sqrt, "exp": np.exp, "expm1": np.expm1,
    "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "floor": np.floor, "ceiling": np.ceil,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "tanh": np.tanh, "asinh": np.arcsinh, "atanh": np.arctanh,
    "plogis": special.expit, "qlogis": special.logit, "pnorm": special.ndtr, "qnorm": special.ndtri,
}  # fmt: skip

FUNCTIONS: dict[str, Function] = {name: _elementwise(f) for name, f in _ELEMENTWISE.items()} | {
    "I": Function(lambda x: x, numeric=()),
    "c": Function(lambda *parts: np.hstack(parts), parameters=(), numeric=()),
    "cbind": Function(lambda *parts: np.column_stack(np.broadcast_arrays(*parts)), parameters=()),
    "pmin": Function(lambda *parts: reduce(np.minimum, parts), parameters=()),
    "pmax": Function(lambda *parts: reduce(np.maximum, parts), parameters=()),
    "log": Function(_log, ("x", "base"), ("x", "base")),
    "round": Function(lambda x, digits=0: np.round(x, int(digits)), ("x", "digits")),
    "scale": Function(_scale, ("x", "center", "scale"), learns=True),
    "poly": Function(_poly, ("x", "degree", "raw"), learns=True),
    "cut": Function(_cut, ("x", "breaks", "right", "include.lowest"), ("x", "breaks"), True, 2),
    "factor": Function(_factor, ("x", "levels", "ordered"), ()),
    "as.factor": Function(_factor, numeric=()),
    "ordered": Function(lambda x, levels=None: _factor(x, levels, True), ("x", "levels"), ()),
    "relevel": Function(_relevel, ("x", "ref"), (), learns=True, required=2),
    "ifelse": Function(_ifelse, ("test", "yes", "no"), ("test",), required=3),
    "as.numeric": Function(_as_numeric, numeric=(), learns=True),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "min": _summary(np.min),
    "max": _summary(np.max),
}
