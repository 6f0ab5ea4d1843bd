"""Many points at once, by grids and strips, against a few at a time by plain sums."""

import numpy as np
import pandas as pd
import pytest

import semifit as sf
from semifit.local import exact


def draw(n, d, seed=0, **changes):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((n, d)), columns=list("abcd"[:d])).assign(
        e=rng.normal(size=n), w=rng.uniform(0.5, 2, n)
    )
    data = data.assign(**changes)
    return data.assign(y=np.sin(3 * data.iloc[:, :d]).sum(axis=1) + data.e)


def formula(d):
    return f"y ~ {' + '.join('abcd'[:d])}"


@pytest.fixture
def pairs(monkeypatch):
    """How many pairs of point and row each call of the exact sums looks at."""
    counts, original = [], exact._apply

    def counted(*arguments):
        counts.append((arguments[8] - arguments[7]).sum())
        original(*arguments)

    monkeypatch.setattr(exact, "_apply", counted)
    return counts


CASES = {
    "two": (2, {"bandwidth": 0.2}, {}),
    "three": (3, {"bandwidth": 0.35}, {}),
    "four": (4, {"bandwidth": 0.6}, {}),
    "cubic": (2, {"bandwidth": 0.3, "degree": 3, "kernel": "tricube"}, {}),
    "constant": (2, {"bandwidth": 0.2, "degree": 0, "kernel": "triangular"}, {}),
    "uniform": (2, {"bandwidth": 0.5, "kernel": "uniform"}, {}),
    "idle": (2, {"bandwidth": [0.1, 1e7], "degree": 2}, {}),
    "binary": (2, {"bandwidth": 0.2}, {"b": lambda d: d.b.round()}),
    "uneven doses": (2, {"bandwidth": 0.2}, {"b": lambda d: np.log(1 + (4 * d.b) // 1) / 1.5}),
    "far from zero": (2, {"bandwidth": 0.2}, {"a": lambda d: d.a + 1e6}),
    "cauchy": (2, {"bandwidth": 0.2}, {"e": lambda d: np.tan(np.pi * (d.w - 1.25) / 1.5)}),
    "outlier": (2, {"bandwidth": 0.2}, {"e": lambda d: d.e + 1e9 * (d.index == 500)}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_grid_against_exact_sums(case, pairs):
    d, options, changes = CASES[case]
    data = draw(20_000, d, **changes)
    fit = sf.local_polynomial(formula(d), data, weights="w", **options)
    squares = (data.e.to_numpy()[fit.sample.order, None]) ** 2
    vectors, some = (fit.sample.y[:, None], squares), slice(None, None, 100)
    many = fit.windows.apply(fit.sample.x, *vectors)[some]
    assert sum(pairs) < 200 * len(data)
    estimate, variance = fit.windows.apply(fit.sample.x[some], *vectors).T
    errors = (many[:, 0] - estimate) / np.sqrt(variance)
    assert errors.std() < (0.08 if d == 4 or case == "uniform" else 0.03)
    np.testing.assert_allclose(many[:, 1], variance, rtol=0.1)


def test_the_grid_reproduces_a_polynomial():
    data = draw(20_000, 2).assign(y=lambda d: 5 * d.a**2 - d.a * d.b)
    fit = sf.local_polynomial("y ~ a + b", data, degree=2, bandwidth=0.2)
    np.testing.assert_allclose(fit.fittedvalues, data.y, atol=1e-8)


@pytest.mark.parametrize("d", [2, 3, 4])
def test_strips_find_the_rows_of_narrow_windows(d, pairs):
    data = draw(4000, d)
    fit = sf.local_polynomial(formula(d), data, bandwidth=(3 / 4000) ** (1 / d))
    many = fit.fittedvalues
    assert sum(pairs) < 200 * len(data)
    np.testing.assert_allclose(many[:200], fit.predict(data.head(200)), atol=1e-7)


def test_a_gap_has_no_estimate_on_the_grid():
    data = draw(30_000, 2)
    fit = sf.local_polynomial("y ~ a + b", data[abs(data.a - 0.5) > 0.2], bandwidth=0.15)
    with pytest.warns(sf.SemifitWarning, match="No estimate"):
        missing = np.isnan(fit.predict(data))
    assert missing[abs(data.a - 0.5) < 0.05].all()
    assert not missing[abs(data.a - 0.5) > 0.06].any()


def test_the_outriggers_intervals_take_linear_time(pairs):
    data = draw(6000, 2, e=np.random.default_rng(1).standard_t(2, 6000))
    fit = sf.outrigger("y ~ a + b", data, bandwidth=0.4, rng=0)
    assert fit.efficiency > 1.2
    pairs.clear()
    many = fit.conf_int()[:200]
    assert sum(pairs) < 300 * len(data)
    few = fit.conf_int(data.head(200))
    assert np.max(np.abs(many - few) / np.diff(few) * 4) < 0.05
