from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import semifit as sf

RECORDED = Path(__file__).parents[1] / "recorded"
DATA = pd.read_csv(RECORDED / "data.csv")
MATRICES = dict(list(pd.read_csv(RECORDED / "matrices.csv").groupby("right")))


@pytest.mark.parametrize("right", MATRICES)
def test_model_matrix_against_r(right):
    frame = sf.function_class(f"y ~ {right}", DATA).frame
    expected = MATRICES[right]
    assert frame.parametric.names == list(expected["column"])
    matrix = frame.parametric.matrix(frame.evaluator)
    np.testing.assert_allclose(matrix[:6].T, expected.iloc[:, 2:], atol=1e-10)


@pytest.mark.parametrize("right", MATRICES)
def test_new_rows_reuse_what_the_training_rows_taught(right):
    fit = sf.function_class(f"y ~ {right}", DATA).fit()
    np.testing.assert_allclose(fit.predict(DATA.iloc[[7]]), fit.fittedvalues[[7]], atol=1e-9)
