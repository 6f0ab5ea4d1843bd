"""The evidence that residuals differ between cells, for many replicates at once.

With s a unit's sum of scores in a cell, S = sum s and Q = sum s^2, the cross products S^2 - Q have
mean zero and a variance of about 2 (Q^2 - sum s^4) under the null, whatever the errors' law. So
neither an outlier nor a group's own effect is evidence. They are pooled over the cells in a
variance-component score, and the largest is judged on its own too.
"""

from typing import Any

import numpy as np

from semifit.arrays import TINY32, Floats, Ints
from semifit.compiled import compiled

# A fit keeps up to this share of every cell's mean, and more of one whose chi-squared passes this.
_POOLED_SHARE, _STANDS_OUT = 0.3, 2
_MOST_LOG_RATIO = 20  # Keeps the pooled share from underflowing.
_LEAST_RELATIVE_VARIANCE = 1e-5  # If no two units share a cell, the cross products have none.

# The codes, the multipliers, the root weights, the units, and the rows in the order of their units.
type Data = tuple[Ints, Floats, Floats, Ints, Ints]


@compiled
def scan(
    data: Data, blocks: Ints, log_prior: Floats, residuals: Floats, effects: Floats
) -> tuple[Ints, Floats]:
    """Each replicate's likeliest block and its log odds. `effects` gets its fit on all rows.

    `residuals` has shape (rows, replicates).
    """
    count = residuals.shape[1]
    best, top = np.zeros(count, np.intp), np.full(count, -np.inf)
    for b in range(len(blocks)):
        pooled, single = _log_factors(*_tally(data, blocks[b], residuals))
        for r in range(count):
            odds = log_prior[b] + np.logaddexp(pooled[r], single[r])
            if odds > top[r]:
                best[r], top[r] = b, odds
    for b in range(len(blocks)):
        chosen = np.flatnonzero(best == b)
        if not len(chosen):
            continue
        own = np.empty((len(residuals), len(chosen)), np.float32)
        for i in range(len(own)):
            for r in range(len(chosen)):
                own[i, r] = residuals[i, chosen[r]]
        fit, codes = _effects(*_tally(data, blocks[b], own)), data[0][blocks[b, 0]]
        for r in range(len(chosen)):
            for i in range(len(codes)):
                effects[chosen[r], i] = fit[r, codes[i] >> blocks[b, 1]]
    return best, top


@compiled
def _tally(data: Data, block: Ints, residuals: Floats) -> tuple[Floats, Floats, Floats]:
    """S, Q and sum s^4, shape (3, cells, replicates); each cell's information; and its units."""
    codes, multipliers, root_weights, units, rows = data
    own, shift, cells, multiplier = codes[block[0]], block[1], block[2], multipliers[block[3]]
    count = residuals.shape[1]
    sums, latest = np.zeros((3, cells, count), np.float32), np.zeros((cells, count), np.float32)
    mass, members, last = np.zeros(cells), np.zeros(cells), np.full(cells, -1)
    for i in range(len(rows)):
        row = rows[i]
        c, weight = own[row] >> shift, root_weights[row] * multiplier[row]
        # A further row of a cell's latest unit replaces that unit's terms.
        again = np.float32(last[c] == units[row])
        mass[c] += weight * weight
        members[c] += 1 - again
        last[c] = units[row]
        for r in range(count):
            score, before = weight * residuals[i, r], again * latest[c, r]
            latest[c, r] = now = before + score
            sums[0, c, r] += score
            sums[1, c, r] += now * now - before * before
            sums[2, c, r] += (now * now) * (now * now) - (before * before) * (before * before)
    return sums, mass, members


@compiled
def _log_factors(sums: Floats, mass: Floats, members: Floats) -> tuple[Floats, Floats]:
    """About the log Bayes factors of an effect in every cell, and of one in a single cell.

    The first is the likelihood ratio for a rise in the scale of a chi-squared with the score's
    mean and variance, less one for choosing that rise.
    """
    count, filled = sums.shape[2], max(int(np.count_nonzero(members)), 1)
    moments, largest = np.zeros((3, count), np.float32), np.zeros(count, np.float32)
    typical, modelled = mass.sum() / filled + TINY32, TINY32
    for c in range(len(mass)):
        if not members[c]:
            continue
        a, least, units = np.float32(1 / (mass[c] + typical)), np.float32(mass[c]), members[c]
        share, modelled = np.float32(1 / units), modelled + a * mass[c]
        for r in range(count):
            total, squares = sums[0, c, r], sums[1, c, r]
            moments[0, r] += a * (total * total - squares)
            moments[1, r] += a * squares
            moments[2, r] += a * a * (squares * squares - sums[2, c, r])
            z = _chi_squared(total, squares, least, share)
            largest[r] = z if z > largest[r] else largest[r]
    pooled, single = np.empty(count), np.empty(count)
    for r in range(count):
        expected = float(moments[1, r]) + TINY32
        rise = max(float(moments[0, r]) / expected, 0.0)
        freedom = expected**2 / max(float(moments[2, r]), _LEAST_RELATIVE_VARIANCE * expected**2)
        pooled[r] = freedom / 2 * (rise - np.log1p(rise)) - 1
        # Errors that a group shares raise every cell's variance by this design effect.
        single[r] = largest[r] / max(expected / modelled, 1.0) / 2 - np.log(filled) - 1
    return pooled, single


@compiled
def _chi_squared(total: Any, squares: Any, mass: Any, share: Any) -> Any:
    """One cell's cross products, over the larger of its modelled and its observed variance."""
    observed = squares - total * total * share
    variance = observed if observed > mass else mass
    return (total * total - squares) / (variance + np.float32(TINY32))


@compiled
def _effects(sums: Floats, mass: Floats, members: Floats) -> Floats:
    """The cells' shrunken means, shape (replicates, cells), with more of any that stands out."""
    pooled, single = _log_factors(sums, mass, members)
    filled = max(int(np.count_nonzero(members)), 1)
    typical, effects = mass.sum() / filled + TINY32, np.zeros((len(pooled), len(mass)), np.float32)
    for r in range(len(pooled)):
        every = _POOLED_SHARE / (1 + np.exp(min(single[r] - pooled[r], _MOST_LOG_RATIO)))
        for c in range(len(mass)):
            if members[c]:
                z = _chi_squared(sums[0, c, r], sums[1, c, r], mass[c], 1 / members[c])
                alone = 1 / (1 + filled * np.exp(-z / 2)) if z > _STANDS_OUT else 0.0
                effects[r, c] = (every + alone) * sums[0, c, r] / (mass[c] + typical)
    return effects
