"""An exponential family with its link: its range, variance function and likelihood."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from semifit.arrays import TINY, Bools, Floats
from semifit.errors import SemifitError
from semifit.losses.base import Loss
from semifit.losses.links import POWERS, Link, link_named

_POWER = re.compile(r"mu\^-?(?=[0.]*[1-9])\d+(\.\d+)?")


@dataclass(frozen=True)
class Family(Loss):
    """A kind gives its `name`, `links`, variance and deviance. `quasi` keeps only the variance.

    `shape` is the negative binomial's theta or the Tweedie power. If `estimated`, a fit chooses it.
    """

    link: str
    quasi: bool = False
    shape: float = 0.0
    estimated: bool = False

    name: ClassVar[str]
    # The default comes first. Any power link also does, except for a proportion.
    links: ClassVar[tuple[str, ...]]
    # The link under which the loss's second derivative equals its expectation.
    canonical_link: ClassVar[str] = ""
    # Whether the mean may be any number, and whether the likelihood has no dispersion.
    unbounded: ClassVar[bool] = False
    unit_dispersion: ClassVar[bool] = False
    # Where an estimated shape is sought.
    shapes: ClassVar[tuple[float, float]]
    targets_mean = True

    @classmethod
    def read(cls, link: str | None = None) -> Self:
        link = link or cls.links[0]
        power = link in POWERS.values() or _POWER.fullmatch(link)
        if link not in cls.links and (cls.proportion or not power):
            raise SemifitError(
                f"The {cls.name} family does not take the link {link!r}. "
                f"Use one of {', '.join(cls.links)}."
            )
        return cls(link)

    def __str__(self) -> str:
        return f"{self.title}, {self.link} link"

    @property
    def title(self) -> str:
        return "quasi" * self.quasi + self.name

    def subject(self, response: str, event: str | None) -> str:
        return self.functions.words.format(f"mean of {response}")

    @property
    def target(self) -> Hashable:
        return self.name, self.link

    @property
    def functions(self) -> Link:
        return link_named(self.link)

    @property
    def least_squares(self) -> bool:
        return self.unbounded and self.link == "identity"

    @property
    def canonical(self) -> bool:
        return self.link == self.canonical_link

    @property
    def known_dispersion(self) -> bool:
        return self.unit_dispersion and not self.quasi

    def dispersed(self) -> Self:
        return replace(self, quasi=True) if self.unit_dispersion and not self.shape else self

    def support(self, y: Floats) -> tuple[Bools, str]:
        return (y >= 0, "0 or more") if self.allows_zero else (y > 0, "above 0")

    @cached_property
    def boundaries(self) -> tuple[bool, bool]:
        """Whether some response has a finite loss at a predictor of 0, below which the mean is not
        valid; and whether a finite predictor gives a proportion of 1."""
        with np.errstate(all="ignore"):
            vanishes = bool(self.functions.predictor(np.float64(0)) == 0)
        at_zero = vanishes and (self.allows_zero or (self.unbounded and self.link != "identity"))
        at_zero |= self.target == ("inverse.gaussian", "inverse")
        return at_zero, self.proportion and not self.functions.probability

    def room(self, y: Floats) -> float:
        """The distance from the predictor of a typical response to the nearest boundary."""
        link, (at_zero, at_one) = self.functions.predictor, self.boundaries
        centre = link(np.abs(y).mean())
        return float(min(centre if at_zero else np.inf, link(1.0) - centre if at_one else np.inf))

    def bounds(self, y: Floats, margin: float) -> tuple[Floats, Floats]:
        """Those on each row's predictor that its loss does not enforce, moved in by `margin`."""
        at_zero, at_one = self.boundaries
        low, high = np.full(len(y), -np.inf), np.full(len(y), np.inf)
        if at_zero:
            low[(y == 0) | (not self.allows_zero)] = margin
        if at_one:
            high[y == 1] = self.functions.predictor(1.0) - margin
        return low, high

    def start(self, y: Floats, weights: Floats) -> Floats:
        """A linear predictor to start from: halfway between each response and the mean."""
        return np.asarray(self.functions.predictor((y + weights @ y / weights.sum()) / 2))

    def mean(self, predictor: Floats) -> Floats:
        link = self.functions
        with np.errstate(all="ignore"):
            mean = np.asarray(link.mean(predictor))
        return mean.clip(TINY, np.nextafter(1, 0)) if link.probability else mean

    def interval(self, predictor: Floats, ends: Floats) -> Floats:
        """Rows of (lower, upper) on the link scale, as means. A power link stops at zero."""
        if not self.functions.probability and self.link not in ("identity", "log"):
            ends = np.where(ends * predictor[:, None] < 0, 0 * predictor[:, None], ends)
        return np.sort(self.mean(ends), axis=1)

    @property
    def power(self) -> float:
        """That of the mean in the variance, unless a kind has another variance function."""
        return self.shape

    def variance(self, mean: Floats, rest: Floats | None = None) -> Any:
        return mean**self.power

    def variance_slopes(self, mean: Floats, rest: Floats | None = None) -> tuple[Any, Any]:
        """The first two derivatives of log V."""
        return (self.power / mean, -self.power / mean**2) if self.power else (0.0, 0.0)

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        """The part of -2 log likelihood at mu = y that has no shape or dispersion in it."""
        return float(len(y) * np.log(2 * np.pi) - np.log(weights).sum())

    def saturated_values(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        """What the rest is a weighted sum over, or None if it is n log(dispersion)."""
        return None

    def saturated_density(self, values: Floats, dispersion: float) -> Any:
        """The log likelihood's term for each of those values."""
        raise NotImplementedError
