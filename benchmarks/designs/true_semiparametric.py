"""True semiparametric hypotheses, with nonlinear confounding, on which the level is measured."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtr
from sklearn.ensemble import RandomForestRegressor

import semifit as sf
from benchmarks.designs.design import Design, correlated, frame, registrar

Array = NDArray[np.float64]
Generator = np.random.Generator
TRUE_NULLS: dict[str, Design] = {}
model = registrar(TRUE_NULLS)
FIVE, TEN = (", ".join(f"x{j + 1}" for j in range(p)) for p in (5, 10))
HUBER = sf.ConvexLoss(lambda y, f: np.clip(y - f, -1, 1), lambda y, f: abs(y - f) < 1, "Huber loss")


def plus(names: str) -> str:
    return names.replace(",", " +")


def smooth(x: Array) -> Array:
    return np.asarray(np.sin(1.5 * x[0]) + 0.7 * x[1] * x[2] + 0.5 * np.abs(x[3]))


def sharp(x: Array) -> Array:
    return np.asarray(2.0 * ((x[0] > 0) & (x[1] > -0.3)) + np.maximum(x[2], x[3]))


def noise(rng: Generator, x: Array) -> Array:
    return rng.standard_normal(x.shape[1])


@model(f"y ~ t + {plus(FIVE)}", function=sf.variable_test, variables="t")
def variable_smooth(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 5, 0.3)
    return frame(x, t=smooth(x) + noise(rng, x), y=1.5 * smooth(x) + noise(rng, x))


@model(f"y ~ t + {plus(FIVE)}", function=sf.variable_test, variables="t")
def variable_sharp(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 1000, 5, 0.3)
    return frame(x, t=0.7 * sharp(x) + noise(rng, x), y=sharp(x) + noise(rng, x))


@model(f"y ~ t + {plus(TEN)}", function=sf.variable_test, variables="t")
def variable_ten(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 2000, 10, 0.3)
    ridge = np.sin(x[:6].sum(axis=0) / 2)
    t = ridge + 0.5 * x[1] * x[2] + np.exp(0.3 * x[0]) * noise(rng, x)
    return frame(x, t=t, y=2 * ridge + smooth(x) + np.exp(0.3 * x[0]) * rng.standard_t(4, 2000))


@model(f"y ~ t + g + {plus(FIVE)}", "binomial", sf.variable_test, variables=["t", "g"])
def variable_group_logit(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 800, 5, 0.3)
    g = np.array(list("abc"))[np.digitize(x[1] * x[2] + noise(rng, x), [-0.5, 0.8])]
    y = rng.binomial(1, expit(smooth(x) - 0.5))
    return frame(x, t=np.sin(1.5 * x[0]) + noise(rng, x), g=g, y=y)


@model(f"y ~ t + {plus(FIVE)}", function=sf.variable_test, variables="t", groups="id")
def variable_grouped(rng: Generator) -> pd.DataFrame:
    x, subject = correlated(rng, 600, 5, 0.3), np.repeat(np.arange(120), 5)
    t, shared = rng.standard_normal((2, 120))[:, subject]
    y = smooth(x) + 0.7 * (shared + noise(rng, x))
    return frame(x, t=0.5 * smooth(x) + t, id=subject, y=y)


@model(
    f"y ~ t + {plus(FIVE)}",
    function=sf.variable_test,
    variables="t",
    learner=RandomForestRegressor(30, min_samples_leaf=5, max_features=0.6),
)
def variable_forest(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 500, 5, 0.3)
    return frame(x, t=0.7 * smooth(x) + noise(rng, x), y=smooth(x) + noise(rng, x))


@model(f"y ~ t + ml({FIVE})")
def partially_linear(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 500, 5, 0.3)
    t = smooth(x) + noise(rng, x)
    return frame(x, t=t, y=t + smooth(x) + np.sqrt(0.3 + 0.3 * t**2) * noise(rng, x))


@model(f"y ~ t + ml({FIVE})", "binomial(link='probit')")
def partially_probit(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 1000, 5, 0.3)
    t = rng.binomial(1, expit(smooth(x) - 0.5))
    return frame(x, t=t, y=rng.binomial(1, ndtr(0.6 * t + 0.6 * smooth(x) - 0.7)))


@model(f"y ~ s(t) + ml({FIVE})", "poisson")
def curve_and_ml_counts(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 600, 5, 0.3)
    t = 0.7 * smooth(x) + noise(rng, x)
    return frame(x, t=t, y=rng.poisson(np.exp(0.5 * np.sin(1.5 * t) + np.tanh(smooth(x)))))


@model("y ~ ml(t, x1) + ml(x1, x2, x3, x4)")
def two_functions(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 600, 4, 0.3)
    t = 0.5 * smooth(x) + noise(rng, x)
    return frame(x, t=t, y=np.sin(t + x[0]) + smooth(x) + noise(rng, x))


@model("y ~ ml(x1, x2, by=t) + ml(x1, x2, x3, x4)")
def varying_slope(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 600, 4, 0.3)
    t = 0.5 * smooth(x) + noise(rng, x)
    return frame(x, t=t, y=t * np.sin(x[0] * x[1]) + smooth(x) + noise(rng, x))


@model(f"y ~ {plus(FIVE)}", function=sf.modifier_test, treatment="t", variables="x5")
def modifier_observational(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 800, 5, 0.3)
    x[4] += 0.6 * x[0] * x[1]
    t = rng.binomial(1, expit(0.7 * smooth(x) + 0.4 * x[4] - 0.5))
    y = smooth(x) + np.sin(x[4]) + t * (1 + 1.5 * np.tanh(x[0] * x[1])) + noise(rng, x)
    return frame(x, t=t, y=y)


@model(f"y ~ {plus(FIVE)}", function=sf.modifier_test, treatment="t")
def modifier_constant(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 5, 0.3)
    t = rng.binomial(1, expit(smooth(x) - 0.5))
    return frame(x, t=t, y=1.5 * smooth(x) + t + (1 + 0.5 * t) * noise(rng, x))


@model(
    f"y ~ {plus(FIVE)}",
    function=sf.modifier_test,
    treatment="t",
    variables=["x4", "x5"],
    propensity=0.3,
)
def modifier_trial(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 500, 5, 0.5)
    t = rng.binomial(1, 0.3, 500)
    y = sharp(x) + 2 * t * (x[0] > 0) + (1 + t) * (rng.exponential(size=500) - 1)
    return frame(x, t=t, y=y)


@model("y ~ x1 + x2 + x3", function=sf.modifier_test, treatment="t", groups="id")
def modifier_clusters(rng: Generator) -> pd.DataFrame:
    cluster = np.repeat(np.arange(60), 10)
    x = correlated(rng, 60, 4, 0.2)[:, cluster]
    x[2], t = rng.standard_normal(600), cluster % 2
    y = np.sin(x[0]) + x[1] * x[2] + t + rng.standard_normal(60)[cluster] + noise(rng, x) / 2
    return frame(x[:3], t=t, id=cluster, y=y)


@model("y ~ s(x1) + s(x2)", function=sf.compare_models, alternative="y ~ te(x1, x2) + s(x3)")
def nested_smooths(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 3, 0.5)
    x[2] += np.sin(2 * x[0])
    return frame(x, y=np.sin(2 * x[0]) + 0.5 * x[1] ** 2 + np.exp(0.4 * x[2]) * noise(rng, x))


@model("y ~ x1 + x2", "poisson", sf.compare_models, alternative="y ~ x1 + x2 + x3")
def nested_overdispersed(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 3, 0.5)
    return frame(x, y=rng.poisson(np.exp(0.5 * x[0] - 0.3 * x[1]) * rng.gamma(2, 0.5, 300)))


@model(f"y ~ t + ml({FIVE})", function=sf.compare_models, alternative=f"y ~ s(t) + ml({FIVE})")
def nested_beside_ml(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 500, 5, 0.3)
    t = smooth(x) + noise(rng, x)
    return frame(x, t=t, y=0.5 * t + smooth(x) ** 2 / 3 + noise(rng, x))


@model("y ~ x1 + x2 + x3", "quantile(0.9)")
def quantile_linear(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(0, 2, (3, 400))
    return frame(x, y=x[0] - x[1] + (0.3 + x[0] + 0.5 * x[2]) * rng.exponential(size=400))


@model("y ~ s(x1) + s(x2) + s(x3)", "quantile(0.25)")
def quantile_additive(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 1000, 3, 0.4)
    errors = np.exp(0.4 * x[0] * x[2].clip(-1, 1)) * (rng.standard_t(2, 1000) + np.sqrt(2 / 3))
    return frame(x, y=2 * np.sin(2 * x[0]) + 0.5 * x[1] ** 2 + errors)


@model("y ~ s(x1) + x2", "quantile(0.5)")
def median_rounded(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-2, 2, (2, 2000))
    return frame(x, y=np.round(3 * np.sin(x[0]) + x[1] + 2 * noise(rng, x)))


@model("y ~ s(x1) + x2 + x3", HUBER)
def huber(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 400, 3, 0.4)
    return frame(x, y=np.sin(2 * x[0]) + x[1] + np.exp(0.4 * x[2]) * rng.standard_cauchy(400))


@dataclass(frozen=True)
class Harmonics:
    """A class of a user's own: a constant, a line in x2, and two waves in x1."""

    data: pd.DataFrame
    formula: str = "y ~ x1 + x2"

    @property
    def nobs(self) -> int:
        return len(self.data)

    def project(self, target: Array, weights: Array, rows: Any) -> SimpleNamespace:
        x1, x2 = self.data.to_numpy()[rows, :2].T
        x = np.column_stack([np.ones(len(rows)), x2, np.sin(x1), np.cos(x1)])
        weighted = x.T * weights[rows]
        return SimpleNamespace(
            fittedvalues=x @ np.linalg.solve(weighted @ x, weighted @ target[rows])
        )


@model("", "poisson", lambda _, data, **options: sf.gof_test(Harmonics(data), data, **options))
def own_class(rng: Generator) -> pd.DataFrame:
    x = correlated(rng, 300, 2, 0.4)
    return frame(x, y=rng.poisson(np.exp(np.sin(x[0] + 1) + 0.4 * x[1])))
