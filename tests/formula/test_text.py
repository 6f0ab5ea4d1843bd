"""Columns of text: measurements and misspelt levels are refused, and categories are not."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import semifit as sf

N = 240
ONE = {"n_splits": 1, "rng": 0}
X, Y = np.random.default_rng(0).normal(size=(2, N))
DOSES, DAYS = np.arange(N) % 8, pd.date_range("2024-01-09 13:05", periods=8, freq="29h")


def frame(values, *strays):
    column = np.resize(np.array(values, object), N)
    column[50 : 50 + len(strays)] = strays
    return pd.DataFrame({"y": Y, "x": X, "t": np.arange(N) // 8 % 2, "v": column})


def refusal(call):
    with pytest.raises(sf.DataError) as caught:
        call()
    return str(caught.value)


def cure(message, data):
    """The column as the message says to convert it."""
    return eval(re.search(r"`(pd\.to_.*?)`", message)[1], {"pd": pd, "data": data})


STRAYS = [
    ".",
    "n.a.",
    "NA ",
    "-",
    "?",
    "#DIV/0!",
    "<5",
    ">100",
    "",
    " ",
    "l",
    "not done",
    "3-4",
    "7+",
]


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("numbers", [[0, 1], range(8), [0.5, 1.5, 2.5], X])
def test_a_stray_among_numbers_is_quoted(numbers, stray):
    data = frame([str(each) for each in numbers], stray)
    message = refusal(lambda: sf.gam("y ~ v", data))
    assert repr(stray) in message
    assert "factor(v)" in message
    assert sf.gam("y ~ v", data.assign(v=cure(message, data))).nobs == N - 1


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["1", "2", "10"], [1, 2, 10]),
        ([" 1", "2 ", "-3"], [1, 2, -3]),
        (["£12", "£5", "£7"], [12, 5, 7]),
        (["$1,200.50", "$35.00", "-$2.25"], [1200.5, 35, -2.25]),
        (["12 €", "5 €", "7,50 €"], [12, 5, 7.5]),
        (["USD 3", "USD 4", "USD 50"], [3, 4, 50]),
        (["5%", "10%", "12.5 %"], [5, 10, 12.5]),
        (["1,200", "900", "1,000,000"], [1200, 900, 1e6]),
        (["1 200", "1'300", "900"], [1200, 1300, 900]),
        (["1,5", "2", "0,25"], [1.5, 2, 0.25]),
        (["1.200,5", "3,5", "4"], [1200.5, 3.5, 4]),
        (["10mg", "20mg", "40mg"], [10, 20, 40]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["20°C", "25°C", "-3°C"], [20, 25, -3]),
        (["1.5 kg/m2", "2 kg/m2", "3 kg/m2"], [1.5, 2, 3]),
        (["1", ".", "2", ".", "3"], [1, np.nan, 2, np.nan, 3]),
        (["1", "2", "Refused", "3", "Don't know"], [1, 2, np.nan, 3, np.nan]),
        (["₦100", "₪5", "SEK 7"], [100, 5, 7]),
        (["$12/hr", "$15.50/hr", "$9/hr"], [12, 15.5, 9]),
        (["21 years old", "35 years old", "40 years old"], [21, 35, 40]),
        (["1.5V", "3.3V", "5.0V"], [1.5, 3.3, 5]),
        (["'1", '"2"', "~3", "4.5*", "5\u200b"], [1, 2, 3, 4.5, 5]),
    ],
)
def test_the_conversion_in_the_message_gives_the_numbers(written, numbers):
    data = frame(written)
    message = refusal(lambda: sf.gam("y ~ v", data))
    assert any(repr(each) in message for each in written)
    np.testing.assert_array_equal(cure(message, data)[: len(numbers)], numbers)


@pytest.mark.parametrize(
    "written",
    [
        ["(12)", "$5", "7"],
        ["1K", "2K", "3.5K"],
        ["\u22121", "0", "1e-3"],
        ["<5", "$6", "$7"],
        ["5'11\"", "6'0\"", "5'4\""],
        ["1h 30m", "2h 5m", "0h 45m"],
        ["7/10", "8/10", "3/10"],
        ["1.5 ± 0.2", "2 ± 1", "3 ± 1"],
    ],
)
def test_no_conversion_is_offered_that_would_lose_a_sign_or_a_unit(written):
    assert "minding signs and units" in refusal(
        lambda: sf.gam("y ~ v", frame(written[1:] * 60, written[0]))
    )


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y"),
        *("%d %B %Y", "%b %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+01:00"),
        *("%m/%d/%Y %I:%M %p", "%a %b %d %H:%M:%S %Y", "%H:%M", "%H:%M:%S", "%I:%M %p"),
    ],
)
@pytest.mark.parametrize("strays", [(), ("?",)])
def test_dates_and_times_as_text(pattern, strays):
    data = frame(DAYS.strftime(pattern), *strays)
    message = refusal(lambda: sf.gam("y ~ v", data))
    assert repr(DAYS.strftime(pattern).min()) in message
    fit = sf.gam("y ~ v", data.assign(v=cure(message, data)))
    assert (fit.nobs, len(fit.params)) == (N - len(strays), 2)


@pytest.mark.parametrize(
    "levels",
    [
        "1st|2nd|3rd",
        "4th|5th|6th|7th",
        "1. < HS Grad|2. HS Grad|3. Some College",
        "18-24|25-64|65+",
        "A1|B2|C3",
        "Jan|Feb|March|May",
        "+|-|0",
        "AA|Aa|aa",
        "A/A|A/a|a/a",
        "0|1|2|3+",
        "1|2|3|4|5|6 or more",
        "0|1-5|6-10|>10",
        "<1l|1-1.5l|1.5-2l|>2l",
        "1|2|other",
        "1 Low|2 Medium|3 High",
        "1a|1b|2a|2b|3",
        "1 day|1 week|1 month",
        "02134|10001|94110",
        "1980s|1990s|2000s",
        "2009-10|2010-11|2011-12",
        "3G|4G|5G",
        "$|$$|$$$",
        "10|20",
        "08:00-12:00|12:00-16:00|16:00-20:00",
        "Q1|Q2|Q3",
        "I|II|III",
        "0/0|0/1|1/1",
        "none|5 mg|placebo",
        "1+|2+|3+|0",
        "4WD|2WD|AWD",
        "1 to 5|6 to 9|10",
        "1:10|1:20|1:40",
        "0|1|2|>2",
        "1|2|3a|3b|4",
        "5th Ave|6th Ave|7th Ave",
        "1 Main St|2 Main St|3 High St",
        "Market 1|Market 2|Market 3",
        "Decile 1|Decile 2|Decile 10",
        "Junior 2020|Junior 2021|Novice 2021",
        "OCT1|OCT4|SEPT2",
        "none|10 mg|20 mg",
        "1|2|3|4|5|6|7|X|Y",
        "2024Q1|2024Q2|2024Q3|2024Q4",
    ],
)
def test_categories_are_taken(levels):
    levels = levels.split("|")
    assert len(sf.gam("y ~ v", frame(levels)).params) == len(levels)


@pytest.mark.parametrize(
    "pattern",
    [
        "20{:02}Q1",
        "Q3 20{:02}",
        "2024-W{:02}",
        "{}. 1. 2024",
        "{} de enero de 2024",
        "2024年1月{}日",
    ],
)
def test_periods_and_dates_in_other_languages(pattern):
    data = frame([pattern.format(j) for j in range(1, 21)])
    message = refusal(lambda: sf.gam("y ~ v", data))
    assert "holds dates" in message
    assert "a count of periods" in message or cure(message, data).nunique() == 20


ENTRIES = {
    "term": lambda d: sf.gof_test("y ~ x * v", d, **ONE),
    "smooth": lambda d: sf.gam("y ~ s(v)", d),
    "ml": lambda d: sf.gam("y ~ ml(x, v)", d),
    "ifelse": lambda d: sf.gam("y ~ ifelse(x > 0, v, 0)", d),
    "covariates": lambda d: sf.gof_test("y ~ x", d, covariates=["x", "v"], **ONE),
    "tested": lambda d: sf.variable_test("y ~ x + v", d, "v", **ONE),
    "given": lambda d: sf.variable_test("y ~ x + v", d, "x", **ONE),
    "modifier": lambda d: sf.modifier_test("y ~ x + v", d, "t", **ONE),
    "treatment": lambda d: sf.modifier_test("y ~ x", d, "v", **ONE),
    "alternative": lambda d: sf.compare_models("y ~ x", "y ~ x + v", d, **ONE),
    "response": lambda d: sf.gam("v ~ x", d, "binomial"),
    "local": lambda d: sf.local_polynomial("y ~ v", d),
    "statsmodels": lambda d: sf.gof_test(smf.ols("y ~ x + v", d.astype({"v": str})).fit(), **ONE),
    "str": lambda d: sf.gam("y ~ v", d.astype({"v": str})),
    "arrow": lambda d: sf.gam(
        "y ~ v", d.astype({"v": str}).convert_dtypes(dtype_backend="pyarrow")
    ),
    "polars": lambda d: sf.gam("y ~ v", pl.from_pandas(d.astype({"v": str}))),
    "dict": lambda d: sf.gam("y ~ v", d.to_dict("list")),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_every_entry_point_reads_text_alike(entry):
    assert "'n.a.'" in refusal(lambda: ENTRIES[entry](frame(DOSES, "n.a.")))
    assert "'b' and 'b '" in refusal(lambda: ENTRIES[entry](frame(["a", "b"], "b ")))


def test_arguments_and_new_rows_quote_the_stray():
    data, fit = frame(DOSES + 1, "."), sf.gam("y ~ v", frame(DOSES))
    assert "'.'" in refusal(lambda: fit.predict(data))
    assert "'.'" in refusal(lambda: sf.gam("y ~ x", data, weights="v"))
    assert re.search("`v`.*'.'", refusal(lambda: sf.gam("y ~ as.numeric(v)", data)))
    assert "'.'" in refusal(lambda: sf.gam("y ~ v", data.assign(y=data.y.mask(data.v == "."))))


@pytest.mark.parametrize(
    "call",
    [
        lambda d: sf.gof_test("y ~ x + factor(v)", d, **ONE),
        lambda d: sf.gof_test("y ~ x + v", d.astype({"v": "category"}), **ONE),
        lambda d: sf.gof_test("y ~ x + v", pl.from_pandas(d).cast({"v": pl.Categorical}), **ONE),
        lambda d: sf.gof_test("y ~ x + v", d, groups="v", **ONE),
        lambda d: sf.gof_test("y ~ x", d, covariates=["x", "v"], groups=d.v, **ONE),
        lambda d: sf.gof_test("y ~ t + v + s(x, by=v, k=3)", d, **ONE),
        lambda d: sf.gof_test("y ~ x + s(v, bs='re')", d, **ONE),
        lambda d: sf.gam("y ~ te(x, v, bs=c('cr', 're'))", d),
        lambda d: sf.gof_test("y ~ x + I(v == '3')", d, **ONE),
        lambda d: sf.variable_test("y ~ x + factor(v)", d, "v", **ONE),
        lambda d: sf.variable_test("y ~ v + s(x, by=v)", d, "x", **ONE),
        lambda d: sf.modifier_test("y ~ x + factor(v)", d, "t", **ONE),
        lambda d: sf.compare_models("y ~ x", "y ~ x + factor(v)", d, **ONE),
        lambda d: sf.gof_test(smf.ols("y ~ x + C(v)", d).fit(), **ONE),
    ],
)
def test_numbers_that_are_said_to_be_categories(call):
    assert call(frame([*map(str, range(11)), "."]).astype({"v": str})).nobs == N


def test_converted_text_is_hunted_as_numbers():
    data = frame(np.round(X**3, 3)).astype({"v": float})
    text = sf.gof_test("y ~ as.numeric(v)", data.astype({"v": str}), **ONE)
    assert text.statistic == pytest.approx(sf.gof_test("y ~ v", data, **ONE).statistic)


@pytest.mark.parametrize(
    "other", ["New York ", " New York", "new york", "New\xa0York", "NewYork", "New York."]
)
def test_levels_that_look_alike_are_both_named(other):
    data = frame(["New York", "Rome"], other)
    for formula in ("y ~ v", "y ~ I(v == 'New York')", "y ~ s(x, by=v)"):
        message = refusal(lambda: sf.gam(formula, data))  # noqa: B023
        assert repr(other) in message
        assert "'New York'" in message
    with pytest.warns(sf.SemifitWarning, match=re.escape(repr(other))):
        assert len(sf.gam("y ~ factor(v)", data).params) == 3
    fit = sf.gam("y ~ I(v == 'New York')", frame(["New York", "Rome"]))
    assert f"{other!r}, which looks like the known level 'New York'" in refusal(
        lambda: fit.predict(data)
    )


def test_groups_that_look_alike_are_warned_of():
    with pytest.warns(sf.SemifitWarning, match="'p1' and 'p1 '"):
        sf.gof_test("y ~ x", frame([f"p{j}" for j in range(30)], "p1 "), groups="v", **ONE)


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
@pytest.mark.parametrize("decimal", ".,")
def test_a_file_read_with_the_wrong_separator(separator, decimal):
    text = frame(["a", "b"]).to_csv(index=False, sep=separator, decimal=decimal)
    message = refusal(lambda: sf.gam("y ~ x", pd.read_csv(io.StringIO(text))))
    option = eval(re.search(r'sep=(".*?")', message)[1])
    assert sf.gam("y ~ x", pd.read_csv(io.StringIO(text), sep=option, decimal=decimal)).nobs == N


@pytest.mark.parametrize("formula", ["y ~ s(x)", "t ~ x", "log(y + 9) ~ x"])
@pytest.mark.parametrize("units", ["kg,(mm),y/n,", "-,-,-,-", "%,°C,yes/no,name"])
def test_a_row_of_units_under_the_header(formula, units):
    text = frame(["a", "b"]).to_csv(index=False).replace("\n", f"\n{units}\n", 1)
    message = refusal(lambda: sf.gam(formula, pd.read_csv(io.StringIO(text))))
    assert re.search(r"row of units.*skiprows=\[1\]", message)


def test_case_is_kept_only_among_genotypes_and_spaces_only_between_digits():
    assert "'aa' and 'AA'" in refusal(lambda: sf.gam("y ~ v", frame(["AA", "DL", "UA"], "aa")))
    for levels in (["AA", "Aa", "aa", "unknown"], ["plot 1 11", "plot 11 1", "plot 2 1"]):
        assert len(sf.gam("y ~ v", frame(levels)).params) == len(levels)


def test_statsmodels_own_declaration_is_offered_and_honoured():
    data = frame(["a", "b"], "b ").astype({"v": str})
    assert "`C()`" in refusal(lambda: sf.gam(smf.ols("y ~ x + v", data).fit()))
    with pytest.warns(sf.SemifitWarning, match="'b' and 'b '"):
        assert sf.gam(smf.ols("y ~ x + C(v)", data).fit()).nobs == N
