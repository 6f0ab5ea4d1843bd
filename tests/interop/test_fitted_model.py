"""What is tested is the model that statsmodels fitted, on the rows that it was fitted to."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.gam.api import BSplines, CyclicCubicSplines, GLMGam
from statsmodels.gam.smooth_basis import CubicSplines

import semifit as sf

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)


@pytest.fixture
def panel(data):
    return data.assign(id=data.index // 4, p=data.x + 3).set_axis(np.arange(200)[::-1] + 50)


def statistic(model, data=None, **options):
    return sf.gof_test(model, data, n_splits=1, rng=1, **options).statistic


def hunted(model, data=None):
    return set(sf.function_class(model, data).frame.covariates)


def bent(x):
    return np.tanh(x)


OUTSIDE = np.random.default_rng(5).normal(size=200)


@pytest.mark.parametrize(
    ("formula", "seen"),
    [
        ("y ~ np.log(p) * C(g) + bs(z, df=4)", "p g z"),
        ("y ~ bent(x) + I(z > z.median())", "x z"),
        ("y ~ p.clip(2, 4) + I(x * z)", "p x z"),
        ("bent(y) ~ center(x)", "x"),
        ("I(y - z) ~ z + np.abs(x)", "z x"),
        ("y.shift(-1) ~ y", "y"),
        ("y ~ y.shift(1) + z", "y.shift(1) z"),
        ("y.diff() ~ y.shift(1)", "y.shift(1)"),
        ("y ~ np.roll(y, 1)", "np.roll(y, 1)"),
        ("y ~ x.shift(1) + z.cumsum()", "x.shift(1) z.cumsum()"),
        ("y ~ np.cumsum(x) + OUTSIDE", "np.cumsum(x) OUTSIDE"),
        ("y ~ I(x * OUTSIDE)", "I(x * OUTSIDE)"),
    ],
)
def test_the_hunt_sees_only_what_each_row_s_columns_are_functions_of(engine, panel, formula, seen):
    fit = smf.ols(formula, panel).fit()
    assert sorted(" ".join(hunted(fit)).split()) == sorted(seen.split())
    assert hunted(fit, panel) == hunted(fit)
    np.testing.assert_allclose(sf.gam(fit).fittedvalues, fit.fittedvalues, atol=1e-8)


def test_group_means_and_windows_are_hunted_as_columns(engine, panel):
    fit = smf.ols("y ~ I(x.groupby(id).transform('mean')) + I(z.rolling(3).mean())", panel).fit()
    assert hunted(fit) == set(fit.params.index[1:])


def test_many_rows_of_few_values(engine, panel):
    rows = panel.sample(2500, replace=True, random_state=0, ignore_index=True)
    fit = smf.ols("y ~ g * C(w) + k.shift(1) + I(event > event.mean())", rows).fit()
    assert hunted(fit) == {"g", "w", "k.shift(1)", "event"}


def test_nullable_columns(engine, panel):
    fit = smf.ols("y ~ x + g", frame := panel.convert_dtypes()).fit()
    assert hunted(fit) == {"x", "g"}
    np.testing.assert_allclose(sf.gam(fit).predict(frame), fit.fittedvalues)


def test_quoted_text_is_no_variable(engine, panel):
    fit = smf.ols("y ~ I(g == 'a') + Q('x.1')", panel.assign(a=1.0 * panel.w, **{"x.1": panel.x}))
    assert hunted(fit.fit()) == {"g", "x.1"}


def test_a_lagged_response_is_the_same_as_its_column(engine, panel):
    expected = statistic("y ~ lag", panel.assign(lag=panel.y.shift(1)))
    assert statistic(smf.ols("y ~ y.shift(1)", panel).fit()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "term",
    [
        "y.diff()",
        "I(y > 0)",
        "I(y.rolling(3).mean())",
        "I(y.groupby(id).transform('mean'))",
        "I(y.groupby(id).transform('sum') - y)",
        "I(panel.groupby('id')['y'].transform('max'))",
        "y.shift(1) + y.shift(-1)",
    ],
)
def test_a_term_computed_from_the_response_is_refused(engine, panel, term):
    with pytest.raises(sf.FormulaError, match=r"same row's `y`|earlier and later"):
        sf.gof_test(smf.ols(f"np.exp(y) ~ x + {term}", panel).fit())


def test_the_response_s_variable_is_no_covariate(panel):
    with pytest.raises(sf.DataError, match="`y` is in the response"):
        sf.gof_test(smf.ols("np.exp(y) ~ x", panel).fit(), covariates=["x", "y"])


@pytest.mark.parametrize("formula", ["y ~ np.log(p)", "np.exp(y) ~ C(g) + C(w)"])
def test_a_frame_that_is_not_the_fitted_one_is_refused(engine, panel, formula):
    fit = smf.ols(formula, own := panel.copy()).fit()
    expected = statistic(fit, groups="id")
    for right in (panel, panel[["id"]], panel.reset_index(drop=True)):
        assert statistic(fit, right, groups="id") == expected
    assert statistic(fit, groups=panel.id) == expected
    moved = panel.sort_values("z")
    for wrong in (
        moved,
        moved.reset_index(drop=True),
        moved[["id"]],
        panel[:150],
        panel.assign(y=panel.z),
        panel.assign(p=panel.p**2, g=np.roll(panel.g, 1)),
    ):
        with pytest.raises(sf.DataError, match="rows that it was fitted to"):
            statistic(fit, wrong, groups="id")
    own.iloc[:] = moved.set_axis(own.index)
    with pytest.raises(sf.DataError, match="has changed since the fit"):
        statistic(fit)
    assert statistic(fit, panel, groups="id") == expected


def test_arrays_are_recognised_by_their_values(panel):
    exog = sm.add_constant(panel[["x", "z"]].to_numpy())
    fit = sm.OLS(y := panel.y.to_numpy().copy(), exog).fit()
    expected = statistic("y ~ x + z", panel, groups="id")
    assert statistic(fit, panel, groups="id") == pytest.approx(expected, abs=1e-4)
    with pytest.raises(sf.DataError, match="another order"):
        statistic(fit, panel.sort_values("w").rename(columns=str.upper), groups="ID")
    y.sort()
    with pytest.raises(sf.SemifitError, match="cannot reproduce its fitted values"):
        statistic(fit)


@pytest.mark.parametrize("basis", [partial(BSplines, degree=[3, 3]), CubicSplines])
def test_glmgam_from_arrays_keeps_its_linear_columns_apart(panel, basis):
    splines = basis(panel[["x", "z"]].to_numpy(), df=[6, 6])
    fit = GLMGam(panel.y.to_numpy(), sm.add_constant(panel.w.to_numpy()), smoother=splines).fit()
    expected = sf.gam("y ~ w + s(x) + s(z)", panel)
    np.testing.assert_allclose(sf.gam(fit).params, expected.params, rtol=1e-5)


def test_glmgam_has_the_weights_that_it_used(engine, panel):
    splines = CyclicCubicSplines(panel[["x"]], df=[5], constraints="center")
    model = GLMGam.from_formula("y ~ np.exp(z)", panel, smoother=splines, var_weights=panel.p)
    expected = sf.gam("y ~ exp(z) + s(x, bs='cc')", panel, weights="w").fittedvalues
    fit = model.fit(weights=panel.w.to_numpy())
    np.testing.assert_allclose(sf.gam(fit).fittedvalues, expected, atol=1e-6)
    assert hunted(fit) == {"x", "z"}


@pytest.mark.parametrize(
    "build",
    [
        lambda d: smf.ols("y ~ x", d, offset=d.z),
        lambda d: smf.ols("y ~ x", d, weights=d.w),
        lambda d: smf.wls("y ~ x", d, weights=d.w, offset=d.z),
        lambda d: smf.glm("y ~ x", d, weights=d.w),
        lambda d: smf.logit("event ~ x", d, exposure=d.w, freq_weights=d.w),
    ],
)
def test_a_keyword_that_statsmodels_ignored_is_not_in_the_model(panel, build):
    fit = build(panel).fit()
    np.testing.assert_allclose(sf.gam(fit).params, fit.params, atol=1e-6)


def test_what_is_not_understood_is_refused_by_name(panel):
    class Identity(sm.families.links.Log):
        pass

    logit = smf.logit("event ~ x + z", panel)
    for fit, message in (
        (smf.ols("y ~ x", panel, sigma=panel.w).fit(), "`sigma`"),
        (smf.ols("y ~ x", panel).fit_regularized(alpha=0.1), "fit_regularized"),
        (smf.ols("y ~ x", panel).fit_regularized(alpha=0.1, refit=True), "fit_regularized"),
        (logit.fit_regularized(alpha=1, disp=0), "fit_regularized"),
        (logit.fit_constrained("x = z", disp=0), "constraints"),
        (smf.gee("y ~ x", "id", panel).fit(), "GEE"),
        (smf.glm("p ~ z", panel, family=sm.families.Gaussian(Identity())).fit(), "its means"),
    ):
        with pytest.raises(sf.SemifitError, match=message):
            sf.gof_test(fit)
    assert statistic(logit) == statistic(logit.fit(disp=0))


@pytest.mark.parametrize("kind", ["cluster", "cluster-crv3", "cluster-jk"])
def test_clusters_reach_the_test_and_the_standard_errors(panel, kind):
    plain = smf.ols("y ~ x + g", panel).fit()
    fit = plain.model.fit(cov_type=kind, cov_kwds={"groups": panel.id}, use_t=True)
    assert statistic(fit) == statistic(plain, groups="id")
    ours = sf.gam(fit)
    np.testing.assert_allclose(ours.bse, fit.bse)
    np.testing.assert_allclose(ours.conf_int(), fit.conf_int())
    width = 2 * stats.t.ppf(0.975, 49) * fit.get_prediction(panel[:3]).se_mean
    np.testing.assert_allclose(np.ptp(ours.conf_int(panel[:3]), axis=1), width)
    assert f"clustered ({kind})" in str(ours.summary())
    assert "50 groups" in sf.compare_models("y ~ x", fit, n_splits=1).hypothesis.usage
    smaller = smf.ols("y ~ x", panel).fit()
    assert "50 groups" in sf.compare_models(smaller, fit, n_splits=1).hypothesis.usage


def test_robust_errors_of_other_fits(panel):
    late = sm.add_constant(panel[["x", "z"]], prepend=False)
    fit = sm.Poisson(panel["count"], late).fit(cov_type="HC0", disp=0)
    np.testing.assert_allclose(sf.gam(fit).bse, fit.bse[["const", "x", "z"]])
    whole, part = (
        smf.ols("y ~ x", d).fit(cov_type="cluster", cov_kwds={"groups": d.id})
        for d in (panel, panel[:120])
    )
    np.testing.assert_allclose(sf.function_class(whole).fit(range(120)).bse, part.bse)
    with pytest.raises(sf.DataError, match="clustered"):
        sf.local_polynomial(whole)


def test_a_clustered_glmgam_has_wider_intervals_for_what_a_cluster_shares(panel):
    shared = np.random.default_rng(0).normal(size=(2, 50))[:, panel.id]
    panel = panel.assign(t=shared[0], y=panel.y + 3 * shared[1])
    splines = BSplines(panel[["x"]], df=[5], degree=[3])
    fit = GLMGam.from_formula("y ~ t", panel, smoother=splines).fit(
        cov_type="cluster", cov_kwds={"groups": panel.id}
    )
    oracle = sm.OLS(panel.y, fit.model.exog).fit(cov_type="cluster", cov_kwds={"groups": panel.id})
    assert sf.gam(fit).bse["t"] == pytest.approx(oracle.bse.iloc[1], rel=0.1)


def test_a_line_is_nested_in_a_smooth_through_its_variable(panel):
    renamed = panel.rename(columns={"p": "dose (mg)"})
    fit = smf.ols("y ~ np.log(Q('dose (mg)'))", renamed).fit()
    larger = "y ~ s(`dose (mg)`)"
    expected = sf.compare_models("y ~ log(`dose (mg)`)", larger, renamed, n_splits=1, rng=0)
    result = sf.compare_models(fit, larger, n_splits=1, rng=0)
    assert result.statistic == pytest.approx(expected.statistic, abs=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_cause_a_refusal(panel, scale):
    frame = pd.DataFrame({"y": panel.y * scale, "x": panel.x + 1e6, "z": panel.z / scale**0.5})
    assert hunted(smf.ols("y ~ x + z", frame).fit()) == {"x", "z"}
