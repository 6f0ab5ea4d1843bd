"""Formulas drawn from the grammar, against R's model matrices."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import semifit as sf

rng = np.random.default_rng(4)
DATA = pd.DataFrame(rng.uniform(0.5, 3, (60, 3)), columns=["y", "x", "log.z"]).assign(
    i=rng.integers(1, 4, 60), g=rng.choice(list("abc"), 60), flag=rng.random(60) < 0.5
)


def _joined(parts, operators, brackets):
    pairs = st.tuples(parts, st.sampled_from(operators), parts).map(" ".join)
    return pairs.map("({})".format) | pairs if brackets else pairs


numbers = st.recursive(
    st.sampled_from(["x", "log.z", "i", "2", "flag"]),
    lambda inner: (
        _joined(inner, ["+", "-", "*"], True)
        | st.builds(
            str.format, st.sampled_from(["abs({})", "sin({})", "-{}", "({})^2", "({} > 2)"]), inner
        )
    ),
    max_leaves=4,
)
variables = st.sampled_from(
    ["x", "log.z", "i", "g", "flag", "factor(i)", "ordered(i)", "log(x)", "poly(x, 2)", "scale(x)"]
) | numbers.map("I(x + {})".format)
terms = st.recursive(
    variables,
    lambda inner: (
        _joined(inner, ["+", "+", "-", ":", "*", "/", "%in%"], True) | inner.map("({})^2".format)
    ),
    max_leaves=5,
)


@settings(
    max_examples=500,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(terms, st.sampled_from(["", " - 1", " + 0"]))
def test_model_matrix(r, right, intercept):
    formula = f"y ~ {right}{intercept}"
    frame = sf.function_class(formula, DATA).frame
    r(f"m <- model.matrix({formula}, data)", data=DATA)
    expected = np.array(r("c(m)")).reshape(-1, len(DATA)).T
    np.testing.assert_allclose(frame.parametric.matrix(frame.evaluator), expected, atol=1e-9)
    assert frame.parametric.names == list(r("as.character(colnames(m))"))
