"""A user's function class."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import semifit as sf
from benchmarks.true_nulls import TRUE_NULLS, Harmonics


def test_against_the_same_class_as_a_formula():
    data = TRUE_NULLS["own-class"].draw(0)
    data["y"] += np.random.default_rng(0).poisson(2.0 * (data.x1 * data.x2 > 0.3))
    options = {"family": "poisson", "n_splits": 8, "rng": 1}
    own = sf.gof_test(Harmonics(data), data, **options)
    written = sf.gof_test("y ~ sin(x1) + cos(x1) + x2", data, **options)
    assert own.pvalue < 0.002
    assert own.statistic == pytest.approx(written.statistic, rel=0.15)


@dataclass
class Interpolating:
    data: pd.DataFrame
    formula = "y ~ x1 + x2"
    nobs = 300

    def project(self, target, weights, rows):
        x = self.data[["x1"]]
        tree = DecisionTreeRegressor(random_state=0).fit(x.iloc[rows], target[rows], weights[rows])
        return SimpleNamespace(fittedvalues=target[rows], predict=lambda d: tree.predict(d[["x1"]]))


def test_a_class_that_interpolates_is_cross_fitted():
    x1, x2, noise = np.random.default_rng(1).standard_normal((3, 300))
    data = pd.DataFrame({"x1": x1, "x2": x2, "y": np.sin(x1) + 2 * x2 + noise / 3})
    assert sf.gof_test(Interpolating(data), data, n_splits=1, rng=1).pvalue < 0.01


def test_refusals():
    data = TRUE_NULLS["own-class"].draw(0)
    with pytest.raises(sf.SemifitError, match="needs `nobs`"):
        sf.gof_test(SimpleNamespace(project=None), data)
    with pytest.raises(sf.SemifitError, match="nobs = 300"):
        sf.gof_test(Harmonics(data), data.head(200))
