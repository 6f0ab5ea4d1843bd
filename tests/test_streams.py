"""Every draw descends from the call's `rng`, on streams that a user's own do not share."""

from pathlib import Path

import numpy as np
import pytest

import semifit as sf
from semifit import streams


def test_the_source_makes_generators_in_one_place():
    package = Path(sf.__file__).parent
    makers = {
        path.name
        for path in package.rglob("*.py")
        for line in path.read_text("utf-8").splitlines()
        if "default_rng(" in line and ">>>" not in line
    }
    assert makers == {"streams.py"}


def test_streams_differ_from_a_users_and_from_each_other():
    user = np.random.default_rng(0)
    ours = [streams.stream(0, "splits"), streams.stream(0, "splits", 0), streams.stream(0, "signs")]
    firsts = [each.random() for each in (user, *user.spawn(200), *ours)]
    assert len(set(firsts)) == len(firsts)


@pytest.mark.parametrize("seed", [0, 1])
def test_data_from_the_same_seed_do_not_correlate_with_the_jitter(seed):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(size=2000), rng.normal(size=2000)
    data = {"x": x, "z": z, "y": np.round(2 * z + rng.normal(size=2000))}
    options = {"covariates": ["x", "z"], "family": "quantile(0.5)", "n_splits": 4}
    assert sf.gof_test("y ~ z", data, rng=seed, **options).statistic < 2


def test_the_fit_of_an_ml_term_follows_rng(monkeypatch, data):
    seeds, make = set(), np.random.SeedSequence
    monkeypatch.setattr(
        np.random, "SeedSequence", lambda seed, **key: seeds.add(seed) or make(seed, **key)
    )
    sf.gof_test("y ~ w + ml(x, z)", data, n_splits=2, rng=7)
    assert seeds - {streams.FIXED} == {7}
