"""Tests with `ml()` terms: variable significance, effect modification, and their refusals."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from statsmodels.stats.multitest import multipletests

import semifit as sf

ONE = {"n_splits": 1, "rng": 3}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    a, b, c, e, noise = rng.standard_normal((5, 400))
    t = rng.binomial(1, expit(a * b))
    y = a * b + np.sin(2 * c) + 1.5 * t * a + noise / 2
    return pd.DataFrame({"a": a, "b": b, "c": c, "x": a * b + e, "t": t, "y": y})


def test_a_confounded_variable_is_told_from_one_that_matters(data):
    assert sf.gof_test("y ~ t * a", data, covariates=["t", "a", "x"], **ONE).pvalue < 0.01
    assert sf.variable_test("y ~ .", data, "x", rng=1).pvalue > 0.05
    assert sf.variable_test("y ~ .", data, ["c", "x"], **ONE).pvalue < 0.001


def test_variable_test_is_the_test_of_an_ml_formula(data):
    direct = sf.gof_test("y ~ ml(a, b)", data, covariates=["c", "a", "b"], **ONE)
    assert sf.variable_test("y ~ c + a + b", data, "c", **ONE).statistic == direct.statistic


def test_table_against_statsmodels_holm(data):
    table = sf.variable_test("y ~ a + b + c + x", data, **ONE)
    assert table.pvalue["c"] == sf.variable_test("y ~ a + b + c + x", data, "c", **ONE).pvalue
    np.testing.assert_allclose(table.pvalue_holm, multipletests(table.pvalue, method="holm")[1])


def test_table_marks_variables_that_the_others_determine(data):
    with pytest.warns(sf.SemifitWarning, match="a and twice"):
        table = sf.variable_test("y ~ a + twice + c", data.assign(twice=2 * data.a), **ONE)
    assert table.pvalue.isna().tolist() == [True, True, False]


def test_modifier_is_told_from_a_prognostic_variable(data):
    result = sf.modifier_test("y ~ a + b + c", data, "t", "a", **ONE)
    assert result.pvalue < 0.001
    assert result.explain().index[0] == "t:a"
    assert sf.modifier_test("y ~ a + b + c", data, "t", ["b", "c"], n_splits=8, rng=1).pvalue > 0.01


@pytest.mark.parametrize("sign", [1, -1])
def test_the_drawn_misfit_is_the_change_in_the_later_levels_effect(data, sign):
    result = sf.modifier_test("y ~ a + b + c", data.assign(t=sign * data.t), "t", "a", **ONE)
    misfit = result.explanation.misfit
    assert np.polyfit(*misfit.values, misfit.function, 1)[0] == pytest.approx(1.5 * sign, rel=0.35)


def test_spellings_of_the_modifier_hypothesis_agree(data):
    expected = sf.modifier_test("y ~ a + b + c", data, "t", ["b", "c"], **ONE).statistic
    for term in ("ml(a, by=t)", "ml(t, a)"):
        result = sf.gof_test(f"y ~ t + {term} + ml(a, b, c)", data, **ONE)
        assert result.statistic == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.assign(t=np.where(d.t == 1, "drug", "control")),
        lambda d: d.assign(t=1 + 2 * d.t),
        lambda d: d.assign(t=d.t == 1),
        lambda d: d.assign(y=d.y * 1e9, a=d.a * 1e-9, c=d.c + 1e6),
        lambda d: pd.concat([d.head(3).assign(b=np.nan), d]),
        pl.from_pandas,
    ],
)
def test_modifier_test_ignores_codings_and_units(data, change):
    def statistic(frame):
        return sf.modifier_test("y ~ a + b + c", frame, "t", "c", **ONE).statistic

    assert statistic(change(data)) == pytest.approx(statistic(data), abs=1e-3)


def test_known_propensity_as_number_column_or_array(data):
    trial = data.assign(t=np.arange(400) % 2, p=0.5)
    results = [
        sf.modifier_test("y ~ a + c", trial, "t", propensity=given, **ONE).statistic
        for given in (0.5, "p", np.full(400, 0.5))
    ]
    assert np.ptp(results) == 0


@pytest.mark.parametrize(
    "options",
    [
        {"n_splits": 3, "calibration": "subsample"},
        {"n_splits": 1, "hunter": DecisionTreeRegressor(max_depth=3, min_samples_leaf=10)},
        {"n_splits": 1, "learner": LinearRegression()},
    ],
)
def test_other_hunters_learners_and_calibration_find_the_modifier(data, options):
    assert sf.modifier_test("y ~ a + b + c", data, "t", "a", rng=1, **options).pvalue < 0.02


def test_answer_does_not_depend_on_workers_and_survives_pickling(data):
    one, two = (sf.variable_test("y ~ .", data, "x", n_splits=4, rng=1, n_jobs=k) for k in (1, 2))
    assert one.pvalue == two.pvalue
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(one)).explain(), two.explain())


def test_a_cluster_trial_is_not_interpolated():
    def statistic(seed):
        rng, cluster = np.random.default_rng(seed), np.arange(600) // 15
        a, b, shared = rng.normal(size=(3, 40))[:, cluster]
        y = shared + rng.normal(size=600) / 2
        data = {"a": a, "b": b, "t": cluster % 2, "y": y}
        return sf.modifier_test("y ~ a + b", data, "t", groups=cluster, **ONE).statistic

    assert max(abs(statistic(seed)) for seed in range(12)) < 3.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: sf.gof_test("y ~ ml(a, b)", d), "Nothing to test"),
        (lambda d: sf.variable_test("y ~ a + b + u", d.assign(u=d.a - d.b), "u"), "determine u"),
        (lambda d: sf.variable_test("y ~ a + b", d, "c"), "`c` is in `variables`"),
        (lambda d: sf.variable_test("y ~ a + b", d, []), "empty"),
        (lambda d: sf.modifier_test("y ~ a + b", d, "c"), "`c` must be binary"),
        (lambda d: sf.modifier_test("y ~ a + b", d.assign(t=d.a > 0), "t"), "No overlap"),
        (lambda d: sf.modifier_test("y ~ a + b", d.assign(t=d.index < 4), "t"), "only 4 rows"),
        (lambda d: sf.modifier_test("y ~ a + b", d, "t", propensity=1), "between 0 and 1"),
        (lambda d: sf.modifier_test("y ~ a + b", d, "t", propensity=0.1), "does not match"),
        (lambda d: sf.gam("y ~ ml(a)", d, learner=KNeighborsRegressor()), "sample_weight"),
        (lambda d: sf.gam("y ~ a", d, learner=LinearRegression()), "has none"),
        (
            lambda d: sf.modifier_test("y ~ a", d.assign(t=d.a > 0), "t", propensity=0.5),
            "not match",
        ),
        (lambda d: sf.modifier_test("y ~ a + t", d, "t", "t"), "is the treatment"),
        (lambda d: sf.variable_test("y ~ a + k", d.assign(k=1), "k"), "are constant"),
        (lambda d: sf.gam("y ~ ml(a, k=4)", d), "`k` is not supported"),
        (lambda d: sf.gam("y ~ ml(a)", d, engine="pygam"), "native engine"),
    ],
)
def test_refusals_name_the_cause(data, call, message):
    with pytest.raises(sf.SemifitError, match=message):
        call(data)


def trial(n=600):
    rng = np.random.default_rng(0)
    p, z = rng.uniform(0.2, 0.8, n), rng.normal(size=n)
    t = rng.binomial(1, p)
    return pd.DataFrame({"p": p, "z1": z, "t": t, "y": rng.normal(z + 4 * t * (p - 0.5))})


@pytest.mark.parametrize("formula", ["y ~ p + z.1", "y ~ p + I(0.5 * z.1)", "y ~ p + . # all."])
def test_only_a_parsed_dot_leaves_out_the_propensity(formula):
    options = {"propensity": "p", "n_splits": 2, "rng": 1}
    plain = sf.modifier_test("y ~ p + z1", trial(), "t", **options)
    dotted = trial().rename(columns={"z1": "z.1"})
    assert sf.modifier_test(formula, dotted, "t", **options).pvalue == plain.pvalue
    assert sf.modifier_test("y ~ .", dotted, "t", **options).hypothesis.covariates == ("t", "z.1")


def test_a_joint_rejection_points_to_at_least_one_variable():
    for result in (
        sf.modifier_test("y ~ p + z1", trial(), "t", n_splits=2, rng=1),
        sf.variable_test("y ~ p + z1", trial(), ["p", "z1"], n_splits=2, rng=1),
    ):
        assert "with at least one of p and z1." in " ".join(str(result.summary()).split())
