"""Rows that are copies of each other, told apart from ties of discrete or rounded values."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats, Ints, number_rows
from semifit.errors import warn
from semifit.streams import FIXED, stream

_LEAST_COPIES, _LEAST_SHARE = 8, 0.04  # Fewer copies than these barely move a test's level.
_LEAST_DISTINCT = 12  # By chance, the counts of k rows share a divisor about once in 2^k times.
_CATEGORIES = 10  # A column with fewer values is a set of categories, not a rounded measurement.
_MOST_COLUMNS, _MOST_QUERIES = 40, 2000  # They bound the cost of the search for neighbours.
# Each of the rest trades copies that are missed against warnings for honest ties.
_LEAST_SHORTFALL = 0.03  # Of distinct rows, from the number that shuffled columns give.
_POISSON_SDS, _POISSON_SLACK = 3, 5  # The bounds on a count, with slack for counts near 0.
_ALL_ALIKE, _RARE = 0.98, 0.05  # Shares: of cells with one response; of rows with a rare value.
_PER_ADJACENT, _PER_HEAPED, _BY_CHANCE = 4, 2, 20  # Tied pairs that rounding and heaping explain.
_CONTINUOUS, _MOST_TURNS = 0.9, 0.25  # Per row: values of a fine column; turns of a curve in it.
_ONE_STEP, _PER_NEIGHBOUR = 1.01, 1.5  # Repeats that rounding explains, per row with a neighbour.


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
    if expected - len(counts) < max(_LEAST_COPIES - 1, _LEAST_SHORTFALL * expected):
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
    margin, k = _POISSON_SDS * np.sqrt(f), np.arange(2, len(f))
    low, high = np.maximum(f - margin, 0), f + margin + _POISSON_SLACK
    return bool(np.any(k * low[1:-1] ** 2 > (k + 1) * high[:-2] * high[2:]))


def _response_ties_alone(cells: Ints, y: Floats) -> bool:
    """Whether ties in y among rows with equal covariates are more than a strong effect explains.

    Either such rows never differ, or they tie, and lie far apart, more than they lie a step apart.
    """
    values, level, frequency = np.unique(y, return_inverse=True, return_counts=True)
    keys, copies = np.unique(cells * (len(values) + 1) + level, return_counts=True)
    sizes = np.bincount(cells)
    if np.mean(np.bincount(keys // (len(values) + 1))[sizes > 1] == 1) > _ALL_ALIKE:
        return True
    rare = frequency[keys % (len(values) + 1)] < _RARE * len(y)
    adjacent = (np.diff(keys) == 1) @ (copies[1:] * copies[:-1])
    far = (sizes @ sizes - copies @ copies) / 2 - adjacent
    # Values heaped on round numbers tie in every cell.
    heaped = sizes @ (sizes - 1) * np.sum((frequency[frequency < _RARE * len(y)] / len(y)) ** 2)
    ties = (copies * (copies - 1)) @ rare
    return bool(
        ties > _PER_ADJACENT * adjacent + _PER_HEAPED * heaped + _BY_CHANCE and far > adjacent
    )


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
        if column.max() > _CONTINUOUS * size:
            # So fine a column has no lattice. The others are then curves in it, or they are not.
            return any(_zigzags(other[np.argsort(column)]) for other in ranks)
        if (finer := number_rows([known, column], size)).max() > known.max():
            known = finer
            kept.append(column / (1 if column.max() + 1 < _CATEGORIES else 2))
        if known.max() + 1 == size or len(kept) == _MOST_COLUMNS:
            break
    points = np.column_stack(kept)
    some = points[np.argsort(known)[:: size // _MOST_QUERIES + 1]]
    distances = KDTree(points).query(some, [2], distance_upper_bound=_ONE_STEP)[0]
    return bool(
        repeated > _PER_NEIGHBOUR * size * np.isfinite(distances).mean() + _LEAST_COPIES - 1
    )


def _zigzags(values: Ints) -> bool:
    steps = np.sign(np.diff(values))
    return bool(np.count_nonzero(np.diff(steps[steps != 0])) > _MOST_TURNS * len(values))
