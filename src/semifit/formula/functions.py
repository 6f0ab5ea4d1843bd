"""The R functions that a formula may call.

Each takes R's argument names. One that learns from the data (a centre, a set of breaks) takes
`memory`, a dict that it fills on the training rows and reads on new ones.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from formulaic.transforms import poly as orthogonal_polynomials
from scipy import special

from semifit import limits
from semifit.arrays import Floats, number_rows
from semifit.formula.regression_splines import b_spline, natural_spline
from semifit.formula.sizes import check_width
from semifit.formula.values import (
    Factor,
    Memory,
    Value,
    as_factor,
    as_numbers,
    from_labels,
    level_name,
    whole_number,
)

# As in R: `seq` forgives this much rounding, and `cut` widens the range by this share.
_SEQ_FUZZ, _CUT_MARGIN = 1e-10, 1e-3
_NO_FRACTION = 1e15  # R keeps 15 digits, so `round` leaves a number with more as it is.


@dataclass(frozen=True)
class Function:
    """`numeric` parameters arrive as floats. With no `parameters`, any number are taken."""

    apply: Callable[..., Any]
    parameters: tuple[str, ...] = ("x",)
    numeric: tuple[str, ...] = ("x",)
    learns: bool = False
    required: int = 1


def sequence(start: Floats, to: Floats, by: Any = None, length_out: Any = None) -> Floats:
    """R's `seq`."""
    if length_out is not None:
        if by is not None:
            raise ValueError("give `by` or `length.out`, not both")
        return np.linspace(start.item(), to.item(), whole_number(length_out, "length.out", 1))
    step = np.where(to < start, -1.0, 1.0) if by is None else by
    count = whole_number(np.floor((to - start) / step + _SEQ_FUZZ) + 1, "its length", 1)
    return np.clip(start + step * np.arange(count), *sorted([start, to]))


def _log(x: Floats, base: Any = math.e) -> Value:
    """Powers of 2 and of 10 give whole numbers."""
    return np.select([base == 10, base == 2], [np.log10(x), np.log2(x)], np.log(x) / np.log(base))


def _round(x: Floats, digits: Any = 0.0) -> Value:
    """The nearer of the two candidates as they are stored, or else the even one."""
    scale = 10.0 ** np.floor(digits + 0.5)
    below = np.floor(np.abs(x) * scale)
    down, up = below / scale, np.ceil(np.abs(x) * scale) / scale
    excess = (np.abs(x) - down) - (up - np.abs(x))
    nearer = np.where((excess < 0) | ((excess == 0) & (below % 2 == 0)), down, up)
    return np.where(below < _NO_FRACTION, np.copysign(nearer, x), x)


def _mean(x: Floats, axis: int | None = None) -> Floats:
    """Summed in extended precision, so that the mean of 0.1, 0.2 and 0.3 equals 0.2."""
    rough = np.mean(x, axis, np.longdouble)
    return np.asarray(rough + np.mean(x - rough, axis), np.float64)


def _combine(*parts: Value) -> Value:
    """R's `c`. Beside text, numbers become text."""
    if any(isinstance(part, Factor) for part in parts):
        raise ValueError("it takes constants or numbers")
    values = [np.ravel(np.asarray(part)) for part in parts]
    if any(each.dtype.kind == "U" for each in values):
        return np.array([level_name(value) for each in values for value in each])
    return np.hstack(values)


def _scale(memory: Memory, x: Floats, center: Any = np.True_, scale: Any = np.True_) -> Value:
    if not memory:
        memory["center"] = center * _mean(x, axis=0) if center.dtype == bool else center
        spread = np.sqrt(((x - memory["center"]) ** 2).sum(axis=0) / (len(x) - 1))
        memory["scale"] = np.where(scale, spread, 1.0) if scale.dtype == bool else scale
    return np.asarray((x - memory["center"]) / memory["scale"])


def _poly(memory: Memory, x: Floats, degree: Any = 1.0, raw: Any = False) -> Value:
    degree = whole_number(degree, "degree", 1)
    if x.ndim != 1 or np.ndim(raw):
        raise ValueError("it takes one variable")
    check_width(degree, len(x), "A polynomial")
    if raw:
        return x[:, None] ** np.arange(1, degree + 1)
    if not memory:
        if degree >= len(np.unique(x)):
            raise ValueError(f"the degree must be below the {len(np.unique(x))} distinct values")
        memory.update(center=x.mean(), scale=x.std(), state={})
    standard = (x - memory["center"]) / memory["scale"]
    return np.asarray(orthogonal_polynomials(standard, degree=degree, _state=memory["state"]))


def _factor(
    memory: Memory, x: Value, levels: Any = None, labels: Any = None, ordered: Any = None
) -> Value:
    factor = as_factor(x).without_unused
    known = memory.setdefault("levels", factor.levels)
    if levels is not None:
        known = tuple(level_name(level) for level in np.ravel(levels))
        if absent := [level for level in factor.levels if level not in known]:
            raise ValueError(f"{absent[0]!r} is not among the `levels`")
    if labels is not None or set(factor.levels) <= set(known):
        factor = factor.recoded(known, "x")
    if labels is not None:
        factor = _labelled(factor, labels)
    ordered = factor.ordered if ordered is None else bool(ordered)
    return replace(factor, declared=True, ordered=ordered)


def _as_factor(memory: Memory, x: Value) -> Value:
    """Unlike `factor`, it keeps a factor's empty levels."""
    return x if isinstance(x, Factor) and x.declared else _factor(memory, x)


def _labelled(factor: Factor, labels: Any) -> Factor:
    """Equal labels merge their levels."""
    names = tuple(map(level_name, np.ravel(labels)))
    if len(names) != len(factor.levels):
        raise ValueError(f"there are {len(names)} `labels` for {len(factor.levels)} levels")
    return replace(factor, levels=names).recoded(tuple(dict.fromkeys(names)), "x")


def _interaction(*parts: Value) -> Value:
    """As in R, the first factor varies fastest. Empty cells count, unless there are too many."""
    factors = [as_factor(part) for part in parts]
    cells = number_rows([factor.codes for factor in reversed(factors)], len(factors[0]))
    examples = np.unique(cells, return_index=True)[1]
    names = [".".join(f.levels[f.codes[row]] for f in factors) for row in examples]
    crossed = _labelled(Factor(cells, tuple(names)), names)
    if math.prod(len(factor.every_level) for factor in factors) > limits.COLUMNS:
        return crossed
    every = itertools.product(*(factor.every_level for factor in reversed(factors)))
    return replace(crossed, original=tuple(dict.fromkeys(".".join(c[::-1]) for c in every)))


def _relevel(memory: Memory, x: Value, ref: Any) -> Value:
    factor = replace(as_factor(x), declared=True)
    factor = factor.recoded(factor.every_level, "x")
    if not memory:
        text = ref.dtype.kind != "f"
        memory["first"] = str(ref) if text else factor.levels[whole_number(ref, "ref", 1) - 1]
        if memory["first"] not in factor.levels:
            raise ValueError(f"{memory['first']!r} is not one of the levels")
    rest = (level for level in factor.levels if level != memory["first"])
    return factor.recoded((memory["first"], *rest), "x")


def _cut(
    memory: Memory,
    x: Floats,
    breaks: Floats,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
) -> Value:
    if not memory:
        if breaks.size == 1:
            breaks = np.linspace(x.min(), x.max(), whole_number(breaks, "breaks", 2) + 1)
            breaks[[0, -1]] += np.ptp(x) * np.array([-_CUT_MARGIN, _CUT_MARGIN])
        memory["breaks"] = np.unique(breaks)
    breaks = memory["breaks"]
    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0]], codes[x == breaks[-1]] = 0, len(breaks) - 2
    if outside := np.count_nonzero((codes < 0) | (codes > len(breaks) - 2)):
        raise ValueError(f"{outside:,} of the values lie outside the breaks")
    digits = next(d for d in range(3, 18) if len({f"{b:.{d}g}" for b in breaks}) == len(breaks))
    ends = [f"{b + 0.0:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf") for b in breaks]
    pattern = "({},{}]" if right else "[{},{})"
    levels = list(map(pattern.format, ends, ends[1:], strict=False))
    if include_lowest and right:
        levels[0] = "[" + levels[0][1:]
    elif include_lowest:
        levels[-1] = levels[-1][:-1] + "]"
    factor = Factor(codes, tuple(levels))
    if labels is None:
        return factor
    return codes + 1.0 if labels.dtype == bool and not labels else _labelled(factor, labels)


def _ifelse(memory: Memory, test: Floats, yes: Value, no: Value) -> Value:
    """A factor gives its codes, and beside text a number gives text. NaN in text is missing."""
    if np.isnan(test).any():
        raise ValueError("its test is not a number in some rows")
    sides = _or_codes(memory, "yes", yes), _or_codes(memory, "no", no)
    first, second = (v.labels() if isinstance(v, Factor) else v for v in sides)
    if first.dtype.kind in "fb" and second.dtype.kind in "fb":
        chosen = np.where(test != 0, first, second)
        logical = all(v.dtype == bool or (not v.ndim and np.isnan(v)) for v in (first, second))
        return chosen.astype(bool) if logical and not np.isnan(chosen).any() else chosen
    first, second = (
        v if v.dtype == object else as_factor(v).labels().reshape(v.shape) for v in (first, second)
    )
    return from_labels(np.ravel(np.where(test != 0, first, second)), declared=False)


def _or_codes(memory: Memory, name: str, x: Value) -> Value:
    """The codes of what was a factor on the training rows. Text and numbers stay as they are."""
    declared = x.every_level if isinstance(x, Factor) and x.declared else ()
    if not (levels := memory.setdefault(name, declared)):
        return x
    codes = as_factor(x).recoded(levels, name).codes
    return np.where(codes < 0, np.nan, codes + 1.0)


def _as_numeric(memory: Memory, x: Value) -> Value:
    x = _or_codes(memory, "x", x)
    return parse_numbers(x, "x") if isinstance(x, Factor) else x.astype(np.float64)


def parse_numbers(text: Factor, name: str) -> Floats:
    """The numbers that the levels spell."""
    try:
        return np.array([*text.levels, "nan"], np.float64)[text.codes]
    except ValueError:
        return as_numbers(text, name)


def _quantile(memory: Memory, x: Floats, probs: Any = (0, 0.25, 0.5, 0.75, 1)) -> Any:
    """Hyndman and Fan's type 7. Ranks count from 1, which decides how ties with a break round."""
    if not memory:
        if not np.all((np.asarray(probs) >= 0) & (np.asarray(probs) <= 1)):
            raise ValueError("`probs` must lie from 0 to 1")
        rank, ordered = 1 + (x.size - 1) * np.asarray(probs), np.sort(x, axis=None)
        low, high = (ordered[end(rank).astype(np.intp) - 1] for end in (np.floor, np.ceil))
        memory["value"] = np.where(low == high, low, (1 - rank % 1) * low + rank % 1 * high)
    return memory["value"]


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

_ordered = partial(_factor, ordered=True)
_NS = ("x", "df", "knots", "intercept", "Boundary.knots")
_BS = ("x", "df", "knots", "degree", "intercept", "Boundary.knots")
_CUT = ("x", "breaks", "labels", "include.lowest", "right")
_SEQ = ("from", "to", "by", "length.out")

FUNCTIONS: dict[str, Function] = {name: _elementwise(f) for name, f in _ELEMENTWISE.items()} | {
    "I": Function(lambda x: x, numeric=()),
    "c": Function(_combine, parameters=(), numeric=()),
    "cbind": Function(lambda *parts: np.column_stack(np.broadcast_arrays(*parts)), parameters=()),
    "pmin": Function(lambda *parts: reduce(np.minimum, parts), parameters=()),
    "pmax": Function(lambda *parts: reduce(np.maximum, parts), parameters=()),
    "log": Function(_log, ("x", "base"), ("x", "base")),
    "round": Function(_round, ("x", "digits"), ("x", "digits")),
    "scale": Function(_scale, ("x", "center", "scale"), learns=True),
    "poly": Function(_poly, ("x", "degree", "raw"), learns=True),
    "ns": Function(natural_spline, _NS, _NS, learns=True),
    "bs": Function(b_spline, _BS, _BS, learns=True),
    "cut": Function(_cut, _CUT, ("x", "breaks"), learns=True, required=2),
    "factor": Function(_factor, ("x", "levels", "labels", "ordered"), (), learns=True),
    "as.factor": Function(_as_factor, numeric=(), learns=True),
    "ordered": Function(_ordered, ("x", "levels", "labels"), (), learns=True),
    "as.ordered": Function(_ordered, numeric=(), learns=True),
    "interaction": Function(_interaction, parameters=(), numeric=()),
    "seq": Function(sequence, _SEQ, _SEQ, required=2),
    "quantile": Function(_quantile, ("x", "probs"), ("x", "probs"), learns=True),
    "range": _summary(lambda x: np.array([x.min(), x.max()])),
    "relevel": Function(_relevel, ("x", "ref"), (), learns=True, required=2),
    "ifelse": Function(_ifelse, ("test", "yes", "no"), ("test",), learns=True, required=3),
    "as.numeric": Function(_as_numeric, numeric=(), learns=True),
    "mean": _summary(_mean),
    "median": _summary(np.median),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "min": _summary(np.min),
    "max": _summary(np.max),
}
