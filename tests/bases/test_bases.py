import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from semifit.bases.cubic import cubic_regression, cyclic_cubic
from semifit.bases.knots import _r_sample
from semifit.bases.thin_plate import thin_plate

KINDS = {
    "cr": lambda x, k: cubic_regression(x[:, None], k, None),
    "open": lambda x, k: cubic_regression(x[:, None], k, None, by_density=True),
    "tp": lambda x, k: thin_plate(x[:, None], k, 2, None),
    "cc": lambda x, k: cyclic_cubic(x[:, None], k, None),
}


def scipy_spline(marginal):
    cubic, values = marginal.evaluate, marginal.coefficients
    knots = cubic.origin + cubic.width * cubic.knots
    if cubic.cyclic:
        return CubicSpline(knots, np.vstack([values, values[:1]]), bc_type="periodic")
    return CubicSpline(knots, values, bc_type="natural")


@pytest.mark.parametrize("kind", KINDS)
def test_basis_against_scipy_splines(kind):
    x = np.random.default_rng(0).gamma(2, size=1400)
    marginal = KINDS[kind](x, 9)
    spline = scipy_spline(marginal)
    np.testing.assert_allclose(marginal(x[:, None]), spline(x), atol=1e-7)
    for end, beyond in ((x.min(), -3), (x.max(), 5)):
        expected = spline(end + beyond) if kind == "cc" else spline(end) + beyond * spline(end, 1)
        np.testing.assert_allclose(marginal(np.array([[end + beyond]]))[0], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["cr", "tp", "cc"])
def test_penalty_against_numerical_integration(kind):
    x = np.random.default_rng(1).normal(size=300)
    marginal = KINDS[kind](x, 8)
    rough = marginal.penalty > 0
    second = scipy_spline(marginal)(np.linspace(x.min(), x.max(), 200_001), 2)[:, rough]
    second /= np.sqrt(marginal.penalty[rough])
    roughness = second.T @ second
    np.testing.assert_allclose(roughness / roughness[0, 0], np.eye(6), atol=1e-4)


@pytest.mark.parametrize("kind", ["cr", "tp"])
@pytest.mark.parametrize("distinct", [1, 2, 3, 5])
def test_k_is_reduced_to_the_distinct_values(kind, distinct):
    x = np.arange(50.0) % distinct
    assert np.linalg.matrix_rank(KINDS[kind](x, 10)(x[:, None]), tol=1e-9) == distinct


def test_knots_are_drawn_as_r_draws_them():
    assert list(_r_sample(10, 10) + 1) == [9, 4, 7, 1, 2, 5, 3, 10, 6, 8]
    assert list(_r_sample(100_000, 3) + 1) == [24388, 59521, 43307]
