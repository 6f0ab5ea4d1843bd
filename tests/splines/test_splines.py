import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

from semifit.splines.bases import spline_basis
from semifit.splines.design import Design, orthonormalise
from semifit.splines.reml import Problem
from semifit.splines.smoother import Smoother


@pytest.mark.parametrize("kind", ["cr", "tp", "open"])
def test_basis_against_scipy_natural_splines(kind):
    x = np.random.default_rng(0).gamma(2, size=400)
    basis, columns = spline_basis(x, 9, kind)
    spline = CubicSpline(basis.origin + basis.width * basis.knots, basis.values, bc_type="natural")
    np.testing.assert_allclose(columns, spline(x), atol=1e-8)
    for end, beyond in ((x.min(), -3), (x.max(), 5)):
        line = spline(end) + beyond * spline(end, 1)
        np.testing.assert_allclose(basis(np.array([end + beyond]))[0], line, atol=1e-5)


@pytest.mark.parametrize("kind", ["cr", "tp"])
def test_penalty_against_numerical_integration(kind):
    basis, _ = spline_basis(np.random.default_rng(1).normal(size=300), 8, kind)
    second = CubicSpline(basis.knots, basis.values[:, 1:], bc_type="natural")(
        np.linspace(0, 1, 200_001), 2
    )
    roughness = second.T @ second / np.sqrt(np.outer(basis.penalty, basis.penalty))
    np.testing.assert_allclose(roughness / roughness[0, 0], np.eye(6), atol=1e-4)


@pytest.mark.parametrize("distinct", [1, 2, 3, 5])
def test_k_is_reduced_to_the_distinct_values(distinct):
    _, columns = spline_basis(np.arange(50.0) % distinct, 10, "tp")
    assert np.linalg.matrix_rank(columns, tol=1e-9) == distinct - 1


@pytest.mark.parametrize("scale", [None, 0.3])
def test_reml_against_the_mixed_model_likelihood(scale):
    rng = np.random.default_rng(2)
    x, weights = rng.uniform(-2, 2, (2, 80)), rng.uniform(0.5, 2, 80)
    y = np.sin(2 * x[0]) + x[1] ** 2 / 2 + 0.5 * rng.standard_normal(80)
    (a, first), (b, second) = (spline_basis(row, 8, "cr") for row in x)
    free = np.column_stack([np.ones(80), first[:, 0], second[:, 0]])
    curved, penalty = np.hstack([first[:, 1:], second[:, 1:]]), np.append(a.penalty, b.penalty)
    contrasts = np.linalg.qr(free, mode="complete")[0][:, 3:]

    def deviance(rho):
        prior = curved / (penalty * np.repeat(np.exp(rho), 6)) @ curved.T
        covariance = contrasts.T @ (np.diag(1 / weights) + prior) @ contrasts
        quadratic = y @ contrasts @ np.linalg.solve(covariance, y @ contrasts)
        fit = quadratic / scale if scale else 77 * np.log(quadratic)
        return np.linalg.slogdet(covariance)[1] + fit

    design = Design(np.hstack([free, curved]), penalty, np.array([6, 6]))
    solution = Problem(design, y, weights, scale).solve()
    np.testing.assert_allclose(solution.log_smoothing, minimize(deviance, [0, 0]).x, atol=1e-3)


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
    smoother = Smoother(x, penalty)
    np.testing.assert_allclose(smoother.residuals(np.eye(30)), rest, atol=1e-6)
    np.testing.assert_allclose(smoother.retained(smoother.root), np.diag(rest @ rest), atol=1e-6)
