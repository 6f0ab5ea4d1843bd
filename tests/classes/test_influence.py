"""A few rows do not carry the statistic, whether weights or leverage would let them."""

import numpy as np
import pandas as pd
import pytest

import semifit as sf
from benchmarks.designs.true_uneven import DOMINATED
from semifit.classes.influence import bounded_influence
from semifit.formula.covariates import hunted_covariates


def factors(formula, data, **options):
    frame = sf.function_class(formula, data, **options).frame
    return bounded_influence(frame, hunted_covariates(frame))


@pytest.mark.parametrize("name", ["three-weights", "noisy-far-rows"])
def test_leverage_is_bounded_against_the_hat_matrix(name):
    data = DOMINATED[name].draw(0)
    weights = data.get("w", pd.Series(1.0, data.index)).to_numpy()
    factor = factors("y ~ x1 + x2", data, weights=weights)
    x = np.column_stack([np.ones(len(data)), data.x1, data.x2]) * np.sqrt(weights * factor)[:, None]
    assert np.diag(x @ np.linalg.pinv(x)).max() < 1.25 / np.sqrt(len(data))
    assert np.all(factor[:3] < 0.2)
    assert np.mean(factor < 0.5) < 0.03


def test_ordinary_rows_and_rare_levels_keep_their_weights(data):
    data["g"] = data.g.mask(data.index < 2, "rare")
    data["dummy"] = 1.0 * (data.index % 70 == 5)
    assert np.all(factors("y ~ s(x) + z * g + dummy + z:dummy", data) == 1)


def test_the_summary_counts_the_rows():
    assert "3 rows weighted down" in str(DOMINATED["three-weights"].test(0, n_splits=1).summary())


def test_heavy_rows_do_not_hide_a_misfit():
    data = DOMINATED["three-weights"].draw(0).eval("y = y + x1 * x2")
    assert sf.gof_test("y ~ x1 + x2", data, weights="w", rng=1).pvalue < 0.01
