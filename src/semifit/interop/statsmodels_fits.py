"""A statsmodels fit, read from its matrices, since its formulas have Python's meaning."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints, number_rows
from semifit.errors import DataError, SemifitError
from semifit.families.family import Family
from semifit.formula.family import as_family
from semifit.formula.frame import Origin, Source
from semifit.formula.table import to_pandas
from semifit.interop import restate

# By exact name: OLS is a WLS, and GEE and GLMGam are GLMs. None stands for the model's own family.
_FAMILIES = {
    "OLS": "gaussian",
    "WLS": "gaussian",
    "GLM": None,
    "GLMGam": None,
    "Logit": "binomial",
    "Probit": "binomial(link='probit')",
    "Poisson": "poisson",
    "QuantReg": "quantile",
}
# In a column's name: a quoted name, or an identifier that is no function, keyword or attribute.
_NAMES = re.compile(
    r"""["'`]([^"'`]+)["'`]|\[[^\]]*\]|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))"""
)


def read(fit: Any, data: Any) -> Source:
    model = getattr(fit, "model", fit)
    kind = type(model).__name__
    if kind not in _FAMILIES:
        raise SemifitError(
            f"statsmodels' {kind} is not supported. Use one of {', '.join(_FAMILIES)}."
        )
    if getattr(fit, "constraints", None) is not None:
        raise SemifitError("A fit with constraints on its coefficients is not supported.")
    if np.ndim(model.endog) != 1:
        raise DataError(f"The {kind} model has several responses. Fit one at a time.")
    family = as_family(_FAMILIES[kind] or model.family)
    if kind == "QuantReg":
        if not hasattr(fit, "q"):
            raise SemifitError("A QuantReg model has no quantile yet. Pass `model.fit(q=...)`.")
        family = as_family(f"quantile({float(fit.q)!r})")
    if family.known_scale and family.name != "nb" and getattr(fit, "scale", 1) != 1:
        family = replace(family, quasi=True)
    used, n = _rows(model)
    linear, smooths = _Linear.of(model), _smooths(model)
    columns = linear.columns(linear.matrix) | {name: x for name, (x, _) in smooths.items()}
    frame = getattr(model.data, "frame", None) if data is None else data
    variables = _variables(columns, frame, used, n)
    response = restate.label(np.ravel(model.endog_names)[0])
    response += " (response)" * (response in (*columns, *variables))
    terms = [restate.symbol(name) for name in linear.names if name is not None]
    terms += [f"s({restate.symbol(name)}, bs='{bs}')" for name, (_, bs) in smooths.items()]
    text = restate.formula(response, None in linear.names or bool(smooths), terms)
    title = getattr(model, "formula", None) or f"{response} on {len(model.exog_names)} columns"
    weights, offset, clusters = _weights(model, kind), _offset(model), _clusters(fit)
    per_row = {
        "weights": weights,
        "offset": offset,
        "groups": _cells(model, family, columns, offset) if clusters is None else clusters,
    }
    return Source(
        text,
        restate.table({response: model.endog} | columns, used, n, frame),
        family,
        **{k: restate.spread(v, used, n).to_numpy() for k, v in per_row.items() if v is not None},
        origin=Origin(f"statsmodels {kind}: {title}", variables, linear.derive),
    )


def _rows(model: Any) -> tuple[Ints, int]:
    """The positions of the rows that were fitted, among how many."""
    count = len(model.endog)
    dropped = np.unique(np.asarray(getattr(model.data, "missing_row_idx", []), np.intp))
    return np.delete(np.arange(count + len(dropped)), dropped), count + len(dropped)


def _weights(model: Any, kind: str) -> Floats | None:
    """A GLM's `weights` are those of its last iteration, not the prior ones."""
    if kind.startswith("GLM"):
        return np.asarray(model.var_weights * model.freq_weights * model.n_trials, np.float64)
    return np.broadcast_to(model.weights, len(model.endog)) if kind == "WLS" else None


def _offset(model: Any) -> Floats | None:
    """A model's `exposure` is already logged."""
    parts = [getattr(model, name, None) for name in ("offset", "exposure")]
    given = [np.asarray(part, np.float64) for part in parts if part is not None]
    return np.broadcast_to(sum(given), len(model.endog)) if given else None


def _clusters(fit: Any) -> Ints | None:
    """A robust covariance can say that the rows are dependent."""
    kind = str(getattr(fit, "cov_type", "")).lower()
    if kind != "cluster" and not kind.startswith(("hac", "nw")):
        return None
    groups = fit.cov_kwds.get("groups")
    if kind != "cluster" or np.shape(groups) != fit.model.endog.shape:
        raise SemifitError(
            f"The fit's covariance ({fit.cov_type}) allows for dependence beyond one set "
            "of groups. Pass its `.model`, and mark independent blocks of rows with `groups=`."
        )
    return np.asarray(pd.factorize(np.asarray(groups))[0])


def _cells(
    model: Any, family: Family, columns: dict[str, Floats], offset: Floats | None
) -> Ints | None:
    """A frequency table has a row for each outcome in a cell, and those rows are dependent."""
    if not family.allows_zero or np.all(getattr(model, "freq_weights", 1) == 1):
        return None
    cells = number_rows(
        [*columns.values(), *([] if offset is None else [offset])], len(model.endog)
    )
    return cells if cells.max() + 1 < len(cells) else None


def _smooths(model: Any) -> dict[str, tuple[Floats, str]]:
    """Each of a GLMGam's smoothed variables, with its kind of basis."""
    smooths: dict[str, tuple[Floats, str]] = {}
    for each in model.smoother.smoothers if hasattr(model, "smoother") else ():
        kind = type(each).__name__
        if "Spline" not in kind:
            raise SemifitError(f"statsmodels' {kind} is not supported. Use splines.")
        name = restate.label(each.variable_name)
        smooths[name] = np.asarray(each.x, np.float64), "cc" if "Cyclic" in kind else "tp"
    return smooths


def _variables(columns: dict[str, Floats], frame: Any, used: Ints, n: int) -> tuple[str, ...]:
    """The frame's variables that each column's name mentions, or else the column itself."""
    frame = pd.DataFrame() if frame is None else to_pandas(frame)
    frame = frame.iloc[used] if len(frame) == n else frame
    variables = []
    for column in columns:
        words = [column] if column in frame else ["".join(m) for m in _NAMES.findall(column)]
        found = [word for word in words if word in frame]
        variables += found if found and frame[found].notna().all(axis=None) else [column]
    return tuple(dict.fromkeys(variables))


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
            if (column == 1).all() and None not in names:
                names.append(None)
            else:
                repeated = restate.label(name) in names
                names.append(restate.label(name) + f" ({len(names) + 1})" * repeated)
        return cls(model, matrix, tuple(names))

    def columns(self, matrix: Any) -> dict[str, Floats]:
        values = np.asarray(matrix, np.float64).T
        return {name: x for name, x in zip(self.names, values, strict=True) if name is not None}

    def derive(self, newdata: Any) -> Any:
        """New rows as the model's columns: by its formula, or else as they are."""
        if isinstance(newdata, np.ndarray) and newdata.shape[1:] == (len(self.names),):
            return self.columns(newdata)
        frame = to_pandas(newdata).reset_index(drop=True)
        holders = [(self.model, "_linear"), (self.model.data, "")]
        specs = (
            getattr(h, name + end, None)
            for h, end in holders
            for name in ("model_spec", "design_info")
        )
        if (spec := next((each for each in specs if each is not None), None)) is None:
            return frame
        try:
            if hasattr(spec, "get_model_matrix"):
                matrix = spec.get_model_matrix(frame)
            else:
                import patsy

                (matrix,) = patsy.build_design_matrices([spec], frame, return_type="dataframe")
        except Exception as error:
            raise DataError(
                f"statsmodels could not evaluate its formula on the new rows: {error}"
            ) from error
        return frame.assign(**self.columns(matrix.reindex(frame.index)))
