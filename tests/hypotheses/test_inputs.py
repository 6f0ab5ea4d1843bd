"""Untidy data give the clean data's answer, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import semifit as sf

FORMULA = "y ~ s(x) + z + g"


def statistic(formula, data, **options):
    return sf.gof_test(formula, data, rng=3, n_splits=1, **options).statistic


def with_junk(data, **changes):
    return pd.concat([data.iloc[:5].assign(**changes), data], ignore_index=True)


SAME_DATA = {
    "unused columns": lambda d: d.assign(s=np.nan, log="text"),
    "tiny response": lambda d: d.assign(y=d.y * 1e-12),
    "huge response": lambda d: d.assign(y=d.y * 1e12),
    "shifted response": lambda d: d.assign(y=d.y + 1e6),
    "rescaled covariates": lambda d: d.assign(x=d.x * 1e12, z=d.z * 1e-12),
    "shifted covariates": lambda d: d.assign(x=d.x + 1e6, z=d.z - 1e6),
    "integers": lambda d: d.assign(x=(d.x * 1000).round().astype(int)),
    "float32": lambda d: d.astype({"x": "float32", "y": "float32"}),
    "objects": lambda d: d.astype(object),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "unused levels": lambda d: d.assign(g=pd.Categorical(d.g, ["c", "never", "a", "b"])),
    "ordered": lambda d: d.assign(g=pd.Categorical(d.g, ordered=True)),
    "dates": lambda d: d.assign(x=pd.Timestamp("2020-01-01") + pd.to_timedelta(d.x, unit="D")),
    "polars": pl.from_pandas,
    "polars enum": lambda d: pl.from_pandas(d).cast({"g": pl.Enum(["c", "b", "a"])}),
    "polars nulls": lambda d: pl.from_pandas(with_junk(d, g=None)),
    "dict": lambda d: d.to_dict("list"),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "missing values": lambda d: with_junk(d, x=np.nan, g="only here", z=np.inf),
    "missing levels": lambda d: with_junk(d, g=None),
    "empty rows": lambda d: d.reindex(range(-3, 205)),
}


@pytest.mark.parametrize("change", SAME_DATA)
def test_the_same_data_in_another_form(data, change):
    expected = statistic(FORMULA, data)
    assert statistic(FORMULA, SAME_DATA[change](data)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["w", "s", "lambda", "log.PSA", "größe", "`miles/gal`", "T", "pi"])
def test_column_names_do_not_matter(data, name):
    renamed = data.drop(columns="w").rename(columns={"x": name.strip("`")})
    assert statistic(f"y ~ s({name}) + z + g", renamed) == statistic(FORMULA, data)


def test_spellings_of_a_binary_response(data):
    formula, yes = "event ~ s(x) + z", data.event == 1
    expected = statistic(formula, data, family="binomial")
    text = np.where(yes, "Yes", "no")
    for event in (yes, yes.astype("boolean"), text, pd.Categorical(text, ["Yes", "no"])):
        actual = statistic(formula, data.assign(event=event), family="binomial")
        assert actual == pytest.approx(expected, abs=1e-3)


def test_spellings_of_trials(data):
    expected = statistic("k / w ~ s(x) + z", data, family="binomial", weights="w")
    actual = statistic("cbind(k, w - k) ~ s(x) + z", with_junk(data, k=0, w=0), family="binomial")
    assert actual == pytest.approx(expected, abs=1e-3)


def test_spellings_of_an_offset(data):
    expected = statistic("count ~ s(x) + z + offset(log(w))", data, family="poisson")
    for offset in ("o", np.log(data.w), np.log(data.w.to_numpy()) + 20):
        logged = data.assign(o=np.log(data.w))
        actual = statistic("count ~ s(x) + z", logged, family="poisson", offset=offset)
        assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize("family", ["Gamma", "Gamma(link='log')", "gaussian(link='log')"])
def test_a_positive_response_has_no_unit(data, family, unit):
    data["y"] = np.exp(data.y / 4)
    actual = statistic(FORMULA, data.assign(y=data.y * unit), family=family)
    assert actual == pytest.approx(statistic(FORMULA, data, family=family), abs=1e-3)


def test_weights_count_but_their_unit_and_zeros_do_not(data):
    expected = statistic(FORMULA, data, weights="w")
    padded = with_junk(data, w=0, x=99.0)
    assert statistic(FORMULA, padded, weights=padded.w * 1e9) == pytest.approx(expected, abs=1e-3)
    assert abs(statistic(FORMULA, data) - expected) > 0.01


def test_long_integer_identifiers_stay_distinct(data):
    pair = np.arange(200) // 2
    assert statistic(FORMULA, data, groups=pair + 10**18) == statistic(FORMULA, data, groups=pair)


@pytest.mark.parametrize("copies", [2, 12])
@pytest.mark.parametrize(
    ("formula", "family"),
    [("event ~ x + z", "binomial"), (FORMULA, "gaussian"), ("y ~ g + w", "gaussian")],
)
def test_copied_rows_are_warned_of(data, formula, family, copies):
    with pytest.warns(sf.SemifitWarning, match="groups="):
        statistic(formula, pd.concat([data] * copies), family=family)


def test_ties_from_rounding_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, 400)
    assert abs(statistic("y ~ x", {"x": x, "y": np.round(3 * x + rng.normal(size=400))})) < 3


def test_the_frame_is_not_changed(data):
    untidy = with_junk(data, x=np.nan)
    before = untidy.copy(deep=True)
    sf.gof_test("log(w) ~ s(x) + scale(z) + g", untidy, weights="k", n_splits=2)
    pd.testing.assert_frame_equal(untidy, before)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ s(x) + z + lone",
        "y ~ s(x, by=lone) + lone + z",
        "y ~ x + lone * g",
        "y ~ s(x) + x + z + I(2 * z) + constant",
        "y ~ s(w) + s(event) + s(constant) + x",
        "y ~ s(x) + s(x, by=z) - 1",
        "y ~ 0 + x",
        "y ~ x + s(z, by=I(0 * x))",
        "y ~ s(x, k=150) + s(z, k=150)",
        "y ~ x + ifelse(z > 0, log(z), 0)",
    ],
)
def test_awkward_designs_run_on_every_seed(data, formula):
    data = data.assign(lone=np.where(data.index == 0, "one", data.g), constant=7.0)
    results = [sf.gof_test(formula, data, rng=seed, n_splits=1) for seed in range(5)]
    results.append(sf.gof_test(formula, data, rng=0, n_splits=2))
    assert all(0 < result.pvalue <= 1 and result.statistic != 0 for result in results)


@pytest.mark.parametrize(
    ("formula", "columns", "options", "message"),
    [
        ("y ~ s(xx)", {}, {}, "no column `xx`. Did you mean `x`"),
        ("y ~ log(k) + x", {}, {}, r"`log\(k\)` is infinite in \d+ rows"),
        ("y ~ log(x)", {}, {}, r"`log\(x\)` is not a number in \d+ rows"),
        (FORMULA, {"z": [np.inf] + [1.0] * 199}, {}, "`z` is infinite in 1 row"),
        (FORMULA, {"x": "1,5"}, {}, r"`s\(x\)`: `x` is text \(for example '1,5'\)"),
        (FORMULA, {"z": ["12 kg", "3 kg", "7 kg", "9 kg"] * 50}, {}, "`z` holds numbers.*kg"),
        (FORMULA, {"z": ["n/a", *map(str, range(199))]}, {}, "`z` holds numbers.*'n/a'"),
        (FORMULA, {"g": [f"id{i}" for i in range(200)]}, {}, "`g`.*identifier.*groups="),
        (FORMULA, {"y": 1.0}, {}, "`y` is constant"),
        (FORMULA, {"z": np.nan}, {}, "`z` is missing in all"),
        (FORMULA, {}, {"family": "poisson"}, "`y` must be 0 or more"),
        (FORMULA, {}, {"family": "binomial"}, "`y` must be from 0 to 1"),
        (FORMULA, {}, {"family": "Gamma"}, "`y` must be above 0"),
        (FORMULA, {}, {"family": "binomal"}, "Did you mean `binomial`"),
        ("g ~ x", {}, {"family": "binomial"}, "`g` has 3 levels"),
        ("cbind(k, 1 - k) ~ x", {}, {"family": "binomial"}, "negative count"),
        (FORMULA, {}, {"weights": "x"}, "`x` is negative"),
        (FORMULA, {}, {"weights": np.ones(3)}, "`weights`.*200 rows"),
        (FORMULA, {}, {"weights": pd.Series(1, range(199, -1, -1))}, "another order"),
        (FORMULA, {}, {"groups": "g"}, "there are 3, and the test needs at least 10"),
        (FORMULA, {}, {"weights": np.arange(200) < 12}, "there are 12.*at least 20"),
        ("I(x - 2 * z) ~ x + z", {}, {}, "exactly"),
        ("I(x > 0) ~ x + z", {}, {"family": "binomial"}, "separates"),
        ("y ~ s(x)", {}, {}, "Nothing to test.*covariates="),
        ("y ~ s(exp(x))", {}, {}, "Nothing to test"),
        ("y ~ 1", {}, {}, "Nothing to test"),
        ("y ~ g * event", {}, {}, "Nothing to test"),
        ("y ~ poly(w, 4)", {}, {}, "Nothing to test"),
        ("y ~ g + s(x, by=g)", {}, {}, "Nothing to test"),
        ("y ~ s(x) + s(x, by=event)", {}, {}, "Nothing to test"),
        ("y ~ poly(x, 90):poly(z, 90)", {}, {}, "limit is 3,000"),
        (FORMULA, {}, {"covariates": ["x", "y"]}, "`y` is in the response"),
        ("y ~ poly(x, 9) * poly(z, 7)", {}, {"calibration": "subsample"}, "too small"),
        ("log(w) ~ x", {}, {"covariates": ["x", "w"]}, "`w` is in the response"),
        ("y ~ x + z - zz", {}, {}, "no column `zz`"),
        ("y ~ factor(round(log(x)))", {}, {}, "is not a number"),
        ("y ~ z + I(sqrt(x) > 1)", {}, {}, r"`sqrt\(x\)` is not a number"),
        ("y ~ z + I(x == '2020-01-03')", {}, {}, "compares numbers with text"),
        ("y ~ ordered(round(25 * x))", {}, {}, "limit for polynomial contrasts"),
        ("count ~ x + offset(200 * w)", {}, {"family": "poisson"}, "offset is on the link scale"),
        ("I(y - 9) ~ x", {}, {"family": "gaussian(link='log')"}, "log link rules out"),
        (FORMULA, {}, {"n_splits": 0}, "`n_splits`"),
        (FORMULA, {}, {"calibration": "bootstrap"}, "`calibration`"),
        (FORMULA, {}, {"aggregate": "sum"}, "`aggregate`"),
        (FORMULA, {}, {"rng": "seed"}, "`rng`"),
    ],
)
def test_refusals_name_the_cause(data, formula, columns, options, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.gof_test(formula, data.assign(**columns), **options)
