"""True hypotheses with so many rows that the sign flips take a subsample."""

import numpy as np
import pandas as pd
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import Design, correlated, frame, registrar

Generator = np.random.Generator
TRUE_LARGE: dict[str, Design] = {}
model = registrar(TRUE_LARGE)


@model("y ~ s(x1) + s(x2) + x3")
def large_additive(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 20_000, 3, 0.4)
    errors = np.exp(0.3 * x[2]) * (rng.exponential(size=20_000) - 1)
    return frame(x, y=np.cos(x[0]) + np.tanh(x[1]) + x[2] + errors)


@model("y ~ x1 + x2")
def large_heavy_tails(rng: Generator) -> pd.DataFrame:
    x = rng.lognormal(0, 0.6, (2, 50_000))
    return frame(x, y=x[0] - x[1] + rng.lognormal(size=50_000))


@model("y ~ x1 + x2 + x3", "binomial")
def large_rare_events(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 30_000, 3, 0.2)
    return frame(x, y=rng.binomial(1, expit(-3.5 + 0.5 * x[0] - 0.3 * x[1])))


@model("y ~ g + x1 + x2", "poisson")
def large_rare_levels(rng: Generator) -> pd.DataFrame:
    x, level = 1.0 * (rng.random((2, 30_000)) < [[0.03], [0.2]]), rng.geometric(0.5, 30_000)
    return frame(x, g=pd.Categorical(level), y=rng.poisson(np.exp(0.3 * x[0] + np.cos(level))))


@model("y ~ x1 + s(x2)", groups="id")
def large_groups(rng: Generator) -> pd.DataFrame:
    group = np.repeat(np.arange(4000), rng.integers(1, 10, 4000))
    x = np.array([rng.standard_normal(4000)[group], rng.uniform(-2, 2, len(group))])
    errors = rng.standard_normal(4000)[group] + rng.standard_normal(len(group))
    return frame(x, id=group, y=x[0] + np.sin(x[1]) + errors)


@model("y ~ x1 + x2 + t", function=sf.variable_test, variables="t")
def large_variable(rng: Generator) -> pd.DataFrame:
    x, noise = rng.uniform(-2, 2, (2, 15_000)), rng.standard_normal((2, 15_000))
    return frame(x, t=np.sin(x[0]) + noise[0], y=np.sin(x[0]) + x[1] ** 2 + noise[1])
