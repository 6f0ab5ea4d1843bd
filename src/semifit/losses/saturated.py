"""The likelihood of a perfect fit, which depends on the dispersion and shape but not the mean."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar

from semifit.arrays import Floats
from semifit.losses.families import Gamma
from semifit.losses.family import Family

# More distinct values are shared out over a grid of their logarithm, in which the sum is smooth.
_MOST_VALUES = 2000
# Under this dispersion the Gamma's form is the Gaussian's, and its own loses its digits.
_GAUSSIAN_LIMIT = 1e-8
# The search for the log dispersion starts with this step, and ends at this precision.
_FIRST_STEP, _PRECISION = 0.02, 1e-6


@dataclass(frozen=True)
class Saturated:
    """-2 log likelihood at mu = y is `self(shape, dispersion) + self.constant`.

    A quasi family takes the Gaussian form.
    """

    family: Family
    y: Floats
    weights: Floats

    @property
    def constant(self) -> float:
        if self.family.quasi:
            return -float(np.log(self.weights).sum())
        return self.family.saturated_constant(self.y, self.weights)

    def __call__(self, shape: float, dispersion: float) -> float:
        if self._tally is None:
            return float(len(self.y) * np.log(dispersion))
        (values, counts), family = self._tally, replace(self.family, shape=shape)
        return -2 * float(counts @ family.saturated_density(values, dispersion))

    def best_dispersion(self, shape: float, deviance: float, n_free: int) -> float:
        """REML's estimate, given the penalised deviance. Of several minima, the nearest."""
        guess = deviance / max(len(self.y) - n_free, 1)
        slight = isinstance(self.family, Gamma) and guess < _GAUSSIAN_LIMIT * self.weights.min()
        if self._tally is None or slight:
            return guess

        def criterion(step: float) -> float:
            dispersion = guess * np.exp(step)
            return float(deviance / dispersion + self(shape, dispersion) - n_free * step)

        best = minimize_scalar(criterion, bracket=(0, _FIRST_STEP), tol=_PRECISION)
        return float(guess * np.exp(best.x))

    @cached_property
    def _tally(self) -> tuple[Floats, Floats] | None:
        """The distinct values that the likelihood depends on, and how much each counts."""
        if self.family.quasi or not (found := self.family.saturated_values(self.y, self.weights)):
            return None
        values, counts = found
        distinct, position = np.unique(values, return_inverse=True)
        if len(distinct) <= _MOST_VALUES:
            return distinct, np.bincount(position, counts).astype(np.float64)
        grid = np.linspace(np.log(distinct[0]), np.log(distinct[-1]), _MOST_VALUES)
        place = np.interp(np.log(values), grid, np.arange(_MOST_VALUES))
        below = np.minimum(place.astype(np.intp), _MOST_VALUES - 2)
        shares = np.concatenate([counts * (below + 1 - place), counts * (place - below)])
        return np.exp(grid), np.bincount(np.append(below, below + 1), shares).astype(np.float64)
