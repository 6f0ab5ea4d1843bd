"""Curves that plunge over runs of zeros, against mgcv itself."""

import numpy as np
import pandas as pd
import pytest

import semifit as sf


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ s(x)", "poisson"),
        ("y ~ s(x, k = 25)", "poisson"),
        ("y ~ s(x, bs = 'cr', k = 15)", "quasipoisson"),
        ("y ~ s(x, k = 12)", "nb()"),
        ("cbind(y, 9000 - y) ~ s(x, k = 15)", "binomial"),
    ],
)
def test_an_epidemic_with_two_waves(r, formula, family):
    rng, x = np.random.default_rng(1), np.arange(300.0)
    waves = 4000 * np.exp(-(((x - 80) / 10) ** 2)) + 300 * np.exp(-(((x - 200) / 6) ** 2))
    data = pd.DataFrame({"x": x, "y": rng.poisson(waves * rng.gamma(20, 1 / 20, 300))})
    call = f"gam({formula}, data = d, family = {family}, method = 'REML')"
    deviance, edf = r(f"with({call}, c(deviance, sum(edf)))", d=data)
    fit = sf.gam(formula, data, family)
    assert fit.deviance == pytest.approx(deviance, rel=2e-3)
    assert fit.edf == pytest.approx(edf, abs=0.1)
