"""`engine="mgcv"`: mgcv::gam builds the bases, chooses the smoothness and fits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.engines.adopted import adopt, delegated, plain_columns, restated
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import Term
from semifit.formula.smooths import Variable
from semifit.formula.values import Factor, Value
from semifit.losses import Objective
from semifit.losses.families import VARIANCES
from semifit.rbridge import session

# mgcv takes no smaller basis.
_LEAST_K = 3


@dataclass(frozen=True)
class Mgcv:
    name: str

    def fit(self, space: Space, objective: Objective, rows: Ints, method: str) -> SplineFit:
        """R sees every row, so that knots are the class's. Those not in `rows` get weight 0."""
        inputs, terms = _Inputs(), [term for term in space.terms if delegated(term)]
        smooths = [inputs.smooth(term) for term in terms]
        whole = objective.on_all_rows(rows, space.frame.n)
        offset, weights = whole.offset, whole.weights / (objective.dispersion or 1)
        data = inputs.data | {"y": whole.y, "known": offset, "prior": weights}
        if (plain := plain_columns(space, rows[objective.weights > 0])).size:
            data["X"] = plain
        family, method = objective.family, method.replace("GCV", "GCV.Cp")
        arguments = (data, smooths, _family(objective), method, inputs.knots)
        fit = session.call("fit_gam", *arguments, doing="fit the model with mgcv")
        own, curves, reported = [c for c in space.curves if delegated(c.term)], [], {}
        for curve, found in zip(own, fit["curves"], strict=True):
            columns = partial(_columns, found["smooth"][0], inputs.named(curve.term))
            parts = (found[name] for name in ("penalty", "balanced", "coefficients"))
            curves.append(restated(curve, columns, *parts))
            reported[f"edf of {curve.name}"] = float(found["edf"][0])
        for name in ("edf", "criterion", "deviance", "scale"):
            reported[name] = float(fit[name][0])
        if family.estimated:
            family = replace(family, shape=float(fit["shape"][0]), estimated=False)
        objective = replace(objective, family=family)
        adopted = adopt(space, objective, rows, curves, fit["predictor"] - offset)
        return replace(adopted, reported=reported)


def load() -> Mgcv:
    return Mgcv(f"mgcv {session.require('mgcv')}")


class _Inputs:
    """mgcv's data and knots. Variables go under made-up names, one for each expression."""

    def __init__(self) -> None:
        self.names: dict[Any, str] = {}
        self.data: dict[str, Value] = {}
        self.knots: dict[str, Floats] = {}

    def name(self, key: Any) -> str:
        return self.names.setdefault(key, f"v{len(self.names) + 1}")

    def named(self, term: Term) -> dict[str, Variable]:
        return {self.name(variable): variable for variable in term.smooth.variables}

    def smooth(self, term: Term) -> dict[str, Any]:
        smooth, margins = term.smooth, term.smooth.margins
        symbols = list(variables := self.named(term))
        self.data |= _values(variables, term.x)
        for margin in margins:
            if margin.knots is not None:
                self.knots |= zip(map(self.name, margin.variables), margin.knots.T, strict=True)
        keywords = [""] * len(symbols)
        if smooth.by:
            symbols.append(self.name(smooth.by.node))
            keywords.append("by")
            self.data[symbols[-1]] = _multiplier(term)
        orders = [np.array(m.order or np.nan, np.float64) for m in margins]
        options = {
            "k": np.maximum(term.sizes, _LEAST_K),
            "bs": np.array([margin.basis.replace("open", "cr") for margin in margins]),
            "fx": np.array([margin.fixed for margin in margins]),
            "m": orders[0] if smooth.function == "s" else orders,
        }
        call = {"fun": smooth.function, "symbols": symbols, "keywords": np.array(keywords)}
        return call | {"options": options}


def _values(variables: dict[str, Variable], x: Floats) -> dict[str, Value]:
    return {
        name: _factor(column, len(variable.levels)) if variable.levels else column
        for (name, variable), column in zip(variables.items(), x.T, strict=True)
    }


def _factor(codes: Any, count: int, ordered: bool = False) -> Factor:
    return Factor(codes.astype(np.intp), tuple(map(str, range(count))), ordered)


def _multiplier(term: Term) -> Value:
    """Rows with no curve take the first level of an ordered factor."""
    if term.smooth.by is None or not term.smooth.by.levels:
        return np.asarray(term.by[:, 0] / term.units[0])
    count, skips = term.by.shape[1], not term.by.any(axis=1).all()
    return _factor(term.by @ (np.arange(count) + skips), count + skips, ordered=skips)


def _columns(smooth: session.Held, variables: dict[str, Variable], x: Floats, b: Floats) -> Any:
    return session.call("basis", smooth, _values(variables, x), doing="evaluate a smooth") @ b


def _family(objective: Objective) -> dict[str, Any]:
    """The R function that makes the family, and its arguments."""
    family = objective.family
    link = float(family.link[3:]) if family.link.startswith("mu^") else family.link
    function, arguments = family.name, dict[str, Any](link=link)
    if family.name in ("binomial", "poisson") and objective.dispersion is None:
        function = f"quasi{family.name}"
    elif family.quasi:
        variance = next(text for text, kind in VARIANCES.items() if isinstance(family, kind))
        function, arguments["variance"] = "quasi", variance
    elif family.name == "Tweedie" and family.estimated:
        function = "tw"
    elif family.name == "Tweedie":
        arguments["p"] = family.shape
    elif family.name == "nb" and not family.estimated:
        function, arguments["theta"] = "negbin", family.shape
    return {"fun": function, "arguments": arguments}
