"""True hypotheses in which a few rows dominate, or a covariate has many levels or fine detail."""

import numpy as np
import pandas as pd
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import Design, correlated, frame, registrar

Generator = np.random.Generator
DOMINATED: dict[str, Design] = {}
MANY_LEVELS: dict[str, Design] = {}
dominated, levelled = registrar(DOMINATED), registrar(MANY_LEVELS)


def heavy(n: int, count: int, weight: float) -> np.ndarray:
    return np.where(np.arange(n) < count, weight, 1.0)


@dominated("y ~ x1 + x2", weights="w")
def three_weights(rng: Generator) -> pd.DataFrame:
    return frame(correlated(rng, 300, 2, 0), y=rng.standard_normal(300), w=heavy(300, 3, 1000))


@dominated("y ~ s(x1) + x2", "binomial", weights="w")
def binary_weights(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 400, 2, 0.3)
    return frame(x, y=rng.binomial(1, expit(np.sin(x[0]) + 0.5 * x[1])), w=heavy(400, 7, 5000))


@dominated("y ~ x1 + x2 + x3", "quantile(0.7)", weights="w")
def quantile_weights(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 400, 3, 0.3)
    return frame(x, y=x[0] + rng.logistic(size=400), w=rng.pareto(0.7, 400) + 1)


@dominated("y ~ x1 + x2 + offset(log(people))", "poisson")
def capital_cities(rng: Generator) -> pd.DataFrame:
    x, people = correlated(rng, 250, 2, 0.3), 5 * (rng.pareto(0.8, 250) + 1)
    y = rng.poisson(people * np.exp(0.3 * x[0]) * rng.gamma(4, 0.25, 250))
    return frame(x, y=y, people=people)


@dominated("y ~ x1 + x2")
def noisy_far_rows(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 250, 2, 0.2)
    x[0, :4] = rng.uniform(20, 50, 4)
    return frame(x, y=x[0] + (1 + np.abs(x[0])) * rng.standard_normal(250))


@dominated("y ~ x1 + x2", groups="firm")
def giant_groups(rng: Generator) -> pd.DataFrame:
    firm = np.repeat(np.arange(80), np.r_[250, 200, 150, rng.integers(2, 7, 77)])
    x = np.array([rng.standard_normal(80)[firm], rng.standard_normal(len(firm))])
    y = x[0] + rng.standard_normal(80)[firm] + rng.standard_normal(len(firm))
    return frame(x, y=y, firm=firm)


@levelled("y ~ x1 + x2 + g")
def eighty_levels(rng: Generator) -> pd.DataFrame:
    x, g = correlated(rng, 1000, 2, 0.3), rng.integers(0, 80, 1000)
    errors = rng.lognormal(0, 0.5, 80)[g] * (rng.exponential(size=1000) - 1)
    return frame(x, y=x[0] + rng.standard_normal(80)[g] + errors, g=pd.Categorical(g))


@levelled("y ~ x1", "binomial", covariates=["x1", "g"])
def idle_rare_levels(rng: Generator) -> pd.DataFrame:
    x, g = correlated(rng, 1500, 1, 0), rng.zipf(1.3, 1500) % 300
    return frame(x, y=rng.binomial(1, expit(x[0] - 2)), g=pd.Categorical(g))


@levelled("y ~ x1 + x2 + g", function=sf.variable_test, variables="g")
def confounded_districts(rng: Generator) -> pd.DataFrame:
    g = rng.integers(0, 60, 900)
    x = rng.uniform(-2, 2, (2, 60))[:, g] + 0.4 * rng.standard_normal((2, 900))
    y = np.sin(2 * x[0]) * x[1] + (x[0] > 0.5) + rng.standard_normal(900)
    return frame(x, y=y, g=pd.Categorical(g))


@levelled("y ~ g + h", function=sf.variable_test, variables="g")
def crossed_levels(rng: Generator) -> pd.DataFrame:
    h = rng.integers(0, 45, 1200)
    g = (h + rng.integers(0, 8, 1200)) % 45
    y = 0.5 * rng.standard_normal(45)[h] + rng.standard_normal(1200)
    return pd.DataFrame({"y": y, "g": pd.Categorical(g), "h": pd.Categorical(h)})


@levelled("y ~ x1", groups="subject", covariates=["x1", "g"])
def levels_of_subjects(rng: Generator) -> pd.DataFrame:
    subject = np.repeat(np.arange(250), 4)
    x, g = correlated(rng, 1000, 1, 0), rng.integers(0, 60, 250)[subject]
    y = x[0] + rng.standard_normal(250)[subject] + rng.standard_normal(1000)
    return frame(x, y=y, g=pd.Categorical(g), subject=subject)
