"""One split's statistic is standard normal under true hypotheses, pooled over designs.

A level of 8% at a nominal 5% is a standard normal statistic shifted by 0.24, or inflated by 1.17.
Each pool has three checks against that, which an exact test fails with probability 0.002 each.
Their limits and power follow from the binomial, normal and chi-squared laws:

    runs   most rejections, power   mean, power if shifted   sd, power if inflated
    1,200  83 (6.9%), 0.91          0.083, > 0.999           1.059, > 0.999
      360  31 (8.6%), 0.29          0.152, 0.95              1.108, 0.92

A run with ml() costs as much as eight others, so that pool is small and rests on its moments.
Never change the seeds to make a pool pass: measure it with `python -m benchmarks level`.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, chi2, norm

from benchmarks.designs.design import Design
from benchmarks.designs.true_models import TRUE_MODELS
from benchmarks.designs.true_semiparametric import TRUE_NULLS
from benchmarks.designs.true_uneven import DOMINATED, MANY_LEVELS

FIRST_SEED = 5000
POOL_ALARM, DESIGN_ALARM = 0.002, 0.0001
# A conservative test is still valid, so the mean and the sd may fall this much further.
SLACK = 0.1
CRITICAL = norm.isf(0.05)
SHIFT, INFLATION = CRITICAL - norm.isf(0.08), CRITICAL / norm.isf(0.08)


def on_the_boundary(seed):
    """A log-binomial model in which half of the rows have a chance of exactly 1."""
    rng = np.random.default_rng(seed)
    x, t = rng.random(300), rng.integers(0, 2, 300)
    return pd.DataFrame({"x": x, "t": t, "y": rng.random(300) < np.exp((1 - t) * (x - 1))})


DESIGNS = TRUE_MODELS | TRUE_NULLS | DOMINATED | MANY_LEVELS
DESIGNS["boundary"] = Design("y ~ x * t", on_the_boundary, "binomial(log)")
# The runs of each design. Those that cost over ten times the others get few.
POOLS = {
    "mean models": dict.fromkeys(TRUE_MODELS, 52) | {"rough-surface": 12},
    "uneven designs": dict.fromkeys([*DOMINATED, *MANY_LEVELS, "boundary"], 119)
    | {"confounded-districts": 8, "crossed-levels": 8},
    "nested models and other losses": dict.fromkeys(
        ["nested-smooths", "nested-overdispersed", "quantile-linear", "huber", "own-class"], 240
    ),
    "ml terms": dict.fromkeys(["variable-smooth", "partially-linear", "modifier-constant"], 120),
}


def failures(z, alarm):
    """The checks that the statistics fail. Standard normal ones fail each at most that often."""
    n = len(z)
    most_mean = norm.isf(alarm) / np.sqrt(n)
    least_sd, most_sd = np.sqrt(chi2.ppf([alarm, 1 - alarm], n - 1) / (n - 1))
    passed = {
        "rate": np.sum(z > CRITICAL) <= binom.isf(alarm, n, 0.05),
        "mean": -most_mean - SLACK <= z.mean() <= most_mean,
        "sd": least_sd - SLACK <= z.std(ddof=1) <= most_sd,
    }
    return [check for check, held in passed.items() if not held]


def statistics(name, runs):
    results = [DESIGNS[name].test(FIRST_SEED + i, n_splits=1) for i in range(runs)]
    z, pvalues = np.transpose([(result.statistic, result.pvalue) for result in results])
    np.testing.assert_allclose(pvalues, norm.sf(z), rtol=1e-5)
    return z


def described(name, z):
    rate, mean, sd = np.mean(z > CRITICAL), z.mean(), z.std(ddof=1)
    return f"{name}: {rate:.1%} of {len(z)} rejected, mean {mean:+.3f}, sd {sd:.3f}"


@pytest.mark.parametrize("pool", POOLS)
def test_one_split_is_standard_normal(pool):
    samples = {name: statistics(name, runs) for name, runs in POOLS[pool].items()}
    # A design's own checks catch a gross fault that its pool would dilute. With 52, 120 and 240
    # runs, the count alone has power 0.9 against a level of 29%, 20% and 14%.
    failed = {name: failures(z, DESIGN_ALARM) for name, z in samples.items()}
    samples[pool] = np.concatenate(list(samples.values()))
    failed[pool] = failures(samples[pool], POOL_ALARM)
    print(*(described(name, z) for name, z in samples.items()), sep="\n")
    assert {name: checks for name, checks in failed.items() if checks} == {}


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize(
    ("mean", "sd", "least", "most"),
    [(0, 1, 0, 0.015), (SHIFT, 1, 0.9, 1), (0, INFLATION, 0.9, 1)],
    ids=["5%", "shifted to 8%", "inflated to 8%"],
)
def test_the_checks_pass_five_percent_and_fail_eight(pool, mean, sd, least, most):
    samples = np.random.default_rng(0).normal(mean, sd, (500, sum(POOLS[pool].values())))
    assert least <= np.mean([bool(failures(z, POOL_ALARM)) for z in samples]) <= most


def test_the_count_fails_eight_percent_that_the_moments_miss():
    z = norm.ppf((np.arange(1200) + 0.5) / 1200)
    assert failures(z, POOL_ALARM) == []
    z[-96:] = z[-96:].clip(CRITICAL + 0.01)
    assert failures(z, POOL_ALARM) == ["rate"]
