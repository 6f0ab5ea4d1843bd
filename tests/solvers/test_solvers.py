import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from semifit.solvers.criteria import Gcv, Reml
from semifit.solvers.design import Design, orthonormalise
from semifit.solvers.projector import DenseProjector
from semifit.solvers.quadratic import Point, least_squares
from semifit.solvers.search import choose_smoothing


def overlapping_problem():
    """Twelve penalised columns under three penalties, of which two share columns."""
    rng = np.random.default_rng(2)
    matrix, weights = rng.normal(size=(80, 15)), rng.uniform(0.5, 2, 80)
    penalties = rng.uniform(1, 30, (3, 12))
    penalties[0, 6:] = penalties[1, :3] = penalties[1, 9:] = penalties[2, :9] = 0
    y = matrix @ rng.normal(size=15) / 3 + 0.5 * rng.standard_normal(80)
    return Design(matrix, penalties), y, weights


@pytest.mark.parametrize("scale", [None, 0.3])
def test_reml_against_the_mixed_model_likelihood(scale):
    design, y, weights = overlapping_problem()
    free, curved = np.hsplit(design.matrix, [3])
    contrasts = np.linalg.qr(free, mode="complete")[0][:, 3:]

    def deviance(rho):
        prior = curved / (np.exp(rho) @ design.penalties) @ curved.T
        covariance = contrasts.T @ (np.diag(1 / weights) + prior) @ contrasts
        quadratic = y @ contrasts @ np.linalg.solve(covariance, y @ contrasts)
        fit = quadratic / scale if scale else 77 * np.log(quadratic)
        return np.linalg.slogdet(covariance)[1] + fit

    point = choose_smoothing(least_squares(design, y, weights), Reml(scale))
    np.testing.assert_allclose(point.log_smoothing, minimize(deviance, [0, 0, 0]).x, atol=1e-3)


@pytest.mark.parametrize("scale", [None, 0.3])
@pytest.mark.parametrize("kind", [Reml, Gcv])
def test_derivatives_against_finite_differences(kind, scale):
    design, y, weights = overlapping_problem()
    quadratic = least_squares(design, y, weights)
    criterion = kind(scale, tilt=np.linspace(-2, 2, 15))

    def derivatives(rho):
        point = Point(quadratic, rho)
        return criterion.derivatives(point, np.exp(rho)[:, None] * design.penalties / point.penalty)

    rho = np.array([0.3, -1, 1.2])
    gradient, hessian = derivatives(rho)
    numeric = approx_fprime(rho, lambda r: criterion.value(Point(quadratic, r)), 1e-6)
    np.testing.assert_allclose(gradient, numeric, atol=1e-4)
    np.testing.assert_allclose(hessian, approx_fprime(rho, lambda r: derivatives(r)[0]), atol=1e-4)


def test_gram_and_row_norms_against_dense_products():
    rng = np.random.default_rng(5)
    matrix, weights = rng.normal(size=(30_000, 12)), rng.normal(size=30_000)
    design, triangle = Design(matrix, np.empty((0, 0))), np.tril(rng.normal(size=(12, 12)))
    np.testing.assert_allclose(design.gram(weights), matrix.T * weights @ matrix, atol=1e-9)
    np.testing.assert_allclose(design.row_norms(triangle), ((matrix @ triangle.T) ** 2).sum(axis=1))


def test_later_columns_are_the_aliased_ones():
    a, b = np.random.default_rng(3).normal(size=(2, 40))
    columns = np.column_stack([np.ones(40), a + 1e6, 2 * a - 1, 0 * a, b * 1e-12])
    kept, rotation = orthonormalise(columns)
    assert list(kept) == [0, 1, 4]
    rotated = columns[:, kept] @ rotation
    np.testing.assert_allclose(rotated.T @ rotated / 40, np.eye(3), atol=1e-8)


def test_smoother_against_its_matrix():
    rng = np.random.default_rng(4)
    x, penalty = rng.normal(size=(30, 5)), np.array([0, 0, 1, 10, 100.0])
    rest = np.eye(30) - x @ np.linalg.solve(x.T @ x + np.diag(penalty), x.T)
    projector = DenseProjector.of(x, np.ones(30), penalty)
    np.testing.assert_allclose(projector.residuals(np.eye(30)), rest, atol=1e-6)
    np.testing.assert_allclose(projector.retained(), np.diag(rest @ rest), atol=1e-6)


def test_a_smoother_on_rows_that_lack_a_level_against_its_matrix():
    rng = np.random.default_rng(5)
    x = np.column_stack([np.eye(3)[np.arange(90) // 30], rng.normal(size=(90, 3))])
    scale, penalty = rng.lognormal(size=90), np.array([0, 0, 0, 1, 50, np.inf])
    rows = np.arange(0, 60, 2)
    part = (x * scale[:, None])[rows][:, [0, 1, 3, 4]]
    rest = np.eye(30) - part @ np.linalg.solve(part.T @ part + np.diag([0, 0, 0.5, 25]), part.T)
    projector = DenseProjector.of(x, scale, penalty).on(rows, share=0.5)
    np.testing.assert_allclose(projector.residuals(np.eye(30)), rest, atol=1e-5)
    np.testing.assert_allclose(projector.retained(), np.diag(rest @ rest), atol=2e-3)
