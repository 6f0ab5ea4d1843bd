import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import stats

import semifit as sf
from benchmarks.designs.user_statistics import projected_mean

X = np.random.default_rng(0).normal(0.1, size=(150, 3))
QUICK = {"n_splits": 10, "n_subsamples": 100, "rng": 1}


def noisy_mean(x, rng):
    """N(0, 1) under the null, with correlation 1/2 between calls."""
    return (x.sum() / np.sqrt(x.size) + rng.standard_normal()) / np.sqrt(2)


def test_reference_against_theory_even_when_the_null_is_false():
    x = np.random.default_rng(1).normal(0.2, size=20_000)
    result = sf.multisplit(noisy_mean, x, n_splits=10, n_subsamples=1000, subsample_size=200, rng=0)
    assert result.null_distribution.shape == (1000,)
    assert result.split_statistics.shape == (10,)
    assert stats.kstest(result.null_distribution / np.sqrt(0.55), "norm").pvalue > 0.05
    assert result.bounded
    assert 0 < result.pvalue < 1e-50


def test_a_monotone_change_of_scale_or_side_changes_nothing():
    options = QUICK | {"n_splits": 9}
    normal = sf.multisplit(projected_mean, X, aggregate="max", **options)
    uniform = sf.multisplit(
        lambda x, rng: stats.norm.sf(projected_mean(x, rng)),
        X,
        null="uniform",
        aggregate="min",
        **options,
    )
    negated = sf.multisplit(
        lambda x, rng: -projected_mean(x, rng), X, alternative="less", aggregate="min", **options
    )
    assert normal.pvalue == uniform.pvalue == negated.pvalue


@pytest.mark.parametrize("shift", [-0.3, 0.3])
def test_two_sides_find_either_sign(shift):
    x = np.random.default_rng(2).normal(shift, size=300)
    assert sf.multisplit(noisy_mean, x, alternative="two-sided", **QUICK).pvalue < 0.02
    assert (sf.multisplit(noisy_mean, x, **QUICK).pvalue < 0.02) == (shift > 0)


def test_a_list_adapts_to_the_aggregator_that_sees_the_signal():
    def rarely_lucky(x, rng):
        return rng.standard_normal() + (rng.random() < 0.04) * x.sum() / np.sqrt(len(x))

    x = np.random.default_rng(3).normal(0.13, size=2000)
    result = sf.multisplit(rarely_lucky, x, aggregate=["median", max], subsample_size=50, rng=0)
    assert (result.aggregate, result.pvalue < 0.01) == ("max", True)


def test_an_aggregator_that_falls_with_the_pvalues_is_turned_round():
    def pvalue(x, rng):
        return stats.norm.sf(projected_mean(x, rng))

    rising, fisher = (
        sf.multisplit(
            pvalue, X, null="uniform", aggregate=lambda p, s=s: s * np.log(p).sum(), **QUICK
        )
        for s in (1, -2)
    )
    assert rising.pvalue == fisher.pvalue < 0.5


def test_one_split_is_the_plain_test():
    result = sf.multisplit(projected_mean, X, n_splits=1, rng=0)
    assert result.pvalue == pytest.approx(stats.norm.sf(result.statistic))


def test_pvalues_are_uniform():
    pvalues = [
        sf.multisplit(
            projected_mean, rng.standard_normal((60, 3)), n_splits=6, n_subsamples=39, rng=rng
        ).pvalue
        for rng in map(np.random.default_rng, range(150))
    ]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    ("data", "as_array"),
    [
        (pd.DataFrame(X, index=[0] * 150), np.asarray),
        (pl.DataFrame(X), np.asarray),
        (X.tolist(), np.asarray),
        ((X[:, :2], pd.Series(X[:, 2])), np.column_stack),
        ({"a": X[:, :2], "b": pl.Series(X[:, 2])}, lambda d: np.column_stack([d["a"], d["b"]])),
    ],
)
def test_every_kind_of_data_arrives_as_that_kind(data, as_array):
    def statistic(part, rng):
        assert type(part) is type(data)
        return projected_mean(as_array(part), rng)

    expected = sf.multisplit(projected_mean, X, **QUICK).null_distribution
    np.testing.assert_allclose(sf.multisplit(statistic, data, **QUICK).null_distribution, expected)


def test_groups_stay_whole_and_the_data_are_left_alone():
    frame = pd.DataFrame({"id": np.repeat(np.arange(50), 3).astype(str), "y": X[:, 0]})

    def statistic(part, rng):
        assert set(part.id.value_counts()) == {3}
        assert part.y.all()
        value = noisy_mean(part.y.to_numpy(), rng)
        part.loc[:, "y"] = 0.0
        return value

    assert "in 50 groups" in str(
        sf.multisplit(statistic, frame, groups="id", n_splits=2, n_subsamples=20).summary()
    )
    np.testing.assert_array_equal(frame.y, X[:, 0])


def test_processes_give_the_same_answer():
    one, two = (sf.multisplit(projected_mean, X, n_jobs=n, **QUICK) for n in (1, 2))
    np.testing.assert_array_equal(one.null_distribution, two.null_distribution)
    assert pickle.loads(pickle.dumps(two)).pvalue == one.pvalue


def test_a_function_class_stands_for_the_goodness_of_fit_statistic(data):
    null = sf.function_class("y ~ s(x) + z + g", data)
    result = sf.multisplit(null, n_splits=4, n_subsamples=64, rng=2)
    assert result.statistic == sf.gof_test(null, n_splits=4, rng=2).statistic
    assert len(result.null_distribution) == 64
    subsampled = sf.multisplit(null, n_splits=4, n_subsamples=20, subsample_size=80, rng=2)
    assert subsampled.calibration == "subsample"


def test_a_few_nans_are_counted_and_left_out():
    def flaky(x, rng):
        return np.nan if rng.random() < 0.03 else projected_mean(x, rng)

    result = sf.multisplit(
        flaky, X, n_splits=100, n_subsamples=50, aggregate=["mean", np.ptp], rng=0
    )
    assert result.n_missing[0] == np.isnan(result.split_statistics).sum() > 0
    assert 100 < result.n_missing[1] < 200
    assert f"{result.n_missing[1]} on subsamples" in str(result.summary())
    assert np.isfinite([result.statistic, *result.null_distribution]).all()
    assert result.plot().axes[0].get_title().startswith("p ")
    pyplot.close("all")


@pytest.mark.parametrize("n_splits", [1, 50])
@pytest.mark.parametrize(
    "pvalue",
    [
        lambda x, rng: stats.norm.sf(projected_mean(x, rng)),
        lambda x, rng: stats.norm.sf(projected_mean(x + 100, rng)),
        lambda x, rng: stats.norm.sf(projected_mean(x[np.arange(len(X))], rng)),
    ],
    ids=["usual", "underflows", "needs all rows"],
)
def test_a_pvalue_passed_as_a_normal_statistic_is_refused_early(pvalue, n_splits):
    calls = []
    with pytest.raises(sf.SemifitError, match='null="uniform"'):
        sf.multisplit(lambda x, rng: calls.append(1) or pvalue(x, rng), X, n_splits=n_splits, rng=0)
    assert len(calls) < 120


@pytest.mark.parametrize("n_splits", [1, 5])
def test_a_z_score_that_is_a_half_in_every_split_is_not_refused(n_splits):
    x = X[:, 0] - X[:, 0].mean() + 0.5 / np.sqrt(len(X))
    for seed in range(20):
        options = {"n_splits": n_splits, "n_subsamples": 20, "rng": seed}
        result = sf.multisplit(lambda x, rng: x.mean() * np.sqrt(len(x)), x, **options)
        assert result.statistic == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("statistic", "data", "options", "message"),
    [
        (lambda x, rng: x[100, 0], X, {}, "subsample of 50 rows, with IndexError: index 100"),
        (lambda x: 0.0, X, {}, "all 150 rows, with TypeError"),
        (
            lambda x, rng: np.nan if len(x) < 99 else 2.0,
            X,
            {},
            "NaN in 1,000 of 1,000 calls on subsamples of 50",
        ),
        (lambda x, rng: x[0], X, {}, "one number"),
        (lambda x, rng: False, X, {}, "one number"),
        (lambda x, rng: None, X, {}, "one number"),
        (lambda x, rng: 1.5, X, {"null": "uniform"}, "not a p-value"),
        (projected_mean, X[:12], {}, "there are 12, and the test needs at least 20"),
        (projected_mean, None, {}, "`data` must be"),
        (projected_mean, (X, X[:5]), {}, "equally many rows"),
        (projected_mean, X, {"subsample_size": 100}, "half the rows, 75"),
        (projected_mean, X, {"n_subsamples": 10**9}, "limit of 100,000"),
        (projected_mean, X, {"null": "t"}, "`null` must be"),
        (projected_mean, X, {"groups": [1, 2]}, "one label for each"),
    ],
)
def test_refusals_name_the_cause(statistic, data, options, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.multisplit(statistic, data, **(QUICK | options))
