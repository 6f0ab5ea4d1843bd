"""Wrong models that were written after the hunter was tuned, and played no part in it.

Each signal's size was set so that scikit-learn's random forest has modest power.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.designs.design import Design, additive, correlated, frame, registrar

Generator = np.random.Generator
LETTERS = np.array(list("abcdef"))
SECOND: dict[str, Design] = {}
model = registrar(SECOND)


@model(additive(3) + " + g")
def shifted_phase(rng: Generator) -> pd.DataFrame:
    x, g = rng.uniform(-2, 2, (3, 400)), rng.integers(0, 4, 400)
    y = np.sin(1.5 * x[0] + 0.44 * g) + 0.5 * x[1] + rng.standard_normal(400)
    return frame(x, y=y, g=LETTERS[g])


@model(additive(2) + " + g + h")
def odd_cell(rng: Generator) -> pd.DataFrame:
    x, g, h = correlated(rng, 400, 2, 0.3), rng.integers(0, 4, 400), rng.integers(0, 3, 400)
    mean = np.tanh(x[0]) + 0.2 * g - 0.3 * h + 1.4 * ((g == 1) & (h == 2))
    return frame(x, y=mean + rng.standard_normal(400), g=LETTERS[g], h=LETTERS[h])


@model(additive(4))
def chequerboard(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(0, 3, (4, 500))
    dark = (np.floor(x[1]) + np.floor(x[3])) % 2
    return frame(x, y=np.sqrt(x[0]) + 1 * dark + rng.standard_normal(500))


@model(additive(2))
def pinwheel(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 2, 0)
    blades = np.sign(np.sin(3 * np.arctan2(x[1], x[0])))
    return frame(x, y=x[0] + 0.28 * blades + rng.standard_normal(300))


@model(additive(4))
def saturation(rng: Generator) -> pd.DataFrame:
    x = np.exp(0.8 * correlated(rng, 400, 4, 0.3))
    mean = 7.5 * x[0] / (x[0] + x[1] + x[2])
    return frame(x, y=mean + 0.7 * rng.standard_t(4, 400))


@model("y ~ " + " + ".join(f"x{j + 1}" for j in range(25)))
def hinge_among_25(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 600, 25, 0.2)
    mean = 0.3 * x[:5].sum(axis=0) + 0.81 * np.maximum(x[10], 0) * (x[17] > 0)
    return frame(x, y=mean + rng.standard_normal(600))


@model(additive(4), "binomial")
def binary_shell(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-1, 1, (4, 600))
    inside = np.abs(np.abs(x[0]) + np.abs(x[2]) - 1) < 0.3
    return frame(x, y=rng.binomial(1, expit(x[1] - 0.5 + 1.8 * inside)))


@model("y ~ s(x1) + s(x2) + x3 + g", "binomial")
def binary_subgroup(rng: Generator) -> pd.DataFrame:
    x, g = correlated(rng, 700, 3, 0.2), rng.choice(3, 700, p=[0.5, 0.3, 0.2])
    logit = 0.7 * x[0] - 0.8 + 1.8 * ((g == 1) & (x[1] > 0.3))
    return frame(x, y=rng.binomial(1, expit(logit)), g=LETTERS[g])


@model("y ~ x1 + x2 + x3 + x4 + g", "binomial")
def binary_two_causes(rng: Generator) -> pd.DataFrame:
    x, g = correlated(rng, 500, 4, 0), rng.integers(0, 2, 500)
    spared = expit(1.2 - 1.4 * x[0]) * expit(1.2 - 1.4 * x[1] - 0.5 * g)
    return frame(x, y=rng.binomial(1, 1 - spared), g=LETTERS[g])


@model(additive(4), "poisson")
def counts_on_a_band(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (4, 400))
    band = np.exp(-4 * (x[1] - 0.6 * x[3] - 0.4) ** 2)
    return frame(x, y=rng.poisson(np.exp(0.5 + 0.3 * x[0] + 0.68 * band)))
