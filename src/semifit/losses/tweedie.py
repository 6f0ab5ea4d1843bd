"""The Tweedie density, which has no closed form."""

import numpy as np
from scipy.special import gammaln

from semifit.arrays import Floats

# Terms this many standard deviations apart give the sum to rounding error, from this many below the
# peak and this many in all. The bell has a longer tail above.
_STRIDE, _BELOW, _TERMS = 0.8, 18, 44
# Smaller log ratios to the largest term add nothing, and would underflow slowly.
_NEGLIGIBLE = -50
_VALUES_AT_ONCE = 300


def log_density_at_mean(y: Floats, power: float, dispersion: float) -> Floats:
    blocks = np.array_split(y, len(y) // _VALUES_AT_ONCE + 1)
    return np.concatenate([_series(block, power, dispersion) for block in blocks])


def _series(y: Floats, power: float, dispersion: float) -> Floats:
    """The log density of a Poisson sum of gamma variables, at its mean.

    The terms for j variables form a bell around j = rate. Where it is wide, evenly spaced terms
    give its sum to rounding error.
    """
    shape = (2 - power) / (power - 1)
    rate = y ** (2 - power) / ((2 - power) * dispersion)
    stride = np.maximum(np.floor(_STRIDE * np.sqrt(rate / (1 + shape))), 1)
    j = np.maximum(np.round(rate) - _BELOW * stride, 1) + np.arange(_TERMS)[:, None] * stride
    # Most responses need the same few j.
    few = j.max(initial=0) < j.size
    counts = np.arange(j.max() + 1) if few else j
    factorials = gammaln(counts + 1) + gammaln(counts * shape)
    terms = j * (np.log(rate) + shape * np.log(rate * shape))
    terms -= factorials[j.astype(np.intp)] if few else factorials
    top = terms.max(axis=0)
    total = np.exp((terms - top).clip(_NEGLIGIBLE)).sum(axis=0)
    return np.asarray(top + np.log(total * stride / y) - rate * (1 + shape))
