"""Which products of functions of the ranks the dictionary holds."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import TINY, Bools, Floats, Ints
from semifit.hunters.features import Features, bumps
from semifit.hunters.task import WEIGHT_FLOOR, Task
from semifit.learners.covariates import polynomials

# Each column has these slots: polynomials of degrees 1 to 8, then wide bumps, then narrow ones.
DEGREES, _WIDE, _NARROW = 8, 4, 9
_WIDE_SLOTS = range(DEGREES + 1, DEGREES + _WIDE + 1)
_SINGLE = [(slot,) for slot in range(1, DEGREES + _WIDE + _NARROW + 1)]
_RICH_PAIRS = [(a, b) for a in range(1, 5) for b in range(1, 5) if a + b > 4]
_INDEX_PAIRS = [(1, 1), (1, 2), (2, 1)]
MOST_PAIRED = 100
# Each tier of slots goes to the most relevant columns. Limits on features and columns bound time.
_TIERS = (
    (_SINGLE, np.inf, None),
    ([(1, 1)], np.inf, MOST_PAIRED),
    ([(1, 2), (2, 1), (2, 2), (1, 3), (3, 1)], 1200, MOST_PAIRED),
    ([*_RICH_PAIRS, *itertools.product(_WIDE_SLOTS, repeat=2)], 1500, MOST_PAIRED),
    ([(1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2)], 500, 16),
)
# A column ranks by this multiple of the log of its evidence in a cubic, plus any evidence on the
# spread past the upper 1% points of chi-squared on 3 and on 8 degrees of freedom.
_LOG_WEIGHT, _CLEAR_SPREAD = 3, (11.3, 20.1)
_DECIMALS = 3  # Columns that tie to this many keep their order, whatever the rounding error.
_CELLS = 4096  # Past this many rows, near ranks share a cell, which bounds the tables.
_LEAST_VARIANCE = 1e-12  # Residuals of one size, up to rounding, are no evidence.
_INDEX_SLOPE = 0.7  # Of the tanh that takes the standardised predictor to the ranks' range.


@dataclass(frozen=True)
class Catalogue:
    """Feature f multiplies slot `slots[f, i]` of column `columns[f, i]`, for i = 0, 1, 2.

    Slot 0 is the constant. `index` is the column of the null's predictor, or -1.
    """

    features: Features
    columns: Ints
    slots: Ints
    variable: Ints
    relevance: Floats
    index: int

    def select(self, chosen: Bools) -> Catalogue:
        columns, slots = self.columns[chosen], self.slots[chosen]
        return replace(self, features=self.features[chosen], columns=columns, slots=slots)


def catalogue(task: Task) -> Catalogue:
    u, variable = list(task.covariates.ranks), task.covariates.variable
    index = -1
    # Beside an `ml()` term the predictor is mostly a function of z, and hunting it would mislead.
    if task.index is not None and task.conditions is None and task.allowed is None:
        index, centred = len(u), task.index - task.index.mean()
        u.append(np.tanh(_INDEX_SLOPE * centred / centred.std()))
        variable = np.append(variable, max(task.covariates.variables) + 1)
    values, cells = _tabulate(u, task.root_weights**2 + WEIGHT_FLOOR)
    available = np.asarray(values.any(axis=2))
    # A column gets bumps when it has more values than the wide bumps could interpolate.
    available[:, DEGREES + 1 :] = available[:, [_WIDE + 1]]
    relevance, spread = _evidence(task, values[:, 1 : DEGREES + 1], cells)
    relevance, gentle = relevance[:, :3].sum(axis=1), spread[:, :3].sum(axis=1)
    # Main effects can be of any size, and must not crowd out a column that clearly moves the
    # residuals' size, as one in a pure interaction does.
    clear = np.maximum(gentle - _CLEAR_SPREAD[0], spread.sum(axis=1) - _CLEAR_SPREAD[1]).clip(0)
    rank = np.round(_LOG_WEIGHT * np.log1p(relevance + gentle) + clear, _DECIMALS)
    tables = list(values)
    for column, centring in task.centrings.items():
        tables[column] = values[column].take(cells[column], axis=1)
        tables[column][1:] = centring(tables[column][1:])
        cells[column] = np.arange(cells.shape[1])
    cells[1:] += np.cumsum([table.shape[1] for table in tables[:-1]], dtype=cells.dtype)[:, None]
    order = np.lexsort([-rank, ~np.isin(np.arange(len(u)), list(task.centrings))])  # centred first
    order = order[order != index]

    parts = [
        _tier(np.array(tier), budget, order[:most], available) for tier, budget, most in _TIERS
    ]
    if index >= 0:
        pairs = np.column_stack([np.full_like(order, index), order])
        parts.append(_expand(np.array([[index]]), np.array(_SINGLE), available))
        parts.append(_expand(pairs, np.array(_INDEX_PAIRS), available))
    columns, slots = (np.vstack(arrays) for arrays in zip(*parts, strict=True))
    features = Features.of(np.hstack(tables).T, cells, columns, slots)
    whole = Catalogue(features, columns, slots, variable, relevance, index)
    return whole.select(_worth_finding(variable[columns], slots, task))


def _tabulate(u: list[Floats], weights: Floats) -> tuple[Floats, Ints]:
    """Every slot of each column, shape (columns, slots, cells), and the cell of each row.

    Rows are cells of their own until there are too many. Then near ranks share a cell.
    """
    if len(weights) <= _CELLS:
        grid, cells = np.array(u), np.tile(np.arange(len(weights), dtype=np.uint32), (len(u), 1))
    else:
        cells = np.array([_cells(x) for x in u])
        mass = np.array([np.bincount(each, weights, _CELLS) for each in cells], np.float64)
        # An empty cell stands at the first row's value, since a polynomial could overflow there.
        sums = (np.bincount(c, weights * (x - x[0]), _CELLS) for c, x in zip(cells, u, strict=True))
        grid = np.array([x[:1] for x in u]) + np.array([*sums]) / (mass + TINY)
        weights = mass
    constant = np.ones((len(grid), 1, grid.shape[1]), np.float32)
    local = (bumps(grid, weights, count) for count in (_WIDE, _NARROW))
    return np.concatenate([constant, polynomials(grid, weights, DEGREES), *local], axis=1), cells


def _cells(u: Floats) -> Ints:
    """Cuts at even steps in u and in its distinct values, which a heavy tie crowds together."""
    n, steps = len(u), _CELLS // 2
    fine = np.round((u + 1) * n).astype(np.intp)
    position = np.cumsum(np.bincount(fine) > 0) - 1
    by_value = position * steps // (position[-1] + 1)
    return np.asarray(by_value[fine] + fine * steps // (2 * n + 1), np.uint32)


def _evidence(task: Task, smooth: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """Chi-squared evidence, by column and degree, of a trend in the fit and the residuals' size.

    Variables that interact usually do one or the other, and neither depends on residuals' signs.
    """
    weights = task.root_weights.astype(np.float64) ** 2

    def explained(target: Floats, least_variance: float) -> Floats:
        centred = target - np.average(target, weights=weights)
        variance = np.average(centred**2, weights=weights) + least_variance
        standard = weights * centred / weights.sum() / np.sqrt(variance)
        sums = np.array([np.bincount(each, standard, smooth.shape[2]) for each in cells])
        return np.asarray(len(weights) * np.vecdot(smooth, sums[:, None]) ** 2)

    spread = explained(task.spread, _LEAST_VARIANCE)
    # The index is in units of the noise, whose variance it is judged against.
    return np.zeros_like(spread) if task.index is None else explained(task.index, 1.0), spread


def _tier(template: Ints, budget: float, order: Ints, available: Bools) -> tuple[Ints, Ints]:
    """The template on every set of the leading columns, taking as many as fit the budget."""
    width = template.shape[1]
    # ways[c, t] counts the features that entry t has on the first c columns, place by place.
    ways = np.ones((len(order) + 1, len(template)))
    for place in template.T:
        added = ways[:-1] * available[order][:, place]
        ways = np.vstack([np.zeros(len(template)), np.cumsum(added, axis=0)])
    leading = np.sort(order[: np.count_nonzero(ways[1:].sum(axis=1) <= budget)])
    sets = np.array(list(itertools.combinations(leading, width)), np.intp)
    return _expand(sets.reshape(-1, width), template, available)


def _expand(sets: Ints, template: Ints, available: Bools) -> tuple[Ints, Ints]:
    """Columns and slots, padded to three places, for every set with every available entry."""
    which, entry = np.nonzero(available[sets[:, None, :], template].all(axis=2))
    columns, slots = np.zeros((2, len(which), 3), np.intp)
    columns[:] = sets[which, :1]
    columns[:, : sets.shape[1]], slots[:, : sets.shape[1]] = sets[which], template[entry]
    return columns, slots


def _worth_finding(variables: Ints, slots: Ints, task: Task) -> Bools:
    """Drop products of a factor with itself, and functions that are covered or not allowed."""
    keep = np.ones(len(variables), bool)
    for i, j in ((0, 1), (0, 2), (1, 2)):
        keep &= (slots[:, j] == 0) | (variables[:, i] != variables[:, j])
    # A row of variables repeats one of them where it has fewer than three.
    codes = variables @ (variables.max(initial=0) + 1) ** np.arange(3)
    _, first, position = np.unique(codes, return_index=True, return_inverse=True)
    wanted = np.array([task.worth_finding(each) for each in variables[first].tolist()], bool)
    return np.asarray(keep & wanted[position])
