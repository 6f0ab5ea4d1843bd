import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.genmod import families

import semifit as sf

RECORDED = Path(__file__).parents[1] / "recorded"
DATA = pd.read_csv(RECORDED / "data.csv")
LINEAR = sf.function_class("y ~ x * g + log(z)", DATA)
ADDITIVE = sf.function_class("y ~ s(x) + s(z) + g", DATA)
seeds = st.integers(0, 2**16)


@given(seeds)
def test_parametric_projection_against_least_squares(seed):
    rng = np.random.default_rng(seed)
    target, weights, rows = rng.normal(size=120), rng.uniform(0, 3, 120), rng.permutation(120)[:70]
    x = LINEAR.frame.parametric.matrix(LINEAR.frame.evaluator)
    root = np.sqrt(weights[rows])
    beta = np.linalg.lstsq(x[rows] * root[:, None], target[rows] * root)[0]
    projection = LINEAR.project(target, weights, rows)
    np.testing.assert_allclose(projection.params, beta, atol=1e-8)
    np.testing.assert_allclose(projection.predict(DATA), x @ beta, atol=1e-8)
    np.testing.assert_allclose(projection.fittedvalues, x[rows] @ beta, atol=1e-8)


@given(seeds, st.floats(-10, 10), st.floats(-10, 10))
def test_projection_commutes_with_units_and_unpenalised_functions(seed, log_unit, log_weight):
    rng = np.random.default_rng(seed)
    target, weights = DATA.y + rng.normal(size=120), rng.uniform(0.2, 3, 120)
    line, unit = (3 - DATA.x + (DATA.g == "a")).to_numpy(), 10**log_unit
    plain = ADDITIVE.project(target, weights).fittedvalues
    moved = ADDITIVE.project(unit * (target + line), weights * 10**log_weight).fittedvalues
    np.testing.assert_allclose(moved / unit - line, plain, atol=1e-4)


@given(seeds)
def test_weight_zero_is_the_same_as_leaving_a_row_out(seed):
    mask = np.random.default_rng(seed).random(120) < 0.7
    np.testing.assert_allclose(
        ADDITIVE.project(DATA.y, weights=mask).fittedvalues[mask],
        ADDITIVE.project(DATA.y, rows=mask).fittedvalues,
        atol=1e-4,
    )


def test_a_fit_on_some_rows_keeps_their_weights_and_offsets():
    formula, rows = "count ~ x + g + offset(log(w))", np.arange(0, 120, 2)
    part = sf.function_class(formula, DATA, "poisson", weights="i").fit(rows)
    alone = sf.function_class(formula, DATA.iloc[rows], "poisson", weights="i").fit()
    np.testing.assert_allclose(part.fittedvalues, alone.fittedvalues, rtol=1e-7)


def test_a_level_absent_from_the_rows_is_aliased():
    fit = sf.function_class("y ~ g", DATA).fit(rows=DATA.g != "c")
    means = DATA.groupby("g").y.mean()
    np.testing.assert_allclose(fit.params, [means.a, means.b - means.a, np.nan])


def test_a_target_may_cover_the_dropped_rows_too():
    null = sf.function_class("y ~ s(x)", DATA.assign(x=DATA.x.mask(DATA.i == 1)))
    whole, used = (null.project(z).fittedvalues for z in (DATA.z, DATA.z[DATA.i != 1]))
    np.testing.assert_array_equal(whole, used)
    with pytest.raises(sf.DataError, match="another order"):
        null.project(DATA.z.sort_values())


def test_the_inverse_link_is_odd():
    up, down = (
        sf.function_class(f"I({sign} * size) ~ x", DATA, "gaussian(link='inverse')").fit()
        for sign in (1, -1)
    )
    np.testing.assert_allclose(up.params, -down.params)


def test_separation_is_warned_of():
    with pytest.warns(sf.SemifitWarning, match="separates"):
        sf.function_class("I(x > 0) ~ x", DATA, "binomial").fit()


def test_prediction_is_linear_past_the_data_and_nan_where_missing():
    new = pd.DataFrame({"x": [3, 4, 5, np.nan], "z": 1, "g": "a"})
    a, b, c, missing = ADDITIVE.fit().predict(new)
    assert b - a == pytest.approx(c - b)
    assert np.isnan(missing)


def test_prediction_refuses_an_unseen_level():
    with pytest.raises(sf.DataError, match="`g` has the level 'new'"):
        ADDITIVE.fit().predict(DATA.assign(g="new"))


def test_an_offset_given_as_an_array_is_never_dropped_silently():
    fit = sf.function_class("count ~ x", DATA, "poisson", offset=np.log(DATA.w)).fit()
    np.testing.assert_allclose(fit.predict(DATA, offset=np.log(DATA.w)), fit.fittedvalues)
    with pytest.raises(sf.DataError, match="offset="):
        fit.predict(DATA)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (families.Binomial(families.links.Probit()), "binomial(link='probit')"),
        (families.Binomial(families.links.CLogLog()), 'binomial("cloglog")'),
        (families.Poisson, "poisson"),
    ],
)
def test_statsmodels_families_match_their_r_spelling(given, text):
    fits = (sf.function_class("I(y > 0) ~ x", DATA, family).fit() for family in (given, text))
    np.testing.assert_array_equal(*(fit.fittedvalues for fit in fits))


def test_a_class_survives_pickling_and_meets_the_protocol():
    copy = pickle.loads(pickle.dumps(ADDITIVE))
    assert isinstance(copy, sf.FunctionClass)
    np.testing.assert_array_equal(copy.fit().fittedvalues, ADDITIVE.fit().fittedvalues)
