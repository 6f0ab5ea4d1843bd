"""A distribution with its link: its range, variance function and deviance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import Bools, Floats
from semifit.errors import DataError
from semifit.losses.links import Link, link_named

_TINY = 1e-300
_VARIANCE_POWERS = {"gaussian": 0, "poisson": 1, "Gamma": 2, "inverse.gaussian": 3}
_CANONICAL = {
    "gaussian": "identity",
    "binomial": "logit",
    "poisson": "log",
    "Gamma": "inverse",
    "inverse.gaussian": "1/mu^2",
}


@dataclass(frozen=True)
class Family:
    """A family and link under R's names. `quasi` keeps only the variance function.

    `shape` is the negative binomial's theta or the Tweedie power. If `estimated`, a fit chooses it.
    """

    name: str
    link: str
    quasi: bool = False
    shape: float = 0.0
    estimated: bool = False

    def __str__(self) -> str:
        name = "negative binomial" if self.name == "nb" else "quasi" * self.quasi + self.name
        if self.name in ("nb", "Tweedie"):
            symbol = "theta" if self.name == "nb" else "p"
            name += f" ({symbol} {'estimated' if self.estimated else f'= {self.shape:.4g}'})"
        return f"{name}, {self.link} link"

    @property
    def functions(self) -> Link:
        return link_named(self.link)

    @property
    def least_squares(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    @property
    def unbounded(self) -> bool:
        """Whether the fitted value may be any number."""
        return self.name == "gaussian"

    @property
    def canonical(self) -> bool:
        """Whether the loss's second derivative equals its expectation."""
        return _CANONICAL.get(self.name) == self.link

    @property
    def known_scale(self) -> bool:
        return self.name in ("binomial", "poisson", "nb") and not self.quasi

    @property
    def allows_zero(self) -> bool:
        """Whether responses pile up at a lower edge of 0, as counts do."""
        return self.name in ("binomial", "poisson", "nb", "Tweedie")

    @cached_property
    def walled(self) -> tuple[bool, bool]:
        """Whether some response has a finite loss at a predictor of 0, below which the mean is not
        valid; and whether a finite predictor gives a binomial mean of 1."""
        with np.errstate(all="ignore"):
            vanishes = bool(self.functions.predictor(np.float64(0)) == 0)
        at_zero = vanishes and (self.allows_zero or (self.unbounded and self.link != "identity"))
        at_zero |= (self.name, self.link) == ("inverse.gaussian", "inverse")
        return at_zero, self.name == "binomial" and not self.functions.probability

    def room(self, y: Floats) -> float:
        """The distance from the predictor of a typical response to the nearest wall."""
        link, (at_zero, at_one) = self.functions.predictor, self.walled
        centre = link(np.abs(y).mean())
        return float(min(centre if at_zero else np.inf, link(1.0) - centre if at_one else np.inf))

    def walls(self, y: Floats, margin: float) -> tuple[Floats, Floats]:
        """The bounds on each row's predictor that its loss does not enforce by growing infinite.

        They are moved inwards by `margin`.
        """
        at_zero, at_one = self.walled
        low, high = np.full(len(y), -np.inf), np.full(len(y), np.inf)
        if at_zero:
            low[(y == 0) | (not self.allows_zero)] = margin
        if at_one:
            high[y == 1] = self.functions.predictor(1.0) - margin
        return low, high

    def support(self, y: Floats) -> tuple[Bools, str]:
        """Which responses the family allows, and the rule in words."""
        if self.name == "binomial":
            return (y >= 0) & (y <= 1), "from 0 to 1 (write counts as `cbind(k, n - k)`)"
        if self.allows_zero:
            return y >= 0, "0 or more"
        return (np.isfinite(y), "finite") if self.unbounded else (y > 0, "above 0")

    def binary(self, y: Floats) -> bool:
        """Whether the response is 0 or 1, so that its mean fixes its variance."""
        return self.name == "binomial" and bool(((y == 0) | (y == 1)).all())

    def reproduces(self, y: Floats, predictor: Floats) -> bool:
        """Whether a fit leaves only rounding error, or has separated a binary response."""
        tolerance = 1e-3 if self.binary(y) else 1e-7
        return bool(np.abs(y - self.mean(predictor)).max() < tolerance * y.std())

    def start(self, y: Floats, weights: Floats) -> Floats:
        """A linear predictor to start from: halfway between each response and the mean."""
        centre = weights @ y / weights.sum()
        if self.name == "gaussian" and not self.least_squares:
            if centre == 0 or (centre < 0 and self.link != "inverse"):
                raise DataError(
                    f"The response has mean {centre:g}, which the {self.link} link rules out."
                )
            y = np.where(y * centre > 0, y, 0)
        return np.asarray(self.functions.predictor((y + centre) / 2))

    def mean(self, predictor: Floats) -> Floats:
        link = self.functions
        with np.errstate(all="ignore"):
            mean = np.asarray(link.mean(predictor))
        return mean.clip(_TINY, 1 - 2**-53) if link.probability else mean

    def interval(self, predictor: Floats, ends: Floats) -> Floats:
        """Rows of (lower, upper) on the link scale, as means. A power link stops at zero."""
        if not self.functions.probability and self.link not in ("identity", "log"):
            ends = np.where(ends * predictor[:, None] < 0, 0 * predictor[:, None], ends)
        return np.sort(self.mean(ends), axis=1)

    def variance(self, mean: Floats, rest: Floats | None = None) -> Any:
        """V(mu). Here and below, `rest` is a more exact 1 - mu."""
        if self.name == "binomial":
            return mean * _rest(mean, rest)
        if self.name == "nb":
            return mean + mean**2 / self.shape
        return mean ** _VARIANCE_POWERS.get(self.name, self.shape)

    def variance_slopes(self, mean: Floats, rest: Floats | None = None) -> tuple[Any, Any]:
        """The first two derivatives of log V."""
        if self.name == "gaussian":
            return 0.0, 0.0
        if self.name in ("binomial", "nb"):
            other = 1 / (-_rest(mean, rest) if self.name == "binomial" else mean + self.shape)
            return 1 / mean + other, -1 / mean**2 - other**2
        power = _VARIANCE_POWERS.get(self.name, self.shape)
        return power / mean, -power / mean**2

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        """Each row's integral of (y - t) / V(t), from its mean to y."""
        match self.name:
            case "gaussian":
                return (y - mean) ** 2 / 2
            case "binomial":
                return _entropy(y, mean) + _entropy(1 - y, _rest(mean, rest))
            case "poisson":
                return _entropy(y, mean) - (y - mean)
            case "nb":
                size = y + self.shape
                return _entropy(y, mean) - size * np.log1p((y - mean) / (mean + self.shape))
            case "Gamma":
                return (y - mean) / mean - np.log(y / mean)
            case "inverse.gaussian":
                return (y / mean - 1) ** 2 / (2 * y)
        a, b = 1 - self.shape, 2 - self.shape
        return y**b / (a * b) - mean**a * (y / a - mean / b)


def _rest(mean: Floats, rest: Floats | None) -> Floats:
    return 1 - mean if rest is None else rest


def _entropy(y: Floats, mean: Floats) -> Any:
    """y log(y / mean), which is 0 at y = 0."""
    return y * np.log(y / mean + _TINY)
