import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.gam.api import BSplines, GLMGam

import semifit as sf

RIGHT = "x + C(g) + np.square(z)"
LINKS = sm.families.links
# Each statsmodels model, with the same model as an R formula and options.
MODELS = {
    "OLS": (lambda d: smf.ols(f"y ~ {RIGHT}", d), "y", {}),
    "WLS": (lambda d: smf.wls(f"y ~ {RIGHT}", d, weights=d.w), "y", {"weights": "w"}),
    "Logit": (
        lambda d: smf.logit(f"event ~ {RIGHT}", d, offset=d.w / 9),
        "event",
        {"family": "binomial", "offset": "ninth"},
    ),
    "Probit": (
        lambda d: smf.probit(f"event ~ {RIGHT}", d),
        "event",
        {"family": "binomial(probit)"},
    ),
    "Poisson": (
        lambda d: smf.poisson(f"count ~ {RIGHT}", d, exposure=d.w),
        "count",
        {"family": "poisson", "offset": "logw"},
    ),
    "trials": (
        lambda d: smf.glm(
            f"k + I(w - k) ~ {RIGHT}", d, family=sm.families.Binomial(LINKS.CLogLog())
        ),
        "cbind(k, w - k)",
        {"family": "binomial(cloglog)"},
    ),
    "variance weights": (
        lambda d: smf.glm(
            f"np.exp(y) ~ {RIGHT}", d, family=sm.families.Gamma(LINKS.Log()), var_weights=d.w
        ),
        "exp(y)",
        {"family": "Gamma(log)", "weights": "w"},
    ),
    "frequency weights": (
        lambda d: smf.glm(
            f"count ~ {RIGHT}",
            d,
            family=sm.families.NegativeBinomial(alpha=0.5),
            freq_weights=d.w,
            offset=d.logw,
        ),
        "count",
        {"family": "negbin(2)", "weights": "w", "offset": "logw"},
    ),
}


def statistic(model, data=None, **options):
    return sf.gof_test(model, data, n_splits=1, rng=1, **options).statistic


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_is_its_r_formula_with_weights_offsets_and_dropped_rows(data, name):
    data = data.assign(x=data.x.mask(data.index % 17 == 3), logw=np.log(data.w), ninth=data.w / 9)
    data = data.set_axis(np.arange(200)[::-1] + 50)
    build, left, options = MODELS[name]
    model = build(data)
    theirs = model.fit(disp=0, tol=1e-12) if name not in ("OLS", "WLS") else model.fit()
    np.testing.assert_allclose(sf.gam(theirs).params, theirs.params, atol=1e-5)
    result = sf.gof_test(theirs, n_splits=1, rng=1)
    expected = statistic(f"{left} ~ g + x + I(z^2)", data, **options)
    assert result.statistic == pytest.approx(expected, abs=1e-3)
    assert "188 used; 12 dropped for missing values in x" in str(result.summary())


def test_python_formulas_keep_their_own_meaning(data):
    theirs = smf.ols("y ~ I(w ^ 2) + Q('x') + bs(z, df=4)", data).fit()
    fit = pickle.loads(pickle.dumps(sf.gam(theirs)))
    new = data[:6].assign(x=[1, np.nan, 0, 1, 2, 3])
    np.testing.assert_allclose(fit.predict(new), theirs.predict(new), atol=1e-8)
    assert sf.gof_test(theirs, n_splits=1).hypothesis.covariates == ("w", "x", "z")


def test_arrays(data):
    exog = sm.add_constant(data[["x", "z"]].to_numpy())
    theirs = sm.OLS(data.y.to_numpy(), exog).fit()
    assert statistic(theirs) == pytest.approx(statistic("y ~ x + z", data), abs=1e-4)
    np.testing.assert_allclose(sf.gam(theirs).predict(exog[:3]), theirs.fittedvalues[:3])
    origin = sm.OLS(data.y, data[["x", "z"]]).fit()
    np.testing.assert_allclose(sf.gam(origin).params, origin.params)


def test_other_columns_come_from_the_frame_or_from_data(data):
    data = data.assign(id=data.index // 2)
    options = {"groups": "id", "covariates": ["x", "z"]}
    expected = statistic("y ~ x", data, **options)
    assert statistic(smf.ols("y ~ x", data).fit(), **options) == pytest.approx(expected, abs=1e-4)
    bare = sm.OLS(data.y, sm.add_constant(data[["x"]])).fit()
    assert statistic(bare, data, **options) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(sf.DataError, match="`x` in `data` is not what"):
        statistic(bare, data[::-1], **options)


@pytest.mark.parametrize("dtype", ["str", object])
def test_digit_strings_are_labels_if_they_name_the_groups(data, dtype):
    data = data.assign(s=(data.index // 5).astype(str).astype(dtype))
    fit = smf.ols("y ~ x + s", data).fit()
    expected = statistic("y ~ x + factor(s)", data, groups="s")
    assert statistic(fit, groups="s") == pytest.approx(expected, abs=1e-3)
    with pytest.raises(sf.DataError, match="`s` holds numbers stored as text"):
        statistic(fit)


def test_glmgam_splines_stand_for_any_smooth_function(data):
    splines = BSplines(data[["x", "z"]], df=[4, 4], degree=[3, 3])
    theirs = GLMGam.from_formula("y ~ g", data=data, smoother=splines, alpha=[1.0, 1.0]).fit()
    assert statistic(theirs) == pytest.approx(statistic("y ~ g + s(x) + s(z)", data), abs=1e-3)
    np.testing.assert_allclose(sf.gam(theirs).predict(data[:3]), sf.gam(theirs).fittedvalues[:3])


def test_a_frequency_table_keeps_its_cells_together():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.uniform(-1, 1, (60, 2)), columns=["x", "z"])
    events = rng.binomial(50, 1 / (1 + np.exp(-1.5 * cells.x * cells.z)))
    table = pd.concat(
        [cells.assign(y=1, f=events), cells.assign(y=0, f=50 - events)], ignore_index=True
    )
    fit = smf.glm("y ~ x + z", table, family=sm.families.Binomial(), freq_weights=table.f).fit()
    assert sf.gof_test(fit, rng=0).pvalue < 0.01


def test_clusters_and_an_estimated_dispersion_are_kept(data):
    clustered = smf.ols("y ~ x + z", data).fit(
        cov_type="cluster", cov_kwds={"groups": data.index // 4}
    )
    assert statistic(clustered) == pytest.approx(
        statistic("y ~ x + z", data, groups=data.index // 4), abs=1e-4
    )
    quasi = smf.glm("count ~ x", data, family=sm.families.Poisson()).fit(scale="X2")
    np.testing.assert_allclose(sf.gam(quasi).bse, quasi.bse, rtol=1e-5)


def test_refusals_name_the_cause(data):
    with pytest.raises(sf.SemifitError, match="groups="):
        sf.gof_test(smf.ols("y ~ x", data).fit(cov_type="HAC", cov_kwds={"maxlags": 2}))
    with pytest.raises(sf.SemifitError, match="RLM is not supported"):
        sf.gof_test(smf.rlm("y ~ x", data).fit())
    with pytest.raises(sf.SemifitError, match="constraints"):
        sf.gof_test(smf.glm("y ~ x + z", data).fit_constrained("x = z"))
    with pytest.raises(sf.SemifitError, match="`weights` is part of the fitted model"):
        sf.gof_test(smf.ols("y ~ x", data).fit(), weights="w")
