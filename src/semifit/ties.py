"""Ties in a response."""

import numpy as np
from scipy.ndimage import median_filter

from semifit.arrays import Bools, Ints


def spikes(counts: Ints) -> Bools:
    """Which sorted values hold over 1% of the rows, and far more than their neighbours do."""
    beside = median_filter(counts, 7, mode="mirror")
    return np.asarray(counts > np.maximum(0.01 * counts.sum(), 4 * beside + 4))
