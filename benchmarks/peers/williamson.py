"""The test of Williamson, Gilbert, Simon and Carone, which compares two models' predictive error.

Each model's cross-fitted error is measured on its own half of the folds. Without that split, the
difference would have no normal limit under the null hypothesis.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

import semifit as sf

_FOLDS = 6


def pvalue(
    data: pd.DataFrame, full: str, reduced: str, seed: int, family: str | None = None
) -> float:
    """One-sided, for the hypothesis that the R^2 of `full` is no higher than that of `reduced`."""
    folds, y = np.random.default_rng(seed).permutation(len(data)) % _FOLDS, data.y.to_numpy()
    estimates, variance = [], 0.0
    for half, formula in enumerate((full, reduced)):
        model, errors = sf.function_class(formula, data, family), np.empty(len(y))
        for fold in range(half, _FOLDS, 2):
            held = folds == fold
            errors[held] = (
                y[held]
                - (model.fit(~held) if family else model.project(y, rows=~held)).predict(data[held])
            ) ** 2
        own = folds % 2 == half
        spread = (y[own] - y[own].mean()) ** 2
        unexplained = errors[own].mean() / spread.mean()
        estimates.append(1 - unexplained)
        variance += np.var((errors[own] - unexplained * spread) / spread.mean()) / own.sum()
    return float(norm.sf((estimates[0] - estimates[1]) / np.sqrt(variance)))
