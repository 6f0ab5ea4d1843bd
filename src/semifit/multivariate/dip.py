"""Hartigan's dip, with p-values calibrated as by Cheng and Hall (1998).

Under a unimodal density the dip's law depends, in the limit, only on n and on d = |f''| / f^3 at
the mode. So it is referred to that of a Beta, normal or Student t sample with the same d.
scripts/tabulate_dip.py tabulates those.
"""

from functools import cache, lru_cache
from importlib import resources

import numpy as np
from diptest import dipstat
from scipy.special import ndtr

from semifit.arrays import Floats
from semifit.multivariate import shape
from semifit.resampling.nulls import SMALLEST_PVALUE

LEAST_ROWS = 8  # The smallest size in the table.
_FARTHEST_SCORE = 40.0  # Its p-value underflows, so the quantiles need reach no further.
_LAST_SCORES, _STEEPER = 7, 1.25  # Beyond the table, their slope is raised to err on the safe side.
_CRITICAL_SCORE = 1.6  # Laws are compared at the next score in the table, near the 5% level.
# A flat top with a share q of the rows has sqrt(q) of a uniform's dip. Between soft edges q < 0.8,
# and in a smaller sample less of the top shows as flat. These are sizes, and sqrt(q) at each.
_SIZES, _SOFT_TOP, _SOFT_TOP_AVERAGED = (500, 2500), (0.87, 0.89), (0.75, 0.89)
_NORMAL_LAW = 7  # Its place in the table, after the Beta laws.


def dips(samples: Floats) -> Floats:
    """That of each row, which must be sorted."""
    rows = np.ascontiguousarray(samples, np.float64)
    return np.array([dipstat(row, sort_x=False) for row in rows])


def pvalues(observed: Floats, scores: Floats, quantiles: Floats) -> Floats:
    """Those of dips, each against its `reference`."""
    z = [np.interp(dip, row, scores) for dip, row in zip(observed, quantiles, strict=True)]
    return np.asarray(np.maximum(ndtr(-np.array(z)), SMALLEST_PVALUE))


def reference(samples: Floats, averaged: bool = False) -> tuple[Floats, Floats]:
    """Normal scores, and for each row the quantiles of its reference dip at those.

    Of the laws that the shape measures point to, the flattest is taken. The kernel estimate alone
    sees curvature in a uniform density, and only the shoulders show a flat top between tails.
    A flat top between cliffs is read as the uniform. P-values that are to be `averaged` matter
    little in the far tail.
    """
    scores, quantiles, shapes = _table_for(samples.shape[1])
    laws = np.arange(len(quantiles))
    by_curvature, by_tail, by_shoulders = (
        np.interp(measure(samples), at, laws)
        for measure, at in zip(shape.MEASURES, shapes.T, strict=True)
    )
    critical = quantiles[:, np.searchsorted(scores, _CRITICAL_SCORE)]
    top = np.interp(samples.shape[1], _SIZES, _SOFT_TOP_AVERAGED if averaged else _SOFT_TOP)
    flattest = np.interp(-top * critical[0], -critical, laws)
    law = np.minimum(np.minimum(by_curvature, by_tail), np.maximum(by_shoulders, flattest))
    law[shape.has_cliffs(samples) & (by_shoulders < _NORMAL_LAW)] = 0
    below = np.minimum(law.astype(np.intp), len(laws) - 2)
    share = (law - below)[:, None]
    return scores, (1 - share) * quantiles[below] + share * quantiles[below + 1]


@lru_cache(maxsize=32)
def _table_for(n: int) -> tuple[Floats, Floats, Floats]:
    """Interpolated in log n. Past the largest size, dips shrink as n^(-1/2), which errs high."""
    table = _table()
    sizes = table["sizes"]
    place = np.interp(np.log(n), np.log(sizes), np.arange(len(sizes)))
    weights = np.maximum(1 - np.abs(np.arange(len(sizes)) - place), 0)
    dips, shapes = (np.exp(np.tensordot(weights, table[k], 1)) for k in ("log_dips", "log_shapes"))
    dips *= np.sqrt(min(sizes[-1] / n, 1))
    # The dip has a Gaussian tail, so far out its quantiles are linear in the score.
    scores = table["scores"]
    slope = (dips[:, -1] - dips[:, -_LAST_SCORES]) / (scores[-1] - scores[-_LAST_SCORES])
    farthest = dips[:, -1] + _STEEPER * slope * (_FARTHEST_SCORE - scores[-1])
    return np.append(scores, _FARTHEST_SCORE), np.column_stack([dips, farthest]), shapes


@cache
def _table() -> dict[str, Floats]:
    with resources.files(__package__).joinpath("dip_table.npz").open("rb") as file:
        return dict(np.load(file))
