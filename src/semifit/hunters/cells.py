"""A hunt over many small cells: every level of a large factor, and narrow bins of a number.

The dictionary and the forest see a covariate through a few dozen functions, and miss the rest.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from semifit.arrays import Floats, Ints, number_rows, root_mean_square
from semifit.hunters.catalogue import DEGREES
from semifit.hunters.cell_scores import scan
from semifit.hunters.conditions import Strata
from semifit.hunters.task import Found, Task
from semifit.learners.covariates import many_valued
from semifit.streams import stream

# A number's finest bins hold this many rows or more. Each coarser grid merges 2^3 of them, until
# the dictionary resolves as much.
_ROWS_PER_BIN, _MOST_BINS, _MERGE_BITS, _FEWEST_BINS = 3, 2048, 3, 24
# Each level of a factor may have a cubic in any other column. The prior falls with each degree.
_DEGREE, _DECAY = 3, 0.4
# A curve for one level of a factor is sought in this many bins, if the levels are at least as many.
_BINS_PER_LEVEL = 8
# Prior odds, on the scale on which the dictionary's shapes sum to one.
_LEVELS, _CROSSED, _BINS = 0.3, 0.1, 0.01
# The null class holds a block if it leaves under this share of a random function there.
_LEAST_LEFT = 0.01


class _Block(NamedTuple):
    """The functions `multiplier` times any function of the cell `codes >> shift`."""

    variables: tuple[int, ...]
    codes: Ints
    prior: float
    multiplier: Floats | None = None
    shift: int = 0


@dataclass(frozen=True)
class Cells:
    """Each row of `blocks` has a row of `codes`, its shift, its count and a row of `multipliers`.

    A block's function is centred within the `strata` of its first variable, if that has any.
    """

    codes: Ints
    multipliers: Floats
    blocks: Ints
    log_prior: Floats
    variables: list[tuple[int, ...]]
    strata: Mapping[int, Strata]
    root_weights: Floats
    units: Ints

    @classmethod
    def prepare(cls, task: Task) -> Cells | None:
        """None if the dictionary resolves every covariate, or the null class holds the rest."""
        strata = task.conditions.strata if task.conditions else {}
        blocks = [*_factor_blocks(task, strata), *_bin_blocks(task), *_level_bin_blocks(task)]
        if not blocks:
            return None
        ones = np.ones(len(task.root_weights), np.float32)
        codes, partition = _stacked([block.codes for block in blocks], np.uint32)
        functions = [ones if block.multiplier is None else block.multiplier for block in blocks]
        multipliers, function = _stacked(functions, np.float32)
        shifts = np.array([block.shift for block in blocks])
        counts = (codes.max(axis=1)[partition] >> shifts) + 1
        table = np.column_stack([partition, shifts, counts, function])
        log_prior, variables = np.log([b.prior for b in blocks]), [b.variables for b in blocks]
        by_row = strata, task.root_weights, task.correlation.dependence.codes
        return cls(codes, multipliers, table, log_prior, variables, *by_row)

    def on(self, rows: Ints) -> Cells:
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            multipliers=self.multipliers.take(rows, axis=1),
            strata={own: strata.on(rows) for own, strata in self.strata.items()},
            root_weights=self.root_weights[rows],
            units=self.units[rows],
        )

    def __call__(self, residuals: Floats, rows: Ints) -> Found:
        order = np.argsort(self.units[rows], kind="stable")
        by_row = np.ascontiguousarray(residuals.T[order], np.float32)
        data = (self.codes, self.multipliers, self.root_weights, self.units, rows[order])
        functions = np.empty((len(residuals), len(self.root_weights)), np.float32)
        best, log_odds = scan(data, self.blocks, self.log_prior, by_row, functions)
        for block in set(best.tolist()):
            if strata := self.strata.get(self.variables[block][0]):
                functions[best == block] = strata.centred(functions[best == block])
        functions *= self.multipliers[self.blocks[best, 3]]
        return functions, log_odds, [self.variables[block] for block in best]


def _stacked(arrays: list[Any], dtype: type) -> tuple[Any, Ints]:
    """Each array once, and the row that each entry of the list has there."""
    distinct = {id(array): array for array in arrays}
    position = {key: row for row, key in enumerate(distinct)}
    return np.array(list(distinct.values()), dtype), np.array([position[id(a)] for a in arrays])


def _factor_blocks(task: Task, strata: Mapping[int, Strata]) -> Iterator[_Block]:
    """Each level's own constant, its curve in each other column, and cells of two factors."""
    factors, variable = task.covariates.factors, task.covariates.variable.tolist()
    if not factors:
        return
    functions = [
        (own, curve, _DECAY**degree / variable.count(own))
        for own, column in zip(variable, task.polynomials(_DEGREE), strict=True)
        for degree, curve in enumerate(column)
        if own not in factors and curve.any()
    ]
    total = len(factors) * sum(share for _, _, share in functions)
    blocks = []
    for own, codes in factors.items():
        blocks.append(_Block((own,), codes, _LEVELS / len(factors)))
        blocks += [_Block((own, o), codes, _CROSSED * s / total, f) for o, f, s in functions]
    for pair in itertools.combinations(sorted(factors, key=lambda own: own not in strata), 2):
        cells = number_rows([factors[own] for own in pair], len(task.root_weights))
        blocks.append(_Block(pair, cells, _CROSSED / len(factors)))
    rng = stream(task.seed, "cell effects")
    for block in blocks:
        if task.worth_finding(block.variables):
            probe = rng.standard_normal((1, block.codes.max() + 1), np.float32)[:, block.codes]
            probe *= task.root_weights * (1 if block.multiplier is None else block.multiplier)
            left = task.projector.residuals(probe)
            if root_mean_square(left) > _LEAST_LEFT * root_mean_square(probe):
                yield block


def _bin_blocks(task: Task) -> Iterator[_Block]:
    seen = task.covariates
    columns = [j for j, own in enumerate(seen.variable.tolist()) if task.worth_finding((own,))]
    most = min(len(task.root_weights) // _ROWS_PER_BIN, _MOST_BINS)
    for j in columns:
        # Twice a mid-rank is a whole number.
        rank = np.round((seen.ranks[j] + 1) * len(task.root_weights)).astype(np.intp)
        position = np.cumsum(np.bincount(rank) > 0) - 1
        if (count := position[-1] + 1) <= DEGREES + 1:
            continue
        codes = position[rank] if count <= most else rank * most // (2 * len(rank))
        grids = max(int(np.log2(min(count, most) / _FEWEST_BINS) // _MERGE_BITS) + 1, 1)
        for grid in range(grids):
            prior = _BINS / (len(columns) * grids)
            yield _Block((int(seen.variable[j]),), codes, prior, shift=_MERGE_BITS * grid)


def _level_bin_blocks(task: Task) -> Iterator[_Block]:
    """Beside an `ml()` term there are none, since strata cannot centre a function of both."""
    seen, n = task.covariates, len(task.root_weights)
    if task.conditions:
        return
    factors = dict(seen.factors)
    for own in np.flatnonzero(np.bincount(seen.variable) >= _BINS_PER_LEVEL).tolist():
        factors.setdefault(own, seen.values[seen.variable == own].argmax(axis=0))
    columns = enumerate(seen.values if factors else ())
    numbers = [j for j, x in columns if many_valued(x)]
    for (own, codes), j in itertools.product(factors.items(), numbers):
        pair = own, int(seen.variable[j])
        count = min(_BINS_PER_LEVEL, n // (codes.max() + 1) // _ROWS_PER_BIN)
        if count > _DEGREE and task.worth_finding(pair):
            bins = ((seen.ranks[j] + 1) * count / 2).astype(np.intp)
            yield _Block(pair, codes * count + bins, _BINS / (len(factors) * len(numbers)))
