"""The likelihood of a perfect fit: the part that depends on the scale and shape, not the mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, gammaln, xlogy

from semifit.arrays import Floats
from semifit.losses.family import Family

_MOST_VALUES, _VALUES_AT_ONCE = 2000, 300


@dataclass(frozen=True)
class Saturated:
    """-2 log likelihood at mu = y is `self(shape, scale) + self.constant`.

    As in mgcv, weights divide the scale in the continuous families and are trials in the binomial.
    In the others they multiply the log likelihood. A quasi family takes the Gaussian form.
    """

    family: Family
    y: Floats
    weights: Floats

    @property
    def _form(self) -> str:
        family = self.family
        return "gaussian" if family.quasi or family.name == "inverse.gaussian" else family.name

    @property
    def constant(self) -> float:
        y, weights = self.y, self.weights
        if self._form == "gaussian":
            extra = 3 * np.log(y).sum() if self.family.name == "inverse.gaussian" else 0
            extra = -len(y) * np.log(2 * np.pi) if self.family.quasi else extra
            return float(extra - np.log(weights).sum())
        if self._form == "binomial":
            k, rest = weights * y, weights * (1 - y)
            ways = -np.log1p(weights) - betaln(k + 1, rest + 1)
            return -2 * float(np.sum(ways + xlogy(k, y) + xlogy(rest, 1 - y)))
        if self._form == "poisson":
            return -2 * float(weights @ (xlogy(y, y) - y - gammaln(y + 1)))
        return 2 * float(np.log(y).sum()) if self._form == "Gamma" else 0.0

    def __call__(self, shape: float, scale: float) -> float:
        if self._form == "gaussian":
            return float(len(self.y) * np.log(2 * np.pi * scale))
        if self._form in ("binomial", "poisson"):
            return 0.0
        values, counts = self._tally
        if self._form == "Gamma":
            size = values / scale
            each = size * np.log(size) - size - gammaln(size)
        elif self._form == "nb":
            each = -np.log(values) - betaln(values, shape)
            each -= values * np.log1p(shape / values) + shape * np.log1p(values / shape)
        else:
            blocks = np.array_split(values, len(values) // _VALUES_AT_ONCE + 1)
            each = np.concatenate([_tweedie(block, shape, scale) for block in blocks])
        return -2 * float(counts @ each)

    def best_scale(self, shape: float, deviance: float, n_free: int) -> float:
        """REML's estimate, given the penalised deviance. Of several minima, the nearest."""
        guess = deviance / max(len(self.y) - n_free, 1)
        if self._form == "gaussian" or (
            self._form == "Gamma" and guess < 1e-8 * self.weights.min()
        ):
            return guess

        def criterion(step: float) -> float:
            scale = guess * np.exp(step)
            return float(deviance / scale + self(shape, scale) - n_free * step)

        best = minimize_scalar(criterion, bracket=(0, 0.02), tol=1e-6)
        return float(guess * np.exp(best.x))

    @cached_property
    def _tally(self) -> tuple[Floats, Floats]:
        """The values that the likelihood depends on, and how much each counts.

        A zero response is certain when its mean is zero. Many values are shared out over a fine
        grid of their logarithm, in which the likelihood is smooth.
        """
        values, counts = self.y[self.y > 0], self.weights[self.y > 0]
        if self._form == "Gamma":
            values, counts = self.weights, np.ones(len(self.y))
        distinct, position = np.unique(values, return_inverse=True)
        if len(distinct) <= _MOST_VALUES:
            return distinct, np.bincount(position, counts).astype(np.float64)
        grid = np.linspace(np.log(distinct[0]), np.log(distinct[-1]), _MOST_VALUES)
        place = np.interp(np.log(values), grid, np.arange(_MOST_VALUES))
        below = np.minimum(place.astype(np.intp), _MOST_VALUES - 2)
        shares = np.concatenate([counts * (below + 1 - place), counts * (place - below)])
        return np.exp(grid), np.bincount(np.append(below, below + 1), shares).astype(np.float64)


def _tweedie(y: Floats, power: float, scale: float) -> Floats:
    """The log density of a Poisson sum of gamma variables, at its mean.

    The terms for j variables form a bell around j = rate. Where it is wide, evenly spaced terms
    give its sum to rounding error.
    """
    shape = (2 - power) / (power - 1)
    rate = y ** (2 - power) / ((2 - power) * scale)
    stride = np.maximum(np.floor(0.8 * np.sqrt(rate / (1 + shape))), 1)
    j = np.maximum(np.round(rate) - 18 * stride, 1) + np.arange(44)[:, None] * stride
    # Most responses need the same few j.
    few = j.max(initial=0) < j.size
    counts = np.arange(j.max() + 1) if few else j
    factorials = gammaln(counts + 1) + gammaln(counts * shape)
    terms = j * (np.log(rate) + shape * np.log(rate * shape))
    terms -= factorials[j.astype(np.intp)] if few else factorials
    top = terms.max(axis=0)
    total = np.exp((terms - top).clip(-50)).sum(axis=0)
    return np.asarray(top + np.log(total * stride / y) - rate * (1 + shape))
