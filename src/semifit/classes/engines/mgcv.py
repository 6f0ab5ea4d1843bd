"""`engine="mgcv"`: mgcv::gam builds the bases, chooses the smoothness and fits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.engines.adopted import ForeignCurve, adopt, delegated, plain_columns
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import Term
from semifit.formula.smooths import Variable
from semifit.formula.values import Factor, Value
from semifit.losses import Family, Objective
from semifit.losses.families import VARIANCES
from semifit.rbridge import session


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
        arguments = (
            data,
            smooths,
            _family(objective),
            method.replace("GCV", "GCV.Cp"),
            inputs.knots,
        )
        fit = session.call("fit_gam", *arguments, doing="fit the model with mgcv")
        curves = [curve for curve in space.curves if delegated(curve.term)]
        foreign, reported = [], {}
        for curve, found in zip(curves, fit["curves"], strict=True):
            variables = tuple(curve.term.smooth.variables)
            columns = _Columns(found["smooth"][0], variables, tuple(map(inputs.name, variables)))
            foreign.append(
                ForeignCurve(columns, found["penalty"], found["balanced"], found["coefficients"])
            )
            reported[f"edf of {curve.name}"] = float(found["edf"][0])
        reported |= {
            name: float(fit[name][0]) for name in ("edf", "criterion", "deviance", "scale")
        }
        family = objective.family
        if family.estimated:
            family = replace(family, shape=float(fit["shape"][0]), estimated=False)
        adopted = adopt(
            space, replace(objective, family=family), rows, foreign, fit["predictor"] - offset
        )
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

    def smooth(self, term: Term) -> dict[str, Any]:
        smooth, margins = term.smooth, term.smooth.margins
        symbols = [self.name(variable) for variable in smooth.variables]
        self.data |= _variables(tuple(smooth.variables), tuple(symbols), term.x)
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
            "k": np.maximum(term.sizes, 3),
            "bs": np.array([margin.basis.replace("open", "cr") for margin in margins]),
            "fx": np.array([margin.fixed for margin in margins]),
            "m": orders[0] if smooth.function == "s" else orders,
        }
        return {
            "fun": smooth.function,
            "symbols": symbols,
            "keywords": np.array(keywords),
            "options": options,
        }


def _variables(
    variables: tuple[Variable, ...], names: tuple[str, ...], x: Floats
) -> dict[str, Value]:
    return {
        name: _factor(column, len(variable.levels)) if variable.levels else column
        for name, variable, column in zip(names, variables, x.T, strict=True)
    }


def _factor(codes: Any, count: int, ordered: bool = False) -> Factor:
    return Factor(codes.astype(np.intp), tuple(map(str, range(count))), ordered)


def _multiplier(term: Term) -> Value:
    """Rows with no curve take the first level of an ordered factor."""
    if term.smooth.by is None or not term.smooth.by.levels:
        return np.asarray(term.by[:, 0] / term.units[0])
    count, skips = term.by.shape[1], not term.by.any(axis=1).all()
    return _factor(term.by @ (np.arange(count) + skips), count + skips, ordered=skips)


@dataclass(frozen=True)
class _Columns:
    smooth: session.Held
    variables: tuple[Variable, ...]
    names: tuple[str, ...]

    def __call__(self, x: Floats, coefficients: Floats) -> Floats:
        data = _variables(self.variables, self.names, x)
        return np.asarray(
            session.call("basis", self.smooth, data, doing="evaluate a smooth") @ coefficients
        )


def _family(objective: Objective) -> dict[str, Any]:
    """The R function that makes the family, and its arguments."""
    family: Family = objective.family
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
