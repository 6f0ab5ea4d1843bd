"""True models, on which the level is measured."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from benchmarks import ROOT
from benchmarks.designs.design import Design, additive, correlated, frame, registrar
from benchmarks.designs.wrong_models import lecture, product

Array = NDArray[np.float64]
Generator = np.random.Generator
TRUE_MODELS: dict[str, Design] = {"heteroscedastic": lecture(product, 0)}
model = registrar(TRUE_MODELS)


def curves(x: Array) -> Array:
    return np.asarray(np.sin(1.5 * x[0]) + 0.3 * x[1] ** 2 + 0.5 * x[2])


@model(additive(3))
def small(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (3, 100))
    return frame(x, y=curves(x) + 0.7 * rng.standard_normal(100))


@model(additive(5))
def correlated_covariates(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 400, 5, 0.8)
    return frame(x, y=curves(x) + 0.7 * rng.standard_normal(400))


@model(additive(4))
def skewed(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 4, 0.3)
    return frame(x, y=curves(x) + np.exp(0.4 * x[1]) * (rng.exponential(size=300) - 1))


@model(additive(4))
def t3(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (4, 300))
    return frame(x, y=curves(x) + rng.standard_t(3, 300))


@model(additive(3))
def rough_curve(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (3, 4000))
    mean = np.sin(5 * x[0]) + np.exp(-((x[1] / 0.15) ** 2))
    return frame(x, y=mean + 0.5 * rng.standard_normal(4000))


@model("y ~ s(x1) + s(x2) + x3 + x4", "binomial")
def rare_events(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 1500, 4, 0.3)
    return frame(x, y=rng.binomial(1, expit(-4 + 0.7 * np.sin(1.5 * x[0]) + 0.6 * x[2])))


@model("y ~ s(x1) + x2 + g + offset(log(exposure))", "poisson")
def overdispersed_counts(rng: Generator) -> pd.DataFrame:
    x, g = correlated(rng, 600, 2, 0.3), rng.integers(0, 4, 600)
    exposure = rng.uniform(0.2, 4, 600)
    rate = np.exp(0.6 * np.sin(1.5 * x[0]) + 0.4 * x[1] + 0.2 * g - 0.5)
    y = rng.poisson(exposure * rate * rng.gamma(1.5, 1 / 1.5, 600))
    return frame(x, y=y, g=np.array(list("abcd"))[g], exposure=exposure)


@model("y ~ s(x1) + s(x2) + x3", groups="subject")
def groups(rng: Generator) -> pd.DataFrame:
    subject = np.repeat(np.arange(80), rng.integers(2, 10, 80))
    x = rng.uniform(-2, 2, (3, len(subject)))
    x[1:] = rng.uniform(-2, 2, (2, 80))[:, subject]
    y = curves(x) + 0.7 * rng.standard_normal(80)[subject] + 0.7 * rng.standard_normal(len(subject))
    return frame(x, y=y, subject=subject)


@model("y ~ x1 + log(x2) + g * x3", weights="w")
def weighted_linear(rng: Generator) -> pd.DataFrame:
    x, g, w = correlated(rng, 200, 3, 0.4), rng.integers(0, 3, 200), rng.integers(1, 9, 200)
    y = x[0] + x[1] + g * x[2] + 2 * rng.standard_normal(200) / np.sqrt(w)
    x[1] = np.exp(x[1])
    return frame(x, y=y, g=np.array(list("abc"))[g], w=w)


@model(additive(4), "binomial(link='probit')")
def probit(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (4, 300))
    return frame(x, y=rng.binomial(1, ndtr(0.7 * curves(x) - 0.3)))


@model("cbind(k, trials - k) ~ s(x1) + s(x2) + x3", "binomial(link='cloglog')")
def trials(rng: Generator) -> pd.DataFrame:
    x, size = rng.uniform(-2, 2, (3, 200)), rng.integers(1, 25, 200)
    return frame(x, k=rng.binomial(size, 1 - np.exp(-np.exp(0.6 * curves(x) - 1.5))), trials=size)


@model("y ~ g + s(x1, by = g) + s(x2)", "Gamma(link='log')")
def gamma_by_factor(rng: Generator) -> pd.DataFrame:
    x, g = rng.uniform(-2, 2, (2, 400)), rng.integers(0, 2, 400)
    mean = np.exp(np.where(g, np.sin(1.5 * x[0]), 0.3 * x[0]) + 0.2 * x[1] ** 2)
    return frame(x, y=mean * rng.gamma(2, 0.5, 400), g=np.array(["a", "b"])[g])


@model(additive(10))
def sixty_rows(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (10, 60))
    return frame(x, y=curves(x) + 0.7 * rng.standard_normal(60))


@model("y ~ .")
def many_coefficients(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 100, 55, 0.2)
    return frame(x, y=x[0] + rng.standard_normal(100))


@model(additive(3))
def lognormal_covariates(rng: Generator) -> pd.DataFrame:
    x = np.exp(1.5 * correlated(rng, 500, 3, 0.5))
    return frame(x, y=np.log(x[0]) + np.sqrt(x[1]) + 0.3 * rng.standard_normal(500))


@model(additive(2), groups="site")
def twelve_groups(rng: Generator) -> pd.DataFrame:
    site = np.repeat(np.arange(12), 25)
    size, intercept, slope = rng.standard_normal((3, 12))[:, site]
    x = np.array([rng.standard_normal(300), size])
    y = np.sin(x[0]) + size + intercept + 0.7 * slope * x[0] + rng.standard_normal(300)
    return frame(x, y=y, site=site)


@model("y ~ year + s(age) + education + maritl")
def wage_covariates(rng: Generator) -> pd.DataFrame:
    wage = pd.read_csv(ROOT / "data" / "wage.csv").sample(1000, random_state=rng)
    schooling, married = wage.education.str[0].astype(int), wage.maritl == "2. Married"
    mean = (
        40 + 35 * np.tanh((wage.age - 18) / 12) + 12 * schooling + 15 * married + wage.year - 2006
    )
    return wage.assign(y=mean * rng.lognormal(-(0.35**2) / 2, 0.35, 1000))


@model("y ~ te(x1, x2) + s(x3)")
def rough_surface(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (3, 1500))
    mean = np.sin(3 * x[0]) * np.cos(2 * x[1]) + np.exp(-4 * (x[0] - x[1]) ** 2) + np.sin(x[2])
    return frame(x, y=mean + 0.5 * rng.standard_normal(1500))


@model("y ~ s(x1) + s(x2) + ti(x1, x2) + s(x3, x4)", "binomial")
def binary_surfaces(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 600, 4, 0.4)
    return frame(x, y=rng.binomial(1, expit(x[0] * np.tanh(x[1]) + np.sin(x[2] + x[3]))))


@model("y ~ s(x1, bs = 'cc') + s(x2, bs = 'ps') + x3", "nb()")
def cyclic_counts(rng: Generator) -> pd.DataFrame:
    x = np.array([rng.integers(0, 25, 500), *rng.uniform(-2, 2, (2, 500))])
    mean = np.exp(np.sin(np.pi * x[0] / 6) + 0.3 * x[1] ** 2 + 0.3 * x[2])
    return frame(x, y=rng.poisson(mean * rng.gamma(2, 0.5, 500)))


@model("y ~ s(x1) + s(x2) + x3", "Tweedie(1.5)")
def tweedie(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (3, 500))
    root = np.exp(0.3 * curves(x))
    return frame(x, y=rng.gamma(rng.poisson(0.7 * root), root / 0.7))


@model("y ~ s(x1) + x2 + s(g, bs = 're')")
def random_effects(rng: Generator) -> pd.DataFrame:
    g = np.repeat(np.arange(60), rng.integers(2, 9, 60))
    x, effect = rng.uniform(-2, 2, (2, len(g))), rng.standard_normal(60)[g]
    y = np.sin(1.5 * x[0]) + x[1] + effect + rng.standard_normal(len(g))
    return frame(x, y=y, g=g.astype(str))


@model("y ~ s(x1) + x2 + s(g, bs = 're')", "binomial")
def binary_random_effects(rng: Generator) -> pd.DataFrame:
    g = np.repeat(np.arange(100), rng.integers(2, 9, 100))
    x, effect = rng.uniform(-2, 2, (2, len(g))), rng.standard_normal(100)[g]
    y = rng.binomial(1, expit(np.sin(1.5 * x[0]) + 0.7 * x[1] + effect))
    return frame(x, y=y, g=g.astype(str))
