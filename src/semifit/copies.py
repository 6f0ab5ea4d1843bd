"""Rows that are copies of each other, told apart from ties of discrete or rounded values."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats, Ints, number_rows
from semifit.errors import warn
from semifit.streams import FIXED, stream

# Fewer copies than this many, and than this share of the rows, barely move a test's level.
_LEAST_COPIES, _LEAST_SHARE = 8, 0.04
# By chance, the counts of k distinct rows share a divisor less than once in about 2^k times.
_LEAST_DISTINCT = 12
# A column with fewer values than this is a scale of categories, and not a rounded measurement.
_CATEGORIES = 10
_MOST_COLUMNS, _MOST_QUERIES = 40, 2000


def warn_of_copies(drawn: Sequence[Floats], cure: str, given: Sequence[Floats] = ()) -> None:
    """`drawn` are the random columns. Those that are `given` may repeat by design."""
    n = len(drawn[0])
    least = max(_LEAST_COPIES, _LEAST_SHARE * n)
    # Most data have a column with hardly a tie, and it is usually among the first.
    if any(n - len(np.unique(column)) < least for column in [*drawn[:5], *given[:5]]):
        return
    cells = number_rows(list(given), n)
    rows = number_rows([cells, *drawn], n)
    copies = n - rows.max() - 1
    if copies >= least and _beyond_chance(rows, cells, drawn):
        warn(
            f"{copies:,} of the {n:,} rows repeat another row exactly. The test takes rows to be "
            f"independent, so copies make it reject too often. {cure}"
        )


def _beyond_chance(rows: Ints, cells: Ints, drawn: Sequence[Floats]) -> bool:
    """Either the counts are not those of a sample, or the ties are of no lattice."""
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    if len(counts) >= _LEAST_DISTINCT and np.gcd.reduce(counts) > 1:
        return True
    # A cell with few values of its own may owe its counts to the design.
    varied = np.bincount(cells[first])[cells[first]] >= 2 * _CATEGORIES
    if len(drawn) == 1 and _not_poisson_mixture(counts[varied]):
        return True
    rng = stream(FIXED, "shuffle")
    # Sorting first makes the verdict the same in any order of the rows and columns.
    columns = sorted((np.sort(column) for column in drawn), key=lambda column: column.tobytes())
    expected = number_rows([np.sort(cells), *map(rng.permutation, columns)], len(rows)).max() + 1
    if expected - len(counts) < max(_LEAST_COPIES - 1, 0.03 * expected):
        return False
    if len(drawn) == 1:
        return _response_ties_alone(cells, drawn[0])
    ranks = [np.unique(column[first], return_inverse=True)[1] for column in drawn]
    return _rows_tie_alone(ranks, counts)


def _not_poisson_mixture(counts: Ints) -> bool:
    """Whether too many rows occur k times, for how many occur k - 1 and k + 1 times.

    In a sample from any law those numbers f mix Poisson laws, so k f_k^2 <= (k + 1) f_k-1 f_k+1.
    """
    f = np.append(np.bincount(counts, minlength=3), 0)[1:]
    low, high, k = np.maximum(f - 3 * np.sqrt(f), 0), f + 3 * np.sqrt(f) + 5, np.arange(2, len(f))
    return bool(np.any(k * low[1:-1] ** 2 > (k + 1) * high[:-2] * high[2:]))


def _response_ties_alone(cells: Ints, y: Floats) -> bool:
    """Whether ties in y among rows with equal covariates are more than a strong effect explains.

    Either such rows never differ, or they tie, and lie far apart, more than they lie a step apart.
    """
    values, level, frequency = np.unique(y, return_inverse=True, return_counts=True)
    keys, copies = np.unique(cells * (len(values) + 1) + level, return_counts=True)
    sizes = np.bincount(cells)
    if np.mean(np.bincount(keys // (len(values) + 1))[sizes > 1] == 1) > 0.98:
        return True
    rare = frequency[keys % (len(values) + 1)] < 0.05 * len(y)
    adjacent = (np.diff(keys) == 1) @ (copies[1:] * copies[:-1])
    far = (sizes @ sizes - copies @ copies) / 2 - adjacent
    # Values heaped on round numbers tie in every cell.
    heaped = sizes @ (sizes - 1) * np.sum((frequency[frequency < 0.05 * len(y)] / len(y)) ** 2)
    ties = (copies * (copies - 1)) @ rare
    return bool(ties > 4 * adjacent + 2 * heaped + 20 and far > adjacent)


def _rows_tie_alone(ranks: Sequence[Ints], counts: Ints) -> bool:
    """Whether the distinct rows repeat far more often than they lie a step from another.

    Rounding that puts two rows on one point puts more on adjacent points. Only the coarsest columns
    that tell the rows apart count, since the others may have been computed from them.
    """
    size, repeated = len(counts), np.count_nonzero(counts > 1)
    if repeated < max(_LEAST_COPIES, _LEAST_SHARE * size):
        return False
    ranks = sorted(ranks, key=lambda column: (column.max(), np.sort(np.bincount(column)).tolist()))
    kept = []
    known: Ints = np.zeros(size, np.intp)
    for column in ranks:
        if column.max() > 0.9 * size:
            # So fine a column has no lattice. The others are then curves in it, or they are not.
            return any(_zigzags(other[np.argsort(column)]) for other in ranks)
        if (finer := number_rows([known, column], size)).max() > known.max():
            known = finer
            kept.append(column / (1 if column.max() + 1 < _CATEGORIES else 2))
        if known.max() + 1 == size or len(kept) == _MOST_COLUMNS:
            break
    points = np.column_stack(kept)
    some = points[np.argsort(known)[:: size // _MOST_QUERIES + 1]]
    distances = KDTree(points).query(some, [2], distance_upper_bound=1.01)[0]
    return bool(repeated > 1.5 * size * np.isfinite(distances).mean() + _LEAST_COPIES - 1)


def _zigzags(values: Ints) -> bool:
    steps = np.sign(np.diff(values))
    return bool(np.count_nonzero(np.diff(steps[steps != 0])) > 0.25 * len(values))
