"""`unimodality_test`: dip hunting (Guo and Shah 2024)."""

from multiprocessing import parent_process
from typing import Any

import numpy as np
import pandas as pd

from semifit.copies import warn_of_copies
from semifit.dependence import Rows
from semifit.errors import DataError
from semifit.multivariate import dip
from semifit.multivariate.dip_hunts import DipHunts
from semifit.multivariate.matrix import constant_columns, read_matrix, unround
from semifit.multivariate.results import UnimodalityResult, largest_first
from semifit.resampling import options
from semifit.resampling.nulls import UNIFORM
from semifit.resampling.procedure import OBSERVED, Effort, observe
from semifit.resampling.result import frozen, shared_fields
from semifit.resampling.subsampling import calibrate, subsampled
from semifit.resampling.workers import workers
from semifit.streams import stream
from semifit.threads import one_blas_thread

_LEAST_SUBSAMPLE = 2 * dip.LEAST_ROWS  # Each half gets a dip test.
_TASK_ENTRIES, _MOST_PER_TASK = 2**19, 50  # Rows times splits, and splits: they bound memory.
# diptest holds the GIL. Past this many subsampled rows times splits, processes repay their start.
_WORTH_PROCESSES = 3e6


def unimodality_test(
    X: Any,
    *,
    aggregate: Any = ("mean", "min"),
    n_splits: int = 50,
    n_subsamples: int | None = None,
    subsample_size: int | None = None,
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> UnimodalityResult:
    """Test whether the rows form one cluster: that every linear combination has one mode.

    One half of the rows hunts for a direction that separates them, and the dip test looks for two
    modes in the other half's projection on it. Many such splits give one p-value.

    Parameters
    ----------
    X : array or frame, shape (n, p)
        Independent rows; `p` may be far above `n`. If the columns differ much in scale, the hunt
        also tries them standardised. Constant columns are left out.
    aggregate : name, function or list, default ("mean", "min")
        How the splits' p-values are combined. A list adapts to the best of its members.
    n_splits : int, default 50
        Each is used both ways. 1 is the plain test.
    n_subsamples : int, optional
        By default up to 500, stopping once the answer is clear.
    subsample_size : int, optional
        By default n / log n, and at least 16.
    rng, n_jobs, progress
        As in `gof_test`.

    Returns
    -------
    UnimodalityResult
        With `pvalue`, `direction`, `loadings`, `projection`, `summary()` and `plot()`.

    References
    ----------
    Guo and Shah (2024), arXiv:2301.02739.

    Examples
    --------
    >>> import numpy as np, semifit as sf
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> sf.unimodality_test(X, rng=1).pvalue < 0.05
    False
    >>> X[:150, 7] += 5
    >>> result = sf.unimodality_test(X, rng=1)
    >>> result.pvalue < 0.01, int(result.loadings.index[0])
    (True, 7)
    """
    effort = Effort.of(UNIFORM, aggregate, n_splits, n_subsamples, rng)
    values, names = read_matrix(X, "X", 2 * _LEAST_SUBSAMPLE)
    varying = ~constant_columns(values)
    if not varying.any():
        raise DataError(
            f"Every column of `X`, such as `{names[0]}`, is constant: there is nothing to test."
        )
    warn_of_copies(list(values.T), "Drop them.")
    units = Rows.numbering(len(values))
    size = options.subsample_size(subsample_size, units, _LEAST_SUBSAMPLE)
    with one_blas_thread():
        x = unround(values[:, varying], stream(effort.seed, "unrounding"))[0]
        # An outlier would move the mean so far that single precision lost the other rows.
        x -= np.median(x, axis=0)
        hunts = DipHunts.of(x, averaged=effort.n_splits > 1)
    per_task = int(np.clip(_TASK_ENTRIES // len(x), 1, _MOST_PER_TASK))
    # A worker process that started its own would wait for them to idle out before it could exit.
    long = effort.n_splits * effort.batches[0] * size > _WORTH_PROCESSES and not parent_process()
    prefer = "processes" if long else "threads"
    with workers(hunts, n_jobs, progress, effort.load, prefer) as pool:
        observed = observe(pool, effort, per_task)
        batches = subsampled(pool, size, effort.n_splits, effort.batches, effort.seed)
        verdict = calibrate(observed, batches, effort.n_replicates, effort.rule, effort.seed)
        # The first task's hunts, again.
        count, rng = min(effort.n_splits, per_task), stream(effort.seed, OBSERVED, 0)
        direction, loadings = np.zeros((2, len(names)))
        direction[varying], loadings[varying], projection = hunts.consensus(x, count, rng)
    return UnimodalityResult(
        **shared_fields(verdict, observed),
        nobs=len(x),
        calibration="subsample",
        seed=effort.seed,
        null=UNIFORM,
        direction=pd.Series(direction, names),
        loadings=largest_first(pd.Series(loadings, names)),
        projection=frozen(projection),
        constant=tuple(map(str, names[~varying])),
        subsample_size=size,
    )
