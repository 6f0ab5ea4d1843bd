"""Functions, operators and levels, against R's model frame on values where rounding matters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import semifit as sf
from semifit.formula.collation import sort_key

N = 1001
rng = np.random.default_rng(5)
DATA = pd.DataFrame(
    {
        "y": np.where(np.arange(N) % 50 == 7, np.nan, rng.normal(size=N)),
        "x": (np.arange(N) - 500) / 200,
        "u": rng.integers(1, 40, N) / 10,
        "p": 10.0 ** rng.integers(-6, 15, N),
        "i": np.where(np.arange(N) == 7, 2, rng.choice([1, 3, 4], N)),
        "s": np.where(np.arange(N) == 7, "b", rng.choice(["a", "C", "d"], N)),
        "sign": rng.choice(["+", "-", "0"], N),
        "digits": rng.choice(["5", "10", "2.5"], N),
        "f": pd.Categorical(rng.choice(list("zyb"), N), list("zxyab")),
        "flag": rng.random(N) < 0.5,
    }
)
EXPRESSIONS = """
as.numeric(f); as.numeric(factor(f)); as.numeric(as.factor(f)); as.numeric(ordered(f))
as.numeric(factor(s)); as.numeric(factor(i)); as.numeric(digits); as.numeric(factor(digits))
as.numeric(relevel(f, "y")); as.numeric(relevel(factor(s), "d")); relevel(f, 3); relevel(f, "a")
as.numeric(factor(s, levels = c("d", "q", "C", "b", "a"))); as.numeric(as.ordered(f))
as.numeric(interaction(f, flag)); interaction(sign, flag); as.numeric(flag)
factor(i, labels = c("p", "q", "r", "s")); factor(f, labels = c("p", "q", "r"))
factor(i, levels = 4:1); factor(flag, levels = c(TRUE, FALSE)); ordered(f); ordered(sign)
factor(i/2/50000); factor(i / 1e4); factor(i / 3); factor(i * 0.1); factor(-i); factor(i / 3e4)
sign; f; flag; factor(digits); factor(flag)
floor(log(p, 10)); floor(log10(p)); floor(log(2^(i * 7 + 1), 2)); floor(log(3^(i + 1), 3))
ceiling(log(p, base = 10)); log(p, u + 1.05); floor(log(exp(i)))
round(x); round(x, 1); round(x, 2); round(x * 100, -1); round(x, i); round(u / 4, 2); round(x, 20)
I(x %% 0.1); I(x %/% 0.1); I(u %% 0.3); I(u %/% 0.3); I(x %% -2); I(x %/% -0.5); I(p %% 7)
I(-x^2); I(2^-i); I(-i %% 3); I(i %/% 2 * 2); I(flag + flag); I(-flag); I(!flag); I(!i - 1)
I(flag * (x > 0)); I(flag & i - 1); I(x > 0 | flag & i > 1); pmin(flag, 0.5); pmax(x, u, 1)
I(digits %in% c(5, "10")); I(digits %in% c(5, 2.5)); I(digits == 10); I(s != "a"); I(f == s)
I(u %in% seq(0.1, 3.9, by = 0.1)); I(u %in% seq(0, 4, length.out = 41)); I(flag %in% 1)
ifelse(x > 0, s, NA); ifelse(x > 0, NA, s); ifelse(x > 0, u, NA); ifelse(x > 0, flag, NA)
ifelse(x > 0, s, 0); ifelse(x > 0, "a", 0); ifelse(x > 0, "a", i); ifelse(x > 0, "a", flag)
ifelse(x > 0, f, 0); ifelse(x > 0, f, NA); ifelse(x > 0, f, "none"); ifelse(x > 0, f, factor(s))
ifelse(x > 0, flag, 2); ifelse(i - 1, 1, x); as.numeric(ifelse(x > 0, "5", "20"))
ifelse(x > 1, "a", ifelse(x > 0, NA, "b")); factor(ifelse(x > 0, i, NA)); log(ifelse(x > 0, x, NA))
I(ifelse(x > 0, s, NA) == "a"); ifelse(x > 0, s, NA):u; ifelse(flag, ifelse(x > 0, NA, u), 0)
cut(x, c(-Inf, 0, 1, Inf)); cut(x, -3:3, right = FALSE); cut(p, c(0, 1, 1000, 123456, 1e15))
cut(x, seq(-2.5, 2.5, by = 0.1), include.lowest = TRUE); as.numeric(cut(x, c(-9, -8, 0, 5, 6)))
cut(u, seq(0, 4, 0.1), labels = FALSE); cut(x, c(-3, 1.0001, 1.0002, 3))
"""
# These learn from the rows in use, where R also sees the incomplete ones.
LEARNED = """
cut(x, 5); cut(u, 19); cut(x, quantile(x, seq(0, 1, 0.1)), include.lowest = TRUE)
cut(x, quantile(x, 0:7 / 7), include.lowest = TRUE, right = FALSE); I(x >= mean(x))
I(x > quantile(x, 0.29)); I(x >= quantile(x, 0.57)); scale(u, center = FALSE); scale(flag)
ifelse(x > median(x), s, NA); scale(ifelse(x > 0, u, NA)); I(u / sd(u))
"""


def _each(text):
    return [part.strip() for part in text.strip().replace("\n", ";").split(";")]


@pytest.mark.parametrize("right", _each(EXPRESSIONS) + _each(LEARNED))
def test_model_matrix(r, right):
    data = DATA.fillna({"y": 0}) if right in _each(LEARNED) else DATA
    fit = sf.gam(f"y ~ {right}", data)
    r(f"icuSetCollate(locale = 'en_US'); m <- model.matrix(lm(y ~ {right}, data))", data=data)
    frame = fit.space.frame
    assert frame.rows.tolist() == list(r("as.integer(rownames(m))"))
    expected = np.array(r("c(m)")).reshape(-1, frame.n).T
    np.testing.assert_allclose(frame.parametric.matrix(frame.evaluator), expected, atol=1e-9)
    names = list(r("colnames(m)"))
    assert frame.parametric.names == names
    predicted = fit.predict(data.iloc[frame.rows[-2:]])
    np.testing.assert_allclose(predicted, fit.fittedvalues[-2:], atol=1e-9)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.text(
            " _-,;:!?.'\"()[]{}@*/\\&#%`^°+±<=>|~≤≥$£€019aAbBeEosSzZéÉèêëäÄåñçøöłß", max_size=3
        ),
        min_size=20,
        unique=True,
    )
)
def test_levels_sort_as_in_an_english_locale(r, levels):
    expected = r("icuSetCollate(locale = 'en_US'); sort(d$s)", d=pd.DataFrame({"s": levels}))
    assert sorted(levels, key=sort_key) == list(expected)
