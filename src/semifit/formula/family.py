"""A family, read from text as R spells it or from a statsmodels object."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from semifit.errors import FormulaError, SemifitError, nearest
from semifit.formula.evaluate import Evaluator
from semifit.formula.syntax import Node, match_arguments, parse
from semifit.losses.convex import ConvexLoss, Quantile, Supplied
from semifit.losses.family import Family
from semifit.losses.links import POWERS, power_name

_PROBABILITY = ("logit", "probit", "cloglog", "cauchit")
# Each distribution's links, the default first. Any power link also does, except for the binomial.
_LINKS = {
    "gaussian": ("identity", "log", "inverse"),
    "binomial": (*_PROBABILITY, "log", "identity"),
    "poisson": ("log", "identity", "sqrt"),
    "Gamma": ("inverse", "log", "identity"),
    "inverse.gaussian": ("1/mu^2", "inverse", "log", "identity"),
    "nb": ("log", "identity", "sqrt"),
    "Tweedie": ("log", "identity", "sqrt", "inverse"),
}
# Each R function's distribution and arguments.
_FUNCTIONS = {name: (name, ("link",)) for name in _LINKS} | {
    "quasibinomial": ("binomial", ("link",)),
    "quasipoisson": ("poisson", ("link",)),
    "quasi": ("gaussian", ("link", "variance")),
    "nb": ("nb", ("theta", "link")),
    "negbin": ("nb", ("theta", "link")),
    "negative.binomial": ("nb", ("theta", "link")),
    "Tweedie": ("Tweedie", ("p", "link")),
    "quantile": ("quantile", ("tau",)),
    "tw": ("Tweedie", ("theta", "link")),
}
_POWER = re.compile(r"mu\^-?(?=[0.]*[1-9])\d+(\.\d+)?")
VARIANCES = {
    "constant": "gaussian",
    "mu(1-mu)": "binomial",
    "mu": "poisson",
    "mu^2": "Gamma",
    "mu^3": "inverse.gaussian",
}


def as_family(family: Any) -> Family:
    """None is the Gaussian."""
    if isinstance(family, Family):
        return family
    if isinstance(family, ConvexLoss):
        return Supplied(family.name, "identity", loss=family)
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
def _read(text: str) -> Family:
    known = {name.lower(): name for name in _FUNCTIONS}
    function = known.get(text.partition("(")[0].rpartition("::")[2].strip().lower())
    if function is None:
        raise SemifitError(
            f"The family {text!r} is not supported.{nearest(text, _FUNCTIONS, cutoff=0.75)} "
            f"Use one of {', '.join(_FUNCTIONS)}, as in \"binomial(link='probit')\"."
        )
    call = parse(text)
    if call.kind not in ("name", "call"):
        raise FormulaError(f"The family {text!r} must be one name or call.")
    name, parameters = _FUNCTIONS[function]
    bound = {k: v for k, v in match_arguments(call, parameters).items() if v.text != "NULL"}
    if name == "quantile":
        tau = _number(bound["tau"]) if bound else 0.5
        if not 0 < tau < 1:
            raise SemifitError(f"`{text}` needs a level between 0 and 1, as in `quantile(0.9)`.")
        return Quantile(name, "identity", shape=tau)
    if "variance" in bound:
        variance = _word(bound["variance"])
        if variance not in VARIANCES:
            raise SemifitError(f"`{text}`: the variance must be one of {', '.join(VARIANCES)}.")
        name = VARIANCES[variance]
    link = _word(bound["link"]) if "link" in bound else _LINKS[name][0]
    if function == "quasi" and "link" not in bound:
        link = "identity"
    power = link in POWERS.values() or _POWER.fullmatch(link)
    if link not in _LINKS[name] and (name == "binomial" or not power):
        raise SemifitError(
            f"The {name} family does not take the link {link!r}. "
            f"Use one of {', '.join(_LINKS[name])}."
        )
    if name not in ("nb", "Tweedie"):
        return Family(name, link, quasi=function.startswith("quasi"))
    if parameters[0] not in bound and function in ("nb", "tw"):
        return Family(name, link, shape=1.0 if name == "nb" else 1.5, estimated=True)
    shape = _number(bound[parameters[0]]) if parameters[0] in bound else np.nan
    if name == "nb" and not 0 < shape < np.inf:
        raise SemifitError(f"`{text}` needs a theta above 0. To estimate it, write `nb()`.")
    if name == "Tweedie" and not 1 < shape < 2:
        raise SemifitError(f"`{text}` needs a power between 1 and 2. To estimate it, write `tw()`.")
    return Family(name, link, shape=shape)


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
