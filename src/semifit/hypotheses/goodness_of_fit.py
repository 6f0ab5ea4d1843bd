"""`gof_test`."""

from collections.abc import Sequence
from typing import Any

from semifit.hypotheses.naming import as_names
from semifit.interop.keywords import refusing_others
from semifit.models import read_model
from semifit.scoretest.plan import Call, make_plan
from semifit.scoretest.result import GofResult
from semifit.scoretest.run import run_test


@refusing_others()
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
    learner: Any = None,
    hunter: Any = None,
    n_splits: int | None = None,
    calibration: str | None = None,
    aggregate: Any = "mean",
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    **dependence: Any,
) -> GofResult:
    """Test whether a regression model's mean is correctly specified.

    One half of the rows hunts for a pattern in the residuals, and the other half tests it. Many
    such splits are aggregated into one p-value. Only the mean is tested: the errors may be
    heteroscedastic, skewed or overdispersed.

    Parameters
    ----------
    model : str, function class or fit
        An R formula, the result of `function_class` or `gam`, or a fit from statsmodels, pygam or
        (through rpy2) mgcv. A smooth without `k` stands for any smooth function. Any
        `FunctionClass` of your own also does.
    data : pandas or polars frame
        Needed with a formula. Rows with a missing value in a used column are dropped.
        For a pygam model, the pair ``(X, y)``.
    family : str or statsmodels family, default "gaussian"
        As R spells it: ``"binomial"``, ``"binomial(link='probit')"``, ``"Gamma(link='log')"``.
        With ``"quantile(0.9)"`` or a `ConvexLoss`, that loss's minimiser replaces the mean.
    weights, offset : column name or array, optional
        Prior weights, and an offset on the link scale.
    groups : column name or array, optional
        Marks rows that are not independent. Splits, resampling and variances go by group.
    covariates : list of column names, optional
        What the hunt sees. The default is the variables in the formula's terms, offsets aside.
    engine : {"native", "mgcv", "pygam"}, optional
        What fits the null model. The default is the class's own, or else "native".
    learner : scikit-learn regressor, optional
        For the ``ml()`` terms. Its cross-fitted predictions join the built-in learner's.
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
        Whether to show a progress bar. By default it appears after three seconds, in a terminal
        or a notebook.

    Returns
    -------
    GofResult
        With `statistic`, `pvalue`, `nobs`, `summary()`, `plot()` and `explain()`.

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
    options = {"family": family, "weights": weights, "offset": offset, "learner": learner}
    stated = read_model(model, data, engine, {"groups": groups, **dependence}, **options)
    null = stated.compile(covariates=None if covariates is None else as_names(covariates))
    plan = make_plan(hunter, n_splits, calibration, aggregate, rng, null.batched)
    return run_test(Call(null, plan), n_jobs, progress)
