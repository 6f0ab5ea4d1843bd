"""The outrigger's one Newton step, against the root of its estimating equation.

With Q the polynomial basis, K the window's kernel, kappa the outrigger's and psi the score, that is

    sum K_i Q_i psi(Y_i - Q_i' theta) = gamma sum kappa_i psi(e_i - mean e),

where gamma = sum K_i Q_i / sum kappa_i, the e_i are the pilot's residuals, and kappa weights their
mean (Young, Shah and Samworth 2026). The step leaves an error of second order.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import optimize

import semifit as sf
from semifit.local.correction import NO_CORRECTION, _learn
from semifit.local.pilot import Pilot, noise_variance
from semifit.local.score import FOLDS

N, BANDWIDTH, REACH = 40_000, 0.1, 4.0
POINTS = np.linspace(-2, 2, 21)
FOLD = np.arange(N) % FOLDS
LAWS = {
    "t3": lambda rng: rng.standard_t(3, N),
    "scale mixture": lambda rng: rng.normal(size=N) * rng.choice([1, 5], N, p=[0.9, 0.1]),
    "bimodal": lambda rng: rng.choice([-1, 1], N) + rng.normal(0, 0.45, N),
    "skewed": lambda rng: rng.gamma(5, size=N) - 5,
}


@cache
def untempered(law):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, N)
    y = np.sin(x) + LAWS[law](rng)
    fit = sf.local_polynomial("y ~ x", {"x": x, "y": y}, bandwidth=BANDWIDTH)
    pilot = Pilot.of(fit.sample)
    correction = _learn(fit.sample, pilot, np.zeros(N), FOLD)
    return replace(fit, known_pilot=pilot, correction=correction, reach=REACH)


def roots(fit, starts):
    x, y, pilot = fit.sample.x[:, 0], fit.sample.y, fit.known_pilot
    (score,) = fit.correction.scores
    sd = np.sqrt(noise_variance(pilot.residuals, pilot.spread))

    def psi(errors, rows):
        return score(errors / sd[rows], FOLD[rows])[0] / sd[rows]

    def root(point, start):
        z = (x - point) / BANDWIDTH
        near, far = np.flatnonzero(np.abs(z) < 1), np.flatnonzero(np.abs(z) < REACH)
        basis = np.vander(z[near], fit.degree + 1, increasing=True)
        weighted = (1 - z[near] ** 2) * basis.T
        kappa, e = (1 - (z[far] / REACH) ** 2) ** 2, pilot.residuals[far]
        gamma = weighted.sum(axis=1) / kappa.sum()
        outrigger = gamma * (kappa @ psi(e - np.average(e, weights=kappa), far))
        found = optimize.root(
            lambda theta: weighted @ psi(y[near] - basis @ theta, near) - outrigger,
            np.r_[start, np.zeros(fit.degree)],
        )
        assert found.success
        return found.x[0]

    return np.array(list(map(root, POINTS, starts, strict=True)))


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("law", LAWS)
def test_one_step_against_the_root(law, degree):
    """In standard errors, at 21 points that include both ends of the data."""
    fit, at = untempered(law), {"x": POINTS}
    fit = replace(fit, windows=replace(fit.windows, degree=degree))
    plain = replace(fit, correction=NO_CORRECTION).predict(at)
    root, se = roots(fit, starts=plain), np.diff(fit.conf_int(at))[:, 0] / (2 * 1.96)
    misses = (np.array([fit.predict(at), plain]) - root) / se
    ours, least_squares = np.sqrt(np.mean(misses**2, axis=1))
    assert ours < 0.06
    assert np.abs(misses[0]).max() < 0.2
    assert least_squares > max(0.4, 10 * ours)
