"""The null model, reduced to the arrays that every split and replicate needs.

With r the score residual, w the curvature and v the working variance of r, each row is divided
by sqrt(v). The residuals r / sqrt(v) then have variance near one, a function f enters as
(w / sqrt(v)) f, and the paper's weighted projections become plain least squares.
"""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.splines.growth import OpenFit
from semifit.groups import within_correlation
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates
from semifit.resampling.sampling import Units
from semifit.solvers.projector import Smoother

# Projections penalise this many times less than the fit, so that they remove its bias.
_UNDERSMOOTHING = 3.0
# Each curve is left one way to bend for this many rows, even where REML chose a straight line.
_ROWS_PER_BEND = 45
_MOST_BENDS = 6
# A column that the penalty shrinks to less than this share of itself is left out.
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class Working:
    """`scale` is w / sqrt(v), with mean square one. `smoother` projects onto the null class."""

    residuals: Floats
    scale: Floats
    smoother: Smoother
    units: Units

    @property
    def spare(self) -> float:
        """The share of rows that the unpenalised coefficients leave over."""
        return 1 - self.smoother.n_free / len(self.residuals)

    def on(self, rows: Ints, share: float = 1.0) -> Working:
        """The model on a subsample, under that `share` of the penalty."""
        smoother = self.smoother.on(rows, share)
        return Working(self.residuals[rows], self.scale[rows], smoother, self.units.on(rows))


def standardise(fit: OpenFit) -> Working:
    local, root = fit.local, np.sqrt(fit.local.curvature)
    scale = root / np.sqrt(local.curvature.mean())
    return Working(
        (scale * local.residual / fit.noise).astype(np.float32),
        scale.astype(np.float32),
        Smoother.of(fit.space.design.matrix, root, projection_penalty(fit)),
        Units(fit.space.frame.units),
    )


def projection_penalty(fit: OpenFit) -> Floats:
    """That of each column of the design, which is infinite if the column is left out."""
    design = fit.space.design
    information = np.array([fit.local.curvature @ column**2 for column in design.matrix.T])
    penalty = np.zeros(len(information))
    penalty[design.n_free :] = _lightened(fit, information[design.n_free :])
    return np.where(information > _NEGLIGIBLE * penalty, penalty, np.inf)


def _lightened(fit: OpenFit, information: Floats) -> Floats:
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


def hunting_task(
    fit: OpenFit, null: Working, covariates: Covariates, covered: frozenset[frozenset[int]]
) -> Task:
    frame = fit.space.frame
    index = fit.local.predictor - frame.offset
    usable = set(frame.predictors) <= set(frame.covariates) and fit.varies(index)
    spread = np.abs(fit.local.residual) * np.sqrt(
        fit.local.curvature * frame.weights / fit.loss.weights
    )
    return Task(
        covariates=covariates,
        scale=null.scale,
        index=index / fit.noise if usable else None,
        spread=spread / spread.mean(),
        units=null.units.codes,
        correlation=within_correlation(null.residuals, null.units.codes),
        smoother=null.smoother,
        covered=covered,
        seed=frame.seed,
    )
