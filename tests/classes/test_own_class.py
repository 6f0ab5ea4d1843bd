"""A user's function class."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import semifit as sf
from benchmarks.designs.true_semiparametric import TRUE_NULLS, Harmonics


def test_against_the_same_class_as_a_formula():
    data = TRUE_NULLS["own-class"].draw(0)
    data["y"] += np.random.default_rng(0).poisson(2.0 * (data.x1 * data.x2 > 0.3))
    options = {"family": "poisson", "n_splits": 8, "rng": 1}
    own = sf.gof_test(Harmonics(data), data, **options)
    written = sf.gof_test("y ~ sin(x1) + cos(x1) + x2", data, **options)
    assert own.pvalue < 0.002
    assert own.statistic == pytest.approx(written.statistic, rel=0.15)


@dataclass
class Tree:
    data: pd.DataFrame
    formula = "y ~ x1 + x2"
    nobs = 300

    def project(self, target, weights, rows):
        x = self.data[["x1"]].iloc[rows]
        tree = DecisionTreeRegressor(min_samples_leaf=3).fit(x, target[rows], weights[rows])
        return SimpleNamespace(fittedvalues=tree.predict(x))


def test_refusals():
    data = TRUE_NULLS["own-class"].draw(0)
    with pytest.raises(sf.SemifitError, match="needs `nobs`"):
        sf.gof_test(SimpleNamespace(project=None), data)
    with pytest.raises(sf.SemifitError, match="nobs = 300"):
        sf.gof_test(Harmonics(data), data.head(200))
    with pytest.raises(sf.SemifitError, match="of pure noise"):
        sf.gof_test(Tree(data), data)
