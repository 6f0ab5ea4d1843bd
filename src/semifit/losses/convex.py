"""Losses that are no likelihood: the quantile's, and any convex one that a user supplies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.errors import SemifitError
from semifit.losses.family import Family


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


def rounding(y: Floats) -> float:
    """The largest residual that counts as 0. An outlier does not move it."""
    deviations = np.abs(y - np.median(y))
    unit = np.median(deviations) or deviations.mean() or 1.0
    return float(1e-8 * unit + 1e-13 * np.median(np.abs(y)))


def interpolated(y: Floats, f: Floats) -> Bools:
    """The rows that a quantile fit passes through."""
    sizes = np.abs(y - f)
    return np.asarray(sizes <= max(1e-6 * np.median(sizes), rounding(y)))


@dataclass(frozen=True)
class Convex(Family):
    """A family that is only a loss. The fitted value is its minimiser, with no link."""

    @property
    def unbounded(self) -> bool:
        return True


@dataclass(frozen=True)
class Quantile(Convex):
    """The check loss at the level `shape`."""

    def __str__(self) -> str:
        return f"quantile({self.shape:g})"

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return (y - mean) * (self.shape - (y < mean))

    def blurred_curvature(self, y: Floats, f: Floats, blur: Floats) -> Floats:
        """The second derivative, averaged over f plus or minus `blur`. NaN says nothing of it."""
        kernel = np.exp(-0.5 * ((y - f) / blur) ** 2) / (blur * np.sqrt(2 * np.pi))
        return np.where(interpolated(y, f), np.nan, kernel)


@dataclass(frozen=True)
class Supplied(Convex):
    loss: ConvexLoss = field(kw_only=True)

    def __str__(self) -> str:
        return self.loss.name

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        """The loss itself is not known."""
        return np.full(len(y), np.nan)

    def score(self, y: Floats, f: Floats) -> Floats:
        """It may overflow far from the minimum."""
        return self._call("score", y, f)

    def curvature(self, y: Floats, f: Floats) -> Floats:
        values = self._call("curvature", y, f)
        if not np.isfinite(values).all() or values.min() < 0:
            raise SemifitError("The loss's `curvature` must be finite and never negative.")
        return values

    def blurred_curvature(self, y: Floats, f: Floats, blur: Floats) -> Floats:
        return np.maximum(self.score(y, f - blur) - self.score(y, f + blur), 0) / (2 * blur)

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
