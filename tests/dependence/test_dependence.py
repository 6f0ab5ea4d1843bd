"""Sums over dependent rows, against dense matrices."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from semifit.dependence import Correlation, Groups, Rows
from semifit.dependence.leverage import Leverage
from semifit.solvers.projector import DenseProjector

CODES = np.random.default_rng(0).permutation(np.repeat(np.arange(8), np.arange(1, 9)))
SAME = CODES[:, None] == CODES
R = 0.6 * np.eye(36) + 0.4 * SAME


def test_group_errors_are_unbiased_for_a_group_level_design():
    groups = Groups(np.repeat(np.arange(12), 4))
    x = np.random.default_rng(1).normal(size=(12, 5))[groups.codes]
    projector = DenseProjector.of(x, np.ones(48), np.zeros(5))
    root = np.linalg.cholesky(block_diag(*[np.eye(4) + 2] * 12)).T
    errors = Leverage(groups, np.ones(48), projector.retained).errors(projector.residuals(root))
    np.testing.assert_allclose((groups.sums(errors) ** 2).sum(axis=0), 4 + 2 * 16, rtol=1e-4)


@pytest.mark.parametrize(
    ("units", "same"), [(Groups(CODES), SAME), (Rows.numbering(36), np.eye(36))]
)
def test_variances_against_the_sandwich(units, same):
    terms, bins = np.random.default_rng(2).normal(size=(3, 36)), np.arange(36) % 3
    np.testing.assert_allclose(units.variance(terms), np.diag(terms @ same @ terms.T))
    binned = terms[0] * (bins == np.arange(3)[:, None])
    np.testing.assert_allclose(units.variance_by_bin(terms[0], bins), units.variance(binned))
    signs = units.multipliers(4000, np.random.default_rng(3)).astype(float)
    np.testing.assert_allclose(signs.T @ signs / 4000, same, atol=0.08)


def test_the_working_correlation_against_its_matrix():
    correlation, rng = Correlation(Groups(CODES), 0.4), np.random.default_rng(4)
    v = rng.choice([-1.0, 1.0], (3, 36))
    np.testing.assert_allclose(correlation.covariance(v, v @ v.T), v @ R @ v.T)
    np.testing.assert_allclose(
        correlation.design_effect(v, np.arange(36)), np.diag(v @ R @ v.T) / 36
    )
    probed = correlation.variance(np.full(3, 36), v @ correlation.probes(rng).T)
    np.testing.assert_allclose(probed, np.diag(v @ R @ v.T), rtol=0.25)
    whitening = correlation.whiten(np.eye(36))
    np.testing.assert_allclose(whitening @ R @ whitening.T, 0.6 * np.eye(36), atol=1e-12)


def test_the_correlation_is_estimated():
    codes, rng = np.arange(6000) // 6, np.random.default_rng(5)
    errors = rng.normal(size=1000)[codes] + rng.normal(size=6000)
    assert Groups(codes).correlation(errors).rho == pytest.approx(0.5, abs=0.04)
    assert not Rows.numbering(6000).correlation(errors)
