"""A spline class fitted as a null hypothesis, whose projections are less smooth than its fit."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.null import Null
from semifit.classes.splines.fit import SplineFit
from semifit.solvers.design import orthonormalise
from semifit.solvers.projector import DenseProjector, Projector

# Projections penalise this many times less than the fit, so that they remove its bias.
_UNDERSMOOTHING = 3.0
# Each curve is left one way to bend for this many rows, even where REML chose a straight line.
_ROWS_PER_BEND = 45
_MOST_BENDS = 6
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
    penalty = np.zeros(len(information))
    penalty[design.n_free :] = _lightened(fit, information[design.n_free :])
    return np.where(information > _NEGLIGIBLE * penalty, penalty, np.inf)


def _lightened(fit: SplineFit, information: Floats) -> Floats:
    """The fit's penalty on each penalised column, lightened."""
    design = fit.space.design
    penalties = np.exp(fit.solution.log_smoothing)[:, None] * design.penalties / _UNDERSMOOTHING
    # With groups, the fit had less information than X'WX. Shrink each column as it did.
    penalties *= information / (fit.solution.gram.diagonal()[design.n_free :] + 1e-300)
    bends = min(len(design.matrix) // (_ROWS_PER_BEND * max(design.n_smoothing, 1)), _MOST_BENDS)
    if bends and design.n_smoothing:
        last = design.ranked(np.minimum(bends, design.sizes) - 1)
        there = penalties[np.arange(len(last)), last]
        excess = there / (0.3 * information[last] + 1e-9 * there + 1e-300)
        penalties /= np.maximum(excess, 1)[:, None]
    return np.asarray(penalties.sum(axis=0))
