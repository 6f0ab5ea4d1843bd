"""A pygam model with its data. Its splines stand for any smooth function."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats
from semifit.errors import DataError, SemifitError
from semifit.formula.family import as_family
from semifit.formula.frame import Origin, Source, model_frame
from semifit.formula.syntax import variable
from semifit.formula.table import Table, to_pandas
from semifit.formula.terms import expand
from semifit.interop import restate

_FAMILIES = {
    "NormalDist": "gaussian",
    "BinomialDist": "binomial",
    "PoissonDist": "poisson",
    "GammaDist": "Gamma",
    "InvGaussDist": "inverse.gaussian",
}
_LINKS = {
    "IdentityLink": "identity",
    "LogitLink": "logit",
    "LogLink": "log",
    "InverseLink": "inverse",
    "InvSquaredLink": "1/mu^2",
}


def read(model: Any, data: Any, weights: Any = None, offset: Any = None) -> Source:
    if not hasattr(model, "coef_"):
        raise SemifitError("The pygam model must be fitted first.")
    distribution, link = type(model.distribution).__name__, type(model.link).__name__
    if hasattr(model, "expectile") or distribution not in _FAMILIES or link not in _LINKS:
        raise SemifitError(f"This {type(model).__name__} does not model a mean in a known family.")
    frame = _frame(data, model.statistics_["m_features"])
    *names, response = frame.columns
    trials = getattr(model.distribution, "levels", 1)
    left = variable(response).text
    left = left if trials == 1 else f"cbind({left}, {trials} - {left})"
    used = [term for term in model.terms if not term.isintercept]
    terms = [_term(term, names) for term in used]
    # pygam's splines and factors hold the constant, unless they multiply something.
    constant = any(
        t.isintercept or (t.info["term_type"] != "linear_term" and t.by is None)
        for t in model.terms
    )
    text = f"{left} ~ {' + '.join(terms) or 1}{'' if constant else ' - 1'}"
    family = as_family(f"{_FAMILIES[distribution]}('{_LINKS[link]}')")
    source = Source(text, Table(frame), family, weights, offset)
    compiled = model_frame(source)
    if len(frame) == model.statistics_["n_samples"]:
        x, y = (frame[part].to_numpy(np.float64)[compiled.rows] for part in (names, response))
        mean = model.predict_mu(x) * np.exp(compiled.offset)
        deviance = model.distribution.deviance(
            y=y, mu=mean, weights=compiled.weights / trials
        ).sum()
        if not np.isclose(deviance, model.statistics_["deviance"], rtol=1e-4):
            raise DataError(
                "The data do not reproduce the pygam model's deviance. Pass the `(X, y)` that it "
                "was fitted to, with any `weights=`, and any exposure as `offset=log(exposure)`. "
                f"To test other data, state the formula: {text}"
            )
    title = f"pygam {type(model).__name__}: {text}"
    periods = {text: _periods(term, names) for text, term in zip(terms, used, strict=True)}
    knots = [each for text, each in periods.items() if expand(f"{left} ~ {text}", []).smooths]
    return replace(source, origin=Origin(title, compiled.predictors, partial(_named, names), knots))


def _periods(term: Any, names: list[str]) -> dict[str, Floats]:
    parts = list(term) if term.istensor else [term]
    cyclic = (part for part in parts if getattr(part, "basis", "") == "cp")
    return {names[part.feature]: np.array(part.edge_knots_, np.float64) for part in cyclic}


def _frame(data: Any, count: int) -> pd.DataFrame:
    """The features in pygam's order, and then the response."""
    if isinstance(data, tuple | list) and len(data) == 2:
        x, y = data
        frame = to_pandas(x) if hasattr(x, "columns") else _named(None, x)
        if np.size(y) != len(frame):
            raise DataError(f"`X` has {len(frame):,} rows, and `y` has {np.size(y):,} values.")
        name = getattr(y, "name", None) or "y"
        frame = frame.assign(**{f"{name}{' (response)' * (name in frame)}": np.ravel(y)})
    elif hasattr(data, "columns"):
        frame = to_pandas(data)
        frame = frame[sorted(frame.columns, key=lambda name: name == "y")]
    else:
        raise DataError("A pygam model does not keep its data. Pass them as `data=(X, y)`.")
    if frame.shape[1] != count + 1:
        raise DataError(
            f"The pygam model has {count} features and a response, and the data have "
            f"{frame.shape[1]} columns. Pass `data=(X, y)`."
        )
    return frame.rename(columns=restate.label)


def _named(names: list[str] | None, x: Any) -> Any:
    """An array's columns under the features' names, by default x0, x1, ..."""
    if hasattr(x, "columns") or isinstance(x, dict):
        return x
    values = np.asarray(x).reshape(len(x), -1)
    return pd.DataFrame(values).rename(columns=dict(enumerate(names)) if names else "x{}".format)


def _term(term: Any, names: list[str]) -> str:
    parts = list(term) if term.istensor else [term]
    if any(c not in (None, "none") for part in parts for c in part.constraints):
        raise SemifitError(
            "A pygam term with a shape constraint is not a linear space of functions."
        )
    smooth = [p for p in parts if p.info["term_type"] == "spline_term" and p.dtype == "numerical"]
    linear = [
        variable(names[p.feature]).text for p in parts if p.info["term_type"] == "linear_term"
    ]
    by = getattr(term, "by", None)
    linear += [] if by is None else [variable(names[by]).text]
    factors = [variable(names[p.feature]).text for p in parts if p.dtype == "categorical"]
    if not smooth:
        return ":".join([*(f"factor({name})" for name in factors), *linear])
    if factors and linear:
        raise SemifitError(
            "A pygam term that crosses a spline, a factor and a line is not supported."
        )
    arguments = [variable(names[part.feature]).text for part in smooth]
    if any(part.basis == "cp" for part in smooth):
        kinds = ", ".join("'cc'" if part.basis == "cp" else "'cr'" for part in smooth)
        arguments.append(f"bs = c({kinds})")
    cells = f"interaction({', '.join(factors)})"
    if factors or linear:
        arguments.append(f"by = {cells if factors else ' * '.join(linear)}")
    return f"{cells} + " * bool(factors) + f"{'te' if smooth[1:] else 's'}({', '.join(arguments)})"
