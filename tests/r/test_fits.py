import numpy as np
import pandas as pd
import pytest

import semifit as sf

# An R call, with the same model's formula and options here.
FITS = [
    (
        "(function(K, p) gam(y ~ ti(x, z, bs=c('cc', 'ps'), k=K, m=c(NA, 1))"
        " + s(x) + s(z, m=1), data=d, knots=p))(5:6, list(x=c(-3, 3)))",
        "y ~ ti(x, z, bs=c('cc', 'ps'), k=c(5, 6), m=c(NA, 1)) + s(x) + s(z, m=1)",
        {"knots": {"x": [-3, 3]}},
    ),
    ("gam(y ~ s(x) + z + g, data=d, weights=w)", "y ~ z + g + s(x)", {"weights": "w"}),
    (
        "{kk <- 5; m <- gam(y ~ s(z, by=g) + s(x, k=kk) + g, data=d); kk <- 9; m}",
        "y ~ g + s(z, by=g) + s(x, k=5)",
        {},
    ),
    (
        "gam(count ~ te(x, z) + g + offset(log(w)), poisson, d)",
        "count ~ g + te(x, z)",
        {"family": "poisson", "offset": "logw"},
    ),
    (
        "gam(count ~ s(x) + z, nb(), d, offset=log(w))",
        "count ~ z + s(x)",
        {"family": "nb()", "offset": "logw"},
    ),
    ("gam(count ~ s(x) + z, negbin(3), d)", "count ~ z + s(x)", {"family": "negbin(3)"}),
    ("gam(count ~ s(x) + z, Tweedie(1.3), d)", "count ~ z + s(x)", {"family": "Tweedie(1.3)"}),
    (
        "bam(cbind(k, w - k) ~ s(x) + z, binomial('probit'), d, discrete=TRUE)",
        "cbind(k, w - k) ~ z + s(x)",
        {"family": "binomial(probit)"},
    ),
    (
        "gam(y ~ s(x, bs='cc') + z, data=d, knots=list(x=c(-3, 3)))",
        "y ~ z + s(x, bs='cc')",
        {"knots": {"x": [-3, 3]}},
    ),
    (
        "glm(event ~ x * g + I(z > 0), binomial, d)",
        "event ~ x * g + I(z > 0)",
        {"family": "binomial"},
    ),
    ("lm(y ~ poly(x, 3) * g + z, d, weights=w)", "y ~ poly(x, 3) * g + z", {"weights": "w"}),
]


@pytest.fixture
def gappy(data):
    return data.assign(
        z=data.z.mask(data.index % 19 == 2), g=data.g.astype("category"), logw=np.log(data.w)
    )


@pytest.mark.parametrize(("call", "formula", "options"), FITS, ids=[fit[0] for fit in FITS])
def test_an_r_fit_is_its_formula(r, gappy, call, formula, options):
    held, null = r(call, d=gappy), sf.function_class(formula, gappy, **options)
    theirs, ours = sf.function_class(held).fit(), null.fit()
    np.testing.assert_allclose(theirs.fittedvalues, ours.fittedvalues, atol=1e-5)
    new = gappy[:4]
    offset = {"offset": new.logw} if "offset=" in call else {}
    np.testing.assert_allclose(theirs.predict(new, **offset), ours.predict(new), atol=1e-5)
    a, b = (
        sf.gof_test(m, gappy, covariates=["x", "z", "g"], n_splits=1, rng=0) for m in (held, null)
    )
    usage = "189 used; 11 dropped for missing values in z"
    assert a.hypothesis.usage == b.hypothesis.usage == usage
    assert a.hypothesis.basis_sizes == b.hypothesis.basis_sizes
    if "I(" not in call and "poly" not in call:
        assert a.statistic == pytest.approx(b.statistic, abs=1e-3)


@pytest.mark.parametrize(
    "call",
    [
        "lm(y ~ x + C(g, contr.sum, 1), d)",
        "lm(y ~ z + g1 + g, transform(d, g1=x), contrasts=list(g='contr.sum'))",
        "lm(y ~ x:z + g:x, d, contrasts=list(g='contr.helmert'))",
        "lm(terms(y ~ g:x + x + z, keep.order=TRUE), d)",
        "glm(count ~ poly(x, 2) * g + I(z > 0), poisson, d, contrasts=list(g=cbind(c(1, 2, 5))))",
        "glm(I(count + 1) ~ x + z, quasi(power(1/3), 'mu'), d, epsilon=1e-13)",
        "MASS::glm.nb(count ~ x + z + g, d)",
        "aov(y ~ g * x, d, subset=z > -1, weights=w - 1)",
        "gam(y ~ g + x, data=d, drop.intercept=TRUE)",
        "gam(y ~ g + s(x, k=5, fx=TRUE), data=d, drop.intercept=TRUE)",
    ],
)
def test_the_fit_has_r_s_own_columns(r, gappy, call):
    fit = sf.gam(r(f"(m <- {call})", d=gappy))
    expected = np.array(r("as.numeric(fitted(m))"))
    rows = np.array(r("match(rownames(m$model), rownames(d))"), int) - 1
    # glm.nb chooses theta by maximum likelihood, and `gam` by REML.
    tolerance = 5e-3 if "glm.nb" in call else 1e-5
    predicted = fit.predict(gappy.assign(g1=gappy.x))[rows]
    np.testing.assert_allclose(predicted, expected, tolerance, 1e-7)
    assert np.isfinite(sf.gof_test(r("m"), n_splits=1, rng=0).statistic)


@pytest.mark.parametrize(
    "call",
    [
        "gam(y ~ s(x, by=z) + s(z, by=ordered(g)) + s(g, bs='re') + s(x, g, bs='re'), data=d)",
        "gam(y ~ s(x, z) + s(log(w), k=3) + s(x, by=g), data=d, select=TRUE, weights=w - 1)",
        "bam(y ~ z + te(x, z) + g + s(x, by=g) + offset(w), data=big, discrete=20, offset=x)",
        "bam(count ~ s(x) + s(g, bs='re') + log(w), poisson, big, offset=z)",
        "lm(d$y ~ d$x + d[['z']])",
        "lm(I(y - x) ~ x + z, d)",
        "lm(y ~ c(NA, head(y, -1)), d)",
    ],
)
def test_a_sound_fit_is_reproduced(r, gappy, call):
    r("big <- transform(d[rep(1:200, 8), ], x=jitter(x), z=jitter(z))", d=gappy)
    null = sf.function_class(r(f"(m <- {call})"))
    assert null.nobs == r("if (is.null(m$prior.weights)) nobs(m) else sum(m$prior.weights > 0)")[0]


def test_data_must_be_the_fitted_rows(r, gappy):
    held = r("lm(exp(y) ~ poly(x, 2) + factor(w) + I(z^2), d)", d=gappy)
    for rows in (gappy, gappy.dropna()):
        assert sf.gof_test(held, rows, covariates=["x", "z"], n_splits=1).nobs == 189
    for rows in (gappy[::-1], gappy.assign(y=gappy.x), gappy.assign(w=1), gappy[:100]):
        with pytest.raises(sf.DataError, match="rows that it was fitted to"):
            sf.gof_test(held, rows)
    with pytest.raises(sf.DataError, match="`y` is in the response"):
        sf.gof_test(held, gappy, covariates=["x", "y"])


def test_a_smooth_without_k_grows(r):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-2, 2, (2, 4000))
    data = pd.DataFrame({"x": x, "z": z, "y": np.sin(7 * x) + rng.standard_normal(4000)})
    assert sf.gof_test(r("gam(y ~ s(x) + z, data=d)", d=data), n_splits=1, rng=0).pvalue > 0.01
    assert sf.gof_test(r("gam(y ~ s(x, k=10) + z, data=d)"), n_splits=1, rng=0).pvalue < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("gam(y ~ s(x, bs='ad'), data=d)", 'bs = "ad" is not supported'),
        ("gam(y ~ s(x, sp=1), data=d)", "`sp` is not supported"),
        ("gam(y ~ t2(x, w, k=3), data=d)", "t2"),
        ("gam(y ~ s(x), scat(), d)", "not supported"),
        ("gam(list(y ~ s(x), ~ x), gaulss(), d)", "one linear predictor"),
        ("geepack::geeglm(y ~ x, data=d, id=w)", "geeglm.*groups="),
        ("survey::svyglm(y ~ x, survey::svydesign(~w, data=d))", "svyglm"),
        ("MASS::rlm(y ~ x, d)", "rlm"),
        ("gam(y ~ s(x), data=d, nei=list(k=1:200, m=1:200))", "`nei`"),
        ("lm(y ~ x + ave(y, g), d)", "same row's `y`"),
        ("lm(exp(y) ~ x + c(0, diff(y)), d)", "same row's `y`"),
        ("{m <- lm(y ~ x, d); m$fitted.values <- m$fitted.values^2; m}", "cannot reproduce"),
        ("1:3", "must be a fit"),
    ],
)
def test_refusals_name_the_cause(r, gappy, call, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gof_test(r(call, d=gappy))


@pytest.mark.parametrize("call", ["lm(y ~ x + {}, e)", "gam(y ~ s(x) + {}, data=e)"])
def test_text_that_r_made_a_factor_unasked(r, call):
    r("""e <- data.frame(x = sin(1:90), y = cos((1:90)^2), dose = replace(1:90 %% 5, 40, "."),
        arm = replace(rep(c("a", "b"), 45), 7, "b "))""")
    with pytest.raises(sf.DataError, match=r"`dose` holds numbers stored as text.*'\.'"):
        sf.gam(r(call.format("dose")))
    with pytest.raises(sf.DataError, match="'b' and 'b '"):
        sf.gam(r(call.format("arm")))
    assert sf.gam(r(call.format("factor(dose)"))).nobs == 90
