"""Curves with errors of many laws, on which the outrigger is measured."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float64]
Generator = np.random.Generator
_NARROW = 1 - 0.95**2

# Each law has mean zero and variance one.
ERRORS: dict[str, Callable[[Generator, int], Array]] = {
    "normal": lambda r, n: r.standard_normal(n),
    "t3": lambda r, n: r.standard_t(3, n) / 3**0.5,
    "scale-mix": lambda r, n: r.standard_normal(n) * np.where(r.random(n) < 0.1, 3, 1 / 3),
    "bimodal": lambda r, n: r.choice([-1, 1], n) * 0.95 + _NARROW**0.5 * r.standard_normal(n),
    "skewed": lambda r, n: (r.gamma(3, 1, n) - 3) / 3**0.5,
}


def _mixed(e: Array) -> Array:
    wide = expit(np.log(1 / 81) + e**2 * (9 - 1 / 9) / 2)
    return np.asarray(e * (wide / 9 + (1 - wide) * 9))


# Minus the slope of each log density. The Gamma's is continued in a line from just inside its edge.
SCORES: dict[str, Callable[[Array], Array]] = {
    "normal": lambda e: e,
    "t3": lambda e: 4 * e / (1 + e**2),
    "scale-mix": _mixed,
    "bimodal": lambda e: (e - 0.95 * np.tanh(0.95 * e / _NARROW)) / _NARROW,
    "skewed": lambda e: (
        3**0.5 - 2 / np.maximum(e + 3**0.5, 0.2) + 50 * np.minimum(e + 3**0.5 - 0.2, 0)
    ),
}


def sine(x: Array) -> Array:
    return np.asarray(
        np.sin(np.pi * x[:, 0] / 2) + (0.3 * x[:, 0] * x[:, 1] if x.shape[1] > 1 else 0)
    )


@dataclass(frozen=True)
class Curve:
    """`respond` draws responses from the generator, the covariates and the mean."""

    respond: Callable[[Generator, Array, Array], Array]
    n: int = 2000
    bandwidth: float | None = 0.25
    covariates: int = 1
    mean: Callable[[Array], Array] = sine

    @property
    def formula(self) -> str:
        return "y ~ " + " + ".join(self.frame(np.zeros((1, self.covariates))))

    def frame(self, x: Array) -> pd.DataFrame:
        return pd.DataFrame(x, columns=["x", "z"][: self.covariates])

    def draw(self, seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 11])
        x = rng.uniform(-2, 2, (self.n, self.covariates))
        return self.frame(x).assign(y=self.respond(rng, x[:, 0], self.mean(x)))


def additive(law: str, **settings: object) -> Curve:
    return Curve(lambda r, x, mean: mean + ERRORS[law](r, len(x)), **settings)


def _blend(first: str, second: str, sign: int, share: Callable[[Array], Array]) -> Curve:
    def respond(r: Generator, x: Array, mean: Array) -> Array:
        a, b = ERRORS[first](r, len(x)), sign * ERRORS[second](r, len(x))
        return mean + np.where(r.random(len(x)) < share(x), a, b)

    return Curve(respond)


HARD = {
    **{f"{law}, n = 200": additive(law, n=200, bandwidth=0.6) for law in ERRORS},
    **{
        f"{law}, two covariates": additive(law, bandwidth=0.7, covariates=2)
        for law in ("normal", "t3", "skewed")
    },
    "normal, scale varies": Curve(
        lambda r, x, m: m + np.exp(np.sin(2 * x)) * r.normal(size=len(x))
    ),
    "skewed, scale varies": Curve(lambda r, x, m: m + np.exp(x / 2) * ERRORS["skewed"](r, len(x))),
    "normal, then bimodal": _blend("normal", "bimodal", 1, lambda x: x < 0.3),
    "skew reverses gradually": _blend("skewed", "skewed", -1, lambda x: expit(2 * x)),
    "skew reverses often": _blend("skewed", "skewed", -1, lambda x: np.sin(4 * x) > 0),
    "skewed in one stretch": _blend("t3", "skewed", 1, lambda x: np.abs(x - 1) > 0.3),
    "uniform": Curve(lambda r, x, m: m + r.uniform(-2, 2, len(x))),
    "exponential": Curve(lambda r, x, m: m + r.exponential(size=len(x)) - 1),
    "lognormal": Curve(lambda r, x, m: m + r.lognormal(size=len(x)) - np.exp(0.5)),
    "multiplicative": Curve(
        lambda r, x, m: m * r.lognormal(-0.32, 0.8, len(x)), mean=lambda x: np.exp(sine(x))
    ),
    "mixture weights vary": Curve(
        lambda r, x, m: 4.0 * (r.random(len(x)) < m / 4) + r.normal(0, 0.5, len(x)),
        mean=lambda x: 2 + 1.2 * np.sin(2 * x[:, 0]),
    ),
    "rare component varies": Curve(
        lambda r, x, m: 5.0 * (r.random(len(x)) < m / 5) + r.normal(0, 0.5, len(x)),
        mean=lambda x: 0.5 + 0.35 * np.sin(4 * x[:, 0]),
    ),
    "rare events": Curve(
        lambda r, x, m: r.binomial(1, m), n=500, bandwidth=0.5, mean=lambda x: expit(x[:, 0] - 3)
    ),
    "t3, narrow spike": additive(
        "t3", bandwidth=0.05, mean=lambda x: 4 * np.exp(-(((x[:, 0] - 0.5) / 0.05) ** 2))
    ),
    "counts": Curve(lambda r, x, m: r.poisson(m), mean=lambda x: np.exp(1 + sine(x))),
    "large counts": Curve(
        lambda r, x, m: r.poisson(m * r.gamma(3, 1 / 3, len(x))), mean=lambda x: np.exp(5 + sine(x))
    ),
    "binary": Curve(lambda r, x, m: r.binomial(1, m), mean=lambda x: expit(2 * sine(x))),
    "t3, rounded to 1": Curve(lambda r, x, m: np.round(m + 2 * ERRORS["t3"](r, len(x)))),
    "t3, rounded to 0.1": Curve(lambda r, x, m: np.round(m + ERRORS["t3"](r, len(x)), 1)),
    "zero-inflated": Curve(
        lambda r, x, m: (r.random(len(x)) < 0.7) * r.gamma(4, m / 2.8), mean=lambda x: 2 + sine(x)
    ),
}
