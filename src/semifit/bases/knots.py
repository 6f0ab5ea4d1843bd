"""Where mgcv puts knots."""

from functools import lru_cache

import numpy as np

from semifit.arrays import Floats, Ints

# mgcv's `max.knots`.
_MOST_THIN_PLATE_KNOTS = 2000
# Values that differ by under this share of their range differ only by rounding.
_ROUNDING = 1e-13


def distinct_values(x: Floats) -> Floats:
    """Sorted, with values that differ only by rounding taken as one. A constant gets a partner."""
    ordered = np.sort(x, axis=None)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > _ROUNDING * (ordered[-1] - ordered[0])]
    return distinct if len(distinct) > 1 else np.append(distinct, 2 * abs(distinct) + 1)


def evenly_through(distinct: Floats, k: int) -> Floats:
    """`k` quantiles of sorted values, or the values themselves when they are fewer."""
    last, k = len(distinct) - 1, min(k, len(distinct))
    return np.interp(np.arange(k) * last / (k - 1), np.arange(last + 1), distinct)


def thin_plate_knots(x: Floats, k: int) -> Floats:
    """The distinct rows of `x`, or the 2,000 of them that mgcv draws.

    mgcv orders the rows of several variables by the text of their centred values before drawing.
    """
    distinct = distinct_values(x)[:, None] if x.shape[1] == 1 else np.unique(x, axis=0)
    count = max(k, _MOST_THIN_PLATE_KNOTS)
    if len(distinct) <= count:
        return distinct
    drawn = _r_sample(len(distinct), count)
    if x.shape[1] > 1:
        pattern = "*".join(["%.15g"] * x.shape[1])
        text = [pattern % tuple(row) for row in (distinct - x.mean(axis=0)).tolist()]
        drawn = np.argsort(text)[drawn]
    return distinct[np.sort(drawn)]


@lru_cache(maxsize=16)
def _r_sample(n: int, size: int) -> Ints:
    """What `set.seed(1); sample(n, size) - 1` gives in R.

    R fills the Mersenne Twister from a congruential generator, builds each index from the top 16
    bits of its outputs, and rejects those out of range.
    """
    words = [1]
    for _ in range(51 + 624):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister, key = np.random.MT19937(), np.array(words[-624:])
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": len(key)}}
    pool, drawn = np.arange(n), []
    for remaining in range(n, n - size, -1):
        bits, index = (remaining - 1).bit_length(), remaining
        while index >= remaining:
            index = 0
            for _ in range(bits // 16 + 1):
                index = index << 16 | twister.random_raw() >> 16
            index %= 2**bits
        drawn.append(pool[index])
        pool[index] = pool[remaining - 1]
    return np.array(drawn)
