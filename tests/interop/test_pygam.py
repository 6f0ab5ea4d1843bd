import numpy as np
import pygam
import pytest
from pygam import f, l, s, te

import semifit as sf

# pygam's own fits warn of its arithmetic.
pytestmark = pytest.mark.filterwarnings("ignore:::pygam")


@pytest.fixture
def features(data):
    return np.column_stack([data.x, data.z, data.g.map("abc".index)])


def statistic(model, data=None, **options):
    return sf.gof_test(model, data, n_splits=1, rng=1, **options).statistic


@pytest.mark.parametrize(
    ("terms", "right"),
    [
        (s(0, n_splines=5) + l(1) + f(2), "s(x0) + x1 + factor(x2)"),
        (te(0, 1) + f(2), "te(x0, x1) + factor(x2)"),
        (s(0, basis="cp") + s(0, by=1), "s(x0, bs='cc') + s(x0, by=x1)"),
        (te(s(0, by=2), s(1)), "te(x0, x1, by=x2)"),
        (s(0, by=0) + s(1) + s(1, n_splines=5), "s(x0, by=x0) + s(x1)"),
        (te(s(0), f(2)) + l(1), "interaction(x2) + s(x0, by=interaction(x2)) + x1"),
        (te(l(0), l(0)) + f(2, coding="dummy"), "I(x0^2) + factor(x2)"),
    ],
)
def test_a_model_is_its_r_formula(data, features, terms, right):
    model = pygam.LinearGAM(terms).fit(features, data.y, weights=data.w)
    frame = dict(zip(["x0", "x1", "x2"], features.T, strict=True)) | {"y": data.y}
    expected = statistic(f"y ~ {right}", frame, weights=data.w)
    assert statistic(model, (features, data.y), weights=data.w) == pytest.approx(expected)


def test_products_without_an_intercept_are_pygam_s_columns(data, features):
    model = pygam.LinearGAM(te(l(0), l(1)) + te(f(2), l(0)), fit_intercept=False)
    columns = model.fit(features, data.y).terms.build_columns(features).toarray()
    expected = columns @ np.linalg.lstsq(columns, data.y)[0]
    np.testing.assert_allclose(sf.gam(model, (features, data.y)).fittedvalues, expected)


def test_binned_codes_are_refused(data, features):
    features[:, 2] = np.array([0, 1, 3])[features[:, 2].astype(int)]
    apart = pygam.LinearGAM(l(0) + f(2)).fit(features, data.y)
    assert sf.gam(apart, (features, data.y)).edf == pytest.approx(4)
    features[features[:, 2] == 3, 2] = 10
    for terms, message in (
        (l(0) + f(2), r"\(0, 1, 10\) into 2 bins"),
        (s(0, spline_order=0), "into 20 bins"),
        (te(s(0), f(2, coding="dummy")), "dummy"),
    ):
        with pytest.raises(sf.SemifitError, match=message):
            sf.gof_test(pygam.LinearGAM(terms).fit(features, data.y), (features, data.y))


def test_other_rows_are_refused(data, features):
    model = pygam.LinearGAM(s(0) + l(1)).fit(features, data.y)
    with pytest.raises(sf.DataError, match="not tested or refitted on other data"):
        sf.gof_test(model, (features[:150], data.y[:150]))
    with pytest.raises(sf.DataError, match="only on its own rows"):
        sf.gof_test(model, (features, data.y[::-1]))


def test_a_forgotten_exposure_is_caught(data):
    model = pygam.PoissonGAM().fit(data[["x", "z"]], *data[["count", "w"]].to_numpy().T)
    expected = statistic("count ~ s(x) + s(z) + offset(log(w))", data, family="poisson")
    given = data[["x", "z", "count"]]
    assert statistic(model, given, offset=np.log(data.w)) == pytest.approx(expected)
    with pytest.raises(sf.DataError, match="exposure"):
        statistic(model, given)


def test_a_cyclic_term_keeps_its_period(data, features):
    model = pygam.LinearGAM(l(1) + s(0, basis="cp", edge_knots=[-3, 3])).fit(features, data.y)
    expected = sf.gam("y ~ z + s(x, bs='cc')", data, knots={"x": [-3, 3]}).fittedvalues
    np.testing.assert_allclose(sf.gam(model, (features, data.y)).fittedvalues, expected)


def test_trials(data, features):
    k = np.random.default_rng(0).binomial(5, 1 / (1 + np.exp(-data.x))).clip(1, 4)
    family = pygam.distributions.BinomialDist(levels=5)
    model = pygam.GAM(s(0) + s(1), distribution=family, link="logit").fit(features, k)
    expected = statistic("cbind(k, 5 - k) ~ s(x) + s(z)", data.assign(k=k), family="binomial")
    assert statistic(model, (features, k)) == pytest.approx(expected)


def test_the_engine_projects_as_pygam_does(data):
    ours = sf.function_class("y ~ s(x, k=12) + z", data, engine="pygam").project(data.y)
    model = pygam.LinearGAM(s(0, n_splines=12) + l(1, penalties=None))
    x = data[["x", "z"]].to_numpy()
    model.gridsearch(x, data.y, lam=np.logspace(-3, 7, 11), progress=False)
    np.testing.assert_allclose(ours.fittedvalues, model.predict(x), atol=1e-4)
    np.testing.assert_allclose(
        ours.predict(data.assign(x=data.x + 1)), model.predict(x + np.array([1, 0])), atol=1e-4
    )
    assert ours.edf == pytest.approx(model.statistics_["edof"], abs=0.01)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ g + s(x, by=g) + z", "gaussian"),
        ("y ~ x + z", "gaussian"),
        ("count ~ te(x, z) + g + offset(log(w))", "poisson"),
        ("cbind(k, w - k) ~ s(x) + s(z) + g", "binomial(probit)"),
    ],
)
def test_the_engine_is_near_the_native_one(data, formula, family):
    ours, theirs = (sf.function_class(formula, data, family, engine=e) for e in ("native", "pygam"))
    rows = np.arange(20, 200)
    a, b = ours.fit(rows).predict(data), theirs.fit(rows).predict(data)
    assert np.std(a - b) < 0.2 * a.std()
    a, b = (sf.gof_test(each, n_splits=6, rng=0).statistic for each in (ours, theirs))
    assert a == pytest.approx(b, abs=0.6)


def test_refusals_name_the_cause(data, features):
    monotone = pygam.LinearGAM(s(0, constraints="monotonic_inc")).fit(features, data.y)
    with pytest.raises(sf.SemifitError, match="shape constraint"):
        sf.gof_test(monotone, (features, data.y))
    with pytest.raises(sf.DataError, match=r"data=\(X, y\)"):
        sf.gof_test(monotone)
    with pytest.raises(sf.FormulaError, match="does not support `ti`"):
        sf.gam("y ~ ti(x, z)", data, engine="pygam")
    with pytest.raises(sf.FormulaError, match="needs the term `g`"):
        sf.gam("y ~ s(x, by=g)", data, engine="pygam")
