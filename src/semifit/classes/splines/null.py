"""A spline class fitted as a null hypothesis, whose projections are less smooth than its fit."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import TINY, Floats, Ints
from semifit.classes.null import Null
from semifit.classes.splines.fit import SplineFit
from semifit.solvers.design import orthonormalise
from semifit.solvers.projector import DenseProjector, Projector

# Projections penalise this many times less than the fit, so that they remove its bias.
_UNDERSMOOTHING = 3.0
# Each curve is left one way to bend for this many rows, up to so many, even where REML chose a
# straight line. The last one's penalty is at most this share of its information, but no penalty
# falls under this share of itself.
_ROWS_PER_BEND, _MOST_BENDS, _OF_INFORMATION, _LIGHTEST = 45, 6, 0.3, 1e-9
# A column that the penalty shrinks to less than this share of itself is left out.
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class SplineNull(Null):
    fit: SplineFit

    def projector(self) -> Projector:
        root = np.sqrt(self.fit.local.curvature)
        return DenseProjector.of(self.fit.design.matrix, root, projection_penalty(self.fit))

    def _beyond(self, columns: Floats, weights: Floats) -> tuple[Ints, Floats]:
        design = self.fit.design
        both = weights * np.hstack([design.unpenalised.matrix, columns])
        kept, rotation = orthonormalise(both)
        added = kept >= design.n_free
        return kept[added] - design.n_free, both[:, kept] @ rotation[:, added]


def projection_penalty(fit: SplineFit) -> Floats:
    """That of each column of the design, which is infinite if the column is left out."""
    design = fit.space.design
    information = np.array([fit.local.curvature @ column**2 for column in design.matrix.T])
    curved = information[design.n_free :]
    penalties = np.exp(fit.solution.log_smoothing)[:, None] * design.penalties / _UNDERSMOOTHING
    # With groups, the fit had less information than X'WX. Shrink each column as it did.
    penalties *= curved / (fit.solution.gram.diagonal()[design.n_free :] + TINY)
    bends = min(len(design.matrix) // (_ROWS_PER_BEND * max(design.n_smoothing, 1)), _MOST_BENDS)
    for own, roughness in zip(penalties, design.penalties, strict=True) if bends else ():
        smoothest_first = np.argsort(roughness, kind="stable")[np.sum(roughness == 0) :]
        last = smoothest_first[:bends][-1]
        own /= max(own[last] / (_OF_INFORMATION * curved[last] + _LIGHTEST * own[last] + TINY), 1)
    penalty = np.concatenate([np.zeros(design.n_free), penalties.sum(axis=0)])
    return np.where(information > _NEGLIGIBLE * penalty, penalty, np.inf)
