"""A prediction is NaN exactly where the fitted rows do not determine it."""

import numpy as np
import pandas as pd
import pytest

import semifit as sf

rng = np.random.default_rng(0)
NEW = pd.DataFrame(
    {"g": list("aabbcc") * 40, "h": list("uv") * 120}
    | dict(zip("xzy", rng.normal(size=(3, 240)), strict=True))
).assign(twice=lambda d: np.where(d.index % 5, 2 * d.x + 1e6, 1e6), one=lambda d: d.index % 7 > 0)
CELL = (NEW.g == "b") & (NEW.h == "v")


@pytest.mark.parametrize(
    ("right", "lost"),
    [
        ("g * h", CELL),
        ("g * h", (NEW.g == "a") & (NEW.h == "u")),
        ("g:h + x", CELL),
        ("ordered(g) * h + s(x)", CELL),
        ("g + h + x:g:h", CELL),
        ("g * h + ml(x, z)", CELL),
        ("x + twice", NEW.index % 5 == 0),
        ("s(x) + twice", NEW.index % 5 == 0),
        ("x + one", ~NEW.one),
        ("g + h", NEW.h.eq("v") != NEW.g.eq("c")),
    ],
)
def test_rows_outside_the_row_space(right, lost):
    fit = sf.gam(f"y ~ {right}", NEW[~lost])
    with pytest.warns(sf.SemifitWarning, match=f"No estimate at {lost.sum()} of the 240 rows"):
        values, ends = fit.predict(NEW), fit.conf_int(NEW)
    np.testing.assert_array_equal(np.isnan([values, *ends.T]), [lost] * 3)
    np.testing.assert_allclose(values[~lost], fit.fittedvalues, atol=1e-6)


@pytest.mark.parametrize("right", ["g + x", "g + s(x, by=g)", "s(x, by=g)"])
def test_a_level_that_the_chosen_rows_lack(right):
    model, rows = sf.function_class(f"y ~ {right}", NEW), NEW.g != "a"
    for fit in (model.fit(rows), model.project(NEW.z, rows=rows), model.project(NEW.z, 1.0 * rows)):
        with pytest.warns(sf.SemifitWarning, match="No estimate at 80"):
            np.testing.assert_array_equal(np.isnan(fit.predict(NEW)), ~rows)


@pytest.mark.parametrize(
    "right",
    [
        "x + I(2 * x + 1e6) + z",
        "x + s(x) + s(z) + te(x, z)",
        "s(x) + s(x, z) + s(x, by=g) + g",
        "s(x, bs='ps') + x + s(z, by=x)",
        "x + ml(x, z) + h",
        "I(x + z) + ml(x) + ml(z)",
        "g + interaction(g, h)",
    ],
)
def test_aliasing_that_holds_everywhere_loses_nothing(right):
    fit = sf.gam(f"y ~ {right}", NEW)
    assert np.isfinite(fit.conf_int(NEW.assign(x=30 * NEW.z, z=NEW.x - 9))).all()


def test_a_random_effect_without_rows_is_its_prior_mean():
    fit = sf.function_class("y ~ s(g, bs='re')", NEW).fit(NEW.g != "a")
    assert fit.predict({"g": ["a"]})[0] == pytest.approx(fit.params.iloc[0])


def test_many_new_rows_are_predicted_in_blocks():
    fit = sf.gam("y ~ g * h + s(x) + offset(z)", NEW)
    many = pd.concat([NEW.assign(x=NEW.x.mask(NEW.index == 3))] * 150)
    np.testing.assert_allclose(fit.conf_int(many), np.tile(fit.conf_int(many[:240]), (150, 1)))
