"""`gof_test`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semifit.aggregation import engine
from semifit.aggregation.sampling import as_seed
from semifit.aggregation.workers import Workers, workers
from semifit.arrays import Floats
from semifit.classes.fitted import Fit
from semifit.classes.growth import starting_space
from semifit.classes.spline_class import SplineClass
from semifit.errors import DataError, SemifitError
from semifit.families import as_family
from semifit.formula.frame import ModelFrame, Source, model_frame
from semifit.formula.table import Table
from semifit.gof.checks import check_size, warn_of_repeats
from semifit.gof.covariates import hunted_covariates
from semifit.gof.coverage import covered_sets, holds_everything
from semifit.gof.hypothesis import describe
from semifit.gof.null_fit import fit_null
from semifit.gof.plan import Plan, make_plan
from semifit.gof.replicates import Splitter
from semifit.gof.result import GofResult, build_result
from semifit.gof.working import hunting_task, standardise
from semifit.threads import one_blas_thread


def gof_test(
    model: str | SplineClass | Fit,
    data: Any = None,
    *,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    groups: Any = None,
    covariates: Sequence[str] | None = None,
    hunter: Any = None,
    n_splits: int | None = None,
    calibration: str | None = None,
    aggregate: Any = "mean",
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> GofResult:
    """Test whether a regression model's mean is correctly specified.

    One half of the rows hunts for a pattern in the residuals, and the other half tests it. Many
    such splits are aggregated into one p-value. Only the mean is tested: the errors may be
    heteroscedastic, skewed or overdispersed.

    Parameters
    ----------
    model : str, function class or fit
        An R formula, the result of `function_class`, or that class's `fit()`. A smooth without
        `k` stands for any smooth function.
    data : pandas or polars frame
        Needed with a formula. Rows with a missing value in a used column are dropped.
    family : str or statsmodels family, default "gaussian"
        As R spells it: ``"binomial"``, ``"binomial(link='probit')"``, ``"Gamma(link='log')"``.
    weights, offset : column name or array, optional
        Prior weights, and an offset on the link scale.
    groups : column name or array, optional
        Marks rows that are not independent. Splits, resampling and variances go by group.
    covariates : list of column names, optional
        What the hunt sees. The default is the variables in the formula's terms, offsets aside.
    hunter : scikit-learn regressor, optional
        It must accept `sample_weight`. The default combines a forest with a dictionary of
        smooth interactions.
    n_splits : int, optional
        The number of splits, each used both ways: by default 48, or 8 with a `hunter`.
        1 is the plain test, which hunts once and needs no calibration.
    calibration : {"multiplier", "subsample"}, default "multiplier"
        How the aggregate's null distribution is found: by flipping the residuals' signs, or by
        rank-transformed subsampling.
    aggregate : {"mean", "median", "min", "max"}, function or list
        How the splits' statistics are combined. A list adapts to the best of its members.
    rng : int or numpy.random.Generator, optional
        One seed gives one answer, whatever `n_jobs` or the joblib backend.
    n_jobs : int, default -1
        The number of joblib workers; -1 is one for each core.
    progress : bool, optional
        Whether to show a progress bar. By default it appears after three seconds.

    Returns
    -------
    GofResult
        With `statistic`, `pvalue`, `nobs`, `summary()` and `plot()`.

    Raises
    ------
    SemifitError
        For input that cannot be tested. The message names the cause.

    References
    ----------
    Dhawan, Guo and Shah (2026), arXiv:2607.28861. Guo and Shah (2024), arXiv:2301.02739.

    Examples
    --------
    >>> import numpy as np, pandas as pd, semifit as sf
    >>> x, z, noise = np.random.default_rng(0).normal(size=(3, 400))
    >>> data = pd.DataFrame({"x": x, "z": z, "y": np.sin(x) + x * z + noise})
    >>> sf.gof_test("y ~ s(x) + s(z)", data, rng=1).pvalue < 0.001
    True
    >>> sf.gof_test("y ~ s(x) + x * z", data, rng=1).pvalue < 0.05
    False
    """
    plan, seed = make_plan(hunter, n_splits, calibration, aggregate), as_seed(rng)
    names = [covariates] if np.isscalar(covariates) else covariates
    added = {"groups": groups, "covariates": None if names is None else tuple(map(str, names))}
    with one_blas_thread(), workers(n_jobs, progress) as pool:
        frame = _frame(model, data, {"family": family, "weights": weights, "offset": offset}, added)
        space, seen = starting_space(frame), hunted_covariates(frame)
        check_size(space)
        covered = covered_sets(space)
        if holds_everything(space, seen, covered):
            raise DataError(
                "Nothing to test: the model already holds every function of its covariates "
                f"({', '.join(frame.covariates) or 'it has none'}). To look for effects of other "
                "variables, name them all in `covariates=`."
            )
        warn_of_repeats(frame, seen)
        fit = fit_null(space, seen)
        null = standardise(fit)
        splitter = Splitter(null, plan.hunter(hunting_task(fit, null, seen, covered)), seed)
        if plan.n_splits == 1:
            shown = [next(splitter.outcomes(0))]
            observed: Floats = shown[0].statistics[None]
        else:
            observed = splitter.observed(plan.n_splits, pool)
            typical = np.abs(observed.mean(axis=1) - observed.mean()).argmin()
            shown = list(splitter.outcomes(int(typical)))
        verdict = _calibrate(observed, splitter, plan, pool)
    return build_result(describe(fit), plan, seed, observed, verdict, shown)


def _calibrate(observed: Floats, splitter: Splitter, plan: Plan, pool: Workers) -> engine.Verdict:
    if plan.calibration == "subsample":
        batches = splitter.subsampled(plan.replicate_splits, plan.batches, pool)
        return engine.aggregate(observed, batches, plan.aggregators, splitter.tie_breaker())
    batches = splitter.flipped(plan.replicate_splits, plan.batches, pool)
    return engine.aggregate(observed, batches, plan.aggregators)


def _frame(model: Any, data: Any, of_model: dict[str, Any], of_test: dict[str, Any]) -> ModelFrame:
    """The model's rows. A class is compiled again when the test brings columns of its own."""
    if isinstance(model, str):
        of_model["family"] = as_family(
            "gaussian" if of_model["family"] is None else of_model["family"]
        )
        return model_frame(Source(model, Table(data), **of_model, **of_test))
    if not isinstance(model, SplineClass | Fit):
        raise SemifitError(
            f"`model` must be a formula, a function class or its fit; got {type(model).__name__}."
        )
    frame = model.space.frame if isinstance(model, Fit) else model.frame
    if model.nobs != frame.n:
        raise SemifitError(
            "The fit uses only some rows. Test its formula on those rows of the data."
        )
    for name, value in of_model.items():
        if value is not None:
            raise SemifitError(
                f"`{name}` is part of the function class. Pass it to `function_class`."
            )
    if data is None and all(value is None for value in of_test.values()):
        return frame
    table = frame.source.table if data is None else Table(data)
    return model_frame(replace(frame.source, table=table, **of_test))
