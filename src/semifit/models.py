"""`function_class` and `gam`: from whatever states a model to its class and its fit."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, cast

from semifit import interop
from semifit.classes import CompiledClass, compile_class
from semifit.classes.engines import Engine, engine_named
from semifit.classes.gam.fit import GamFit
from semifit.classes.protocol import FunctionClass
from semifit.classes.splines.spline_class import SplineClass
from semifit.errors import DataError, SemifitError
from semifit.formula.family import as_family
from semifit.formula.frame import ModelFrame, model_frame
from semifit.formula.source import Source
from semifit.formula.table import Table
from semifit.interop.keywords import FITTING, refusing_others
from semifit.interop.same_rows import on_data
from semifit.learners.estimators import check_regressor
from semifit.summary import listed


@dataclass(frozen=True)
class Stated:
    """A model as the user gave it. `frame` is its compiled form, if it came with one, and `model`
    the user's own class, if it is one."""

    source: Source
    engine: Engine
    frame: ModelFrame | None = None
    model: FunctionClass | None = None

    def compile(self, **changes: Any) -> CompiledClass:
        """`changes` replace fields of the source, except where they are None."""
        changes = {name: value for name, value in changes.items() if value is not None}
        if origin := self.source.origin:
            outcome, seen = set(origin.outcome), {*origin.variables, *changes.get("covariates", ())}
            if outcome <= seen and (added := sorted(outcome - set(origin.variables))):
                raise DataError(f"`{added[0]}` is in the response, so it cannot be a covariate.")
        frame = None if changes else self.frame
        frame = frame or model_frame(replace(self.source, **changes))
        return compile_class(frame, self.engine, self.model)


def read_model(
    model: Any,
    data: Any,
    engine: str | None = None,
    dependence: Mapping[str, Any] | None = None,
    **options: Any,
) -> Stated:
    """`options` are the family, weights, offset, knots and learner. They, and the arguments in
    `dependence`, are None if not given."""
    options = {name: copy(value) for name, value in options.items() if value is not None}
    units = {name: value for name, value in (dependence or {}).items() if value is not None}
    if len(units) > 1:
        raise SemifitError(f"Pass only one of {listed([f'`{name}=`' for name in units])}.")
    if "learner" in options:
        check_regressor(options["learner"], "learner")
    if isinstance(model, CompiledClass | GamFit):
        stated = _read_compiled(model, data, engine, options)
    elif is_written(model):
        formula, own = formula_of(model)
        source = Source(formula, Table(data), as_family(options.pop("family", None)), **options)
        stated = Stated(source, engine_named(engine), None, own)
    else:
        names = [each for each in units.values() if isinstance(each, str)]
        frame = interop.read_fit(model, data, options, names)
        stated = Stated(frame.source, engine_named(engine), frame)
    if not units:
        return stated
    return replace(stated, source=replace(stated.source, dependence=units), frame=None)


def is_written(model: Any) -> bool:
    """Whether it is a formula or a user's class, which bring no data, family or weights."""
    return isinstance(model, str) or (
        hasattr(model, "project") and not isinstance(model, CompiledClass)
    )


def formula_of(written: Any) -> tuple[str, FunctionClass | None]:
    """With the user's class, if it is one."""
    if isinstance(written, str):
        return written, None
    if not (isinstance(written, FunctionClass) and isinstance(written.formula, str)):
        raise SemifitError(
            "A class of your own needs `nobs`, and a `formula` such as 'y ~ x + z' that names the "
            "response and the covariates."
        )
    return written.formula, written


def _read_compiled(
    model: CompiledClass | GamFit, data: Any, engine: str | None, options: Mapping[str, Any]
) -> Stated:
    if model.nobs != model.frame.n:
        raise SemifitError(
            "The fit uses only some rows. State its formula on those rows of the data."
        )
    if options:
        raise SemifitError(
            f"`{next(iter(options))}` is part of the function class. Pass it to `function_class`."
        )
    frame = model.frame if data is None else on_data(model.frame, data, isinstance(model, GamFit))
    return Stated(frame.source, model.engine if engine is None else engine_named(engine), frame)


@refusing_others(FITTING)
def function_class(
    formula: Any,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    engine: str | None = None,
    *,
    knots: Mapping[str, Any] | None = None,
    learner: Any = None,
) -> SplineClass:
    """Compile a model to a linear space of functions with a weighted projection.

    Parameters
    ----------
    formula : str or fitted model
        An R formula, such as ``"y ~ s(x1) + log(x2) + g"``, which is parsed and never executed.
        Or a fit from statsmodels, pygam or (through rpy2) mgcv.
    data : pandas or polars frame
        Rows with a missing value in a used column, or with weight 0, are dropped.
        For a pygam model, the pair ``(X, y)``. Other fits bring their own data,
        and refuse other rows.
    family : str or statsmodels family, default "gaussian"
        As R spells it: ``"binomial"``, ``"Gamma(link='log')"``, ``"nb()"``, ``"Tweedie(1.5)"``.
        Also ``"quantile(0.9)"``, or a `ConvexLoss`.
    weights, offset : column name or array, optional
        Prior weights, and an offset on the link scale.
    engine : {"native", "mgcv", "pygam"}, default "native"
        What does the fitting.
    knots : dict, optional
        mgcv's `knots`: ``{"month": [0.5, 12.5]}`` sets the period of a cyclic smooth.
    learner : scikit-learn regressor, optional
        For the ``ml()`` terms, stacked with the built-in learner. It must accept `sample_weight`.
        `fittedvalues` use its cross-fitted predictions, and `predict` the folds' average.

    Examples
    --------
    >>> import pandas as pd, semifit as sf
    >>> data = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> sf.function_class("y ~ x", data).fit().params.round(6).to_dict()
    {'(Intercept)': 1.0, 'x': 2.0}
    """
    options = {"family": family, "weights": weights, "offset": offset, "knots": deepcopy(knots)}
    stated = read_model(formula, data, engine, learner=learner, **options)
    if stated.model is not None:
        raise SemifitError(
            "A class of your own has its own fit. Pass it to a test, or to `outrigger`."
        )
    return cast("SplineClass", stated.compile())


@refusing_others(FITTING)
def gam(
    formula: Any,
    data: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    method: str = "REML",
    *,
    engine: str | None = None,
    knots: Mapping[str, Any] | None = None,
    learner: Any = None,
) -> GamFit:
    """Fit a generalised additive model as ``mgcv::gam`` does, without R.

    Parameters
    ----------
    formula, data, family, weights, offset, engine, knots, learner
        As for `function_class`.
    method : {"REML", "GCV.Cp"}, default "REML"
        How smoothness is chosen. ``"GCV.Cp"``, or ``"GCV"``, is mgcv's default.

    Returns
    -------
    GamFit
        With `fittedvalues`, `params`, `edf`, `predict()`, `conf_int()`, `summary()` and `plot()`.

    References
    ----------
    Wood (2011), Fast stable restricted maximum likelihood and marginal likelihood estimation of
    semiparametric generalized linear models. JRSS B 73, 3-36.

    Examples
    --------
    >>> import numpy as np, pandas as pd, semifit as sf
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> fit = sf.gam("y ~ s(x)", pd.DataFrame({"x": x, "y": np.sin(2 * x) + noise / 2}))
    >>> lower, upper = fit.conf_int({"x": [0.5]})[0]
    >>> bool(lower < np.sin(1) < upper)
    True
    """
    arguments = (formula, data, family, weights, offset, engine)
    return function_class(*arguments, knots=knots, learner=learner).fit(method=method)
