"""`gof_test`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from semifit.aggregation.engine import Verdict, aggregate
from semifit.aggregation.options import share_of, subsample_size
from semifit.aggregation.sampling import as_seed
from semifit.aggregation.subsampling import calibrate, subsampled
from semifit.aggregation.workers import Workers, workers
from semifit.arrays import Floats
from semifit.classes.growth import starting_space
from semifit.errors import DataError
from semifit.gof.checks import check_size, warn_of_repeats
from semifit.gof.covariates import hunted_covariates
from semifit.gof.coverage import covered_sets, holds_everything
from semifit.gof.hypothesis import Hypothesis, describe
from semifit.gof.null_fit import fit_null, fitted_by
from semifit.gof.plan import Call, Plan, make_plan
from semifit.gof.replicates import Splitter
from semifit.gof.result import GofResult, build_result
from semifit.gof.working import hunting_task, standardise
from semifit.models import read_model
from semifit.threads import one_blas_thread


def gof_test(
    model: Any,
    data: Any = None,
    *,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    groups: Any = None,
    covariates: Sequence[str] | None = None,
    engine: str | None = None,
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
        An R formula, the result of `function_class` or `gam`, or a fit from statsmodels, pygam or
        (through rpy2) mgcv. A smooth without `k` stands for any smooth function.
    data : pandas or polars frame
        Needed with a formula. Rows with a missing value in a used column are dropped.
        For a pygam model, the pair ``(X, y)``.
    family : str or statsmodels family, default "gaussian"
        As R spells it: ``"binomial"``, ``"binomial(link='probit')"``, ``"Gamma(link='log')"``.
    weights, offset : column name or array, optional
        Prior weights, and an offset on the link scale.
    groups : column name or array, optional
        Marks rows that are not independent. Splits, resampling and variances go by group.
    covariates : list of column names, optional
        What the hunt sees. The default is the variables in the formula's terms, offsets aside.
    engine : {"native", "mgcv", "pygam"}, optional
        What fits the null model. The default is the class's own, or else "native".
    hunter : scikit-learn regressor or "grf", optional
        A regressor must accept `sample_weight`, and "grf" runs in R. The default combines a
        forest with a dictionary of smooth interactions.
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
    stated = read_model(model, data, engine, family=family, weights=weights, offset=offset)
    null = stated.compile(
        groups=groups, covariates=None if names is None else tuple(map(str, names))
    )
    return run_test(Call(null, plan, seed), n_jobs, progress)


def run_test(call: Call, n_jobs: int | None, progress: bool | None) -> GofResult:
    plan = call.plan
    with one_blas_thread():
        hypothesis, splitter = _prepare(call)
    # R runs only on the thread that started it.
    with workers(splitter, 1 if plan.in_r else n_jobs, progress) as pool:
        if plan.n_splits == 1:
            shown = [next(splitter.outcomes(0))]
            observed: Floats = shown[0].statistics[None]
        else:
            observed = splitter.observed(plan.n_splits, pool)
            typical = np.abs(observed.mean(axis=1) - observed.mean()).argmin()
            shown = list(splitter.outcomes(int(typical)))
        verdict = _calibrate(observed, splitter, plan, pool)
    return build_result(hypothesis, call, observed, verdict, shown)


def _prepare(call: Call) -> tuple[Hypothesis, Splitter]:
    """Check the data, fit the null and set up the hunter."""
    frame = call.null.frame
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
    grown = fit_null(space, seen)
    fit = fitted_by(call.null.engine, grown)
    null = standardise(fit)
    hunter = call.plan.hunter(hunting_task(fit, null, seen, covered))
    return describe(grown), Splitter(null, hunter, call.seed)


def _calibrate(observed: Floats, splitter: Splitter, plan: Plan, pool: Workers) -> Verdict:
    if plan.calibration == "subsample" and plan.n_splits > 1:
        size = subsample_size(plan.subsample_size, splitter.units, 2, share_of(splitter.units, 2))
        splitter.check_subsamples(size)
        batches = subsampled(pool, size, plan.replicate_splits, plan.batches, splitter.seed)
        return calibrate(observed, batches, plan.rule, splitter.seed)
    batches = splitter.flipped(plan.replicate_splits, plan.batches, pool)
    # The observed statistics have mean 0 in the limit, so a reference below it is not trusted.
    return aggregate(observed, batches, plan.rule, lambda drawn: drawn - drawn.mean().clip(max=0))
