import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import ExtraTreeRegressor

import semifit as sf

FORMULA = "y ~ s(x) + z + g"


def words(result):
    return " ".join(str(result.summary()).split())


def same(first, second):
    np.testing.assert_array_equal(first.split_statistics, second.split_statistics)
    np.testing.assert_array_equal(first.null_distribution, second.null_distribution)
    return first.pvalue == second.pvalue


def test_wage_needs_an_interaction_of_age_and_education():
    wage = pd.read_csv(Path(__file__).parents[2] / "data" / "wage.csv")
    assert sf.gof_test("wage ~ year + s(age) + education", wage, rng=0).pvalue < 0.001
    assert sf.gof_test("wage ~ year + education + s(age, by=education)", wage, rng=0).pvalue > 0.05


@pytest.mark.parametrize("calibration", ["multiplier", "subsample"])
def test_one_seed_gives_one_answer_whatever_the_workers(data, calibration):
    options = {"rng": 5, "n_splits": 4, "calibration": calibration}
    alone = sf.gof_test(FORMULA, data, n_jobs=1, **options)
    assert same(alone, sf.gof_test(FORMULA, data, n_jobs=2, **options))
    with joblib.parallel_config(backend="loky"):
        assert same(alone, sf.gof_test(FORMULA, data, n_jobs=2, **options))


@pytest.mark.parametrize("rng", [None, np.random.default_rng(1)])
def test_the_printed_seed_repeats_the_result(data, rng):
    first = sf.gof_test(FORMULA, data, n_splits=2, rng=rng)
    seed = int(re.search(r"rng=(\d+)", words(first))[1])
    assert same(first, sf.gof_test(FORMULA, data, n_splits=2, rng=seed))


def test_a_formula_its_class_and_its_fit_agree(data):
    data["pair"] = data.index // 2
    options = {"groups": "pair", "n_splits": 2, "rng": 0}
    null = sf.function_class("count ~ s(x) + z", data, "poisson", weights="w")
    expected = sf.gof_test("count ~ s(x) + z", data, family="poisson", weights="w", **options)
    assert same(expected, sf.gof_test(null, **options))
    assert same(expected, sf.gof_test(null.fit(), **options))
    with pytest.raises(sf.SemifitError, match="`family` is part of the function class"):
        sf.gof_test(null, family="gaussian")


def test_a_scikit_learn_pipeline_hunts_and_is_left_unfitted(data):
    hunter = make_pipeline(PolynomialFeatures(2), Ridge())
    result = sf.gof_test("I(y + x * z) ~ s(x) + z", data, hunter=hunter, rng=0)
    assert result.pvalue < 1e-4
    assert not hasattr(hunter[-1], "coef_")


def test_a_random_hunter_is_seeded(data):
    options = {"hunter": ExtraTreeRegressor(max_depth=3), "n_splits": 2, "rng": 0}
    assert same(sf.gof_test(FORMULA, data, **options), sf.gof_test(FORMULA, data, **options))


@pytest.mark.parametrize(
    ("hunter", "message"),
    [
        (KNeighborsRegressor(), "does not accept `sample_weight`"),
        (Ridge, "an instance"),
        (Ridge(alpha=-1), "Ridge failed on 100 rows.*alpha"),
    ],
)
def test_unusable_hunters_are_refused(data, hunter, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gof_test(FORMULA, data, hunter=hunter)


@pytest.mark.parametrize(("aggregate", "function"), [("max", np.max), (np.median, np.median)])
def test_other_aggregators(data, aggregate, function):
    result = sf.gof_test(FORMULA, data, aggregate=aggregate, n_splits=3, rng=0)
    assert result.statistic == function(result.split_statistics)
    beyond = np.sum(result.null_distribution >= result.statistic)
    assert result.pvalue == pytest.approx((1 + beyond) / (1 + len(result.null_distribution)))


def test_the_summary_says_what_was_tested(data):
    data = data.assign(sick=np.where(data.event, "yes", "no"), twice=2 * data.z)
    data.loc[:2, "x"], data.loc[3:4, "w"] = np.nan, 0
    formula = "sick ~ s(x) + s(y, k=4) + z + twice + g"
    result = sf.gof_test(formula, data, family="binomial", weights="w", n_splits=3, rng=9)
    assert result.nobs == 195
    for phrase in (
        "the logit of the probability that sick is yes",
        "any smooth function of x",
        "a spline of dimension 4 in y",
        "195 used; 3 dropped for missing values in x; 2 dropped for zero weight",
        "Aliased twice",
        "of 6 hunts",
        f"{result.pvalue:.2g}",
    ):
        assert phrase in words(result)


def test_the_result_is_frozen(data):
    result = sf.gof_test(FORMULA, data, n_splits=1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 1
    with pytest.raises(ValueError, match="read-only"):
        result.split_statistics[0] = 0


@pytest.mark.parametrize("n_splits", [1, 3])
def test_names_stay_text_in_html_and_plots(data, n_splits):
    name = r"<b>$\oops$"
    renamed = data.rename(columns={"z": name})
    result = sf.gof_test(f"y ~ s(x) + `{name}`", renamed, n_splits=n_splits, rng=0)
    assert "&lt;b&gt;$" in result.summary()._repr_html_()
    assert name not in result.summary()._repr_html_()
    figure = result.plot()
    figure.canvas.draw()
    assert figure.axes[0].lines[0].get_xdata()[0] == result.statistic
    pyplot.close(figure)


def test_the_bar_shows_on_request_and_not_on_short_calls(data, capsys):
    sf.gof_test(FORMULA, data, n_splits=2, progress=True)
    assert "semifit" in capsys.readouterr().err
    sf.gof_test(FORMULA, data, n_splits=1)
    assert capsys.readouterr().err == ""


def test_only_the_first_call_compiles_and_it_says_so(tmp_path):
    program = (
        "import sys, semifit; assert 'matplotlib' not in sys.modules;"
        "semifit.gof_test('I(x^2 %% 7) ~ x', {'x': range(40)}, n_splits=1)"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True, "check": True}
    first, second = (
        subprocess.run([sys.executable, "-c", program], capture_output=True, **options)
        for _ in "12"
    )
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""
