"""Fits with `ml()` terms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

import semifit as sf
from semifit.dependence import Correlation, Groups
from semifit.learners.cross_fit import cross_fitted
from semifit.learners.surface import _Evidence

FORMULA = "y ~ ml(a, b, c, d, g)"


def draw(truth, n=600, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd"))
    data["g"] = rng.choice(list("uvw"), n)
    return data.assign(f=truth(data), y=truth(data) + rng.standard_normal(n))


@pytest.mark.parametrize(
    ("truth", "most"),
    [
        (lambda d: d.a - d.b, 0.05),
        (lambda d: 2 * np.sin(d.a + d.b - d.c), 0.25),
        (lambda d: d.a * d.b + (d.g == "u") * d.c, 0.25),
        (lambda d: 3.0 * ((d.a > 0) & (d.b > -0.3)), 0.2),
    ],
)
def test_error_on_new_rows_against_the_truth(truth, most):
    fit, new = sf.gam(FORMULA, draw(truth)), draw(truth, seed=1)
    assert np.mean((fit.predict(new) - new.f) ** 2) < most


@pytest.mark.parametrize("rho", [0, 0.4])
def test_gradient_of_the_evidence_against_differences(rho):
    rng = np.random.default_rng(0)
    z, root_weights = rng.standard_normal((60, 3)), rng.uniform(0.5, 1.5, 60)
    evidence = _Evidence(
        z,
        z[:, 0] * z[:, 1] + rng.standard_normal(60),
        root_weights,
        np.zeros(3),
        Correlation(Groups(np.arange(60) // 4), rho),
    )
    point = np.r_[rng.normal(0, 0.3, 4), (rng.normal(0, 0.1, (3, 3)) * (1 - np.eye(3))).ravel()]
    free = np.r_[np.ones(4), 1 - np.eye(3).ravel()] > 0
    numeric = approx_fprime(point, lambda p: evidence(p)[0], 1e-6)
    np.testing.assert_allclose(evidence(point)[1][free], numeric[free], atol=2e-3)


def test_cross_fitted_values_never_see_their_own_group():
    units = np.repeat(np.arange(100), 3)
    z, target = np.random.default_rng(0).standard_normal((2, 100))[:, units]
    data = (z[:, None], target, np.ones(300), units)
    column = cross_fitted(DecisionTreeRegressor(), *data, np.random.default_rng(1))[1]
    assert abs(np.corrcoef(column[:, 0], target)[0, 1]) < 0.3


def test_a_learner_adds_what_the_built_in_parts_cannot_see():
    def truth(d):
        return 4.0 * (np.floor(2 * d.a) % 2) * (np.floor(2 * d.b) % 2)

    data, new = draw(truth, 2000), draw(truth, seed=1)
    fits = [
        sf.gam("y ~ ml(a, b)", data, learner=learner)
        for learner in (None, DecisionTreeRegressor(min_samples_leaf=5))
    ]
    plain, stacked = (np.mean((fit.predict(new) - new.f) ** 2) for fit in fits)
    assert stacked < 0.8 * plain


def test_rows_left_out_play_no_part():
    data = draw(lambda d: d.a * d.b)
    spoiled, rows = data.assign(y=data.y.where(data.index < 400, 99.0)), np.arange(400)
    first, second = (sf.function_class(FORMULA, each).fit(rows) for each in (data, spoiled))
    np.testing.assert_allclose(first.fittedvalues, second.fittedvalues, atol=1e-6)
    projected = sf.function_class(FORMULA, data).project(spoiled.y, rows=rows)
    np.testing.assert_allclose(projected.predict(data)[rows], first.fittedvalues, atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_debiased_coefficient_under_confounding(family):
    data, rng = draw(lambda d: np.tanh(d.a * d.b), 1500), np.random.default_rng(2)
    data["t"] = 1.5 * data.f + rng.standard_normal(1500)
    index = 0.3 * data.t + 1.5 * data.f
    draws = {"gaussian": rng.normal(index), "poisson": rng.poisson(np.exp(index))}
    data["y"] = draws.get(family, rng.binomial(1, expit(index)))
    fit = sf.gam("y ~ t + ml(a, b, c)", data, family)
    naive = sf.gam("y ~ t + s(a) + s(b)", data, family)
    assert abs(fit.params["t"] - 0.3) < 2.5 * fit.bse["t"] < naive.params["t"] - 0.3
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).predict(data), fit.fittedvalues)
    assert "debiased" in str(fit.summary())


@pytest.mark.parametrize("terms", ["a + ml(a, b)", "a + ml(c, d) + ml(a)", "a * c + ml(a, b)"])
def test_a_column_that_an_ml_term_holds_is_aliased(terms):
    params = sf.gam(f"y ~ {terms}", draw(lambda d: d.a)).params
    assert params.index[params.isna()].tolist() == ["a"]
