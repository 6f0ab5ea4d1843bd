"""A fitted generalised additive model, with its summary and plot."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from semifit.arrays import Floats
from semifit.classes.gam.effects import partial_effects
from semifit.classes.gam.inference import Inference
from semifit.classes.gam.report import summarise
from semifit.losses import Convex
from semifit.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class GamFit(Inference):
    """The minimiser of a family's loss over a class: what `gam` and `function_class().fit()` give.

    Intervals and standard errors are mgcv's Bayesian ones. They assume the family's variance and
    independent rows, and take the smoothing parameters as known.
    """

    def __repr__(self) -> str:
        return f"GamFit({self.frame.title!r}, {self.family}, edf={self.edf:.2f})"

    def summary(self, alpha: float = 0.05) -> Summary:
        """The model, its coefficients and each smooth's edf, as text or notebook HTML."""
        return summarise(self, alpha)

    def plot(self, terms: Any = None, axes: Any = None, alpha: float = 0.05) -> Figure:
        """Draw each smooth's and each main effect's part of the linear predictor, with intervals.

        `terms` picks some by name, such as ``"s(age)"``. `axes` are matplotlib axes to draw on,
        one for each. The default is a new figure.
        """
        from semifit.plots.effects import draw
        from semifit.plots.reference import with_dates

        effects = partial_effects(
            self, self.covariance, None if terms is None else np.ravel(terms).tolist()
        )
        return with_dates(draw(effects, self._quantile(alpha), axes), axes, self.frame.dates)


@dataclass(frozen=True, eq=False, repr=False)
class ConvexFit(GamFit):
    """The fit of a `loss` that is no likelihood, which has no scale or criterion."""

    loss: Convex = field(kw_only=True)
    scale = criterion = np.nan

    @property
    def family(self) -> Convex:
        return self.loss

    @property
    def deviance(self) -> float:
        objective = self.objective
        return 2 * float(objective.weights @ self.loss.half_deviances(objective.y, self.local.mean))

    @property
    def leverages(self) -> Floats:
        return np.full(self.nobs, self.edf / self.nobs)
