"""False hypotheses about variables, treatment effects and nested models."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import Design, correlated, frame

Array = NDArray[np.float64]
Draw = Callable[[int], pd.DataFrame]


def baseline(x: Array) -> Array:
    return np.asarray(np.sin(1.5 * x[1]) + 0.5 * x[2] * x[3] + 0.5 * x[4])


def treated(effect: Callable[[Array], Array], trial: bool) -> Draw:
    """500 rows in which x1 modifies the effect of t, as x2 does."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 51])
        x = correlated(rng, 500, 5, 0.3)
        t = rng.binomial(1, 0.5 if trial else expit(np.sin(1.5 * x[1]) + 0.5 * x[4]), 500)
        y = baseline(x) + t * (0.5 * x[1] + effect(x)) + rng.standard_normal(500)
        return frame(x, t=t, y=y)

    return draw


# The draw, and whether it is a trial.
MODIFIERS = {
    "trial-slope": (treated(lambda x: 0.45 * x[0], True), True),
    "trial-subgroup": (treated(lambda x: 1.3 * ((x[0] > 0) & (x[2] > 0)), True), True),
    "observational-bend": (treated(lambda x: 0.9 * np.abs(x[0]), False), False),
}


def extended(extra: Callable[[Array], Array], binary: bool = False) -> Draw:
    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 52])
        x = correlated(rng, 400, 6, 0.3)
        mean = 0.6 * x[0] - 0.4 * x[1] + extra(x)
        return frame(x, y=rng.binomial(1, expit(mean)) if binary else rng.normal(mean))

    return draw


# The null, the alternative, the family and the draw.
NESTED = {
    "one-slope": ("y ~ x1 + x2", "y ~ x1 + x2 + x3", "gaussian", extended(lambda x: 0.15 * x[2])),
    "four-slopes": (
        "y ~ x1 + x2",
        "y ~ x1 + x2 + x3 + x4 + x5 + x6",
        "binomial",
        extended(lambda x: 0.2 * (x[2] + x[3] - x[4] + x[5]), binary=True),
    ),
    "new-curve": (
        "y ~ s(x1) + s(x2)",
        "y ~ s(x1) + s(x2) + s(x3)",
        "gaussian",
        extended(lambda x: np.sin(2 * x[0]) + 0.3 * np.sin(2.5 * x[2])),
    ),
    "new-surface": (
        "y ~ s(x1) + s(x2)",
        "y ~ s(x1) + s(x2) + ti(x1, x2)",
        "gaussian",
        extended(lambda x: np.sin(2 * x[0]) + 0.3 * np.sin(1.5 * x[0]) * x[1]),
    ),
}


def confounded(effect: Callable[[Array], Array], size: float) -> Draw:
    """500 rows in which x1 depends on the other four covariates, and matters given them."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng([seed, 53])
        x = correlated(rng, 500, 5, 0.3)
        x[0] = 0.7 * np.sin(1.5 * x[1]) + 0.3 * x[2] * x[3] + 0.8 * rng.standard_normal(500)
        return frame(x, y=baseline(x) + size * effect(x) + rng.standard_normal(500))

    return draw


EFFECTS: dict[str, Callable[[Array], Array]] = {
    "line": lambda x: x[0],
    "wave": lambda x: 1.2 * np.cos(2.5 * x[0]),
    "product": lambda x: x[0] * x[4],
    "corner": lambda x: 3.0 * ((x[0] > 0.3) & (x[2] > 0)),
}
FORMULA = "y ~ x1 + x2 + x3 + x4 + x5"
VARIABLE_TESTS = {
    f"{name}-{size}": Design(
        FORMULA, confounded(effect, size), "gaussian", {"variables": "x1"}, sf.variable_test
    )
    for name, effect in EFFECTS.items()
    for size in (0.3, 0.45, 0.6)
}
NESTED_AND_MODIFIER_TESTS = {
    name: Design(null, draw, family, {"alternative": larger}, sf.compare_models)
    for name, (null, larger, family, draw) in NESTED.items()
} | {
    name: Design(
        FORMULA,
        draw,
        "gaussian",
        {"treatment": "t", "variables": "x1", "propensity": 0.5 if trial else None},
        sf.modifier_test,
    )
    for name, (draw, trial) in MODIFIERS.items()
}
