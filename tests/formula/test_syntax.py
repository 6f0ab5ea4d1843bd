import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import semifit as sf
from semifit.formula.evaluate import Evaluator
from semifit.formula.syntax import parse
from semifit.formula.terms import expand

SMALL = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (30, 3)), columns=list("yab"))
SMALL["g"] = list("uvw") * 10

arithmetic = st.recursive(
    st.sampled_from(["2.0", "3.0", "0.5", "1.5"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from(["+", "-", "*", "/"]), inner).map(" ".join)
        | inner.map("-{}".format)
        | inner.map("({})".format)
        | inner.map("{}^2.0".format).filter(lambda text: text.count("^") < 3)
    ),
    max_leaves=8,
)
calls = st.sampled_from(
    [
        "I",
        "log",
        "poly",
        "s",
        "offset",
        "cbind",
        "c",
        "cut",
        "factor",
        "scale",
        "ifelse",
        "relevel",
        "pmax",
        "mean",
        "round",
        "ordered",
    ]
)
expressions = st.recursive(
    st.sampled_from(["a", "b", "g", "y", ".", "0", "1", "3", "'u'", "TRUE", "Inf", "pi"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([*"+-*/:^<&|", "%in%", "=="]), inner).map(" ".join)
        | st.tuples(st.sampled_from(["-", "!"]), inner).map("".join)
        | st.builds("{}({})".format, calls, st.lists(inner, max_size=3).map(", ".join))
        | st.builds("s(a, {}={})".format, st.sampled_from(["k", "by", "bs"]), inner)
    ),
    max_leaves=6,
)


def terms_of(right):
    return {frozenset(n.text for n in term) for term in expand(f"y ~ {right}", []).parametric}


@given(arithmetic)
def test_arithmetic_against_python(text):
    try:
        expected = eval(text.replace("^", "**"))
    except ZeroDivisionError:
        return
    assert Evaluator({}, 1, {}).value(parse(text)) == pytest.approx(expected)


@given(arithmetic)
def test_printing_then_parsing_changes_nothing(text):
    assert parse(parse(text).text) == parse(text)


@settings(max_examples=500)
@given(st.just("y") | expressions, expressions)
def test_any_formula_gives_a_fit_or_a_refusal(left, right):
    try:
        fit = sf.function_class(f"{left} ~ {right}", SMALL).fit()
    except sf.SemifitError:
        return
    assert np.isfinite(fit.fittedvalues).all()


@given(st.text(alphabet="ya~+(),`'\\ .1e_[@\n", max_size=12))
def test_any_text_gives_a_class_or_a_refusal(text):
    try:
        assert sf.function_class("y ~ " + text, SMALL).nobs == 30
    except sf.SemifitError:
        return


@given(st.lists(st.sampled_from("abcde"), min_size=1, unique=True))
def test_a_full_power_is_the_product(names):
    product = terms_of(" * ".join(names))
    assert terms_of(f"({' + '.join(names)})^{len(names)}") == product
    assert len(product) == 2 ** len(names) - 1


def test_dot_leaves_out_the_response_and_named_arguments(data):
    null = sf.function_class("log(w) ~ . - z", data[["x", "z", "w", "k", "y"]], weights="k")
    assert list(null.fit().params.index) == ["(Intercept)", "x", "y"]


def test_the_left_side_is_arithmetic(data):
    np.testing.assert_allclose(
        sf.function_class("y - x^2 ~ z", data).frame.response.y, data.y - data.x**2
    )


def test_python_is_not_executed(tmp_path):
    path = tmp_path / "written"
    for right in (f"open('{path}', 'w')", f"I(__import__('pathlib').Path('{path}').touch())"):
        with pytest.raises(sf.FormulaError):
            sf.function_class(f"y ~ {right}", SMALL)
    assert not path.exists()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a +", "position 8"),
        ("y ~ a[0]", "position 6"),
        ("y ~ a b", "position 7"),
        ("~ a", "no response"),
        ("a + b", "not a formula"),
        ("y ~ a + y", "both the response and a term"),
        ("y ~ lgo(a)", "unknown function `lgo`. Did you mean `log`"),
        ("y ~ np.log(a)", "Did you mean `log`"),
        ("y ~ t2(a, b)", r"`t2\(\)` is not supported"),
        ("y ~ s(a, b, bs='cr')", "takes one variable"),
        ("y ~ s(a, bs='ad')", 'bs = "ad" is not supported'),
        ("y ~ s(a, sp=1)", "`sp` is not supported"),
        ("y ~ s(a, id=1)", "`id` is not supported"),
        ("y ~ te(a, b, d=2)", "`d` is not supported"),
        ("y ~ te(a, b, k=c(4, 4, 4))", "`k` has the wrong number"),
        ("y ~ s(a, bs='cr', m=1)", "`m` has no effect"),
        ("y ~ s(a, b, m=1)", "`m` must be above 1"),
        ("y ~ s(a, 20)", "options by name"),
        ("y ~ te(a, a)", "repeats a variable"),
        ("y ~ log(te(a, b))", "a term of its own"),
        ("y ~ pmin(a, b, na.rm=TRUE)", "`na.rm` is not supported"),
        ("y ~ I(a %in% 1:1e9)", "its length"),
        ("y ~ ns(a, knots=1e9)", "must lie between"),
        ("y ~ s(a, k=2)", "`k` must be"),
        ("y ~ s(a):g", "by=g"),
        ("y ~ a + (1 | g)", "groups="),
        ("y ~ a^0.5", r"use `I\("),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "limit of 50"),
        ("y ~ " + "a + " * 9000 + "a", "limit is 20,000"),
        ("y ~ (" + "+".join(f"x{j}" for j in range(40)) + ")^40", "limit of 2,000 terms"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(formula, message):
    with pytest.raises(sf.FormulaError, match=message):
        sf.function_class(formula, SMALL)
