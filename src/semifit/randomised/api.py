"""`multisplit`."""

from dataclasses import replace
from typing import Any

from semifit.classes import CompiledClass
from semifit.classes.protocol import FunctionClass
from semifit.dependence import Groups
from semifit.errors import SemifitError
from semifit.formula.table import Table
from semifit.interop.keywords import refusing_others
from semifit.models import read_model
from semifit.randomised.result import MultisplitResult
from semifit.randomised.statistic import Statistic, count_rows
from semifit.resampling import options
from semifit.resampling.nulls import NORMAL, as_null
from semifit.resampling.procedure import Effort, observe
from semifit.resampling.result import shared_fields
from semifit.resampling.subsampling import calibrate, subsampled
from semifit.resampling.workers import workers
from semifit.scoretest.plan import Call, make_plan
from semifit.scoretest.result import GofResult
from semifit.scoretest.run import run_test
from semifit.streams import stream

# A third of fewer units is no subsample to split.
_LEAST_UNITS = 20
# The observed splits are handed to workers, and seeded, this many at a time.
_SPLITS_PER_TASK = 5


@refusing_others()
def multisplit(
    statistic: Any,
    data: Any = None,
    *,
    null: str = "normal",
    alternative: str | None = None,
    aggregate: Any = "mean",
    n_splits: int = 50,
    n_subsamples: int | None = 500,
    subsample_size: int | None = None,
    groups: Any = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **dependence: Any,
) -> MultisplitResult | GofResult:
    """Turn a randomised test into one that is more powerful and barely depends on the seed.

    The statistic is computed many times and aggregated. The aggregate's null distribution comes
    from doing the same on subsamples, and replacing the values by their ranks.

    Parameters
    ----------
    statistic : function or function class
        ``statistic(data, rng) -> float``, which draws its split and any other randomness from the
        NumPy generator `rng`. A function class, or a fit, stands for `gof_test`'s statistic.
    data : array or frame
        Or a tuple or dict of those, whose rows go together.
    null : {"normal", "uniform"}, default "normal"
        The statistic's law under the null hypothesis, in large samples.
    alternative : {"greater", "less", "two-sided"}, optional
        Which values are evidence. By default, large normal ones and small p-values.
    aggregate : {"mean", "median", "min", "max"}, function or list
        A list adapts to the best of its members.
    n_splits : int, default 50
    n_subsamples : int or None, default 500
        None draws up to 500, stopping once the answer is clear.
    subsample_size : int, optional
        In rows or groups. By default n / 3 up to 1,000, or n / log n once that is larger.
    groups : column name or vector, optional
        Marks rows that are not independent, which subsamples then keep together. The statistic must
        split by group too.
    rng : int or numpy.random.Generator, optional
        One seed gives one answer, whatever `n_jobs` or the joblib backend.
    n_jobs : int, optional
        The number of worker processes. The default is one, or what `joblib.parallel_config` says.
    progress : bool, optional
        Whether to show a progress bar. By default it appears after three seconds, in a terminal
        or a notebook.

    Returns
    -------
    MultisplitResult
        With `pvalue`, `split_statistics`, `null_distribution`, `summary()` and `plot()`.

    References
    ----------
    Guo and Shah (2024), Rank-transformed subsampling, arXiv:2301.02739.

    Examples
    --------
    Half of the rows pick the column with the largest mean, and the others test it.

    >>> import numpy as np, semifit as sf
    >>> def best_column(x, rng):
    ...     first, second = np.array_split(rng.permutation(x), 2)
    ...     chosen = second[:, first.mean(axis=0).argmax()]
    ...     return chosen.mean() / chosen.std(ddof=1) * np.sqrt(len(chosen))
    >>> x = np.random.default_rng(0).normal([0, 0, 0.4, 0], size=(200, 4))
    >>> sf.multisplit(best_column, x, n_splits=20, n_subsamples=200, rng=1).pvalue < 0.05
    True
    """
    effort = Effort.of(as_null(null, alternative), aggregate, n_splits, n_subsamples, rng)
    from_r = type(statistic).__module__.startswith("rpy2")
    if isinstance(statistic, FunctionClass) or from_r or not callable(statistic):
        null_class = read_model(statistic, data, None, {"groups": groups, **dependence}).compile()
        call = _model_call(null_class, aggregate, effort, subsample_size)
        return run_test(call, -1 if n_jobs is None else n_jobs, progress)
    if dependence:
        raise SemifitError(
            f"`{next(iter(dependence))}=` needs a model. For a function, pass `groups=`."
        )
    n = count_rows(data)
    if isinstance(name := groups, str):
        groups = (
            data[name]
            if isinstance(data, dict) and name in data
            else Table(data).given(name, "groups")
        )
    units = Groups.read(groups, n)
    units.require(_LEAST_UNITS)
    size = options.subsample_size(subsample_size, units, 2, options.share_of(units, 3))
    shared = Statistic(statistic, data, units, effort.rule.null)
    with workers(shared, n_jobs, progress, effort.load, prefer="processes") as pool:
        observed = observe(pool, effort, _SPLITS_PER_TASK)
        missing = [shared.check_missing(observed, f"all {n:,} rows")]
        shared.check_not_a_pvalue(observed, size, stream(effort.seed, "probes"))
        batches = subsampled(pool, size, effort.n_splits, effort.batches, effort.seed)
        batches = shared.watched(batches, size, missing)
        verdict = calibrate(observed, batches, effort.n_replicates, effort.rule, effort.seed)
    return MultisplitResult(
        **shared_fields(verdict, observed),
        nobs=n,
        calibration="subsample",
        seed=effort.seed,
        null=effort.rule.null,
        name=shared.name,
        n_groups=None if groups is None else units.count,
        subsample_size=size,
        n_missing=(missing[0], sum(missing[1:])),
    )


def _model_call(null: CompiledClass, aggregate: Any, effort: Effort, size: int | None) -> Call:
    """Sign flips calibrate it, as in `gof_test`, unless a subsample size is asked for."""
    if effort.rule.null != NORMAL:
        raise SemifitError(
            "With a model, leave out `null` and `alternative`: its statistic sets them."
        )
    calibration = None if size is None else "subsample"
    plan = make_plan(None, effort.n_splits, calibration, aggregate, effort.seed, null.batched)
    plan = replace(plan, batches=effort.batches, rule=effort.rule, subsample_size=size)
    return Call(null, plan)
