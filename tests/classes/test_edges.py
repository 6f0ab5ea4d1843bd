"""Fits whose means reach the edge of the family's range, or all but reach it."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import log_expit, log_ndtr, xlogy

import semifit as sf
from semifit.solvers.irls import minimise

# Each family's mean, and the range of its predictor.
WALLED = {
    "binomial(log)": (np.exp, -np.inf, 0),
    "binomial(identity)": (np.positive, 0, 1),
    "poisson(identity)": (np.positive, 0, np.inf),
    "poisson(sqrt)": (np.square, 0, np.inf),
}


def histogram():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(30, 3, 60_000), rng.normal(60, 5, 40_000), 120]
    return pd.DataFrame({"x": np.arange(200) + 0.5, "y": np.histogram(values, 200, (0, 200))[0]})


def clipped_means(family, seed, n=200):
    rng = np.random.default_rng(seed)
    x, z, t = *rng.random((2, n)), rng.integers(0, 2, n)
    mean = 1.6 * x + 0.4 * z + 0.3 * t - 0.6
    y = rng.random(n) < mean if family.startswith("binomial") else rng.poisson(5 * mean.clip(0))
    return pd.DataFrame({"x": x, "z": z, "t": t, "y": 1.0 * y})


def test_a_curve_over_empty_bins_has_the_deviance_of_mgcv():
    fit = sf.gam("y ~ s(x)", histogram(), "poisson")
    assert (fit.deviance, fit.edf) == pytest.approx((2611.83, 9.97), abs=0.1)


@pytest.mark.parametrize("right", ["x + z + t", "s(x, k=6) + z + t"])
@pytest.mark.parametrize("family", WALLED)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_maximum_on_the_boundary_against_a_constrained_optimiser(family, right, seed):
    data, (inverse, low, high) = clipped_means(family, seed), WALLED[family]
    fit, y = sf.gam(f"y ~ {right}", data, family), data.y.to_numpy()
    design = fit.space.design
    for solution, gap in ((fit.solution, 1e-4), (minimise(design, fit.objective, 0.02), 0.05)):

        def objective(b, penalty=design.scaled_penalty(solution.log_smoothing)):  # noqa: B008
            mean = inverse((design.matrix @ b).clip(low + 1e-12, high - 1e-12))
            other = xlogy(1 - y, 1 - mean) if high < np.inf else -mean
            return penalty @ b**2 - 2 * np.sum(xlogy(y, mean) + other)

        inside = LinearConstraint(design.matrix, low, high)
        best = minimize(
            objective, solution.coefficients, method="SLSQP", constraints=inside, tol=1e-10
        )
        assert inside.residual(solution.coefficients)[0].min() > 0
        assert objective(solution.coefficients) < best.fun + gap
    assert "edge of its range" in str(fit.summary()) or family == "poisson(sqrt)"


def test_a_group_with_a_risk_of_one_is_not_taken_for_separation():
    data = {"t": np.repeat([0, 1], 40), "y": np.r_[np.arange(40) % 4 == 0, np.ones(40)]}
    fit = sf.gam("y ~ t", data, "binomial(log)")
    assert np.exp(fit.params.t) == pytest.approx(4)
    assert fit.bse.t == pytest.approx(np.sqrt(0.75 / 10), rel=1e-3)


@pytest.mark.parametrize("stray", [70.5, 199.5])
def test_a_count_far_in_the_tail_counts_in_full(stray):
    """A log-quadratic Poisson fit has the histogram's first two moments."""
    x = np.arange(200) + 0.5
    y = np.round(1e5 * np.exp(-(((x - 50) / 2) ** 2) / 2)) + (x == stray)
    fit = sf.gam("y ~ x + I(x^2)", {"x": x, "y": y}, "poisson")
    powers, predictor = np.vander(x - 50, 3), fit.predict(link=True)
    np.testing.assert_allclose(fit.resid @ powers, 0, atol=1e-3)
    assert fit.deviance == pytest.approx(2 * np.sum(xlogy(y, y) - y * predictor - fit.resid))


@pytest.mark.parametrize(("link", "log_chance"), [("logit", log_expit), ("probit", log_ndtr)])
@pytest.mark.parametrize("end", [0, -1])
def test_an_outcome_all_but_ruled_out_against_direct_minimisation(link, log_chance, end):
    x = np.linspace(-1, 1, 101)
    k = np.round(5000 * np.exp(log_chance((60 if link == "logit" else 12) * x)))
    k[end] += 1 if end == 0 else -1

    def loss(b):
        return -k @ log_chance(b[0] + b[1] * x) - (5000 - k) @ log_chance(-b[0] - b[1] * x)

    fit = sf.gam("cbind(k, 5000 - k) ~ x", {"x": x, "k": k}, f"binomial({link})")
    best = minimize(loss, [0, 10], method="Nelder-Mead", tol=1e-8)
    np.testing.assert_allclose(fit.params, best.x, atol=1e-4)


def test_a_small_rate_beside_huge_counts():
    y = np.r_[np.full(50, 1e9), np.arange(50) % 10 == 0]
    fit = sf.gam("y ~ t", {"t": np.repeat([0, 1], 50), "y": y}, "poisson")
    assert fit.params.t == pytest.approx(np.log(1e-10), abs=1e-3)
    assert fit.bse.t == pytest.approx(5**-0.5, rel=0.01)


@pytest.mark.parametrize("family", ["binomial", "binomial(probit)", "quasibinomial"])
def test_a_separated_level_is_warned_of(family):
    data = clipped_means("binomial", 0).eval("y = y * t")
    with pytest.warns(sf.SemifitWarning, match="separates `y` in"):
        assert sf.gam("y ~ x + t", data, family).bse.t > 100
