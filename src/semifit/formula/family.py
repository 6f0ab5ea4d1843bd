"""A family, read from text as R spells it or from a statsmodels object."""

import inspect
from functools import lru_cache
from typing import Any

import numpy as np

from semifit.errors import FormulaError, SemifitError, nearest
from semifit.formula.evaluate import Evaluator
from semifit.formula.syntax import Node, match_arguments, parse
from semifit.losses import KINDS, Loss
from semifit.losses.links import power_name
from semifit.losses.supplied import ConvexLoss, Supplied

# The arguments that are words. All others are numbers.
_WORDS = ("link", "variance")


def as_family(family: Any) -> Loss:
    """None is the Gaussian."""
    if isinstance(family, Loss):
        return family
    if isinstance(family, ConvexLoss):
        return Supplied(family)
    if family is None or isinstance(family, str):
        return _read(family or "gaussian")
    if not getattr(family, "__module__", "").startswith("statsmodels.genmod.families.family"):
        raise SemifitError(
            f"`family` must be text, a statsmodels family or a `ConvexLoss`; got {family!r}."
        )
    return _read(_spelling(family() if isinstance(family, type) else family))


def _spelling(family: Any) -> str:
    """R's text for a statsmodels family. Its links subclass each other, so names decide."""
    name, link = type(family).__name__, type(family.link).__name__.lower()
    link = f"'{power_name(float(family.link.power))}'" if hasattr(family.link, "power") else link
    link = {"cauchy": "cauchit"}.get(link, link)
    if name == "NegativeBinomial":
        return f"negbin({1 / family.alpha}, {link})"
    if name == "Tweedie":
        variance = {0: "constant", 1: "mu", 2: "mu^2", 3: "mu^3"}.get(family.var_power)
        return (
            f"quasi({link}, '{variance}')" if variance else f"Tweedie({family.var_power}, {link})"
        )
    return f"{name.replace('InverseG', 'inverse.g')}({link})"


@lru_cache(maxsize=64)
def _read(text: str) -> Loss:
    known = {name.lower(): build for name, build in KINDS.items()}
    build = known.get(text.partition("(")[0].rpartition("::")[2].strip().lower())
    if build is None:
        raise SemifitError(
            f"The family {text!r} is not supported.{nearest(text, KINDS, cutoff=0.75)} "
            f"Use one of {', '.join(KINDS)}, as in \"binomial(link='probit')\"."
        )
    call = parse(text)
    if call.kind not in ("name", "call"):
        raise FormulaError(f"The family {text!r} must be one name or call.")
    bound = match_arguments(call, tuple(parameters := inspect.signature(build).parameters))
    given = {name: node for name, node in bound.items() if node.text != "NULL"}
    for name in (k for k, each in parameters.items() if each.default is each.empty):
        if name not in given:
            raise SemifitError(f"The family {text!r} needs the argument `{name}`.")
    return build(
        **{name: (_word if name in _WORDS else _number)(node) for name, node in given.items()}
    )


def _word(node: Node) -> str:
    """An argument that R takes with or without quotes. Its `power()` of 0 or less is the log."""
    if node.calls("power") and len(node.arguments) == 1:
        return power_name(max(_number(node.arguments[0]), 0.0))
    return str(node.value if node.kind == "constant" else node.text).replace(" ", "")


def _number(node: Node) -> float:
    value = np.asarray(Evaluator({}, 1, {}).value(node))
    if value.dtype.kind != "f" or value.size != 1 or np.isnan(value):
        raise FormulaError(f"`{node.text}` must be one number.")
    return float(value.item())
