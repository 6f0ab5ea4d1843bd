"""Data as analysts bring it, through every function that takes a formula."""

import subprocess
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import semifit as sf

ONE = {"n_splits": 1, "rng": 2}
NAMES = {"y": "y", "x": "x", "z": "z", "t": "t"}


def _test(function, formula, *more, **options):
    def run(data, names=NAMES, **given):
        quoted = {key: f"`{name}`" for key, name in names.items()}
        extra = [text.format(**(quoted if "~" in text else names)) for text in more]
        if function is sf.compare_models:
            result = function(formula.format(**quoted), *extra, data, **ONE, **options, **given)
        else:
            result = function(formula.format(**quoted), data, *extra, **ONE, **options, **given)
        return np.array([result.statistic, result.nobs])

    return run


def _fit(function, formula, **options):
    def run(data, names=NAMES, **given):
        text = formula.format(**{key: f"`{name}`" for key, name in names.items()})
        fitted = function(text, data, **options, **given).fittedvalues
        return (fitted - fitted.mean()) / fitted.std()

    return run


ENTRIES = {
    "gam": _fit(sf.gam, "{y} ~ s({x}) + {z} + {t}"),
    "gam with ml": _fit(sf.gam, "{y} ~ {t} + ml({x}, {z})"),
    "gam of a quantile": _fit(sf.gam, "{y} ~ s({x}) + {z} + {t}", family="quantile(0.7)"),
    "gof_test": _test(sf.gof_test, "{y} ~ s({x}) + {z} + {t}"),
    "gof_test with ml": _test(sf.gof_test, "{y} ~ {z} + ml({x}, {t})"),
    "gof_test of a quantile": _test(sf.gof_test, "{y} ~ s({x}) + {z}", family="quantile(0.7)"),
    "variable_test": _test(sf.variable_test, "{y} ~ {x} + {z} + {t}", "{z}"),
    "modifier_test": _test(sf.modifier_test, "{y} ~ {x} + {z}", "{t}", "{z}"),
    "compare_models": _test(sf.compare_models, "{y} ~ {x} + {t}", "{y} ~ s({x}) + {t} * {z}"),
    "local_polynomial": _fit(sf.local_polynomial, "{y} ~ {x} + {z}"),
    "outrigger": _fit(sf.outrigger, "{y} ~ {x} + {z}", rng=2),
}
entries = pytest.mark.parametrize("entry", ENTRIES)
few = settings(max_examples=5, deadline=None, derandomize=True)


@cache
def clean():
    """Every number is exact in single precision."""
    rng = np.random.default_rng(3)
    x, z = rng.uniform(-2, 2, (2, 240))
    t = rng.integers(0, 2, 240)
    y = np.sin(2 * x) + 0.8 * x * z + t + rng.standard_t(3, 240) / 2
    return pd.DataFrame({"y": y, "x": x, "z": z}).astype("float32").astype(float).assign(t=t)


@cache
def expected(entry):
    return ENTRIES[entry](clean())


def check(entry, data, **options):
    np.testing.assert_allclose(ENTRIES[entry](data, **options), expected(entry), atol=1e-3)


AWKWARD = ["w", "y", "s", "ml", "lambda", "log.PSA", "größe", "miles/gal", "T", "x0", "a b", "$x$"]


@entries
@few
@given(st.permutations(AWKWARD))
def test_names(entry, names):
    names = dict(zip(NAMES, names, strict=False))
    check(entry, clean().rename(columns=names).assign(unused="text"), names=names)


@entries
@few
@given(st.tuples(*[st.integers(-12, 12)] * 3), st.sampled_from([0, 1e6]))
def test_units(entry, powers, shift):
    data = clean().copy()
    data[["y", "x", "z"]] = (data[["y", "x", "z"]] + shift) * 10.0 ** np.array(powers)
    check(entry, data)


FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "float32": lambda d: d.astype("float32"),
    "categorical": lambda d: d.assign(t=pd.Categorical(d.t, [0, 1, 7])),
    "text": lambda d: d.assign(t=np.where(d.t, "yes", "no")),
    "logical": lambda d: d.assign(t=d.t == 1),
    "dates": lambda d: d.assign(x=pd.Timestamp("2020-01-01") + pd.to_timedelta(d.x, "D")),
    "polars": pl.from_pandas,
    "dict": lambda d: d.to_dict("list"),
    "repeated index": lambda d: d.set_axis(np.arange(len(d))[::-1] // 3),
    "gaps": lambda d: pd.concat([d.head(2).assign(z=np.nan), d, d.head(1).assign(y=np.nan)]),
    "empty rows": lambda d: d.reindex([-1, *d.index, -2]),
}


@entries
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_frame(entry, form):
    check(entry, FORMS[form](clean()))


@entries
@few
@given(st.integers(0, 240), st.integers(-9, 9))
def test_zero_weights_and_the_unit_of_weights(entry, place, power):
    data = clean().assign(weight=10.0**power)
    junk = data.head(5).assign(weight=0, y=1e9, x=-40)
    check(entry, pd.concat([data[:place], junk, data[place:]]), weights="weight")


REFUSED = {
    "unknown column": (lambda d: d.rename(columns={"z": "zz"}), {}, "`z`.*`zz`"),
    "infinite": (lambda d: d.assign(x=d.x.mask(d.index < 3, np.inf)), {}, "`x`.* 3 rows"),
    "numbers as text": (
        lambda d: d.assign(x=[f"{v:.1f}".replace(".", ",") for v in d.x]),
        {},
        r"`x`.*'-?\d,\d'",
    ),
    "constant response": (lambda d: d.assign(y=2), {}, "`y` is constant"),
    "negative weights": (lambda d: d.assign(w=-1), {"weights": "w"}, "`w` is negative"),
    "no rows": (lambda d: d.assign(z=np.nan), {}, "`z` is missing in all"),
}


@entries
@pytest.mark.parametrize("fault", REFUSED)
def test_refusals(entry, fault):
    change, options, message = REFUSED[fault]
    with pytest.raises(sf.SemifitError, match=message):
        ENTRIES[entry](change(clean()), **options)


@entries
@pytest.mark.parametrize("rows", [2, 5, 12, 25, 60])
def test_few_rows_give_a_result_or_a_refusal(entry, rows):
    try:
        result = ENTRIES[entry](clean().head(rows))
    except sf.SemifitError:
        assert rows < 60
    else:
        assert np.isfinite(result).all()


@pytest.mark.parametrize("entry", [name for name in ENTRIES if "test" in name or "compare" in name])
def test_copies_are_warned_of_at_the_callers_line(entry):
    with pytest.warns(sf.SemifitWarning, match="groups=") as caught:
        ENTRIES[entry](pd.concat([clean()] * 2))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("entry", ["variable_test", "modifier_test", "outrigger"])
def test_spellings_of_a_binary_response(entry):
    data = clean().eval("y = y > 0")
    first, second = (
        ENTRIES[entry](data.assign(y=y)) for y in (1 * data.y, np.where(data.y, 'y"es', "no"))
    )
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("formula", ["y ~ day", "y ~ s(day)"])
def test_dates_as_text_are_named(formula):
    days = pd.date_range("2020-01-01", periods=240).strftime("%Y-%m-%d")
    with pytest.raises(sf.SemifitError, match="to_datetime"):
        sf.gam(formula, clean().assign(day=days))


def test_a_declared_factor_is_hunted_as_text_is():
    data = clean().assign(g=np.arange(240) % 8).eval("y = y + 2 * x * (g % 3)")
    declared = sf.gof_test("y ~ x + factor(g)", data, **ONE)
    text = sf.gof_test("y ~ x + g", data.assign(g="g" + data.g.astype(str)), **ONE)
    assert declared.statistic == pytest.approx(text.statistic, abs=1e-3)
    assert declared.explain().suggestion.iloc[0] == "s(x, by=factor(g))"


def test_separation_of_some_rows_is_warned_of_and_not_significant():
    data = clean().eval("spent = t * exp(3 + 2 * x)").eval("y = (spent > 0) | (z > y)")
    with pytest.warns(sf.SemifitWarning, match=r"separates `y` in \d+ rows"):
        fit = sf.gam("y ~ spent + z", data, "binomial")
    assert fit.pvalues["spent"] > 0.5 > fit.pvalues["z"]


def test_importing_loads_only_what_is_used():
    code = "import sys, semifit; semifit.mean_test; print({'numba', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_warning_points_at_the_users_call():
    data = {"x": np.arange(30.0), "y": np.arange(30) > 14}
    with pytest.warns(sf.SemifitWarning, match="separates") as caught:
        sf.gam("y ~ x", data, "binomial")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "result",
    [
        partial(sf.gam, "y ~ s(day)"),
        partial(sf.gof_test, "y ~ day", n_splits=1, rng=0),
        partial(sf.local_polynomial, "y ~ day"),
    ],
)
def test_dates_are_drawn_as_dates(result):
    y = np.sin(np.arange(400) / 50) + np.random.default_rng(0).normal(size=400) / 2
    figure = result({"day": pd.date_range("2020-03-01", periods=400, freq="5D"), "y": y}).plot()
    (panel,) = (panel for panel in figure.axes if panel.get_xlabel() == "day")
    assert "2023" in [tick.get_text() for tick in panel.get_xticklabels()]
    pyplot.close(figure)


def test_dates_past_the_range_of_nanoseconds_count_as_days():
    day = np.array(["0001-01-01", "1970-01-03", "NaT", "2020-05-01", "9999-12-31"], "datetime64[D]")
    fit = sf.gam("y ~ day", {"day": day.astype("datetime64[s]"), "y": day.astype(float)})
    assert (fit.nobs, fit.params["day"]) == (4, pytest.approx(1))
