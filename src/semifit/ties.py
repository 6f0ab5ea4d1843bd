"""Ties in a response."""

import numpy as np
from scipy.ndimage import median_filter

from semifit.arrays import Bools, Ints

_LEAST_SHARE = 0.01  # A value with less of the rows barely moves a fit.
_WINDOW, _HEIGHT = 7, 4  # Rounding gives no count 4 times (1 + the median of the 7 around it).


def spikes(counts: Ints) -> Bools:
    """Which sorted values hold over 1% of the rows, and far more than their neighbours do."""
    beside = median_filter(counts, _WINDOW, mode="mirror")
    return np.asarray(counts > np.maximum(_LEAST_SHARE * counts.sum(), _HEIGHT * (beside + 1)))
