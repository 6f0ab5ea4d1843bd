"""What changes with many rows: unstored bases, a subsample for the sign flips, bounded memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import semifit as sf
from benchmarks.designs.design import frame
from benchmarks.designs.true_large import TRUE_LARGE
from semifit.classes.splines import terms
from semifit.classes.splines.growth import starting_space
from semifit.scoretest import replicates
from semifit.scoretest.replicates import Splitter

FORMULA = "y ~ g + s(x1, by=g) + te(x2, x3)"


def surfaces(n):
    rng = np.random.default_rng(0)
    x, g = rng.uniform(-2, 2, (3, n)), rng.choice(["a", "b"], n)
    return frame(x, g=g, y=np.sin(5 * x[0]) + x[1] * x[2] + rng.standard_normal(n))


@pytest.fixture
def flipped_rows(monkeypatch):
    """The rows and units of each call's sign flips."""
    seen, flipped = [], Splitter.flipped

    def spy(self, *arguments):
        seen.append((len(self.null.residuals), self.units.count))
        return flipped(self, *arguments)

    monkeypatch.setattr(Splitter, "flipped", spy)
    return seen


def test_unstored_columns_give_the_same_fit_and_test(monkeypatch):
    data = surfaces(700)

    def results():
        fit, test = sf.gam(FORMULA, data), sf.gof_test(FORMULA, data, n_splits=1, rng=0)
        nested = sf.compare_models("y ~ s(x2)", FORMULA, data, n_splits=1, rng=0)
        return [*fit.fittedvalues, *fit.predict(data), test.statistic, nested.statistic]

    stored = results()
    monkeypatch.setattr(terms, "_MOST_STORED_ROWS", 0)
    np.testing.assert_allclose(results(), stored, atol=1e-4)


def test_a_released_design_is_made_again():
    space = starting_space(sf.function_class(FORMULA, surfaces(200)).frame)
    first = space.design
    space.release()
    assert space.design is not first
    np.testing.assert_array_equal(space.design.matrix, first.matrix)


def test_the_subsample_grows_as_fewer_rows_carry_the_score(flipped_rows):
    rng = np.random.default_rng(1)
    x, chance = rng.normal(size=(2, 40_000)), rng.random(40_000)
    for share in (0.5, 0.03, 0.002):
        sf.gof_test("y ~ x1 + x2", frame(x, y=chance < share), family="binomial", n_splits=2, rng=0)
    common, rare, rarest = (rows for rows, _ in flipped_rows)
    assert common == 4000
    assert 0.03 * rare > 150
    assert rarest == 40_000


def test_a_subsample_keeps_enough_groups(flipped_rows):
    data = surfaces(20_000)
    for size in (5, 50):
        groups = np.arange(20_000) // size
        sf.gof_test("y ~ s(x1) + x2 * x3", data, groups=groups, n_splits=2, rng=0)
    assert flipped_rows == [(5000, 1000), (20_000, 400)]


def test_the_subsamples_reference_against_that_of_all_rows(monkeypatch):
    data = TRUE_LARGE["large-heavy-tails"].draw(0).head(9000)

    def spread():
        options = {"n_splits": 4, "n_subsamples": 600, "rng": 0, "progress": False}
        return sf.multisplit(sf.function_class("y ~ x1 + x2", data), **options).null_distribution

    thinned = spread()
    monkeypatch.setattr(replicates, "_LEAST_ROWS", 12_000)
    assert not np.array_equal(whole := spread(), thinned)
    assert thinned.std() == pytest.approx(whole.std(), rel=0.1)


@pytest.mark.parametrize("formula", ["y ~ s(x1) + s(x2) + s(x3)", "y ~ x1 + f + h"])
def test_memory_stays_under_three_kilobytes_a_row(formula):
    """The second misses an interaction of two factors, which has hundreds of features."""
    data, rng = surfaces(100_000), np.random.default_rng(2)
    f, h = rng.integers(0, 20, (2, len(data)))
    data = data.assign(f=pd.Categorical(f), h=pd.Categorical(h), y=data.y + (f == h))
    sf.gof_test(formula, data.head(2000), n_splits=1, rng=0)
    tracemalloc.start()
    result = sf.gof_test(formula, data, n_splits=1, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * len(data)
    assert {"x2:x3", "f:h"} & set(result.explain().index[:2])


def test_a_curve_among_the_few_rows_beside_a_heavy_tie_is_found():
    rng = np.random.default_rng(3)
    x = np.array([np.r_[rng.uniform(1, 3, 30), np.zeros(59_970)], rng.normal(size=60_000)])
    data = frame(x, y=rng.normal(15 * (x[0] > 0) * (x[0] - 2) ** 2))
    null = sf.function_class("y ~ x1 + I(x1 > 0) + x2", data)
    result = sf.multisplit(null, n_splits=8, n_subsamples=59, rng=0, progress=False)
    assert result.pvalue < 0.05
    assert result.explain().index[0] == "x1"
