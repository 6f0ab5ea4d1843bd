"""A search of binned residuals for a curve that a basis is too coarse to follow."""

import numpy as np
from scipy.special import chdtrc

from semifit.arrays import Floats, Ints
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.terms import Term
from semifit.dependence import Dependence

# Residuals are searched in these numbers of bins for each knot, at a level that trades needless
# growth against a curve left behind.
_RESOLUTIONS, _LEVEL = (2, 4, 16, 64), 0.002
# One other variable is cut into so many cells. Several are halved, so that the cells keep rows.
_COARSE = 4


def leaves_pattern(fit: SplineFit, term: Term, margin: int, others: Floats, used: Floats) -> bool:
    """Whether residuals vary on a finer scale than a margin's knots, in coarse cells of `others`.

    The term's curves have `used` that many degrees of freedom, besides the two of a line.
    """
    local, dependence = fit.local, fit.frame.dependence
    variance = local.curvature * local.pearson / (fit.nobs - fit.edf)
    cells, coarse = np.zeros(fit.nobs, np.intp), _COARSE if others.shape[1] == 1 else 2
    for column in others.T:
        cells = cells * coarse + _bins(column, coarse)
    finest = _bins(term.x[:, margin], term.sizes[margin] * _RESOLUTIONS[-1])
    binnings = [finest // (_RESOLUTIONS[-1] // r) * (cells.max() + 1) + cells for r in _RESOLUTIONS]
    for by, spent in zip(term.by.T, used, strict=True):
        *scales, (total, count) = (
            _binned(by * local.score, by**2 * variance, bins, dependence) for bins in binnings
        )
        # An excess that is the same at the finest scale, as from repeated rows, is not a curve.
        finer = count - scales[-1][1]
        floor = max((total - scales[-1][0]) / finer, 1) if finer > count / 2 else 1
        if any(chdtrc(max(m - spent - 2, 1), value / floor) < _LEVEL for value, m in scales):
            return True
    return False


def _bins(x: Floats, count: int) -> Ints:
    """Bins that hold equal numbers of distinct values."""
    position = np.unique(x, return_inverse=True)[1]
    return position * count // (position.max() + 1)


def _binned(
    score: Floats, variance: Floats, bins: Ints, dependence: Dependence
) -> tuple[float, int]:
    """A chi-squared statistic for the score having mean zero in every bin, and the bins' number."""
    observed = dependence.variance_by_bin(score, bins)
    # The model's variance guards bins with no events, and the observed one bins with outliers.
    spread = np.maximum(np.bincount(bins, variance), observed)
    filled = spread > 0
    return float(np.sum(np.bincount(bins, score)[filled] ** 2 / spread[filled])), int(filled.sum())
