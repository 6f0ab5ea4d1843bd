"""Errors whose spread varies, on which the intervals of convex fits are measured."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

import semifit as sf
from benchmarks.designs.true_semiparametric import HUBER, Array


def _side(y: Array, f: Array) -> Array:
    return np.where(y > f, 0.8, 0.2)


# The errors' spread, from x and z on (-1, 1) and a level g from 0 to 3.
SPREADS: dict[str, Callable[[Array, Array, Any], Any]] = {
    "constant": lambda x, z, g: 1.0,
    "exponential": lambda x, z, g: np.exp(3 * x),
    "V": lambda x, z, g: np.exp(4 * abs(x)) / 5,
    "step": lambda x, z, g: np.where(z > 0.3, 10, 0.5),
    "by level": lambda x, z, g: np.array([1, 8, 0.2, 20])[g],
    "product": lambda x, z, g: np.exp(4 * x * z),
}
EXPECTILE = sf.ConvexLoss(lambda y, f: _side(y, f) * (y - f), _side, "expectile")
# Each loss, with errors at which it is least at 0.
LOSSES = {
    "0.1": ("quantile(0.1)", stats.norm(-stats.norm.ppf(0.1))),
    "0.5": ("quantile(0.5)", stats.t(2)),
    "0.75": ("quantile(0.75)", stats.expon(-np.log(4))),
    "0.95": ("quantile(0.95)", stats.t(4, -stats.t.ppf(0.95, 4))),
    "Huber": (HUBER, stats.t(2)),
    "expectile": (EXPECTILE, stats.norm(-0.549156)),
}


def errors(spread: str, loss: str, n: int, curve: bool, seed: int) -> tuple[Array, Array]:
    """The errors and the intervals' half-widths, for three coefficients or along a curve.

    Odd seeds have weights.
    """
    (family, law), rng = LOSSES[loss], np.random.default_rng([seed, n, 62])
    (x, z), g = rng.uniform(-1, 1, (2, n)), rng.integers(4, size=n)
    noise = SPREADS[spread](x, z, g) * law.rvs(n, random_state=rng)
    data = {"x": x, "z": z, "g": g, "y": (2 * np.sin(3 * x) if curve else x) + noise}
    weights = rng.uniform(0.2, 3, n) if seed % 2 else None
    fit = sf.gam(f"y ~ {'s(x)' if curve else 'x'} + z + factor(g)", data, family, weights)
    if curve:
        grid = np.linspace(-0.9, 0.9, 10)
        limits, truth = (
            fit.conf_int({"x": grid, "z": 0 * grid, "g": [0] * 10}),
            2 * np.sin(3 * grid),
        )
    else:
        limits, truth = fit.conf_int().to_numpy()[1:4], np.array([1, 0, 0])
    return limits.mean(axis=1) - truth, np.ptp(limits, axis=1) / 2
