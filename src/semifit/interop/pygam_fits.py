"""A pygam model with its data. Its splines stand for any smooth function."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats
from semifit.classes.reproduce import Foreign
from semifit.errors import DataError, SemifitError
from semifit.formula.family import as_family
from semifit.formula.source import Origin, Source
from semifit.formula.syntax import variable
from semifit.formula.table import Table, to_pandas
from semifit.formula.values import as_numbers
from semifit.interop import restate, same_rows
from semifit.interop.pygam_terms import Term, curve

_SAME_DEVIANCE = 1e-4  # Relative. It trades other data that pass against rounding that fails.
_MODELS = ("GAM", "LinearGAM", "LogisticGAM", "PoissonGAM", "GammaGAM", "InvGaussGAM")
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


def read(model: Any, data: Any, weights: Any = None, offset: Any = None) -> Foreign:
    kind = type(model).__name__
    if kind not in _MODELS:
        raise SemifitError(f"pygam's {kind} is not supported. Use one of {', '.join(_MODELS)}.")
    if not hasattr(model, "coef_"):
        raise SemifitError("The pygam model must be fitted first.")
    distribution, link = type(model.distribution).__name__, type(model.link).__name__
    if distribution not in _FAMILIES or link not in _LINKS:
        raise SemifitError(f"A {kind} with {distribution} and {link} is not supported.")
    frame = _frame(data, model.statistics_["m_features"])
    if len(frame) != (count := model.statistics_["n_samples"]):
        same_rows.refuse(f"`data` has {len(frame):,} rows, and the model was fitted to {count:,}")
    *names, response = frame.columns
    try:
        x, y = (frame[part].to_numpy(np.float64) for part in (names, response))
    except TypeError, ValueError:
        same_rows.refuse("`data` has columns that are not numbers, which pygam cannot have fitted")
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        same_rows.refuse("`data` has missing or infinite values, which pygam cannot have fitted")
    trials = getattr(model.distribution, "levels", 1)
    left = variable(response).text
    left = left if trials == 1 else f"cbind({left}, {trials} - {left})"
    table = Table(frame)
    predictor = model.terms.build_columns(x) @ model.coef_ + _per_row(table, offset, "offset", 0)
    with np.errstate(all="ignore"):
        mean = model.link.mu(predictor, model.distribution)
        _check_deviance(model, y, mean, _per_row(table, weights, "weights", 1))
    terms = [
        Term.read(term, model.coef_[model.terms.get_coef_indices(j)], x, names)
        for j, term in enumerate(model.terms)
    ]
    # pygam's splines and factors hold the constant, unless they multiply something.
    dummies = [term for term in terms if getattr(term.term, "coding", "") == "dummy"]
    constant = any(not term.linear and term not in dummies for term in terms)
    if dummies and not constant:
        raise SemifitError(
            f"pygam's {dummies[0].term} has `coding='dummy'`, and the model has no intercept. "
            "Use 'one-hot', or `fit_intercept=True`."
        )
    smooths: dict[str, list[Term]] = {}
    for term in (term for term in terms if term.splines):
        smooths.setdefault(term.smooth, []).append(term)
    right = " + ".join(dict.fromkeys(text for term in terms for text in term.texts))
    text = f"{left} ~ {right or 1}{'' if constant else ' - 1'}"
    family = as_family(f"{_FAMILIES[distribution]}('{_LINKS[link]}')")
    source = Source(text, table, family, weights, offset)
    variables = (name for node in source.terms().variables for name in node.names())
    origin = Origin(
        f"pygam {kind}: {text}",
        tuple(dict.fromkeys(variables)),
        partial(_named, names),
        [alike[0].periods for alike in smooths.values()],
    )
    curves = [partial(curve, alike, x) for alike in smooths.values()]
    source = replace(source, origin=origin)
    return Foreign(source, lambda rows: (predictor[rows], mean[rows] / trials), curves)


def _per_row(table: Table, given: Any, name: str, default: float) -> Floats:
    if given is None:
        return np.full(table.n, float(default))
    return as_numbers(table.argument(given, name)[0], name)


def _check_deviance(model: Any, y: Floats, mean: Floats, weights: Floats) -> None:
    """It is all that pygam keeps of its data."""
    deviance = model.distribution.deviance(y=y, mu=mean, weights=weights).sum()
    if not np.isclose(deviance, model.statistics_["deviance"], _SAME_DEVIANCE, 0):
        raise DataError(
            "The data do not reproduce the pygam model's deviance. A fit is tested only on its own "
            "rows: pass the `(X, y)` that it was fitted to, with any `weights=`, and any exposure "
            "as `offset=log(exposure)`. To test the model on other data, fit it to them."
        )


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
