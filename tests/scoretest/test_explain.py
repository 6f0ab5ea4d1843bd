"""`explain()`, the share explained, and the plot of the misfit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import semifit as sf
from benchmarks.designs.planted import planted

ONE = {"n_splits": 1, "rng": 1}


def frame(misfit, n=1000):
    rng = np.random.default_rng(8)
    data = pd.DataFrame(rng.uniform(-2, 2, (n, 3)), columns=["a", "b", "c $1$"])
    data = data.assign(g=rng.choice(["$u", "_v", "w$"], n), t=rng.integers(0, 2, n))
    return data.assign(y=data.a + misfit(data) + rng.standard_normal(n))


FORMULA = "y ~ a + b + `c $1$` + g + t"
MISFITS = {
    "b": lambda d: np.cos(2 * d.b),
    "a:c $1$": lambda d: 0.4 * d.a * d["c $1$"],
    "b:g": lambda d: d.b * (d.g == "_v"),
    "a:t": lambda d: d.a * d.t,
    "g:t": lambda d: 2 * d.t * (d.g == "$u"),
}


@pytest.mark.parametrize("where", MISFITS)
def test_the_suggested_term_repairs_the_model(where):
    data = frame(MISFITS[where])
    result = sf.gof_test(FORMULA, data, **ONE)
    table = result.explain()
    assert result.pvalue < 1e-4
    assert table.index[0] == where
    assert table.evidence.is_monotonic_decreasing
    assert table.evidence.iloc[1] < 3
    assert where in " ".join(str(result.summary()).split())
    assert sf.gof_test(f"{FORMULA} + {table.suggestion.iloc[0]}", data, **ONE).pvalue > 0.01
    figure = result.plot()
    figure.canvas.draw()
    assert where in figure.axes[2].get_title()
    pyplot.close(figure)


def test_two_misfits_take_the_first_two_places():
    data = frame(lambda d: MISFITS["b"](d) + MISFITS["a:t"](d))
    assert set(sf.gof_test(FORMULA, data, **ONE).explain().index[:2]) == {"b", "a:t"}


def test_a_planted_pair_among_ten_covariates_comes_first():
    assert all(planted("corner", seed) == (True, True) for seed in range(3))


@pytest.mark.parametrize("size", [0.05, 0.4])
def test_share_and_drawn_misfit_against_the_truth(size):
    result = sf.gof_test("y ~ a + b", frame(lambda d: size * d.a * d.b, 20_000), n_splits=4, rng=1)
    variance = (size * 4 / 3) ** 2
    assert result.explained == pytest.approx(variance / (1 + variance), rel=0.35)
    misfit = result.explanation.misfit
    slope = np.polyfit(np.prod(misfit.values, axis=0), misfit.function, 1)[0]
    assert slope == pytest.approx(size, rel=0.25)


def test_a_wrong_link_is_named():
    data = frame(lambda d: np.exp((d.a + d.b + d["c $1$"]) / 2))
    result = sf.gof_test("y ~ s(a) + s(b) + s(`c $1$`)", data, **ONE)
    assert "Another link" in " ".join(str(result.summary()).split())


@pytest.mark.parametrize("seed", range(3))
def test_weights_that_are_not_precisions_are_no_evidence(seed):
    x, z, noise, logs = np.random.default_rng(seed).normal(size=(4, 3000))
    data = {"x": x, "z": z, "y": x + z + noise}
    result = sf.gof_test("y ~ x + z", data, weights=np.exp(2 * logs), n_splits=1, rng=0)
    assert result.explain().evidence.max() < 3


def test_a_place_is_named_only_on_clear_evidence():
    result = sf.gof_test(FORMULA, frame(MISFITS["b"]), **ONE)
    weak = replace(result.explanation, rows=(("b", 2.0, "s(b)"),), link=2.5)
    words = " ".join(str(replace(result, explanation=weak).summary()).split())
    assert "No one set of variables stands out" in words
    assert "likeliest" not in words
    assert "Another link" not in words
    figure = sf.gof_test(FORMULA, frame(lambda d: 0), **ONE).plot()
    assert "No place stands out" in figure.axes[2].get_title()
    pyplot.close(figure)
