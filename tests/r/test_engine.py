import pickle
import subprocess
import sys

import numpy as np
import pytest

import semifit as sf
from benchmarks.designs.real_fits import CASES


@pytest.mark.parametrize("case", [case for case in CASES if case.method != "glm"], ids=str)
def test_the_engine_gives_what_r_gives_from_the_formulas_text(case):
    fit = case.fit(engine="mgcv")
    assert case.gap(fit) < 1e-3
    assert fit.edf == pytest.approx(fit.reported["edf"], abs=1e-3)
    assert fit.deviance == pytest.approx(fit.reported["deviance"])
    if "ns(age" not in case.formula:  # aliased columns leave mgcv's REML with another constant
        assert fit._assessment[0] == pytest.approx(fit.reported["criterion"], rel=1e-5, abs=1e-4)
    rows = case.frame().iloc[fit.space.frame.rows[:5]]
    np.testing.assert_allclose(fit.predict(rows), fit.fittedvalues[:5], rtol=1e-7)


@pytest.mark.parametrize(
    "right",
    [
        "s(x) + s(z, bs='cr')",
        "s(x, bs='ps') + s(z, bs='cc')",
        "s(x, m=3) + s(z, m=1)",
        "s(x, z)",
        "te(x, z, bs=c('ps', 'tp'), m=list(c(1, 2), 2))",
        "ns(x, 4) + bs(z, 5) + poly(w, 2)",
    ],
)
def test_predictions_past_the_data_against_mgcv(r, data, right):
    new = data[:20].assign(x=np.linspace(-4, 4, 20), z=np.linspace(3, -5, 20))
    code = f"suppressWarnings(predict(gam(y ~ {right}, data=d, method='REML'), new))"
    np.testing.assert_allclose(
        sf.gam(f"y ~ {right}", data).predict(new), r(code, d=data, new=new), atol=5e-3
    )


def test_the_engine_in_an_r_that_has_loaded_nothing():
    script = (
        "import semifit as sf; data = {'x': range(40), 'y': [i % 7 * 1.3 for i in range(40)]};"
        "check = sf.r.crosscheck(sf.gam('y ~ s(x)', data, 'tw()'));"
        "print(check.table.round(1).loc['edf'].nunique())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


def test_a_projection_on_some_rows(data):
    rows, formula = np.flatnonzero(data.g != "c")[::-1], "y ~ s(x) + g + s(z, k=5) + s(I(w > 2))"
    ours, theirs = (
        sf.function_class(formula, data, engine=engine).project(data.k, data.w, rows)
        for engine in ("native", "mgcv")
    )
    new = data.assign(g=data.g.replace("c", "a"))
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(theirs)).predict(new), ours.predict(new), atol=2e-3
    )


def test_names_and_levels_are_never_code(r, data):
    name = "assign('ran', 1, globalenv())"
    renamed = data.rename(columns={"x": name}).assign(g=data.g.replace("a", f'"); {name}; ("'))
    fit = sf.gam(f"y ~ g + s(`{name}`, by=g, k=5)", renamed, engine="mgcv")
    assert fit.edf == pytest.approx(sf.gam("y ~ g + s(x, by=g, k=5)", data).edf, abs=0.02)
    assert not r("exists('ran')")[0]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ s(x) + s(z) + g", {"weights": "w"}),
        ("y ~ te(x, z) + s(g, bs='re')", {}),
        ("event ~ s(x) + z", {"family": "binomial"}),
        ("count ~ s(x) + z + offset(log(w))", {"family": "nb()"}),
        (
            "cbind(k, w - k) ~ s(x) + z",
            {"family": "binomial(probit)", "groups": np.arange(200) // 2},
        ),
    ],
)
def test_the_test_is_near_the_native_one(data, formula, options):
    ours, theirs = (
        sf.gof_test(formula, data, engine=e, n_splits=8, rng=0, **options)
        for e in ("native", "mgcv")
    )
    assert theirs.statistic == pytest.approx(ours.statistic, abs=0.25)
    assert "mgcv 1." in str(theirs.summary())


def test_grf_finds_an_interaction_repeatably_and_leaves_rs_seed_alone(r, data):
    data = data.assign(y=data.y + data.x * data.z)
    expected = r("set.seed(5); runif(1)")[0]
    r("set.seed(5)")
    first, second = (
        sf.gof_test("y ~ s(x) + z", data, hunter="grf", n_splits=1, rng=0) for _ in range(2)
    )
    assert first.statistic == second.statistic > 3
    assert r("runif(1)")[0] == expected


def test_crosscheck_of_a_fit(data):
    check = sf.r.crosscheck(sf.gam("count ~ s(x) + g + offset(log(w))", data, "tw()"))
    np.testing.assert_allclose(check.table["semifit"], check.table["mgcv"], rtol=2e-3)
    assert {"power", "edf of s(x)", "coef of gb"} < set(check.table.index)
    assert "The fits agree." in " ".join(str(check).split())


def test_crosscheck_of_a_test_uses_the_same_splits(data):
    ours = sf.gof_test("y ~ x + z + g", data, n_splits=3, rng=4)
    check = sf.r.crosscheck(ours)
    assert list(check.table.columns) == ["semifit", "mgcv", "mgcv and grf"]
    assert check.table.loc["statistic", "mgcv"] == pytest.approx(ours.statistic, abs=1e-3)
    assert check.theirs.hunter == "grf::regression_forest"
    assert check.theirs.pvalue < 0.05
    one = sf.r.crosscheck(sf.gof_test("y ~ x + z + g", data, n_splits=1, rng=4))
    np.testing.assert_allclose(one.ours.residuals, one.theirs.residuals, atol=1e-4)
    with pytest.raises(sf.SemifitError, match="pickled result"):
        sf.r.crosscheck(pickle.loads(pickle.dumps(ours)))
