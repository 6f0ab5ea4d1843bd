"""The kernel core, the bandwidth, and the inputs that both local fits take."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import semifit as sf
from benchmarks.designs.curves import additive, sine
from semifit.local.polynomial import KERNELS

ROOT = Path(__file__).parents[2]
BOTH = [sf.local_polynomial, lambda *args, **options: sf.outrigger(*args, rng=1, **options)]
AT = {"x": [-2.0, -0.3, 1.0]}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 4), st.integers(0, 3), st.sampled_from(list(KERNELS)), st.integers(0, 99))
def test_against_direct_weighted_least_squares(d, degree, kernel, seed):
    rng, names = np.random.default_rng(seed), list("abcd"[:d])
    x, y, weights = rng.uniform(0, 1, (1500, d)), rng.normal(size=1500), rng.uniform(0.5, 2, 1500)
    bandwidth = rng.uniform(0.2, 0.25, d) * d
    points = np.vstack([rng.uniform(0.2, 0.8, (2, d)), np.r_[0, np.full(d - 1, 0.5)]])
    powers = np.array([p for p in itertools.product(range(4), repeat=d) if sum(p) <= degree])
    expected = []
    for point in points:
        offsets, (inner, outer) = (x - point) / bandwidth, KERNELS[kernel]
        r = np.linalg.norm(offsets, axis=1)
        root = np.sqrt(weights * (r < 1) * np.abs(1 - r**inner) ** outer)
        basis = np.prod(offsets[:, None, :] ** powers, axis=2)
        expected.append(np.linalg.lstsq(basis * root[:, None], y * root)[0][0])
    data = pd.DataFrame(x, columns=names).assign(y=y)
    options = {"degree": degree, "bandwidth": bandwidth, "kernel": kernel, "weights": weights}
    fit = sf.local_polynomial("y ~ .", data, **options)
    np.testing.assert_allclose(fit.predict(pd.DataFrame(points, columns=names)), expected, 0, 1e-10)


def test_against_locfit():
    data, cases = (pd.read_csv(ROOT / p) for p in ("data/mcycle.csv", "tests/recorded/locfit.csv"))
    kernels = {"epan": "epanechnikov", "tcub": "tricube", "tria": "triangular"}
    for (degree, kernel), rows in cases.groupby(["degree", "kernel"]):
        options = {"degree": degree, "bandwidth": 9, "kernel": kernels[kernel]}
        fit = sf.local_polynomial("accel ~ times", data, **options)
        np.testing.assert_allclose(fit.predict(rows), rows.fit, atol=1e-7)


def test_interpolation_of_many_points_against_exact_ones():
    data = additive("normal", n=30_000).draw(0)
    fit = sf.local_polynomial("y ~ x", data, bandwidth=0.3)
    error = np.diff(fit.conf_int(data.head(200)), axis=1)[:, 0] / 4
    assert 0 < np.max(np.abs(fit.fittedvalues[:200] - fit.predict(data.head(200))) / error) < 0.05


def test_bandwidth_against_the_asymptotic_optimum():
    optimum = (15 * 4 / (8000 * (np.pi / 2) ** 4 / 2)) ** 0.2
    chosen = sf.local_polynomial("y ~ x", additive("normal", n=8000).draw(0)).bandwidth
    assert chosen == pytest.approx(optimum, rel=0.25)


def test_an_idle_covariate_gets_a_wide_bandwidth():
    data = additive("normal").draw(0).assign(z=np.random.default_rng(1).uniform(-2, 2, 2000))
    x, z = sf.local_polynomial("y ~ x + z", data).bandwidth
    assert z > 3 * x


@pytest.mark.parametrize("method", BOTH)
@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.sort_values("x"),
        lambda d: d.sort_values("y"),
        lambda d: pd.concat([d.head(2).assign(x=np.nan), d, d.head(3).assign(w=0, y=99)]),
        lambda d: d.convert_dtypes().assign(other="text"),
        pl.from_pandas,
    ],
)
def test_order_gaps_and_dtypes_change_nothing(method, change):
    data = additive("t3", n=500).draw(0).assign(w=1.0)
    expected = method("y ~ x", data).predict(AT)
    np.testing.assert_allclose(method("y ~ x", change(data), weights="w").predict(AT), expected)


@pytest.mark.parametrize("method", BOTH)
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_change_nothing(method, scale, shift):
    data = additive("skewed", n=500).draw(0)
    moved = method("y ~ x", data * scale + shift).conf_int(pd.DataFrame(AT) * scale + shift)
    np.testing.assert_allclose((moved - shift) / scale, method("y ~ x", data).conf_int(AT), 0, 1e-4)


@pytest.mark.parametrize("method", BOTH)
def test_gaps_and_outside_give_nan_with_one_warning(method):
    data = additive("t3").draw(0).query("abs(x) > 0.5")
    with pytest.warns(sf.SemifitWarning, match="2 of the 4 points") as caught:
        values = method("y ~ x", data, bandwidth=0.3).predict({"x": [0, 1, 2.25, np.nan]})
    assert len(caught) == 1
    assert np.isnan(values).tolist() == [True, False, True, True]


@pytest.mark.parametrize("method", BOTH)
@pytest.mark.parametrize("bandwidth", [None, 0.6])
def test_tied_covariates_give_sensible_estimates(method, bandwidth):
    data = additive("t3").draw(0).round({"x": 0})
    means = data.groupby("x").y.mean()
    fit = method("y ~ x", data, degree=3, bandwidth=bandwidth)
    np.testing.assert_allclose(fit.predict({"x": means.index}), means, atol=0.15)


@pytest.mark.parametrize("method", BOTH)
def test_a_transform_is_the_covariate_and_results_can_be_shown(method):
    data = additive("t3", n=400).draw(0).eval("p = exp(x)")
    fit = pickle.loads(pickle.dumps(method("y ~ log(p)", data)))
    np.testing.assert_allclose(fit.fittedvalues, method("y ~ x", data).predict(data), atol=1e-6)
    assert np.mean((fit.fittedvalues - sine(data[["x"]].to_numpy())) ** 2) < 0.05
    assert f"{fit.bandwidth:.4g} in log(p)" in str(fit.summary())
    figure = fit.plot()
    assert figure.axes[0].get_xlabel() == "log(p)"
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1", {}, "1 to 4 covariates"),
        ("y ~ x + g", {}, "`g` is text"),
        ("y ~ k", {}, "`k` is constant"),
        ("y ~ x + offset(k)", {}, "no offset"),
        ("y ~ x", {"degree": 4}, "`degree`"),
        ("y ~ x", {"bandwidth": 0}, "`bandwidth`"),
        ("y ~ x", {"bandwidth": [1, 2]}, "`bandwidth`"),
        ("y ~ x", {"kernel": "epanechnikoff"}, "Did you mean"),
        ("y ~ x", {"reach": 1}, "`reach`"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.outrigger(formula, additive("t3", n=60).draw(0).assign(g="a", k=1), **options)


@pytest.mark.parametrize("method", BOTH)
def test_far_values_do_not_spoil_the_rest(method):
    data, at = additive("t3", n=600).draw(0), {"x": [-1.5]}
    clean, far = method("y ~ x", data), data.index == data.x.idxmax()
    assert (
        method("y ~ x", data.assign(x=data.x.mask(far, 999_999))).bandwidth < 2.5 * clean.bandwidth
    )
    spoiled = method("y ~ x", data.assign(y=data.y.mask(far, 9999)), bandwidth=clean.bandwidth)
    np.testing.assert_allclose(spoiled.conf_int(at), clean.conf_int(at), atol=0.15)


def test_bandwidth_for_distant_clusters():
    u, noise = np.random.default_rng(0).random((2, 1000))
    data = {"x": u + 1000 * (np.arange(1000) % 2), "y": np.sin(12 * u) + noise}
    assert sf.local_polynomial("y ~ x", data).bandwidth < 0.2


def test_other_spellings_of_responses_and_bandwidths():
    data = additive("normal", n=300).draw(0).eval("k = 1 * (y > 0)").assign(z=np.arange(300) % 7)
    data = data.assign(said=np.where(data.k, "yes", "no"), day=pd.to_datetime(data.x, unit="D"))
    expected = sf.local_polynomial("k ~ x + z", data, bandwidth=[0.5, 3]).fittedvalues
    for response in ("said", "cbind(k, 1 - k)"):
        fit = sf.outrigger(f"{response} ~ x + z", data, bandwidth=pd.Series({"z": 3, "x": 0.5}))
        np.testing.assert_allclose(fit.fittedvalues, expected)
    assert sf.local_polynomial("y ~ day", data, bandwidth=np.timedelta64(12, "h")).bandwidth == 0.5
