"""Values that R gives, which tests/r/test_expressions.py checks live, and what frames declare."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import semifit as sf

DATA = pd.DataFrame(
    {
        "y": [3.0, 1, 4, 1, 5, 9],
        "x": [-2, -1, 0.15, 0.35, 1, 1000],
        "s": list("abcabc"),
        "f": pd.Categorical(list("aabeef"), list("abcdef")),
    }
)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("as.numeric(f)", [1, 1, 2, 5, 5, 6]),
        ("as.numeric(as.factor(f))", [1, 1, 2, 5, 5, 6]),
        ("as.numeric(factor(f))", [1, 1, 2, 3, 3, 4]),
        ("as.numeric(relevel(f, 'e'))", [2, 2, 3, 1, 1, 6]),
        ("as.numeric(interaction(f, x > 0))", [1, 1, 8, 11, 11, 12]),
        ("floor(log(abs(x), 10))", [0, 0, -1, -1, 0, 3]),
        ("round(x, 1)", [-2, -1, 0.1, 0.3, 1, 1000]),
        ("ifelse(x > 0, f, 0)", [0, 0, 2, 5, 5, 6]),
        ("as.numeric(ifelse(x > 0, '5', '20'))", [20, 20, 5, 5, 5, 5]),
        ("ifelse(x > 0, x, NA)", [0.15, 0.35, 1, 1000]),
        ("I(x > 2000)", [0, 0, 0, 0, 0, 0]),
    ],
)
def test_values_against_r(right, expected):
    frame = sf.function_class(f"y ~ {right}", DATA).frame
    assert frame.parametric.matrix(frame.evaluator)[:, 1].tolist() == expected


@pytest.mark.parametrize(
    ("right", "column", "levels"),
    [
        ("s", ["+", "-", "0"], ["-", "+", "0"]),
        ("s", ["1-2", ">2", "<1"], ["<1", ">2", "1-2"]),
        ("s", ["Zoë", "Émile", "Fay"], ["Émile", "Fay", "Zoë"]),
        ("s", ["a b", "a_c", "a1"], ["a b", "a_c", "a1"]),
        ("factor(s)", [1e-4, 1e-3, 2.5e-4], ["1e-04", "0.00025", "0.001"]),
        ("factor(s)", [1e16, 2.5e17, 1e18], ["1e+16", "2.5e+17", "1e+18"]),
        ("ifelse(x > 0, 'a', 0)", [0] * 3, ["0", "a"]),
        ("ifelse(x > 0, f, 'none')", [0] * 3, ["2", "5", "6", "none"]),
        ("cut(x, c(-Inf, 0, Inf))", [0] * 3, ["(-Inf,0]", "(0, Inf]"]),
    ],
)
def test_levels_against_r(right, column, levels):
    frame = sf.function_class(f"y ~ {right}", DATA.assign(s=column * 2)).frame
    assert list(frame.parametric.terms[1][0].levels) == levels


def test_a_row_that_ifelse_makes_missing_is_dropped():
    fit = sf.gam("y ~ ifelse(x > 0, s, NA)", DATA)
    assert "4 used; 2 dropped for missing values in ifelse(x > 0, s, NA)" in str(fit.summary())
    np.testing.assert_allclose(fit.predict(DATA), [np.nan, np.nan, 6.5, 1, 5, 6.5])


def test_codes_count_the_levels_of_dropped_rows_and_follow_names_in_new_ones():
    data = DATA.assign(y=DATA.y.mask(DATA.s == "b"))
    fit = sf.gam("y ~ as.numeric(factor(s))", data)
    assert fit.params.iloc[1] == pytest.approx((6.5 - 2) / 2)
    fit = sf.gam("y ~ as.numeric(f)", DATA)
    np.testing.assert_allclose(fit.predict({"f": ["f", "d"]}), fit.params @ [[1, 1], [6, 4]])


STATUS = pd.Categorical(["case", "control", None, "case"] * 2, ["control", "never", "case"])
FORMS = {
    "arrow": lambda s: pa.table({"s": s}),
    "chunks": lambda s: pa.concat_tables([pa.table({"s": s[:3]}), pa.table({"s": s[3:]})]),
    "pandas arrow": lambda s: pa.table({"s": s}).to_pandas(types_mapper=pd.ArrowDtype),
    "enum": lambda s: pl.DataFrame({"s": pl.Series(pa.array(s)).cast(pl.Enum(list(s.categories)))}),
    "dict": lambda s: {"s": pa.chunked_array([pa.array(s)])},
}


@pytest.mark.parametrize("form", FORMS)
def test_declared_levels_keep_their_order(form):
    data = FORMS[form](STATUS)
    assert sf.function_class("s ~ 1", data, "binomial").frame.response.event == "case"
    assert sf.function_class("as.numeric(s) ~ 1", data).frame.response.y[:2].tolist() == [3, 1]


@pytest.mark.parametrize("base", [10**15, 2**60, 2**64 - 50])
@pytest.mark.parametrize(
    "form",
    [
        lambda d: pl.DataFrame(d, schema_overrides={"id": pl.UInt64}),
        lambda d: pa.table(d | {"id": pa.array(d["id"], pa.uint64())}),
        lambda d: pd.DataFrame(d | {"id": pd.array(d["id"], "UInt64")}),
        lambda d: d | {"id": pl.Series(d["id"], dtype=pl.UInt64)},
        dict,
    ],
)
def test_long_identifiers_with_a_null_stay_apart(form, base):
    x, y = np.random.default_rng(0).normal(size=(2, 61))
    data = form({"x": x, "y": y, "id": [base + j // 3 for j in range(60)] + [None]})
    result = sf.gof_test("y ~ x", data, groups="id", n_splits=1, rng=0)
    assert "60 used, in 20 groups; 1 dropped for missing values in id" in str(result.summary())
    fit = sf.gam("y ~ factor(id)", data)
    assert fit.params.index[1] == f"factor(id){base + 1}"
    np.testing.assert_allclose(fit.predict(data)[:60:3], y[:60].reshape(20, 3).mean(axis=1))


def test_identifiers_that_floats_have_rounded_are_refused(data):
    with pytest.raises(sf.DataError, match="Int64"):
        sf.gof_test("y ~ x", data, groups=2.0**60 + 100 * np.arange(200))


def test_dropped_rows_are_counted_by_column(data):
    data = data.assign(z=data.z.mask(data.index < 190), w=data.w.mask(data.index > 197))
    words = r"missing values in z \(190\) and w \(2\)"
    fit = sf.gam("y ~ x + z", data, weights="w")
    assert "192 dropped for missing values in z (190) and w (2)" in str(fit.summary())
    with pytest.raises(sf.DataError, match=f"Too few rows: there are 8 .*{words}"):
        sf.gof_test("y ~ x + z", data, weights="w")


def test_a_proportion_needs_its_trials(data):
    data = data.assign(p=data.k / data.w)
    foreign = smf.glm("p ~ x + z", data, family=sm.families.Binomial())
    for call in (
        lambda: sf.gam("p ~ x", data, "binomial"),
        lambda: sf.gam("p ~ x", data, "binomial", weights=np.full(len(data), 0.5)),
        lambda: sf.gam("p ~ x", data, "binomial", weights=np.full(len(data), 1e-3)),
        lambda: sf.gam("cbind(p, 1 - p) ~ x", data, "binomial"),
        lambda: sf.variable_test("p ~ x + z", data, family="binomial(probit)"),
        lambda: sf.gof_test(foreign.fit()),
    ):
        with pytest.raises(sf.DataError, match=r"proportion.*`weights=`.*quasibinomial"):
            call()
    for fit in (sf.gam("p ~ x + z", data, "quasibinomial"), sf.gam(foreign.fit(scale="X2"))):
        np.testing.assert_allclose(fit.params, foreign.fit().params, rtol=1e-5)


@pytest.mark.parametrize(
    ("left", "family", "weight"),
    [("I(k/w)", "binomial", 2), ("I(k/w)", "quasibinomial", 0.5), ("event", "binomial", 0.5)],
)
def test_other_constant_weights_leave_a_binomial_fit_as_it_is(data, left, family, weight):
    fit = sf.gam(f"{left} ~ x", data, family, weights=np.full(len(data), weight))
    expected = sf.gam(f"{left} ~ x", data, "quasibinomial")
    np.testing.assert_allclose(fit.params, expected.params, atol=1e-6)


@pytest.mark.parametrize(
    "right", ["interaction(g, h)", "g + h + s(x, by=interaction(g, h), k=3)", "cut(z, 0:4)"]
)
def test_an_empty_cell_that_the_formula_makes_has_no_prediction(right):
    z = np.arange(120) % 4
    y, x = np.random.default_rng(3).normal(size=(2, 120))
    data = pd.DataFrame({"y": y, "x": x, "z": z + 0.5, "g": z // 2 > 0, "h": ["u", "v"] * 60})
    fit = sf.gam(f"y ~ {right}", data[z != 1])
    with pytest.warns(sf.SemifitWarning, match="1 of the 4 rows.*no fitted rows"):
        values = np.asarray(fit.predict(data[:4]))
    assert np.isnan(values[1])
    np.testing.assert_allclose(values[[0, 2, 3]], np.asarray(fit.fittedvalues)[:3])
    with pytest.warns(sf.SemifitWarning, match="1 of the 1 rows"):
        assert np.isnan(np.asarray(fit.conf_int(data[1:2]))).all()


def test_counts_keep_their_trials_under_any_weights():
    x, k = np.linspace(-1, 1, 40), np.arange(40) % 9 + 1
    plain, light = (
        sf.gam("cbind(k, 10 - k) ~ x", {"x": x, "k": k}, "binomial", w) for w in (None, [0.05] * 40)
    )
    np.testing.assert_allclose(light.params, plain.params, atol=1e-8)
