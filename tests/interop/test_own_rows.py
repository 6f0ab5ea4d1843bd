"""A fit stands for its model on its own rows, and `gam` names the arguments that it lacks."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import semifit as sf

ONE = {"n_splits": 1, "rng": 0}
ENTRIES = {
    "gof_test": sf.gof_test,
    "compare_models": lambda fit, data: sf.compare_models(fit, "y ~ x * z", data),
    "multisplit": sf.multisplit,
    "gam": sf.gam,
    "function_class": sf.function_class,
    "local_polynomial": sf.local_polynomial,
    "outrigger": sf.outrigger,
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_other_rows_are_refused(data, entry):
    for fit in (sf.gam("y ~ x + z", data), smf.ols("y ~ x + z", data).fit()):
        for other in (data[:150], data.assign(y=-data.y), data.assign(x=data.z, z=data.x)):
            with pytest.raises(sf.DataError, match="not tested or refitted on other data"):
                ENTRIES[entry](fit, other)


def test_its_own_rows_may_bring_more_columns(data):
    data = data.assign(x=data.x.mask(data.index < 5), id=data.index // 2)
    fit = sf.gam("y ~ .", data[["y", "x", "g"]])
    options = {"groups": "id", "covariates": ["x", "g", "z"], **ONE}
    for rows in (data, data.dropna(), data[::-1], data.astype({"g": "category", "y": "float32"})):
        expected = sf.gof_test("y ~ x + g", rows, **options).statistic
        assert sf.gof_test(fit, rows, **options).statistic == expected


def test_a_class_takes_new_rows_unless_an_array_ties_it_to_its_own(data):
    expected = sf.gam("y ~ x", data[:90], weights="w").params
    named = sf.function_class("y ~ x", data, weights="w")
    np.testing.assert_allclose(sf.gam(named, data[:90]).params, expected)
    tied = sf.function_class("y ~ x", data, weights=data.w.to_numpy())
    np.testing.assert_allclose(sf.gam(tied, data).params, named.fit().params)
    for rows in (data[::-1], data[:90]):
        with pytest.raises(sf.DataError, match="`weights` as an array"):
            sf.gam(tied, rows)


@pytest.mark.parametrize("function", [sf.gam, sf.function_class])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("groups", "random effect"),
        ("select", "compare_models"),
        ("min.sp", "k=5"),
        ("subset", "those rows"),
        ("wieghts", "Did you mean `weights`"),
        ("xyzzy", "Its arguments are formula, data"),
    ],
)
def test_an_unknown_argument_is_refused_with_the_way_out(data, function, name, advice):
    with pytest.raises(sf.SemifitError, match=f"does not support `{name}=`.*{advice}"):
        function("y ~ x", data, **{name: 1})
