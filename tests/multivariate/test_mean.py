import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import sparse, stats

import semifit as sf
from benchmarks.designs import matrices
from semifit.multivariate.inner_products import InnerProducts
from semifit.multivariate.mean import _statistics
from semifit.resampling.sampling import two_halves

X = np.random.default_rng(0).normal(0.1, size=(121, 4))


@pytest.mark.parametrize("p", [3, 500])
def test_statistic_against_the_t_test(p):
    x = np.random.default_rng(1).normal(0.05, size=(201, p))
    ours = _statistics(InnerProducts.of(x), np.ones((1, 201)), 5, np.random.default_rng(2))[0]
    for row, *halves in zip(ours, *two_halves(5, 201, np.random.default_rng(2)), strict=True):
        for z, (a, b) in zip(row, (halves, halves[::-1]), strict=True):
            test = stats.ttest_1samp(x[b > 0] @ x[a > 0].mean(axis=0), 0, alternative="greater")
            assert z == pytest.approx(stats.norm.isf(test.pvalue), abs=2e-3)


@pytest.mark.parametrize("calibration", ["multiplier", "subsample"])
@pytest.mark.parametrize(("law", "n", "p"), [("t4", 60, 400), ("skewed", 400, 3)])
def test_pvalues_are_uniform(law, n, p, calibration):
    options = {"n_splits": 8, "n_subsamples": 39, "calibration": calibration, "n_jobs": 1}
    pvalues = [
        sf.mean_test(getattr(matrices, law)(rng, n, p), rng=rng, **options).pvalue
        for rng in map(np.random.default_rng, range(200))
    ]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_many_splits_beat_one():
    data = [matrices.gaussian(np.random.default_rng(s), 200, 20) + 0.075 for s in range(100)]
    one, many = (
        np.mean([sf.mean_test(x, n_splits=n, rng=0).pvalue <= 0.05 for x in data]) for n in (1, 50)
    )
    assert many > one + 0.08


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (1e-150 * X, {}),
        (1e150 * X @ stats.ortho_group.rvs(4, random_state=0), {}),
        (X + np.array([1e6, 0, 2, 3]), {"mu": [1e6, 0, 2, 3]}),
        (
            pd.DataFrame(X + np.arange(4), columns=list("abcd")),
            {"mu": pd.Series([3, 2, 1, 0], list("dcba"))},
        ),
        (pl.DataFrame(X), {"n_jobs": 1}),
        (sparse.coo_array(X), {}),
        (pd.DataFrame(X).astype(object).assign(id=range(121)), {"groups": "id"}),
        (pd.DataFrame(X).convert_dtypes(), {}),
        (np.hstack([X, np.zeros((121, 300))]), {}),
        (np.repeat(X, 3, axis=0), {"groups": np.repeat(np.arange(121), 3)}),
    ],
)
def test_equivalent_data_give_one_answer(data, options):
    expected, result = sf.mean_test(X, rng=3), sf.mean_test(data, rng=3, **options)
    assert (result.statistic, result.pvalue) == pytest.approx(
        (expected.statistic, expected.pvalue), abs=1e-5
    )


def test_a_half_without_a_rare_event_is_not_overwhelming_evidence():
    assert sf.mean_test(np.arange(100) < 1, mu=0.03, rng=1).pvalue > 0.01


@pytest.mark.parametrize("test", [sf.mean_test, sf.unimodality_test])
def test_copied_rows_are_warned_of(test):
    with pytest.warns(sf.SemifitWarning, match="121 of the 242 rows repeat"):
        test(np.repeat(X, 2, axis=0), n_splits=1)


def test_a_huge_difference_is_reported_by_column():
    result = sf.mean_test(pd.DataFrame(X + np.array([0, 0, 1e9, 0]), columns=list("abcd")))
    assert 0 < result.pvalue < 1e-100
    assert "largest differences are in c (1e+09)" in " ".join(str(result.summary()).split())
    assert len(result.plot().axes) == 1
    pyplot.close("all")


@pytest.mark.parametrize("test", [sf.mean_test, sf.unimodality_test])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.where(np.arange(484).reshape(121, 4) == 30, np.nan, X), r"NaN\) at row 7, column `2`"),
        (pd.DataFrame({"a": X[:, 0], "b": np.inf}), "infinite at row 0, column `b`"),
        (pd.DataFrame({"a": X[:, 0], "kind": "u"}), "`kind` of `X` is not numeric"),
        ([*X[:, 0], pd.NA], r"NaN\) at row 121"),
        (X[:5], "has 5 rows, and the test needs at least"),
        (np.ones((50, 2)), "constant"),
        (np.ones((50, 2, 2)), "must be a matrix"),
    ],
)
def test_bad_data_are_refused_by_place(test, data, message):
    with pytest.raises(sf.DataError, match=message):
        test(data)


def test_refusals_name_the_cause():
    with pytest.raises(sf.DataError, match="`one` is constant at 1"):
        sf.mean_test(pd.DataFrame({"x": X[:, 0], "one": 1}))
    with pytest.raises(sf.DataError, match="each of the 4 columns"):
        sf.mean_test(X, mu=[0, 0])
    with pytest.raises(sf.DataError, match="Too few groups: there are 3"):
        sf.mean_test(X, groups=np.arange(121) % 3)


def test_sign_flips_keep_more_rows_when_few_hold_the_variance():
    """With one column the statistic's null spread is near 0.65, and a few events narrow it."""
    rng = np.random.default_rng(7)
    rare = (rng.random(6000) < 0.005) * rng.choice([-1.0, 1.0], 6000)
    for x in (rng.normal(size=6000), rare):
        result = sf.mean_test(x, n_splits=20, n_subsamples=300, rng=0)
        assert result.null_distribution.std() > 0.58
