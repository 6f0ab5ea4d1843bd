"""Wrong models, on which power is measured."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from benchmarks.designs.design import Design, additive, correlated, frame

Array = NDArray[np.float64]
Shape = Callable[[Array], Array]


def lecture(shape: Shape, tau: float, n: int = 500, p: int = 10) -> Design:
    """A heteroscedastic additive model plus `tau / sqrt(n)` times a departure."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 7])
        x = rng.uniform(-2, 2, (n, p)).T
        noise = 0.5 * np.sqrt(1 + x[1] ** 2) * rng.standard_normal(n)
        return frame(x, y=np.sin(2 * x[0]) + tau / np.sqrt(n) * shape(x) + noise)

    return Design(additive(p), draw)


def gaussian(mean: Shape, p: int, rho: float = 0.0, formula: str | None = None) -> Design:
    """Normal covariates and errors, n = 500."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 8])
        x = correlated(rng, 500, p, rho)
        return frame(x, y=mean(x) + rng.standard_normal(500))

    return Design(formula or additive(p), draw)


def logistic(logit: Shape, p: int) -> Design:
    """Uniform covariates and a binary response, n = 600."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 9])
        x = rng.uniform(-2, 2, (p, 600))
        return frame(x, y=rng.binomial(1, expit(logit(x))))

    return Design(additive(p), draw, "binomial")


def product(x: Array) -> Array:
    return np.asarray(x[0] * x[2])


def bump(x: Array) -> Array:
    return np.asarray(4 * np.exp(-((x[0] - 0.8) ** 2 + (x[2] + 0.8) ** 2) / 0.5))


def step(x: Array) -> Array:
    return np.asarray(4.0 * ((x[0] > 0.5) & (x[2] > 0.5) & (x[3] > -0.5)))


LINEAR = "y ~ x1 + x2 + x3 + x4 + x5 + x6"

# The hunter was tuned on these shapes, with seeds from 10,000 up.
FIRST = {
    "product-3": lecture(product, 3),
    "product-5": lecture(product, 5),
    "bump-12": lecture(bump, 12),
    "step-10": lecture(step, 10),
    "ridge": gaussian(lambda x: 0.6 * np.sin(x[0] + x[1] + x[2]), 6),
    "maximum": gaussian(lambda x: 0.8 * np.max(x[:4], axis=0), 6),
    "island": gaussian(lambda x: 1.6 * (np.hypot(x[1] - 0.4, x[2] + 0.2) < 0.55), 5),
    "box": gaussian(lambda x: 1.5 * np.all(x[:4] > -0.2, axis=0), 6),
    "waves": gaussian(lambda x: 0.7 * np.sin(2 * x[1]) * np.cos(2 * x[3]), 5),
    "crease": gaussian(lambda x: x[0] + 0.65 * np.abs(x[1] - x[2]), 6, rho=0.5),
    "index": gaussian(lambda x: np.logaddexp(0, 0.6 * x[:6].sum(axis=0)), 6),
    "curve": gaussian(lambda x: x[0] + 0.3 * np.cos(2.5 * x[2]), 6, 0.3, LINEAR),
    "binary-xor": logistic(lambda x: 0.6 * x[0] + 0.5 * np.sign(x[1] * x[2]), 5),
}
