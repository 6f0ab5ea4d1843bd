"""Bases that grow until they no longer limit the fit.

In a test, `s(x)` without `k` stands for any smooth function. A basis that is too small leaves a
curve in the residuals, which the hunt finds, and a true model is rejected.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from semifit import limits
from semifit.arrays import Floats, Ints
from semifit.classes.space import Space, Term, build_space, build_term
from semifit.formula.frame import ModelFrame
from semifit.splines.irls import Loss, minimise
from semifit.splines.reml import Solution

_LARGEST_K = 400
# A basis this large that goes mostly unused shows that the pattern left is not a curve.
_AMPLE_K = 80
_ROWS_PER_KNOT = 4
# The share of its columns that a curve may use before the basis counts as limiting it.
_CROWDED = 0.7
# Residuals are searched for a pattern in these numbers of bins for each knot.
_RESOLUTIONS = (2, 4, 16, 64)
_PATTERN_LEVEL = 0.002
_TOLERANCE = 0.02


@dataclass(frozen=True)
class OpenFit:
    """A fit over the grown class, with the loss's working residual and curvature there."""

    space: Space
    solution: Solution
    predictor: Floats
    residual: Floats
    curvature: Floats

    @property
    def noise(self) -> float:
        """The typical standard deviation of a working residual."""
        return float(np.sqrt(np.average(self.residual**2, weights=self.curvature)))

    def varies(self, predictor: Floats) -> bool:
        """Whether values on the link scale differ by more than rounding."""
        return bool(predictor.std() > 1e-6 * self.noise + 1e-13 * np.abs(predictor).max())


def starting_space(frame: ModelFrame) -> Space:
    k = int(np.clip(2.2 * frame.n**0.25, 6, 20))
    terms = [build_term(frame, s, s.k or k, s.basis if s.k else "open") for s in frame.smooths]
    return build_space(frame, terms)


def fit_and_grow(space: Space, loss: Loss, start: OpenFit | None = None) -> OpenFit:
    """Fit, double each basis that limits its curve, and repeat."""
    frame = space.frame
    log_smoothing = start.solution.log_smoothing if start else None
    predictor = start.predictor if start else None
    while True:
        solution = minimise(space.design, loss, _TOLERANCE, log_smoothing, predictor)
        predictor = space.design.matrix @ solution.coefficients + loss.offset
        fit = OpenFit(space, solution, predictor, *loss.linearise(predictor))
        if not len(space.design.sizes):
            return fit
        edf = space.design.by_block(solution.edf[space.design.n_free :])
        blocks = np.cumsum([term.n_blocks for term in space.terms])[:-1]
        room = _room(fit)
        terms, starts = list(space.terms), np.split(solution.log_smoothing.copy(), blocks)
        for j, (term, used) in enumerate(zip(space.terms, np.split(edf, blocks), strict=True)):
            k = _next_size(term, frame)
            extra = (k - term.basis.k) * term.n_blocks
            if 0 < extra <= room and _limits_fit(term, used, fit):
                terms[j], room = build_term(frame, term.smooth, k, "open"), room - extra
                starts[j][:] = np.nan
        log_smoothing = np.concatenate(starts)
        if not np.isnan(log_smoothing).any():
            return fit
        space = build_space(frame, terms)


def _room(fit: OpenFit) -> float:
    """How many columns may be added. Repeated rows count once, so they are not interpolated."""
    space = fit.space
    distinct = len(np.unique(fit.residual.astype(np.float32)))
    spare = limits.COLUMNS - space.design.matrix.shape[1] - len(space.names)
    return min(float(spare), 0.6 * distinct - float(fit.solution.edf.sum()))


def _next_size(term: Term, frame: ModelFrame) -> int:
    if term.smooth.k:
        return term.basis.k
    distinct = len(np.unique(term.x))
    rows = np.count_nonzero(term.by, axis=0).max()
    return int(min(2 * term.basis.k, distinct, rows // _ROWS_PER_KNOT, _LARGEST_K))


def _limits_fit(term: Term, edf: Floats, fit: OpenFit) -> bool:
    """Whether a curve uses most of its columns, or leaves a pattern that they cannot see."""
    if edf.max() > _CROWDED * len(term.basis.penalty):
        return True
    if term.basis.k >= _AMPLE_K and edf.max() < term.basis.k / 4:
        return False
    score = fit.curvature * fit.residual
    variance = fit.curvature * (score @ fit.residual) / (len(score) - fit.solution.edf.sum())
    _, position = np.unique(term.x, return_inverse=True)
    finest = position * (term.basis.k * _RESOLUTIONS[-1]) // (position.max() + 1)
    binnings = [finest // (_RESOLUTIONS[-1] // each) for each in _RESOLUTIONS]
    groups = fit.space.frame.groups
    for by, used in zip(term.by.T, edf, strict=True):
        *coarse, (total, count) = (
            _binned(by * score, by**2 * variance, bins, groups) for bins in binnings
        )
        # An excess that is the same at the finest scale, as from repeated rows, is not a curve.
        finer = count - coarse[-1][1]
        floor = max((total - coarse[-1][0]) / finer, 1) if finer > count / 2 else 1
        if any(chdtrc(max(m - used - 2, 1), value / floor) < _PATTERN_LEVEL for value, m in coarse):
            return True
    return False


def _binned(score: Floats, variance: Floats, bins: Ints, groups: Ints | None) -> tuple[float, int]:
    """A chi-squared statistic for the score having mean zero in every bin, and the bins' number."""
    if groups is None:
        observed = np.bincount(bins, score**2)
    else:
        size = groups.max() + 1
        cells, cell = np.unique(bins * size + groups, return_inverse=True)
        observed = np.bincount(cells // size, np.bincount(cell, score) ** 2)
    # The model's variance guards bins with no events, and the observed one bins with outliers.
    spread = np.maximum(np.bincount(bins, variance), observed)
    filled = spread > 0
    return float(np.sum(np.bincount(bins, score)[filled] ** 2 / spread[filled])), int(filled.sum())
