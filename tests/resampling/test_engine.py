import numpy as np
import pytest
from scipy import stats

from semifit.dependence import Groups
from semifit.resampling.engine import Rule, aggregate
from semifit.resampling.nulls import NORMAL, UNIFORM, Null
from semifit.resampling.reference import (
    as_aggregators,
    mean_over_more_splits,
    rank_transform,
)
from semifit.resampling.sampling import two_halves


def rule(how, null=NORMAL):
    return Rule(null, as_aggregators(how))


def exchangeable(rng, replicates, splits, rho=0.3):
    common = np.sqrt(rho) * rng.standard_normal((replicates, 1, 1))
    return common + np.sqrt(1 - rho) * rng.standard_normal((replicates, splits, 2))


@pytest.mark.parametrize("p", [0.5, 0.05, 1e-4, 1e-100])
def test_bound_against_theory(p):
    assert NORMAL.mean_bound(stats.norm.pdf(stats.norm.isf(p)) / p, 1) == pytest.approx(p, rel=1e-6)


def test_the_bound_is_never_zero():
    assert 0 < aggregate(np.full((4, 2), 1e4), [], 0, rule("mean"), np.asarray).pvalue < 1e-300


def test_rank_transform_keeps_the_dependence_and_resets_the_margin():
    rng = np.random.default_rng(0)
    normal = exchangeable(rng, 2000, 5)
    np.testing.assert_allclose(
        rank_transform(np.exp(normal), NORMAL, rng).mean(1), normal.mean(1), atol=0.1
    )


def test_ties_are_broken_at_random():
    scores = rank_transform(np.zeros((500, 8, 2)), NORMAL, np.random.default_rng(1))
    assert scores.mean(axis=(1, 2)).std() == pytest.approx(0.25, abs=0.03)


def test_fewer_splits_give_the_spread_of_more_against_theory():
    few = exchangeable(np.random.default_rng(2), 20_000, 2)
    assert mean_over_more_splits(few, 50).var() == pytest.approx(0.3 + 0.7 / 100, rel=0.04)


@pytest.mark.parametrize("null", [NORMAL, UNIFORM, Null(sides=(1, -1))], ids=str)
@pytest.mark.parametrize("how", ["mean", "max", ["mean", "min", np.ptp]])
def test_pvalues_are_uniform_with_early_stopping(how, null):
    rng, chosen = np.random.default_rng(3), rule(how, null)

    def draw(count):
        return null.quantile(stats.norm.cdf(exchangeable(rng, count, 4)))

    pvalues = [
        aggregate(draw(1)[0], map(draw, (60, 60, 120)), 240, chosen, np.asarray).pvalue
        for _ in range(500)
    ]
    assert stats.kstest(pvalues, "uniform", alternative="greater").statistic < 0.06
    # Ties between several choices' ranks make large p-values larger.
    assert stats.kstest(pvalues, "uniform").statistic < (0.12 if chosen.choices[1:] else 0.09)
    assert 0.02 < np.mean(np.array(pvalues) <= 0.05) < 0.075


def test_a_clear_case_draws_no_replicates():
    batches = iter([np.zeros((10, 4, 2))])
    verdict = aggregate(np.full((4, 2), 6.0), batches, 10, rule("mean"), np.asarray)
    assert (verdict.pvalue, verdict.bounded) == (NORMAL.mean_bound(6, 1), True)
    assert next(batches, None) is not None


@pytest.mark.parametrize("most", [100, 512, 2000])
def test_a_stronger_result_never_has_the_larger_pvalue(most):
    replicates = exchangeable(np.random.default_rng(5), most, 4, rho=0.1)
    pvalues = [
        aggregate(np.full((4, 2), mean), [replicates], most, rule("mean"), np.asarray).pvalue
        for mean in np.arange(0, 5, 0.02)
    ]
    assert np.all(np.diff(pvalues) <= 0)


def test_groups_stay_whole_in_splits_and_subsamples():
    rng = np.random.default_rng(4)
    codes = rng.permutation(np.repeat(np.arange(20), rng.integers(1, 6, 20)))
    for parts, size in ((Groups(codes).split(rng), 10), (Groups(codes).subsamples(5, 4, rng), 5)):
        assert sorted(np.concatenate(parts)) == list(range(len(codes)))
        assert [len(set(codes[rows])) for rows in parts] == [size] * len(parts)


@pytest.mark.parametrize("n", [10, 11])
def test_halves_are_equal_and_disjoint(n):
    first, second = two_halves(200, n, np.random.default_rng(0))
    assert set(first.sum(axis=1)) == set(second.sum(axis=1)) == {5}
    assert not (first * second).any()
    np.testing.assert_allclose(first.mean(axis=0), 5 / n, atol=0.12)


@pytest.mark.parametrize(("p", "drawn"), [(0.4, 64), (0.25, 128), (0.15, 256), (0.09, 512)])
def test_resampling_stops_when_the_pvalue_is_known_to_a_fifth_of_itself(p, drawn):
    batches = (stats.norm.ppf((np.arange(k) + 0.5) / k)[:, None, None] for k in (64, 64, 128, 256))
    observed = np.full((1, 2), stats.norm.isf(p))
    verdict = aggregate(observed, (b.repeat(2, 2) for b in batches), 512, rule("mean"), np.asarray)
    assert len(verdict.null_distribution) == drawn
    assert np.sqrt((1 - p) / (p * drawn)) < 0.2
