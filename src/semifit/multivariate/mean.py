"""`mean_test`: the split test of a mean (Kim and Ramdas 2024), over many splits."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import TINY, Floats, Ints, concentration
from semifit.copies import warn_of_copies
from semifit.dependence import Dependence, Groups, Rows
from semifit.errors import DataError
from semifit.formula.table import Table, to_pandas
from semifit.multivariate.inner_products import InnerProducts, unit_scaled
from semifit.multivariate.matrix import constant_columns, read_matrix
from semifit.multivariate.results import MeanResult
from semifit.resampling import engine, options
from semifit.resampling.nulls import NORMAL
from semifit.resampling.procedure import Effort, observe
from semifit.resampling.result import shared_fields
from semifit.resampling.sampling import two_halves
from semifit.resampling.subsampling import calibrate, subsampled
from semifit.resampling.workers import Place, workers
from semifit.streams import stream
from semifit.threads import one_blas_thread

_LEAST_UNITS = 10  # With fewer, a half has too few for its t-statistic to be near normal.
_FLIPPED_UNITS = 200  # Units that carry a flipped subsample's variance: accuracy against time.
_TASK_ENTRIES, _MOST_PER_TASK = 2**18, 16  # Weights held at once; replicates on one subsample.
_BORROWED = 0.5  # Of the hunting half's variance. More would cost power where no event is rare.
_AT_MU = 1e-12  # A constant column this near to `mu`, relatively, differs by rounding error.
_LEAST_VARIANCE = 1e-15  # Of the squared total, so that t stays finite when a half is constant.


def mean_test(
    X: Any,
    mu: Any = 0,
    *,
    groups: Any = None,
    aggregate: Any = "mean",
    n_splits: int = 50,
    n_subsamples: int | None = None,
    subsample_size: int | None = None,
    calibration: str | None = None,
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> MeanResult:
    """Test whether the rows have mean `mu`, in any dimension.

    One half's mean gives a direction, and the other half's projections on it give a t-statistic.
    Many such splits give one p-value. No covariance is inverted, so `p` may be far above `n`.

    Parameters
    ----------
    X : array or frame, shape (n, p)
        Columns with more variance count for more, so put them in comparable units.
    mu : number or vector, default 0
        A pandas Series is matched to the columns by name.
    groups : column name or vector, optional
        Marks rows that are not independent.
    aggregate : name, function or list, default "mean"
        How the splits' statistics are combined.
    n_splits : int, default 50
        Each is used both ways. 1 is the plain test.
    n_subsamples : int, optional
        The number of replicates. By default up to 500, stopping once the answer is clear.
    subsample_size : int, optional
        The rows in each replicate. By default n / log n, and for sign flips 200, or more as fewer
        rows carry the variance.
    calibration : {"multiplier", "subsample"}, default "multiplier"
        Random signs for the rows of X - mu, or the published rank-transformed subsampling.
    rng, n_jobs, progress
        As in `gof_test`.

    Returns
    -------
    MeanResult
        With `statistic`, `pvalue`, `difference`, `summary()` and `plot()`.

    References
    ----------
    Kim and Ramdas (2024), Dimension-agnostic inference using cross U-statistics.
    Guo and Shah (2024), arXiv:2301.02739.

    Examples
    --------
    >>> import numpy as np, semifit as sf
    >>> X = np.random.default_rng(0).normal(size=(100, 2000))
    >>> sf.mean_test(X, rng=1).pvalue < 0.05, sf.mean_test(X, mu=0.04, rng=1).pvalue < 0.05
    (False, True)
    """
    effort = Effort.of(NORMAL, aggregate, n_splits, n_subsamples, rng)
    method = options.as_calibration(calibration)
    if isinstance(groups, str):
        groups, X = Table(X).given(groups, "groups"), to_pandas(X).drop(columns=groups)
    values, names = read_matrix(X, "X", _LEAST_UNITS)
    x: Floats = values - _centre(mu, names, by_name=hasattr(X, "columns"))
    constant = constant_columns(values)
    at_mu = np.isclose(x[0], 0, atol=_AT_MU * np.abs(values[0]))
    if (impossible := constant & (~at_mu | constant.all())).any():
        j = impossible.argmax()
        raise DataError(
            f"Column `{names[j]}` is constant at {values[0, j]:g}, so its mean is known and cannot "
            "be tested. Drop it."
        )
    if groups is None:
        warn_of_copies(list(values.T), "Drop them, or mark them with `groups=`.")
    difference = pd.Series(x.mean(axis=0), names)
    x = x if groups is None else _by_group(x, groups)
    with one_blas_thread():
        splits = _Splits(InnerProducts.of(unit_scaled(x)), Rows.numbering(len(x)))
    if subsample_size is None and method == "multiplier":
        lengths = np.sqrt(splits.points.squares)[None]
        size = min(round(_FLIPPED_UNITS * concentration(lengths)[0]), len(x))
    else:
        size = options.subsample_size(subsample_size, splits.units, 4, whole=method == "multiplier")
    with workers(splits, n_jobs, progress, effort.load) as pool:
        observed = observe(pool, effort, per_task=max(4 * _TASK_ENTRIES // len(x), 1))
        if method == "multiplier":
            most = int(np.clip(_TASK_ENTRIES // (size * effort.n_splits), 1, _MOST_PER_TASK))
            task = partial(_flipped, size, effort.n_splits, effort.seed)
            batches = pool.replicates(task, effort.batches, most)
            verdict = engine.aggregate(
                observed, batches, effort.n_replicates, effort.rule, np.asarray
            )
        else:
            batches = subsampled(pool, size, effort.n_splits, effort.batches, effort.seed)
            verdict = calibrate(observed, batches, effort.n_replicates, effort.rule, effort.seed)
    return MeanResult(
        **shared_fields(verdict, observed),
        nobs=len(values),
        calibration=method,
        seed=effort.seed,
        null=NORMAL,
        difference=difference,
        n_groups=None if groups is None else len(x),
    )


def _centre(mu: Any, names: pd.Index, by_name: bool) -> Floats:
    try:
        mu = mu.reindex(names) if by_name and isinstance(mu, pd.Series) else mu
        centre = np.broadcast_to(np.asarray(mu, np.float64).squeeze(), len(names))
    except TypeError, ValueError:
        message = f"`mu` must be one number, or one for each of the {len(names):,} columns."
        raise DataError(message) from None
    if (bad := ~np.isfinite(centre)).any():
        raise DataError(f"`mu` is missing or infinite for column `{names[bad.argmax()]}`.")
    return centre


def _by_group(x: Floats, groups: Any) -> Floats:
    """The groups' sums are independent, and have mean zero if the rows do."""
    units = Groups.read(groups, len(x))
    units.require(_LEAST_UNITS)
    return units.sums(x.T).T


@dataclass(frozen=True)
class _Splits:
    points: InnerProducts
    units: Dependence

    def on_subsample(self, rows: Ints, n_splits: int, rng: np.random.Generator) -> Floats:
        points = self.points if len(rows) == len(self.points) else self.points.on(rows)
        signs = np.ones((1, len(rows)), points.matrix.dtype)
        return np.asarray(_statistics(points, signs, n_splits, rng)[0])


def _flipped(
    size: int, n_splits: int, seed: int, splits: _Splits, count: int, place: Place, _: int
) -> Floats:
    """`count` replicates of one subsample, each with a random sign for every row."""
    rng = stream(seed, "signs", *place)
    points = splits.points.on(rng.choice(len(splits.points), size, replace=False))
    signs = 2 * rng.integers(0, 2, (count, size)).astype(np.float32) - 1
    return _statistics(points, signs, n_splits, rng)


def _statistics(
    points: InnerProducts, signs: Floats, n_splits: int, rng: np.random.Generator
) -> Floats:
    """The t-statistics of the signed rows, as normal scores: shape (signs, splits, 2)."""
    n, half = len(points), len(points) // 2
    hunting = np.stack(two_halves(n_splits, n, rng), axis=1).astype(signs.dtype, order="C")
    signed = hunting * signs[:, None, None]
    scores = points.project(signed.reshape(-1, n)).reshape(signed.shape)
    scores *= signs[:, None, None]
    total, squares = _moments(np.multiply(scores, hunting[:, ::-1], out=signed), half)
    # A half with hardly any spread, as when it lacks a rare event, borrows from the other half.
    # There each row is projected on the sum of the rest.
    scores -= points.squares
    scores *= hunting
    squares = np.maximum(squares, _BORROWED * _moments(scores, half)[1])
    # Wallace's (1959) formula makes t normal.
    ratio = total**2 / (half * squares + _LEAST_VARIANCE * total**2 + TINY)
    return np.asarray(np.sign(total) * np.sqrt((half - 1.5) * np.log1p(ratio)))


def _moments(values: Floats, count: int) -> tuple[Floats, Floats]:
    """The sum of `count` values among zeros, and their sum of squares about their mean."""
    total = values.sum(axis=-1).astype(np.float64)
    return total, np.maximum(np.vecdot(values, values) - total**2 / count, 0)
