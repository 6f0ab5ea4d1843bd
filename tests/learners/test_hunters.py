import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from semifit.learners.dictionary import Dictionary
from semifit.learners.features import polynomials, products
from semifit.learners.forest import Forest
from semifit.learners.portfolio import Portfolio
from semifit.learners.regressor import Regressor
from semifit.learners.task import Covariates, Task
from semifit.splines.smoother import Smoother

N = 1000
HALF = np.arange(N // 2)


def portfolio(task, n_trees):
    return Portfolio.prepare(task, Dictionary.prepare(task), n_trees)


def task_on(x, scale=None):
    scale = np.ones(N) if scale is None else scale / np.sqrt(np.mean(scale**2))
    smoother = Smoother(scale[:, None], np.zeros(1))
    covariates = Covariates(x, np.arange(len(x)))
    return Task(
        covariates,
        scale.astype(np.float32),
        None,
        np.ones(N),
        np.arange(N),
        0,
        smoother,
        frozenset(),
    )


def held_out_correlation(hunter, signal, rng, scale=1):
    residuals = (scale * signal + rng.standard_normal(N)).astype(np.float32)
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
    base, factors = rng.normal(size=(6, 500)).astype(np.float32), rng.integers(0, 6, (3000, 3))
    rows = rng.permutation(500)[:301]
    made = np.hstack([chunk.copy() for _, chunk in products(base, factors, rows)])
    np.testing.assert_allclose(made, base[factors].prod(axis=1)[:, rows], rtol=1e-5)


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
    x, scale = rng.uniform(-1, 1, (3, N)), np.where(rng.random(N) < 0.5, 1, 0.01)
    assert held_out_correlation(prepare(task_on(x, scale)), np.sign(x[0]), rng, scale) > 0.85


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
