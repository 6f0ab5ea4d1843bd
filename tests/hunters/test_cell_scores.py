import numpy as np
import pytest

from semifit.hunters.cell_scores import _log_factors, _tally


def tallied(codes, units, residuals, multiplier):
    data = (
        codes[None].astype(np.uint32),
        multiplier[None].astype(np.float32),
        np.ones(len(codes), np.float32),
        units,
        np.arange(len(codes)),
    )
    return _tally(data, np.array([0, 0, codes.max() + 1, 0]), residuals.astype(np.float32))


def test_sums_by_cell_and_unit_against_a_table():
    rng = np.random.default_rng(0)
    codes, units = rng.integers(0, 7, 200), np.sort(rng.integers(0, 40, 200))
    residuals, multiplier = rng.normal(size=(200, 3)), rng.normal(size=200)
    table = np.zeros((7, 40, 3))
    np.add.at(table, (codes, units), residuals * multiplier[:, None])
    sums, mass, members = tallied(codes, units, residuals, multiplier)
    np.testing.assert_allclose(sums, [(table**k).sum(axis=1) for k in (1, 2, 4)], 1e-4, 1e-4)
    np.testing.assert_allclose(mass, np.bincount(codes, multiplier**2), 1e-5)
    assert members.tolist() == np.count_nonzero(table[..., 0], axis=1).tolist()


@pytest.mark.parametrize("noise", ["normal", "rare events", "heavy tails", "groups"])
def test_noise_is_seldom_evidence(noise):
    rng, units = np.random.default_rng(1), np.arange(1000) // (4 if noise == "groups" else 1)
    draws = {
        "rare events": rng.random((1000, 400)) < 0.02,
        "heavy tails": rng.standard_t(2.5, (1000, 400)),
    }
    errors = draws.get(noise, rng.normal(size=(1000, 400)))[units] * 1.0
    errors = (errors - errors.mean(axis=0)) / errors.std(axis=0)
    codes = rng.integers(0, 100, 1000)[units]
    log_factors = np.logaddexp(*_log_factors(*tallied(codes, units, errors, np.ones(1000))))
    assert np.mean(log_factors > 3) < 0.03
