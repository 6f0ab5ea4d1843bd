import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import semifit as sf

SMOOTHS = [
    "s(x, bs='cr')",
    "s(x, m=3)",
    "s(x, bs='ps')",
    "s(x, bs='cc')",
    "te(x, z)",
    "s(x) + ti(x, z, bs='tp')",
    "s(x) + s(g, bs='re') + s(z, g, bs='re')",
    "g + te(x, z, by=g, k=3)",
]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_inference_against_statsmodels_least_squares(data):
    ours, theirs = (
        sf.gam("y ~ g + x", data, weights="w"),
        smf.wls("y ~ g + x", data, weights=data.w).fit(),
    )
    for name in ("params", "bse", "pvalues", "resid", "scale", "df_resid"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)
    np.testing.assert_allclose(ours.conf_int(alpha=0.1), theirs.conf_int(0.1), rtol=1e-7)
    expected = theirs.get_prediction(data[:5], weights=np.ones(5)).conf_int()
    np.testing.assert_allclose(ours.conf_int(data[:5]), expected, rtol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "nb()"])
def test_intervals_cover_the_curve_on_average(family):
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-2, 2, 400)
        f = np.sin(2 * x)
        mean, y = {
            "gaussian": (f, f + rng.standard_normal(400)),
            "binomial": (1 / (1 + np.exp(-f)), rng.random(400) < 1 / (1 + np.exp(-f))),
            "nb()": (np.exp(f), rng.poisson(np.exp(f) * rng.gamma(2, 0.5, 400))),
        }[family]
        lower, upper = sf.gam("y ~ s(x, bs='cr')", {"x": x, "y": y}, family).conf_int({"x": x}).T
        covered.append(np.mean((lower < mean) & (mean < upper)))
    assert 0.93 < np.mean(covered) < 0.985


@pytest.mark.parametrize("right", [*SMOOTHS, "s(x, z)"])
def test_new_rows_and_pickles_give_the_fitted_values(data, right):
    fit = sf.gam(f"count ~ {right} + offset(log(w))", data, "poisson")
    copy = pickle.loads(pickle.dumps(fit))
    np.testing.assert_allclose(copy.predict(data[3:4]), fit.fittedvalues[3:4], rtol=1e-9)
    assert fit.smooth_edf.sum() + len(fit.params) == pytest.approx(fit.edf)


@pytest.mark.parametrize("right", SMOOTHS)
@settings(max_examples=4)
@given(st.floats(-9, 9), st.integers(0, 100))
def test_fit_ignores_units_and_row_order(right, log_unit, seed):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, 150))
    data = pd.DataFrame(
        {"x": x, "z": z, "g": rng.choice(list("abc"), 150), "y": np.sin(x + z) + noise / 2}
    )
    unit, order = 10**log_unit, rng.permutation(150)
    moved = data.assign(x=(x + 100) * unit, z=z / unit, y=data.y * unit).iloc[order]
    plain, other = (sf.gam(f"y ~ {right}", each).fittedvalues for each in (data, moved))
    np.testing.assert_allclose(other / unit, plain[order], atol=1e-4)


def test_a_cyclic_smooth_repeats_with_the_period_of_its_knots(data):
    fit = sf.gam("y ~ s(x, bs='cc')", data, knots={"x": [-3, 3]})
    np.testing.assert_allclose(*(fit.predict({"x": np.array([-3, 0.3]) + s}) for s in (0, 6)))


def test_the_shape_of_counts_is_recovered():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 6000)
    mean = np.exp(1 + np.sin(2 * x))
    counts = rng.poisson(mean * rng.gamma(3, 1 / 3, 6000))
    assert sf.gam("y ~ s(x)", {"x": x, "y": counts}, "nb()").family.shape == pytest.approx(
        3, rel=0.1
    )
    assert sf.gam("y ~ s(x)", {"x": x, "y": rng.poisson(mean)}, "nb()").family.shape > 100
    amounts = rng.gamma(rng.poisson(mean**0.5 / 0.5 / 2), 2 * 0.5 * mean**0.5)
    fit = sf.gam("y ~ s(x)", {"x": x, "y": amounts}, "tw()")
    assert (fit.family.shape, fit.scale) == pytest.approx((1.5, 2), rel=0.04)


def test_an_interval_that_crosses_a_reciprocal_links_pole_is_unbounded(data):
    fit = sf.gam("exp(y / 3) ~ z", data, "Gamma")
    pole = -fit.params.iloc[0] / fit.params.z
    (lower, upper), (mean,) = (
        fit.conf_int({"z": [0.99 * pole]})[0],
        fit.predict({"z": [0.99 * pole]}),
    )
    assert 0 < lower < mean < upper == np.inf


def test_memory_is_a_few_copies_of_the_design():
    x = np.random.default_rng(0).random((3, 60_000))
    data = {"a": x[0], "b": x[1], "y": x[2] < x[0]}
    sf.gam("y ~ s(a)", {name: values[:200] for name, values in data.items()}, "binomial")
    tracemalloc.start()
    fit = sf.gam("y ~ s(a) + s(b) + ti(a, b)", data, "binomial")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * fit.space.design.matrix.nbytes


def test_summary_reports_the_fit_and_keeps_names_as_text(data):
    renamed = data.rename(columns={"x": "<b>$x$"}).assign(twin=2 * data.z)
    fit = sf.gam("count ~ s(`<b>$x$`) + z + twin + g", renamed, "nb()")
    text, html = str(fit.summary()), fit.summary().as_html()
    assert f"theta = {fit.family.shape:.4g}" in text
    assert f"{fit.smooth_edf.iloc[0]:.2f}" in text
    assert f"{fit.params.gb:.5g}" in text
    assert "twin: spanned by other columns" in text
    assert "&lt;b&gt;$x$" in html
    assert not fit.plot().axes[0].title.get_parse_math()


def test_plotted_effects_add_up_to_the_predictor(data):
    fit = sf.gam("y ~ s(x) + z + g", data)
    smooth, line, _ = fit.plot().axes
    x, curve = smooth.lines[0].get_data()
    np.testing.assert_allclose(
        np.ptp(fit.predict(data.iloc[[0] * len(x)].assign(x=x)) - curve), 0, atol=1e-9
    )
    z, effect = line.lines[0].get_data()
    np.testing.assert_allclose(effect, fit.params.z * (z - data.z.mean()))


@pytest.mark.parametrize(
    "right", [*SMOOTHS, "te(x, z, w, k=3)", "te(x, g, bs=c('cr', 're'))", "ns(x, 3)"]
)
def test_every_kind_of_term_is_drawn(data, right):
    fit = sf.gam(f"y ~ {right}", data)
    figure = fit.plot()
    figure.canvas.draw()
    titles = [axes.get_title() for axes in figure.axes if axes.get_title()]
    assert [title.split(", edf")[0] for title in titles][: len(fit.smooth_edf)] == list(
        fit.smooth_edf.index
    )
    assert titles


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ s(x)", {"method": "ML"}, "'ML' is not supported"),
        ("count ~ s(x)", {"family": "nb()", "method": "GCV.Cp"}, "needs `method"),
        ("y ~ s(x)", {"knots": {"z": [0, 1]}}, "`z`, which is in no smooth"),
        ("y ~ s(x, bs='cr')", {"knots": {"x": [0, 1]}}, "k = 10 different `knots`"),
        ("y ~ s(x, bs='ps')", {"knots": {"x": [0, 1]}}, "cover the data"),
        ("y ~ s(x, I(2 * x))", {}, "function of the others"),
        ("y ~ te(x, z, k=100)", {}, "the limit is 3,000"),
        ("y ~ te(x, g)", {}, "`g` is text"),
        ("y ~ s(x)", {"engine": "lme4"}, "engine 'lme4'"),
    ],
)
def test_refusals_name_the_cause(data, formula, options, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gam(formula, data, **options)
