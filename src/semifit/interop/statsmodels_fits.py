"""A statsmodels fit, read from its matrices, since its formulas have Python's meaning."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import TINY, Floats, Ints, number_rows
from semifit.classes.reproduce import Foreign
from semifit.errors import DataError, SemifitError
from semifit.formula.family import as_family
from semifit.formula.source import Errors, Origin
from semifit.formula.table import to_pandas
from semifit.formula.values import Value
from semifit.interop import restate
from semifit.interop.python_formula import model_matrix
from semifit.interop.same_rows import on_used, same
from semifit.interop.statsmodels_data import trace
from semifit.losses import Loss

# By exact name, since OLS is a WLS and GEE is a GLM: each model's family, where None stands for its
# own, its results, and the offsets that it uses. statsmodels stores and ignores any others.
_MODELS = {
    "OLS": ("gaussian", "OLSResults RegressionResults", ""),
    "WLS": ("gaussian", "OLSResults RegressionResults", ""),
    "GLM": (None, "GLMResults", "offset exposure"),
    "GLMGam": (None, "GLMGamResults", "offset exposure"),
    "Logit": ("binomial", "LogitResults", "offset"),
    "Probit": ("binomial(link='probit')", "ProbitResults", "offset"),
    "Poisson": ("poisson", "PoissonResults", "offset exposure"),
    "QuantReg": ("quantile", "QuantRegResults", ""),
}
_KEYWORDS = (
    *("formula", "model_spec", "missing", "missing_idx", "hasconst", "check_rank", "family"),
    *("offset", "exposure", "weights", "var_weights", "freq_weights", "n_trials"),
    *("penal", "pen_weight"),
)
_SMALL = 0.1  # The largest effect of a column in an unfitted model, so that no mean overflows.
_MODEL_BASED = ("nonrobust", "fixed scale", "fixed_scale")
_ROBUST = ("hc0", "hc1", "hc2", "hc3")
_CLUSTERED = ("cluster", "cluster-crv3", "cluster-jk")
_BASES = {
    "UnivariateBSplines": "tp",
    "UnivariateCubicSplines": "tp",
    "UnivariateCubicCyclicSplines": "cc",
}


def read(given: Any, data: Any) -> Foreign:
    """`given` is a fit, or a model that has not been fitted."""
    model = getattr(given, "model", given)
    fit, kind = None if model is given else getattr(given, "_results", given), type(model).__name__
    _check(model, fit, kind)
    family, (used, n), linear = _family(model, fit, kind), _rows(model), _Linear.of(model)
    formula = getattr(model, "formula_linear", getattr(model, "formula", None))
    original = dict(zip(model.exog_names, linear.matrix.T, strict=False))
    frames, index, traced = trace(model, linear.spec, formula, original, data, used, n)
    columns = linear.columns(linear.matrix)
    labelled = zip(model.exog_names, linear.names, strict=False)
    reads = {name: traced["reads"].get(old, (name,)) for old, name in labelled if name is not None}
    smoothers = _smoothers(model, columns, [on_used(frame, used) for frame in frames])
    columns |= {name: np.asarray(each.x, np.float64) for name, each in smoothers.items()}
    variables = tuple(dict.fromkeys([*(v for names in reads.values() for v in names), *smoothers]))
    response = restate.label(np.ravel(model.endog_names)[0])
    response += " (response)" * (response in (*columns, *variables))
    terms = ["1" if None in linear.names or smoothers else "0", *map(restate.symbol, reads)]
    terms += [
        f"s({restate.symbol(name)}, bs='{_BASES[type(each).__name__]}')"
        for name, each in smoothers.items()
    ]
    title = formula or f"{response} on {len(model.exog_names)} columns"
    offset, clusters = _offset(model, kind), _clusters(fit)
    errors = _errors(fit, linear, clusters is not None, bool(smoothers))
    traced |= {"reads": reads, "errors": errors}
    origin = Origin(f"statsmodels {kind}: {title}", variables, linear.derive, **traced)
    groups = _cells(model, family, columns, offset) if clusters is None else clusters
    per_row = {"weights": _weights(model, fit, kind), "offset": offset, "groups": groups}
    table = restate.table({response: model.endog} | columns, used, n, frames, index)
    source = restate.source(origin, family, terms, table, used, **per_row)
    # A model that has not been fitted stands for any of its functions.
    params = np.asarray(fit.params) if fit else _SMALL / (np.abs(model.exog).max(axis=0) + TINY)
    ends = linear.matrix.shape[1] + np.cumsum([0, *(s.dim_basis for s in smoothers.values())])
    parts = zip(smoothers.values(), ends, ends[1:], strict=False)
    curves = [partial(_curve, each, params[start:stop], used) for each, start, stop in parts]

    def fitted(rows: Ints) -> tuple[Floats, Floats]:
        rows = np.searchsorted(used, rows)
        known = {} if offset is None else {"offset": offset[rows]}
        predictor = model.exog[rows] @ params + known.get("offset", 0.0)
        with np.errstate(all="ignore"):
            return predictor, np.asarray(model.predict(params, model.exog[rows], **known))

    return Foreign(source, fitted, curves, _solved(fit, kind))


def _check(model: Any, fit: Any, kind: str) -> None:
    if kind not in _MODELS:
        hint = " For its mean, fit a GLM and pass `groups=`." * (kind in ("GEE", "MixedLM"))
        raise SemifitError(
            f"statsmodels' {kind} is not supported. Use one of {', '.join(_MODELS)}.{hint}"
        )
    if model.endog is None:
        raise DataError("The fit's data were deleted by `remove_data`. Fit the model again.")
    if model.exog is None:
        raise DataError(f"The {kind} model has no `exog`. Give it at least a constant.")
    if np.ndim(model.endog) != 1:
        raise DataError(f"The {kind} model has several responses. Fit one at a time.")
    for name in (name for name in model._init_keys if name not in _KEYWORDS):
        raise SemifitError(f"The keyword `{name}` of this {kind} is not supported. Leave it out.")
    way_out = "To test the model without them, pass the fit's `.model`."
    if getattr(fit, "constraints", None) is not None or hasattr(fit, "results_constrained"):
        raise SemifitError(
            f"A fit with constraints on its coefficients is not supported. {way_out}"
        )
    results = type(fit).__name__
    if results.startswith(("L1", "Regularized")) or getattr(fit, "regularized", False):
        raise SemifitError(f"The penalties of `fit_regularized` are not supported. {way_out}")
    if fit is not None and results not in _MODELS[kind][1].split():
        raise SemifitError(f"statsmodels' {results} is not supported. Pass what `fit()` returns.")


def _family(model: Any, fit: Any, kind: str) -> Loss:
    if kind == "QuantReg":
        if not hasattr(fit, "q"):
            raise SemifitError(
                "This QuantReg has no quantile. Pass what `model.fit(q=...)` returns."
            )
        return as_family(f"quantile({float(fit.q)!r})")
    family = as_family(_MODELS[kind][0] or model.family)
    return family if getattr(fit, "scale", 1) == 1 else family.dispersed()


def _rows(model: Any) -> tuple[Ints, int]:
    """The positions of the rows that were fitted, among how many."""
    count = len(model.endog)
    dropped = np.unique(np.asarray(getattr(model.data, "missing_row_idx", []), np.intp))
    return np.delete(np.arange(count + len(dropped)), dropped), count + len(dropped)


def _weights(model: Any, fit: Any, kind: str) -> Floats | None:
    """A GLM's `weights` are those of its last iteration. A GLMGam's PIRLS takes only its own."""
    if getattr(fit, "method", None) == "PIRLS":
        return np.asarray(model.data_weights * model.n_trials, np.float64)
    if kind.startswith("GLM"):
        return np.asarray(model.var_weights * model.freq_weights * model.n_trials, np.float64)
    return np.broadcast_to(model.weights, len(model.endog)) if kind == "WLS" else None


def _offset(model: Any, kind: str) -> Floats | None:
    """A model's `exposure` is already logged."""
    parts = [getattr(model, name, None) for name in _MODELS[kind][2].split()]
    given = [np.asarray(part, np.float64) for part in parts if part is not None]
    return np.broadcast_to(sum(given), len(model.endog)) if given else None


def _clusters(fit: Any) -> Ints | None:
    """A robust covariance can say that the rows are dependent."""
    kind = getattr(fit, "cov_type", "nonrobust").lower()
    if kind in _MODEL_BASED + _ROBUST:
        return None
    groups = fit.cov_kwds.get("groups")
    if kind not in _CLUSTERED or np.shape(groups) != fit.model.endog.shape:
        raise SemifitError(
            f"The fit's covariance ({fit.cov_type}) allows for dependence beyond one set "
            "of groups. Pass its `.model`, and mark independent blocks of rows with `groups=`."
        )
    return np.asarray(pd.factorize(np.asarray(groups), use_na_sentinel=False)[0])


def _errors(fit: Any, linear: _Linear, clustered: bool, smooth: bool) -> Errors | None:
    if getattr(fit, "cov_type", "nonrobust").lower() in _MODEL_BASED:
        return None
    order = np.argsort([name is not None for name in linear.names], kind="stable")
    covariance = None if smooth else np.asarray(fit.cov_params())[np.ix_(order, order)]
    return Errors(fit.cov_type, clustered, covariance)


def _cells(
    model: Any, family: Loss, columns: dict[str, Floats], offset: Floats | None
) -> Ints | None:
    """A frequency table has a row for each outcome in a cell, and those rows are dependent."""
    if not (family.allows_zero and hasattr(model, "iweights")) or np.all(model.freq_weights == 1):
        return None
    known = [] if offset is None else [offset]
    cells = number_rows([*columns.values(), *known], len(model.endog))
    return cells if cells.max() + 1 < len(cells) else None


def _smoothers(model: Any, columns: dict[str, Floats], frames: list[Any]) -> dict[str, Any]:
    """A GLMGam's smoothers by variable, which is renamed if other values have its name."""
    smoothers: dict[str, Any] = {}
    for each in model.smoother.smoothers if hasattr(model, "smoother") else ():
        if type(each).__name__ not in _BASES:
            raise SemifitError(f"statsmodels' {type(each).__name__} is not supported. Use splines.")
        name = restate.label(each.variable_name)
        holders = [holder for holder in (columns, *frames) if name in holder]
        if name in smoothers or not all(same(each.x, holder[name]) for holder in holders):
            name = restate.fresh(f"{name} (smoothed)", smoothers)
        smoothers[name] = each
    return smoothers


def _curve(smoother: Any, params: Floats, used: Ints, arguments: list[Value], rows: Ints) -> Floats:
    # The `transform` of cubic splines fails on a vector.
    if type(smoother).__name__ == "UnivariateCubicSplines":
        return np.asarray(smoother.basis[np.searchsorted(used, rows)] @ params)
    return np.asarray(smoother.transform(arguments[0]) @ params)


def _solved(fit: Any, kind: str) -> bool:
    """Only least squares and Newton's method can be trusted to reach the optimum."""
    if fit is None or kind in ("GLMGam", "QuantReg"):
        return False
    if kind == "GLM":
        return fit.method == "IRLS" and bool(fit.converged)
    return kind in ("OLS", "WLS") or (
        fit.mle_settings["optimizer"] == "newton" and bool(getattr(fit, "converged", False))
    )


@dataclass(frozen=True)
class _Linear:
    """A model's linear columns. The intercept's name is None."""

    model: Any
    matrix: Floats
    names: tuple[str | None, ...]

    @classmethod
    def of(cls, model: Any) -> _Linear:
        matrix = np.asarray(model.exog, np.float64)[:, : getattr(model, "k_exog_linear", None)]
        names: list[str | None] = []
        for name, column in zip(model.exog_names, matrix.T, strict=False):
            constant = (column == 1).all() and None not in names
            names.append(None if constant else restate.fresh(name, names))
        return cls(model, matrix, tuple(names))

    @property
    def spec(self) -> Any:
        """The parsed right-hand side, if the model has one."""
        linear = getattr(self.model, "model_spec_linear", None)
        return getattr(self.model.data, "model_spec", None) if linear is None else linear

    def columns(self, matrix: Any) -> dict[str, Floats]:
        values = np.asarray(matrix, np.float64).T
        return {name: x for name, x in zip(self.names, values, strict=True) if name is not None}

    def derive(self, newdata: Any) -> Any:
        """New rows as the model's columns: by its formula, or else as they are."""
        if isinstance(newdata, np.ndarray) and newdata.shape[1:] == (len(self.names),):
            return self.columns(newdata)
        frame = to_pandas(newdata).reset_index(drop=True)
        if self.spec is None:
            return frame
        try:
            matrix = model_matrix(self.spec, frame, {})[self.model.exog_names[: len(self.names)]]
        except Exception as error:
            raise DataError(
                f"statsmodels could not evaluate its formula on the new rows: {error}"
            ) from error
        return frame.assign(**self.columns(matrix.reindex(frame.index)))
