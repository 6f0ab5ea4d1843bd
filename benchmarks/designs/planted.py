"""One interaction planted among ten covariates, for `explain()` to find."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import additive, correlated, frame
from benchmarks.designs.true_semiparametric import Array

# Each shape has the correlation of the covariates and the family.
PLANTED: dict[str, tuple[Callable[[Array, Array], Array], float, str]] = {
    "product": (lambda a, b: 0.2 * a * b, 0.0, "gaussian"),
    "product, correlated": (lambda a, b: 0.25 * a * b, 0.5, "gaussian"),
    "wave": (lambda a, b: 0.4 * np.sin(2 * a) * b, 0.2, "gaussian"),
    "corner": (lambda a, b: 1.4 * ((a > 0.3) & (b < 0)), 0.2, "gaussian"),
    "product, binary": (lambda a, b: 0.6 * a * b, 0.2, "binomial"),
}


def planted(name: str, seed: int) -> tuple[bool, bool]:
    """Whether the additive model is rejected, and whether the planted pair comes first."""
    (shape, rho, family), rng = PLANTED[name], np.random.default_rng([seed, 61])
    x, (a, b) = correlated(rng, 500, 10, rho), np.sort(rng.choice(10, 2, replace=False))
    mean = np.sin(2 * x[0]) + 0.5 * x[1] + shape(x[a], x[b])
    y = rng.normal(mean) if family == "gaussian" else rng.binomial(1, expit(mean))
    options = {"family": family, "rng": seed, "n_jobs": 1, "progress": False}
    result = sf.gof_test(additive(10), frame(x, y=y), **options)
    return result.pvalue <= 0.05, result.explain().index[0] == f"x{a + 1}:x{b + 1}"
