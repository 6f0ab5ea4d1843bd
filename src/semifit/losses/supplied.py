"""A convex loss that a user supplies as two functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.losses.convex import Convex


@dataclass(frozen=True)
class ConvexLoss:
    """A loss l(y, f) that is convex in the prediction f. Pass it as `family`.

    Parameters
    ----------
    score : function of the arrays y and f
        Minus the derivative of the loss in f. It must be continuous, and never rise with f.
    curvature : function of the arrays y and f
        The second derivative of the loss in f, or its expectation.
    name : str, optional
        What summaries call the loss.

    Examples
    --------
    Huber's loss, which resists an outlier:

    >>> import numpy as np, semifit as sf
    >>> huber = sf.ConvexLoss(
    ...     score=lambda y, f: np.clip(y - f, -1, 1), curvature=lambda y, f: abs(y - f) < 1
    ... )
    >>> data = {"x": np.arange(30), "y": np.r_[2 * np.arange(29), 1000]}
    >>> round(float(sf.gam("y ~ x", data, family=huber).params["x"]), 1)
    2.0
    """

    score: Callable[[Floats, Floats], Any]
    curvature: Callable[[Floats, Floats], Any]
    name: str = "supplied loss"

    def __post_init__(self) -> None:
        if not (callable(self.score) and callable(self.curvature)):
            raise SemifitError("A loss's `score` and `curvature` must be functions of y and f.")


@dataclass(frozen=True)
class Supplied(Convex):
    loss: ConvexLoss

    def __str__(self) -> str:
        return self.loss.name

    def score(self, y: Floats, f: Floats) -> Floats:
        """It may overflow far from the minimum."""
        return self._call("score", y, f)

    def curvature(self, y: Floats, f: Floats) -> Floats:
        values = self._call("curvature", y, f)
        if not np.isfinite(values).all() or values.min() < 0:
            raise SemifitError("The loss's `curvature` must be finite and never negative.")
        return values

    def _call(self, name: str, y: Floats, f: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                values = getattr(self.loss, name)(y.copy(), f.copy())
            return np.broadcast_to(np.asarray(values, np.float64), y.shape)
        except Exception as error:
            raise SemifitError(
                f"The loss's `{name}` must take the arrays y and f, and give a number for each "
                f"row. It failed: {error!r}"
            ) from error
