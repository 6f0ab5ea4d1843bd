from pathlib import Path

import diptest
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import semifit as sf
from benchmarks.designs import matrices
from benchmarks.designs.univariate import UNIVARIATE
from semifit.multivariate import dip, shape

FAITHFUL = pd.read_csv(Path(__file__).parents[2] / "data" / "faithful.csv")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(("law", "d"), [(stats.norm(), 2 * np.pi), (stats.beta(2, 2), 32 / 9)])
def test_curvature_against_theory(law, d):
    sample = law.ppf((np.arange(10**6) + 0.5) / 10**6)
    assert shape.curvature(sample[None])[0] == pytest.approx(d, rel=0.1)


@pytest.mark.parametrize("n", [33, 777])
def test_the_table_against_simulation_between_its_sizes(n):
    scores, quantiles, _ = dip._table_for(n)
    rng = np.random.default_rng(n)
    for law, samples in ((0, rng.random((3000, n))), (7, rng.standard_normal((3000, n)))):
        z = np.interp(dip.dips(np.sort(samples)), quantiles[law], scores)
        assert stats.kstest(z, "norm").pvalue > 0.01


@pytest.mark.parametrize("name", [name for name in UNIVARIATE if "outliers" not in name])
def test_dip_test_holds_its_level(name):
    samples = (UNIVARIATE[name](np.random.default_rng(seed), 400) for seed in range(5000, 5300))
    assert np.mean([sf.dip_test(x, rng=i).pvalue <= 0.05 for i, x in enumerate(samples)]) < 0.09


def test_dip_test_has_more_power_than_the_uniform_reference():
    samples = np.random.default_rng(0).standard_normal((200, 400)) + 3 * (np.arange(400) % 2)
    ours, theirs = np.mean(
        [[sf.dip_test(x).pvalue <= 0.05, diptest.diptest(x)[1] <= 0.05] for x in samples], axis=0
    )
    assert ours > 0.7 > 0.5 > theirs
    assert sf.dip_test(1e-9 * samples[0] + 5).statistic == pytest.approx(
        diptest.dipstat(samples[0]), rel=1e-4
    )


def test_an_outlier_neither_hides_nor_makes_clusters():
    x = np.random.default_rng(0).standard_normal((100, 60))
    x[0] = 999_999_999
    assert sf.unimodality_test(x, rng=1).pvalue > 0.05
    assert sf.dip_test(x[:, 0] + 8 * (np.arange(100) % 2)).pvalue < 1e-4


@pytest.mark.parametrize("centres", [(0, 6), (0, 10, 20)])
def test_gaps_between_rounded_clusters_are_not_smoothed_over(centres):
    x = np.random.default_rng(0).normal(np.resize(centres, 600)).round()
    result = sf.dip_test(x, rng=0)
    assert (result.step, result.pvalue < 1e-4) == (1, True)


def test_old_faithful():
    for name in FAITHFUL:
        result = sf.dip_test(FAITHFUL[name], rng=0)
        assert 0 < result.pvalue < (1e-6 if name == "eruptions" else 0.05)
        assert result.statistic > result.critical_value
        assert result.plot().axes[0].get_xlabel() == name
        assert "rng=0" in str(result.summary())
    result = sf.unimodality_test(FAITHFUL, rng=0)
    assert result.pvalue < 0.002
    centred = (FAITHFUL - FAITHFUL.mean()) @ result.direction
    assert np.std(result.projection - centred) < 0.15 * centred.std()


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, 3], "needs at least 8"),
        ([1.0] * 20, "constant"),
        ([*range(9), np.nan], "at row 9"),
        (FAITHFUL, "2 columns"),
    ],
)
def test_dip_test_refusals(x, message):
    with pytest.raises(sf.DataError, match=message):
        sf.dip_test(x)


@pytest.mark.parametrize("law", ["ball", "t4", "skewed", "unequal", "box", "rounded"])
def test_one_cluster_is_seldom_rejected(law):
    pvalues = [
        sf.unimodality_test(
            getattr(matrices, law)(rng, 151, 10), n_splits=10, n_subsamples=39, rng=rng, n_jobs=1
        ).pvalue
        for rng in map(np.random.default_rng, range(40))
    ]
    assert np.sum(np.array(pvalues) <= 0.05) <= 5


def test_clusters_behind_a_larger_variance_are_found_and_named():
    x = np.random.default_rng(1).standard_normal((500, 30))
    x[:250, 4] += 4
    x[:, 9] *= 4
    frame = pd.DataFrame(x).add_prefix("$gene").assign(flat=1.0)
    result = sf.unimodality_test(frame, rng=0)
    assert result.pvalue < 0.01
    assert (result.loadings.index[0], result.direction.flat) == ("$gene4", 0)
    assert result.loadings.iloc[0] > 0.95
    assert np.corrcoef(result.projection, x[:, 4])[0, 1] > 0.95
    assert "flat: constant" in str(result.summary())
    result.plot().canvas.draw()


def test_clusters_in_a_column_with_small_units_are_found():
    x = np.random.default_rng(5).standard_normal((400, 8))
    x[:200, :2] += 4
    result = sf.unimodality_test(x * [1e-3, 1e-2, *range(10, 70, 10)], rng=0)
    assert result.pvalue < 0.01
    assert set(result.loadings.index[:2]) == {0, 1}


def test_the_projection_does_not_invent_clusters_in_many_dimensions():
    result = sf.unimodality_test(np.random.default_rng(2).standard_normal((60, 5000)), rng=0)
    assert min(result.pvalue, sf.dip_test(result.projection).pvalue) > 0.05
    assert result.projection.std() < 3


def test_units_position_and_workers_do_not_matter():
    x = matrices.two_balls(np.random.default_rng(3), 200, 8, 1.6)
    plain = sf.unimodality_test(x, n_splits=10, rng=4, n_jobs=1)
    moved = sf.unimodality_test(1e-12 * (x + 1e3), n_splits=10, rng=4, n_jobs=2)
    assert (moved.statistic, moved.pvalue) == pytest.approx(
        (plain.statistic, plain.pvalue), abs=1e-3
    )
    np.testing.assert_allclose(moved.direction, plain.direction, atol=1e-3)
