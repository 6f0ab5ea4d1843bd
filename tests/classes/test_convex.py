"""Quantiles and supplied losses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.special import expit, huber, ndtri

import semifit as sf
from benchmarks.designs.spreads import errors
from benchmarks.designs.true_semiparametric import HUBER


def draw(n=600, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 2, (2, n))
    return pd.DataFrame({"x": x, "z": z, "w": rng.uniform(0.5, 2, n), "e": rng.standard_normal(n)})


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.05, 0.95), st.integers(0, 99), st.integers(-9, 9))
def test_linear_quantile_against_a_linear_program(tau, seed, power):
    data = draw(80, seed).eval("y = x - z + (1 + x) * e")
    matrix = np.column_stack([np.ones(80), data.x, data.z, np.eye(80), -np.eye(80)])
    cost = np.r_[0, 0, 0, tau * data.w, (1 - tau) * data.w]
    best = linprog(cost, A_eq=matrix, b_eq=data.y, bounds=[(None, None)] * 3 + [(0, None)] * 160)
    fit = sf.gam("y ~ x + z", data.assign(y=data.y * 10.0**power), f"quantile({tau})", "w")
    np.testing.assert_allclose(fit.params / 10.0**power, best.x[:3], atol=1e-5)


def test_additive_quantile_against_the_true_curve():
    data = draw(2000).eval("y = sin(4 * x) + (0.2 + 0.3 * x) * e")
    fit = sf.gam("y ~ s(x)", data, "quantile(0.9)")
    truth = np.sin(4 * data.x) + (0.2 + 0.3 * data.x) * ndtri(0.9)
    assert np.sqrt(np.mean((fit.fittedvalues - truth) ** 2)) < 0.09
    assert np.mean(fit.resid < 0) == pytest.approx(0.9, abs=0.01)


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")
def test_a_right_median_and_a_wrong_upper_quantile():
    data = draw(1500).eval("y = x + z + (0.2 + 2 * (x - 1) ** 2) * e")
    middle, upper = (
        sf.gof_test("y ~ x + z", data, family=f"quantile({tau})", rng=1) for tau in (0.5, 0.9)
    )
    assert upper.pvalue < 0.001 < 0.05 < middle.pvalue
    assert upper.explain().suggestion.iloc[0] == "s(x)"
    fitted = sf.gof_test(smf.quantreg("y ~ x + z", data).fit(q=0.9), rng=1)
    assert fitted.statistic == pytest.approx(upper.statistic, abs=1e-3)


def test_huber_against_direct_minimisation():
    data = draw().eval("y = 50 + x - z + e ** 3")
    matrix = np.column_stack([np.ones(600), data.x, data.z])
    best = minimize(lambda b: huber(1, data.y - matrix @ b).sum(), [50, 0, 0]).x
    np.testing.assert_allclose(sf.gam("y ~ x + z", data, HUBER).params, best, atol=1e-4)


def test_logistic_loss_against_the_binomial_family():
    data = draw().eval("y = 1.0 * (e < x * z - 1)")
    loss = sf.ConvexLoss(lambda y, f: y - expit(f), lambda y, f: expit(f) * expit(-f))
    ours, theirs = (sf.gam("y ~ x + z", data, family) for family in (loss, "binomial"))
    np.testing.assert_allclose(ours.params, theirs.params, atol=1e-5)
    np.testing.assert_allclose(ours.bse, theirs.bse, rtol=0.2)


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (sf.ConvexLoss(lambda y, f: 2 * (y - f), lambda y, f: 1), "falls at 2"),
        ("quantile(1)", "between 0 and 1"),
        (sf.ConvexLoss(lambda y, f: f - y, lambda y, f: 1), "sign of `score`"),
        (sf.ConvexLoss(lambda y, f: y - f, lambda y, f: -1), "never negative"),
        (sf.ConvexLoss(lambda y: y, lambda y, f: 1), "must take the arrays"),
    ],
)
def test_refusals(family, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gam("e ~ x", draw(), family)


def test_quantiles_of_a_few_values_are_refused():
    with pytest.raises(sf.SemifitError, match="distinct values"):
        sf.gof_test("y ~ x + z", draw().eval("y = floor(x + z)"), family="quantile(0.5)")


def test_a_quantile_on_a_pile_of_zeros_is_refused():
    data = draw().eval("y = (e > x - 1) * w")
    with pytest.raises(sf.SemifitError, match="exactly 0 in"):
        sf.gof_test("y ~ x + z", data, family="quantile(0.2)")
    assert sf.gof_test("y ~ x + z", data, family="quantile(0.95)", n_splits=1).nobs == 600


def test_the_size_of_an_outlier_does_not_move_the_median():
    near, far = (
        sf.gam(
            "e ~ x + z", draw().assign(e=lambda d, v=value: d.e.mask(d.index == 0, v)), "quantile"
        )
        for value in (50, 1e12)
    )
    np.testing.assert_allclose(far.conf_int(), near.conf_int(), atol=1e-3)


@pytest.mark.parametrize(
    ("spread", "loss"), [("constant", "0.5"), ("product", "0.95"), ("by level", "Huber")]
)
def test_intervals_cover_however_the_spread_varies(spread, loss):
    misses, widths = np.transpose(
        [errors(spread, loss, 600, False, s) for s in range(80)], (1, 0, 2)
    )
    assert np.mean(np.abs(misses) <= widths) > 0.91
    assert np.mean(np.abs(misses) <= widths / 2) < 0.85


def test_intervals_cover_a_curve_when_the_spread_varies():
    misses, widths = np.transpose(
        [errors("step", "0.1", 800, True, s) for s in range(25)], (1, 0, 2)
    )
    assert np.mean(np.abs(misses) <= widths) > 0.9


def test_the_error_of_a_median_against_theory():
    data = draw(20_000).eval("t = 1.0 * (x > 1)").eval("y = (1 + 99 * t) * e")
    expected = np.sqrt(np.pi / 2 / 10_000) * np.array([1, 100])
    np.testing.assert_allclose(sf.gam("y ~ t", data, "quantile(0.5)").bse, expected, rtol=0.25)


EXACT_TESTS = {
    "lines": lambda data, **options: sf.gof_test("y ~ x + z", data, **options),
    "smooth": lambda data, **options: sf.gof_test("y ~ s(x) + z", data, **options),
    "ml": lambda data, **options: sf.gof_test("y ~ ml(x) + z", data, **options),
    "nested": lambda data, **options: sf.compare_models("y ~ x + z", "y ~ x * z", data, **options),
}


@pytest.mark.parametrize("test", EXACT_TESTS)
@pytest.mark.parametrize("family", ["quantile(0.5)", HUBER], ids=["median", "Huber"])
@pytest.mark.parametrize("digits", [2, 15])
def test_an_exact_fit_is_refused_as_in_least_squares(test, family, digits):
    data = draw(200).round(digits).eval("y = x + z")
    with pytest.raises(sf.DataError, match="reproduces `y` exactly"):
        EXACT_TESTS[test](data, family=family, n_splits=1)


def test_a_fit_that_is_exact_in_most_rows_is_refused_and_a_close_one_is_not():
    options = {"family": "quantile(0.5)", "n_splits": 1}
    with pytest.raises(sf.DataError, match="exactly in 180 of the 200 rows"):
        sf.gof_test("y ~ x + z", draw(200).eval("y = x + z + e * (index < 20)"), **options)
    assert 0 < sf.gof_test("y ~ x + z", draw(200).eval("y = x + z + e / 1e6"), **options).pvalue < 1


@pytest.mark.parametrize("right", ["x + z", "s(x) + z"])
@pytest.mark.parametrize("family", ["quantile(0.9)", HUBER], ids=["quantile", "Huber"])
def test_gam_returns_an_exact_fit(right, family):
    fit = sf.gam(f"y ~ {right}", draw(200).eval("y = x + 2 * z"), family)
    np.testing.assert_allclose(fit.conf_int().loc["z"], 2, atol=1e-6)
