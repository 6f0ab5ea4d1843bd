"""Fits whose standard errors rest on no model of the variance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from semifit.arrays import Floats
from semifit.classes.gam import GamFit
from semifit.families.convex import Convex
from semifit.families.expansion import Expansion
from semifit.splines.design import Design
from semifit.splines.quadratic import Solution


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
    spread = np.einsum("ij,ij->i", design.matrix @ solution.covariance, design.matrix)
    return np.asarray(local.curvature * spread)


def sandwich(design: Design, solution: Solution, local: Expansion) -> Floats:
    """H^-1 (X'VX + scale S) H^-1, where V has the squared scores, enlarged for leverage.

    The penalty's term is the Bayesian allowance for smoothing bias.
    """
    inverse, leverage = solution.covariance, leverages(design, solution, local)
    scale = local.pearson / max(float(np.count_nonzero(local.curvature) - leverage.sum()), 1)
    middle = design.gram(local.score**2 / np.maximum(1 - leverage, 0.05) ** 1.5)
    return np.asarray(inverse @ (middle + scale * np.diag(solution.diagonal)) @ inverse)
