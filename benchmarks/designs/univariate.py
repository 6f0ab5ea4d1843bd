"""Unimodal laws of one variable, on which the dip test's level is measured."""

import numpy as np

UNIVARIATE = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "exponential": lambda rng, n: rng.standard_exponential(n),
    "semicircle": lambda rng, n: rng.beta(1.5, 1.5, n),
    "uniform": lambda rng, n: rng.random(n),
    "normal rounded to 0.1": lambda rng, n: rng.standard_normal(n).round(1),
    "normal rounded to 1": lambda rng, n: rng.normal(0.5, 1, n).round(),
    "rounded, one value imputed": lambda rng, n: np.append(rng.normal(0, 3, n - 1).round(), 0.3),
    "two significant figures": lambda rng, n: np.array(
        [float(f"{v:.2g}") for v in rng.normal(10, 2, n)]
    ),
    "whole inches in whole cm": lambda rng, n: (2.54 * rng.normal(67, 3, n).round()).round(),
    "Poisson(4)": lambda rng, n: rng.poisson(4, n),
    "two normals 2 sd apart": lambda rng, n: rng.standard_normal(n) + 2 * rng.integers(0, 2, n),
    "uniform plus normal noise": lambda rng, n: rng.random(n) + rng.normal(0, 0.08, n),
    "uniform with 10% outliers": lambda rng, n: np.where(
        rng.random(n) < 0.1, rng.normal(0.5, 1, n), rng.random(n)
    ),
}
