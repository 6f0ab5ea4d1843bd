"""`compare_models`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import semifit as sf

ONE = {"n_splits": 1, "rng": 3}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(6)
    x, z, w, noise = rng.standard_normal((4, 300))
    g = rng.choice(list("abc"), 300)
    return pd.DataFrame({"x": x, "z": z, "w": w, "p": np.exp(x), "g": g, "y": x**2 + z + noise})


NESTED = [
    ("1", "x"),
    ("s(p)", "s(x) + z"),
    ("ml(g)", "g + x"),
    ("z:x + I(z^2):x", "ml(z, by=x)"),
    ("0 + x", "x"),
    ("x", "poly(x, 2)"),
    ("x", "s(x)"),
    ("x", "s(x, k=5)"),
    ("log(p)", "s(p)"),
    ("I(x + z)", "x + z"),
    ("poly(x, 3)", "s(x)"),
    ("s(x, k=4)", "s(x)"),
    ("s(x) + s(z)", "te(x, z)"),
    ("s(x) + s(z)", "s(x) + s(z) + ti(x, z)"),
    ("g + s(x)", "g + s(x, by=g)"),
    ("x * z", "s(x) + s(x, by=z)"),
    ("I(g == 'a')", "g"),
    ("s(x) + g", "ml(x, g)"),
    ("z + ml(x, w)", "s(z) + ml(x, w)"),
    ("ml(x, w)", "z + ml(x, w)"),
    ("z + ml(x, w)", "ml(x, w, z)"),
    ("z + ml(x, w)", "ml(x, by=z) + ml(x, w)"),
]


@pytest.mark.parametrize(("small", "large"), NESTED)
def test_nesting_is_judged_by_the_spaces(data, small, large):
    assert 0 < sf.compare_models(f"y ~ {small}", f"y ~ {large}", data, **ONE).pvalue <= 1
    with pytest.raises(sf.SemifitError, match="swap the two"):
        sf.compare_models(f"y ~ {large}", f"y ~ {small}", data, **ONE)


@pytest.mark.parametrize(
    ("small", "large", "message"),
    [
        ("y ~ x", "y ~ z + w", "does not hold `x`"),
        ("y ~ log(p)", "y ~ p + z", "does not hold"),
        ("y ~ s(x)", "y ~ poly(x, 9) + z", "does not hold"),
        ("y ~ ml(z)", "y ~ ml(z, by=w) + z", "does not hold"),
        ("y ~ ml(x, z)", "y ~ ml(x, by=z) + ml(x) + w", "does not hold"),
        ("y ~ ml(x, z)", "y ~ ml(I(x + z), w)", "does not hold"),
        ("y ~ z", "y ~ ml(I(z > 0), x)", "does not hold"),
        ("y ~ x:z", "y ~ s(x) + s(z)", "does not hold"),
        ("y ~ ml(x, z)", "y ~ s(x) + s(z) + w", "does not hold"),
        ("y ~ x + I(x^2)", "y ~ poly(x, 2)", "the same functions"),
        ("y ~ x", "w ~ x + z", "responses differ"),
        ("y ~ x + offset(w)", "y ~ x + z", "offsets differ"),
    ],
)
def test_refusals(data, small, large, message):
    with pytest.raises(sf.SemifitError, match=message):
        sf.compare_models(small, large, data)


def test_hunt_keeps_to_the_alternative(data):
    assert sf.compare_models("y ~ x + z", "y ~ poly(x, 2) + z", data, **ONE).pvalue < 1e-4
    assert sf.compare_models("y ~ x + z", "y ~ x + z + w", data, **ONE).pvalue > 0.05
    assert sf.compare_models("y ~ x + z", "y ~ x + ml(z, w)", data, **ONE).pvalue > 0.05
    assert sf.compare_models("y ~ z", "y ~ x + ml(z)", data, **ONE).pvalue > 0.05
    assert sf.compare_models("y ~ z", "y ~ w + z + ml(x)", data, **ONE).pvalue < 1e-4


def test_fits_with_other_columns_and_spellings(data):
    for small, large in (
        (smf.ols("y ~ z + x + I(x**2)", data).fit(), "y ~ z + s(x)"),
        (smf.ols("y ~ x * z + I(x**2)", data).fit(), "y ~ ml(x, z)"),
        (sf.gam("y ~ ml(x, z)", data[["y", "x", "z"]]), sf.gam("y ~ ml(x, z) + s(w)", data)),
    ):
        assert sf.compare_models(small, large, **ONE).pvalue > 0.01
    with pytest.raises(sf.SemifitError, match="`x` differs"):
        sf.compare_models(sf.gam("y ~ x", data), sf.gam("y ~ x + z", data.assign(x=data.w)))


def test_one_added_column_against_the_robust_t_statistic(data):
    """The hunt can only learn a sign, so a split is that half's score test."""
    frame = data.assign(y=data.z + 0.4 * data.w + np.random.default_rng(1).standard_normal(300))
    t = smf.ols("y ~ z + w", frame).fit(cov_type="HC1").tvalues["w"]
    score = t / np.sqrt(1 + 3 * t**2 / 300)
    result = sf.compare_models("y ~ z", "y ~ z + w", frame, rng=1)
    assert result.statistic == pytest.approx(score / np.sqrt(2), rel=0.15)


def test_formulas_fits_and_missing_values_agree(data):
    gaps = data.assign(w=data.w.where(data.index > 9))
    small, large = "y ~ x", "y ~ x + z + w"
    expected = sf.compare_models(small, large, gaps.dropna(), **ONE)
    for pair in (
        (small, large, gaps),
        (sf.gam(small, gaps), sf.gam(large, gaps)),
        (sf.gam(small, gaps), large),
        (smf.ols(small, gaps).fit(), smf.ols(large, gaps).fit()),
    ):
        result = sf.compare_models(*pair, **ONE)
        assert result.nobs == 290
        assert result.statistic == pytest.approx(expected.statistic, abs=1e-3)
    assert expected.explain().suggestion.tolist() == ["z", "w"]
