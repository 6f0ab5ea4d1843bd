"""The statistic against its formula, and small seeded versions of the studies in benchmarks/."""

import numpy as np
import pytest
from scipy import stats

import semifit as sf
from benchmarks.designs.true_models import TRUE_MODELS
from benchmarks.designs.wrong_models import FIRST
from semifit.dependence import Rows
from semifit.scoretest import split
from semifit.scoretest.working import Working
from semifit.solvers.projector import DenseProjector


@pytest.mark.parametrize("noise", [0, 10])
def test_statistic_against_its_formula(noise):
    rng = np.random.default_rng(0)
    x, (y, h) = rng.normal(size=(50, 6)), rng.normal(size=(2, 50))
    x[0] *= 4
    y[0], h[0] = y[0] * noise, 5
    penalty = np.array([0, 0, 1, 5, 20, 80.0])
    rest = np.eye(50) - x @ np.linalg.solve(x.T @ x + np.diag(penalty), x.T)
    r, g, c = rest @ y, rest @ rest @ h, np.diag(rest @ rest)
    half = Working(y, np.ones(50), DenseProjector.of(x, np.ones(50), penalty), Rows.numbering(50))
    hidden = np.sum(g**2 * (1 / c - 1) * (r**2 / c - r @ r / c.sum()))
    expected = r @ rest @ h / np.sqrt(np.sum(g**2 * r**2 / c) + max(hidden, 0))
    assert split.test(half, y[None], h[None]).statistics[0] == pytest.approx(expected, rel=1e-4)


def test_sign_flips_give_uniform_pvalues():
    results = [TRUE_MODELS["small"].test(seed, n_splits=3, n_jobs=1) for seed in range(5000, 5050)]
    assert stats.kstest([result.pvalue for result in results], "uniform").pvalue > 0.01


def test_subsamples_give_uniform_pvalues():
    """Half of the rows is `gof_test`'s own size. `multisplit` can ask for fewer subsamples."""
    design = TRUE_MODELS["small"]
    options = {"n_splits": 3, "subsample_size": 50, "n_subsamples": 39, "n_jobs": 1}

    def pvalue(seed):
        null = sf.function_class(design.formula, design.draw(seed))
        return sf.multisplit(null, rng=seed + 10**6, progress=False, **options).pvalue

    assert stats.kstest([pvalue(seed) for seed in range(5000, 5050)], "uniform").pvalue > 0.01


@pytest.mark.parametrize("name", ["product-5", "bump-12", "ridge", "binary-xor"])
def test_the_default_has_power(name):
    assert sum(FIRST[name].test(seed).pvalue <= 0.05 for seed in range(5000, 5005)) >= 4


def test_the_pvalue_barely_depends_on_the_seed(data):
    z = [stats.norm.isf(sf.gof_test("y ~ s(x) + z + g", data, rng=i).pvalue) for i in range(8)]
    assert np.std(z, ddof=1) < 0.35


def test_a_written_k_is_part_of_the_hypothesis():
    rough = TRUE_MODELS["rough-curve"].draw(5000)
    null = sf.function_class("y ~ s(x1) + s(x2) + s(x3)", rough)
    for model in (null, null.fit()):
        result = sf.gof_test(model, n_splits=1, rng=0)
        assert result.pvalue > 0.05
        assert dict(result.hypothesis.basis_sizes)["s(x2)"][0] > 20
    assert sf.gof_test("y ~ s(x1, k=6) + s(x2) + s(x3)", rough, n_splits=1, rng=0).pvalue < 1e-6


def test_a_curve_is_found_in_a_linear_term(data):
    assert sf.gof_test("y ~ x", data, rng=0).pvalue < 0.01


def test_covariates_set_what_the_hunt_sees(data):
    assert sf.gof_test("y ~ s(x)", data, covariates=["x", "z"], rng=0).pvalue < 0.001
    assert sf.gof_test("y ~ x + z + g", data, covariates=["z"], rng=0).pvalue > 0.05


def test_rare_events_do_not_make_a_basis_grow():
    results = [TRUE_MODELS["rare-events"].test(seed, n_splits=1) for seed in range(5000, 5010)]
    assert max(k for result in results for _, (k,) in result.hypothesis.basis_sizes) < 30


def test_group_effects_do_not_make_a_curve_rough():
    results = [TRUE_MODELS["groups"].test(seed, n_splits=1) for seed in range(5000, 5010)]
    assert np.median([dict(r.hypothesis.basis_sizes)["s(x2)"][0] for r in results]) <= 10


def test_groups_undo_the_copying_of_rows():
    design = TRUE_MODELS["small"]
    copied = [design.draw(seed).loc[np.repeat(range(100), 4)].reset_index() for seed in range(20)]
    grouped = [sf.gof_test(design.formula, d, groups="index", n_splits=1, rng=0) for d in copied]
    assert abs(np.mean([result.statistic for result in grouped])) < 0.7
    with pytest.warns(sf.SemifitWarning, match="groups="):
        assert sf.gof_test(design.formula, copied[0], n_splits=1).nobs == 400
