"""A user's function class."""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.tree import DecisionTreeRegressor

import semifit as sf
from benchmarks.designs.true_semiparametric import TRUE_NULLS, Harmonics

WRITTEN = "y ~ sin(x1) + cos(x1) + x2"


def test_against_the_same_class_as_a_formula():
    data = TRUE_NULLS["own-class"].draw(0)
    data["y"] += np.random.default_rng(0).poisson(2.0 * (data.x1 * data.x2 > 0.3))
    options = {"family": "poisson", "n_splits": 8, "rng": 1}
    own = sf.gof_test(Harmonics(data), data, **options)
    written = sf.gof_test(WRITTEN, data, **options)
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
    with pytest.raises(sf.SemifitError, match="can only be the null"):
        sf.compare_models("y ~ x2", Harmonics(data), data)
    with pytest.raises(sf.SemifitError, match="does not hold `Harmonics`"):
        sf.compare_models(Harmonics(data), "y ~ x1 + x2 + I(x2^2)", data)
    with pytest.raises(sf.SemifitError, match="hold the same functions"):
        sf.compare_models(Harmonics(data), WRITTEN, data)
    with pytest.raises(sf.SemifitError, match="has its own fit"):
        sf.gam(Harmonics(data), data)


@pytest.fixture(scope="module")
def bent():
    (x1, x2, w, noise), gaps = np.random.default_rng(3).normal(size=(4, 400)), np.arange(400) % 9
    y = np.sin(x1) + 0.3 * x2**2 + noise
    return pd.DataFrame({"x1": x1, "x2": x2, "y": y, "w": np.where(gaps, w, np.nan)})


def test_the_protocol(bent):
    assert isinstance(Harmonics(bent), sf.FunctionClass)
    assert isinstance(built_in := sf.function_class(WRITTEN, bent), sf.FunctionClass)
    assert (built_in.formula, built_in.nobs) == (WRITTEN, 400)
    assert not isinstance(SimpleNamespace(formula="y ~ x", nobs=3), sf.FunctionClass)


@pytest.mark.parametrize(
    "larger", [f"{WRITTEN} + I(x2^2)", "y ~ s(x1) + s(x2) + w", "y ~ ml(x1, x2)"]
)
def test_as_the_null_of_nested_models_against_the_formula(bent, larger):
    """With `w`, the test has fewer rows than the class."""
    own, written = (
        sf.compare_models(null, larger, bent, n_splits=8, rng=1)
        for null in (Harmonics(bent), WRITTEN)
    )
    assert own.nobs == written.nobs
    assert own.statistic == pytest.approx(written.statistic, rel=0.12)
    assert own.explain().index[0] == "x2"


def test_beside_a_fit_it_takes_that_fits_data_and_family():
    data, larger = TRUE_NULLS["own-class"].draw(1), f"{WRITTEN} + x1:x2"
    options = {"n_splits": 1, "rng": 1}
    written = sf.compare_models(Harmonics(data), larger, data, family="poisson", **options)
    for fit in (
        sf.gam(larger, data, "poisson"),
        smf.poisson(larger.replace("sin", "np.sin").replace("cos", "np.cos"), data).fit(disp=0),
    ):
        result = sf.compare_models(Harmonics(data), fit, **options)
        assert result.statistic == pytest.approx(written.statistic, rel=1e-3)


def test_nested_statistics_are_standard_normal_under_the_null():
    def statistic(seed):
        data = TRUE_NULLS["own-class"].draw(seed)
        options = {"family": "poisson", "n_splits": 1, "rng": seed}
        return sf.compare_models(Harmonics(data), "y ~ s(x1) + s(x2)", data, **options).statistic

    statistics = np.array([statistic(seed) for seed in range(150)])
    assert abs(statistics.mean()) < 0.25
    assert statistics.std() == pytest.approx(1, abs=0.17)


def test_multisplit_against_gof_test(bent):
    many = sf.multisplit(Harmonics(bent), bent, n_splits=4, n_subsamples=20, rng=1)
    test = sf.gof_test(Harmonics(bent), bent, n_splits=4, rng=1)
    np.testing.assert_array_equal(many.split_statistics, test.split_statistics)


def test_far_rows_are_weighted_down_as_for_a_formula(bent):
    data = bent.assign(x2=bent.x2.mask(bent.index < 3, 50.0))
    assert "3 rows weighted down" in str(sf.gof_test(Harmonics(data), data, n_splits=1).summary())


def test_as_the_pilot_against_the_same_spline_basis():
    rng = np.random.default_rng(4)
    x = rng.uniform(-2, 2, 1500)
    data = pd.DataFrame({"x": x, "y": np.sin(2 * x) + rng.standard_t(3, 1500)})
    built_in = sf.function_class("y ~ s(x, k=9, fx=TRUE)", data)
    own = SimpleNamespace(formula="y ~ x", nobs=1500, project=Mock(wraps=built_in.project))
    first, second = sf.outrigger(own, data, rng=1), sf.outrigger(built_in, rng=1)
    assert own.project.called
    assert first.efficiency == pytest.approx(second.efficiency, rel=0.03)
    np.testing.assert_allclose(first.fittedvalues, second.fittedvalues, atol=0.03)


def test_an_estimated_shape_against_the_formula():
    rng = np.random.default_rng(5)
    x1, x2 = rng.normal(size=(2, 500))
    y = rng.poisson(np.exp(2 + np.sin(x1)) * rng.gamma(3, 1 / 3, 500))
    data, options = pd.DataFrame({"x1": x1, "x2": x2, "y": y}), {"family": "nb()", "n_splits": 1}
    families = (
        sf.gof_test(m, data, **options).hypothesis.family for m in (Harmonics(data), WRITTEN)
    )
    own, written = (float(re.search(r"= ([\d.]+)", text)[1]) for text in families)
    assert own == pytest.approx(written, rel=0.05)
