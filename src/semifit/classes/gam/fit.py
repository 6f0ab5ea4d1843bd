"""A fitted generalised additive model, with its summary and plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from semifit.classes.gam.effects import partial_effects
from semifit.classes.gam.inference import Inference
from semifit.classes.gam.report import summarise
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
        return f"GamFit({self.space.frame.title!r}, {self.family}, edf={self.edf:.2f})"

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
        return with_dates(draw(effects, self._quantile(alpha), axes), axes, self.space.frame.dates)
