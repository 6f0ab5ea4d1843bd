"""`dip_test`."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from semifit.copies import warn_of_copies
from semifit.errors import DataError
from semifit.multivariate import dip
from semifit.multivariate.matrix import constant_columns, read_matrix, unround
from semifit.multivariate.results import DipResult
from semifit.resampling.result import frozen
from semifit.streams import as_seed, stream


def dip_test(x: Any, *, rng: Any = None) -> DipResult:
    """Test whether one variable's density has a single mode.

    Hartigan's dip is referred to a law of the sample's own shape, after Cheng and Hall. That is far
    more powerful than the usual uniform reference. Nothing is simulated.

    Parameters
    ----------
    x : vector
        Independent values.
    rng : int or numpy.random.Generator, optional
        Used only for data with ties, which are taken to be rounded and get noise as wide as their
        grid. Two values alone therefore never count as two modes.

    Returns
    -------
    DipResult
        With `statistic`, `pvalue`, `nobs`, `summary()` and `plot()`.

    References
    ----------
    Hartigan and Hartigan (1985), The dip test of unimodality. Cheng and Hall (1998), Calibrating
    the excess mass and dip tests of modality.

    Examples
    --------
    >>> import numpy as np, semifit as sf
    >>> x = np.random.default_rng(0).normal(size=400)
    >>> sf.dip_test(x).pvalue < 0.05, sf.dip_test(x + 4 * (np.arange(400) % 2)).pvalue < 0.001
    (False, True)
    """
    seed, (values, names) = as_seed(rng), read_matrix(x, "x", dip.LEAST_ROWS)
    if len(names) > 1:
        raise DataError(
            f"`x` has {len(names):,} columns. For more than one, use `unimodality_test`."
        )
    if constant_columns(values)[0]:
        raise DataError("`x` is constant, so there is nothing to test.")
    warn_of_copies(list(values.T), "Drop them.")
    smoothed, (step,) = unround(values, stream(seed, "unrounding"))
    sample = np.sort(smoothed.T - np.median(smoothed)) / np.ptp(smoothed)
    observed, (scores, quantiles) = dip.dips(sample), dip.reference(sample)
    return DipResult(
        statistic=float(observed[0]),
        pvalue=float(dip.pvalues(observed, scores, quantiles)[0]),
        critical_value=float(np.interp(0.95, ndtr(scores), quantiles[0])),
        values=frozen(smoothed),
        name=names[0] if isinstance(names[0], str) else "x",
        step=float(step),
        seed=seed,
    )
