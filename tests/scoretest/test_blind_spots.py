"""A gross misfit is found wherever it lies: in any level, any stretch and any column."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.linear_model import Ridge

import semifit as sf

FEW = {"n_splits": 4, "rng": 1}


def states(levels, rows):
    """The frame, with noise `e` and a `sign` that is 0 but in the last ten states."""
    rng, g = np.random.default_rng(levels), np.repeat(np.arange(levels), rows)
    x, e = rng.normal(size=(2, len(g)))
    sign = (g >= levels - 10) * (2 * (g % 2) - 1)
    data = {"state": [f"s{i:03}" for i in g], "code": g, "x": x, "e": e, "sign": sign}
    return pd.DataFrame(data).assign(t=rng.integers(0, 2, len(g)))


def assert_found(result, where):
    assert result.pvalue < 1e-4
    assert result.explain().index[0] == where
    assert f"likeliest place is {where}" in " ".join(str(result.summary()).split())


@pytest.mark.parametrize("step", [1, -1])
def test_ten_of_fifty_states_in_either_order(step):
    data = states(50, 40).eval("y = x + e + 3 * sign")[::step]
    result = sf.variable_test("y ~ x + state", data, "state", rng=1)
    assert result.pvalue < 1e-6
    assert_found(result, "state")
    figure = result.plot()
    assert len(figure.axes[2].get_xticks()) <= 20
    pyplot.close(figure)


def test_a_hunter_of_the_users_sees_every_level():
    data = states(50, 40).eval("y = x + e + 3 * sign")
    options = {"covariates": ["x", "state"], "hunter": Ridge(), "n_splits": 1, "rng": 1}
    assert sf.gof_test("y ~ x", data, **options).pvalue < 1e-6


def test_small_effects_in_many_rare_levels_add_up():
    data = states(600, 4)
    data["y"] = data.x + data.e + 0.5 * np.random.default_rng(1).normal(size=600)[data.code]
    assert_found(sf.gof_test("y ~ x", data, covariates=["x", "state"], **FEW), "state")


def test_slopes_in_the_last_levels():
    data = states(100, 20).eval("y = x + e + 2 * sign * x")
    assert_found(sf.gof_test("y ~ x + state", data, **FEW), "x:state")
    only = data.eval("y = code % 3 + e + 2 * sign * x")
    assert_found(sf.variable_test("y ~ x + state", only, "x", **FEW), "x:state")
    assert (
        sf.compare_models("y ~ x + state", "y ~ state + s(x, by=state, k=4)", data, **FEW).pvalue
        < 1e-3
    )


def test_a_wave_in_one_level():
    data = states(12, 500)
    data["y"] = data.e + (data.code == 11) * 2 * np.sin(4 * data.x)
    assert_found(sf.gof_test("y ~ x + state", data, **FEW), "x:state")


def test_a_treatment_that_works_in_the_last_levels():
    data = states(60, 40).eval("y = x + e + 3 * sign * t")
    assert_found(sf.modifier_test("y ~ x + state", data, "t", "state", **FEW), "t:state")


def test_cells_of_two_large_factors():
    rng = np.random.default_rng(2)
    a, b = rng.integers(0, 45, (2, 4000))
    data = {"a": a, "b": b, "y": rng.normal(0.6 * rng.normal(size=(45, 45))[a, b])}
    assert_found(sf.gof_test("y ~ factor(a) + factor(b)", data, **FEW), "a:b")


def test_a_large_factor_within_another():
    data = states(90, 20).assign(region=lambda d: d.code // 6).eval("y = region + e + 2 * sign")
    assert sf.variable_test("y ~ state + factor(region)", data, "state", **FEW).pvalue < 1e-4
    with pytest.raises(sf.DataError, match="Nothing to test"):
        sf.variable_test("y ~ state + factor(code)", data, "state", **FEW)


def test_a_large_factor_alone_leaves_nothing_to_test():
    with pytest.raises(sf.DataError, match="Nothing to test"):
        sf.gof_test("e ~ state", states(50, 10))


@pytest.mark.parametrize(
    "misfit",
    [
        lambda day: 2 * np.sin(2 * np.pi * day / 7),
        lambda day: 3.0 * (np.abs(day - 400) < 8),
        lambda day: 3.0 * (day > 1080),
    ],
    ids=["weekly", "a fortnight", "the end"],
)
def test_detail_finer_than_the_dictionary(misfit):
    day = np.arange(1095).repeat(4)
    x, e = np.random.default_rng(3).normal(size=(2, len(day)))
    data = {"day": day, "x": x, "y": x + misfit(day) + e}
    assert_found(sf.gof_test("y ~ day + x", data, **FEW), "day")
    assert sf.variable_test("y ~ day + x", data, "day", **FEW).pvalue < 1e-4


def wide(x, y):
    noise = np.random.default_rng(4).normal(size=len(x))
    return pd.DataFrame(x).add_prefix("x").assign(y=y + noise)


def test_a_product_among_more_columns_than_the_dictionary_pairs():
    x = np.random.default_rng(5).choice([-1.0, 1.0], (1000, 130))
    assert_found(sf.gof_test("y ~ .", wide(x, x[:, 120] * x[:, 129] / 2), **FEW), "x120:x129")


def test_a_line_in_the_last_of_many_columns():
    x = np.random.default_rng(6).normal(size=(1000, 220))
    data = wide(x, 0.35 * x[:, -1])
    assert_found(sf.gof_test("y ~ x0", data, covariates=list(data)[:-1], **FEW), "x219")


def test_main_effects_do_not_crowd_out_an_interaction():
    x = np.random.default_rng(7).normal(size=(1500, 30))
    data = wide(x, 3 * x[:, :15].sum(axis=1) + x[:, [20, 25, 29]].prod(axis=1))
    assert_found(sf.gof_test("y ~ .", data, **FEW), "x20:x25:x29")
