import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from semifit.dependence import Correlation, Rows
from semifit.hunters import catalogue
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.features import Features
from semifit.hunters.forest import Forest
from semifit.hunters.portfolio import Portfolio
from semifit.hunters.regressor import Regressor
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates, polynomials
from semifit.solvers.projector import DenseProjector

N = 1000
HALF = np.arange(N // 2)


def portfolio(task, n_trees):
    return Portfolio.prepare(task, Dictionary.prepare(task), (), n_trees)


def task_on(x, root_weights=None):
    root_weights = (
        np.ones(N) if root_weights is None else root_weights / np.sqrt(np.mean(root_weights**2))
    )
    projector = DenseProjector.of(np.ones((N, 1)), root_weights, np.zeros(1))
    covariates = Covariates(x, np.arange(len(x)))
    return Task(
        covariates,
        root_weights.astype(np.float32),
        None,
        np.ones(N),
        Correlation(Rows.numbering(N), 0.0),
        projector,
        frozenset(),
        seed=0,
    )


def held_out_correlation(hunter, signal, rng, root_weights=1):
    residuals = (root_weights * signal + rng.standard_normal(N)).astype(np.float32)
    hunted = hunter(residuals[None, HALF], HALF, rng)[0]
    return np.corrcoef(hunted[N // 2 :], signal[N // 2 :])[0, 1]


def test_polynomials_are_orthonormal_up_to_the_distinct_values():
    rng = np.random.default_rng(0)
    u, weights = np.array([rng.uniform(-1, 1, 200), rng.integers(-1, 2, 200)]), rng.random(200)
    for values, count in zip(polynomials(u, weights, 5), (5, 2), strict=True):
        gram = values * weights @ values.T / weights.sum()
        np.testing.assert_allclose(gram, np.diag(np.arange(5) < count), atol=1e-5)


def test_products_against_numpy():
    rng = np.random.default_rng(1)
    table, codes = rng.normal(size=(50, 6)), rng.integers(0, 50, (4, 500))
    table[:, 0] = 1
    columns, slots = rng.integers(0, 4, (3000, 3)), rng.integers(0, 6, (3000, 3))
    features = Features.of(table, codes, columns, slots)
    values = table[codes[columns], slots[..., None]].prod(axis=1)
    rows, scores = rng.permutation(500)[:301], rng.normal(size=(2, 301))
    weights = rng.normal(size=(3000, 2))
    np.testing.assert_allclose(features.sums(scores, rows), values[:, rows] @ scores.T, atol=1e-3)
    np.testing.assert_allclose(features.combined(weights), weights.T @ values, atol=1e-3)


def test_features_of_binned_ranks_against_those_of_exact_ranks(monkeypatch):
    rng = np.random.default_rng(2)
    task = task_on(np.array([rng.normal(size=N), rng.integers(0, 3, N), rng.random(N) < 0.01]))
    exact = catalogue.catalogue(task).features
    monkeypatch.setattr(catalogue, "_CELLS", N - 1)
    binned = catalogue.catalogue(task).features
    every = np.eye(len(exact))
    np.testing.assert_allclose(binned.combined(every).std(1), exact.combined(every).std(1), 0.03)
    assert np.std(binned.combined(every) - exact.combined(every)) < 0.02


@pytest.mark.parametrize("p", [4, 60])
def test_the_portfolio_finds_a_pure_interaction(p):
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, (p, N))
    assert held_out_correlation(portfolio(task_on(x), 8), x[1] * x[-1], rng) > 0.9


def test_the_forest_takes_over_where_the_dictionary_is_blunt():
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, (4, N))
    box = 8.0 * (x > -0.5).all(axis=0)
    task = task_on(x)
    smooth = held_out_correlation(
        lambda r, rows, _: Dictionary.prepare(task)(r / r.std(), rows)[0], box, rng
    )
    assert held_out_correlation(portfolio(task, 32), box, rng) > max(smooth + 0.1, 0.9)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda task: Forest.prepare(task, 16),
        lambda task: Regressor.prepare(task, RandomForestRegressor(20, min_samples_leaf=20)),
    ],
)
def test_hunts_are_weighted(prepare):
    rng = np.random.default_rng(4)
    x, root_weights = rng.uniform(-1, 1, (3, N)), np.where(rng.random(N) < 0.5, 1, 0.01)
    assert (
        held_out_correlation(prepare(task_on(x, root_weights)), np.sign(x[0]), rng, root_weights)
        > 0.85
    )


def test_forest_predictions_on_the_hunting_rows_are_out_of_bag():
    rng = np.random.default_rng(5)
    forest = Forest.prepare(task_on(rng.uniform(-1, 1, (3, N))), 8)
    noise = rng.standard_normal((50, len(HALF))).astype(np.float32)
    assert abs(np.corrcoef(forest(noise, HALF, rng)[:, HALF].ravel(), noise.ravel())[0, 1]) < 0.03


def test_a_replicate_does_not_depend_on_its_batch():
    rng = np.random.default_rng(6)
    hunter = portfolio(task_on(rng.uniform(-1, 1, (4, N))), 6)
    noise = rng.standard_normal((5, len(HALF))).astype(np.float32)
    together, alone = (hunter(r, HALF, np.random.default_rng(7))[-1] for r in (noise, noise[-1:]))
    np.testing.assert_allclose(together, alone, atol=1e-3)
