"""Link functions under R's names, with the derivatives that Newton's method needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from semifit.arrays import Floats

# Predictors at which mu or 1 - mu falls to 1e-100: in an exponential tail, a normal one and the
# upper one of the complementary log-log. Below the last, exp nears underflow.
_EXPONENTIAL, _NORMAL, _GUMBEL, _UNDERFLOW = 230, 21, 5.4, -700


@dataclass(frozen=True)
class Link:
    """`slope` is mu' and `bend` is mu''/mu' with its derivative. Both take (eta, mu).

    `words` describes the link of a quantity. `rest` is 1 - mu, for a link whose means all lie in
    (0, 1). Within `reach`, the predictor keeps mu and 1 - mu above 1e-100.
    """

    words: str
    predictor: Callable[[Any], Any]
    mean: Callable[[Floats], Any]
    slope: Callable[[Floats, Floats], Any]
    bend: Callable[[Floats, Floats], tuple[Any, Any]]
    rest: Callable[[Floats], Any] | None = None
    reach: tuple[float, float] = (-np.inf, np.inf)

    @property
    def probability(self) -> bool:
        return self.rest is not None


def _power(exponent: float, words: str) -> Link:
    """eta = mu^exponent. Only the reciprocal is defined for negative eta."""
    root = 1 / exponent
    return Link(
        words,
        lambda mu: mu**exponent,
        lambda eta: (eta if exponent == -1 else np.where(eta < 0, np.nan, eta)) ** root,
        lambda eta, mu: root * mu / eta,
        lambda eta, mu: ((root - 1) / eta, (1 - root) / eta**2),
    )


_LINKS = {
    "identity": Link(
        "the {}", lambda mu: mu, lambda eta: eta, lambda eta, mu: 1.0, lambda eta, mu: (0.0, 0.0)
    ),
    "log": Link(
        "the log of the {}",
        np.log,
        lambda eta: np.exp(np.maximum(eta, _UNDERFLOW)),
        lambda eta, mu: mu,
        lambda eta, mu: (1.0, 0.0),
        reach=(-_EXPONENTIAL, np.inf),
    ),
    "inverse": _power(-1, "the reciprocal of the {}"),
    "sqrt": _power(0.5, "the square root of the {}"),
    "1/mu^2": _power(-2, "the squared reciprocal of the {}"),
    "logit": Link(
        "the logit of the {}",
        special.logit,
        lambda eta: 1 / (1 + np.exp(-eta)),
        lambda eta, mu: mu * (1 - mu),
        lambda eta, mu: (1 - 2 * mu, 2 * mu * (mu - 1)),
        lambda eta: special.expit(-eta),
        reach=(-_EXPONENTIAL, _EXPONENTIAL),
    ),
    "probit": Link(
        "the probit of the {}",
        special.ndtri,
        special.ndtr,
        lambda eta, mu: np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi),
        lambda eta, mu: (-eta, -1.0),
        lambda eta: special.ndtr(-eta),
        reach=(-_NORMAL, _NORMAL),
    ),
    "cloglog": Link(
        "the complementary log-log of the {}",
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: -np.expm1(-np.exp(eta)),
        lambda eta, mu: np.exp(eta - np.exp(eta)),
        lambda eta, mu: (1 - np.exp(eta), -np.exp(eta)),
        lambda eta: np.exp(-np.exp(eta)),
        reach=(-_EXPONENTIAL, _GUMBEL),
    ),
    "cauchit": Link(
        "the Cauchy quantile of the {}",
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: np.arctan2(1, -eta) / np.pi,
        lambda eta, mu: 1 / (np.pi * (1 + eta**2)),
        lambda eta, mu: (-2 * eta / (1 + eta**2), 2 * (eta**2 - 1) / (1 + eta**2) ** 2),
        lambda eta: np.arctan2(1, eta) / np.pi,
    ),
}
POWERS = {1.0: "identity", 0.0: "log", -1.0: "inverse", 0.5: "sqrt", -2.0: "1/mu^2"}


def power_name(exponent: float) -> str:
    return POWERS.get(exponent, f"mu^{exponent!r}")


def link_named(name: str) -> Link:
    if name in _LINKS:
        return _LINKS[name]
    exponent = float(name.removeprefix("mu^"))
    return _power(exponent, f"the power {exponent:g} of the {{}}")
