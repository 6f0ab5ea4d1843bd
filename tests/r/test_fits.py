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
    assert a.hypothesis.usage == b.hypothesis.usage == "189 used; 11 dropped for missing values"
    assert a.hypothesis.basis_sizes == b.hypothesis.basis_sizes
    if "I(" not in call and "poly" not in call:
        assert a.statistic == pytest.approx(b.statistic, abs=1e-3)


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
        ("lm(y ~ C(g, contr.sum, 1), d)", "fewer contrasts"),
        ("1:3", "must be a fit"),
    ],
)
def test_refusals_name_the_cause(r, gappy, call, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gof_test(r(call, d=gappy))
