"""Fits whose standard errors rest on no model of the variance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from semifit.arrays import Floats
from semifit.classes.gam.fit import GamFit
from semifit.losses.convex import Convex, Quantile, Supplied
from semifit.losses.expansion import Expansion
from semifit.solvers.criteria import Reml
from semifit.solvers.design import Design
from semifit.solvers.irls import Loss
from semifit.solvers.quadratic import Point, Solution, least_squares
from semifit.solvers.search import lightest_smoothing

_ROUNDS = 4


@dataclass(frozen=True, eq=False, repr=False)
class RobustFit(GamFit):
    """The fit of a convex loss, or of a model with `ml()` terms.

    The `undetermined` columns are functions of an `ml()` term's arguments, and count as aliased.
    """

    robust: Floats
    undetermined: frozenset[str]

    @property
    def covariance(self) -> Floats:
        return self.robust

    @property
    def scale(self) -> float:
        """NaN for a loss that is no likelihood, as the criterion is."""
        return np.nan if isinstance(self.family, Convex) else super().scale

    @property
    def criterion(self) -> float:
        return np.nan if isinstance(self.family, Convex) else super().criterion

    def _by_name(self, values: Floats) -> pd.Series:
        series = super()._by_name(values)
        return series.mask(series.index.isin(self.undetermined))


def leverages(design: Design, solution: Solution, local: Expansion) -> Floats:
    return np.asarray(local.curvature * _variances(design, solution.covariance))


def sandwich(design: Design, solution: Solution, local: Expansion) -> Floats:
    """H^-1 (X'VX + scale S) H^-1, where V has the squared scores, enlarged for leverage.

    The penalty's term is the Bayesian allowance for smoothing bias.
    """
    leverage = leverages(design, solution, local)
    scale = local.pearson / max(float(np.count_nonzero(local.curvature) - leverage.sum()), 1)
    middle = _squared_scores(design, local, leverage) + scale * np.diag(solution.diagonal)
    return np.asarray(solution.covariance @ middle @ solution.covariance)


def score_scale(local: Expansion) -> float:
    """The variance of the summed scores for each unit of summed curvature.

    Pearson's mean of the rows' ratios is far larger when the spread varies.
    """
    return float(local.score @ local.score / local.curvature.sum()) + 1e-300


def induced_sandwich(design: Design, solution: Solution, local: Expansion, loss: Loss) -> Floats:
    """The sandwich for a convex `loss`, with an H that rests on no model of the errors' spread.

    Each row's second derivative is averaged over the uncertainty in its own fitted value, which H
    sets in turn. So the window is wide where the errors are. `local` is the working problem, whose
    modelled curvature gives the start, and stands in for rows that say nothing of their own.
    """
    family, curvature = loss.family, local.curvature
    assert isinstance(family, Quantile | Supplied)
    # Scores say little of the smoothness, so the intervals allow for as rough a curve as they do.
    scale, quadratic = score_scale(local), least_squares(design, local.y - loss.offset, curvature)
    lightest = lightest_smoothing(quadratic, Reml(scale), solution.log_smoothing)
    solution = Point(quadratic, lightest).solution()
    middle = scale * np.diag(solution.diagonal)
    if isinstance(family, Quantile):
        discount = 0.6
        middle = middle + family.shape * (1 - family.shape) * design.gram(loss.weights**2)
    else:
        # These scores are already enlarged for leverage.
        discount = 0.25
        middle = middle + _squared_scores(design, local, leverages(design, solution, local))

    def inverse(weights: Floats) -> Floats:
        return replace(solution, gram=design.gram(weights)).covariance

    bread, blur = solution.covariance, np.full(len(curvature), np.inf)
    for _ in range(_ROUNDS):
        # A window that catches no row would otherwise leap to an infinite one.
        blur = np.minimum(np.sqrt(_variances(design, bread @ middle @ bread).clip(0)), 5 * blur)
        with np.errstate(all="ignore"):
            seen = loss.weights * family.blurred_curvature(loss.y, local.predictor, blur)
        seen = np.where(np.isfinite(seen), seen, curvature)
        # An H that rests on few rows is noisy, which this allows for as Student's t would.
        leverage = (seen * _variances(design, inverse(seen))).clip(0, 0.9)
        bread = inverse(seen * (1 - leverage) ** discount)
    return np.asarray(bread @ middle @ bread)


def _variances(design: Design, covariance: Floats) -> Floats:
    """Those of the fitted values."""
    return np.asarray(np.vecdot(design.matrix @ covariance, design.matrix))


def _squared_scores(design: Design, local: Expansion, leverage: Floats) -> Floats:
    return design.gram(local.score**2 / np.maximum(1 - leverage, 0.05) ** 1.5)
