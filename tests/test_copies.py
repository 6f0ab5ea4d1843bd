"""The warning about copied rows comes for copies, and not for ties."""

import warnings

import numpy as np
import pytest

import semifit as sf
from semifit.copies import warn_of_copies


def correlated(rng, n, p, r):
    return np.sqrt(r) * rng.normal(size=(n, 1)) + np.sqrt(1 - r) * rng.normal(size=(n, p))


def with_columns(x, *functions):
    return np.column_stack([x, *(function(x) for function in functions)])


FINE = {
    "continuous": lambda rng, n: rng.normal(size=(n, 3)),
    "correlated": lambda rng, n: correlated(rng, n, 2, 0.9),
    "one rounded": lambda rng, n: np.c_[rng.normal(size=n).round(1), rng.normal(size=(n, 2))],
    "ends discrete": lambda rng, n: np.c_[np.ones(n), rng.normal(size=n), rng.integers(0, 2, n)],
    "all rounded": lambda rng, n: rng.normal(size=(n, 8)).round(1),
    "many binary": lambda rng, n: rng.integers(0, 2, (n, 50)),
    "ratings": lambda rng, n: rng.integers(0, 5, (n, 20)),
}
COARSE = {
    "one rounded": lambda rng, n: rng.normal(size=(n, 1)).round(1),
    "one finely rounded": lambda rng, n: rng.normal(size=(n, 1)).round(2),
    "proportions": lambda rng, n: rng.binomial(k := rng.integers(1, 40, (n, 1)), 0.4) / k,
    "counts": lambda rng, n: rng.poisson(np.exp(correlated(rng, n, 3, 0.9))),
    "ratings": lambda rng, n: correlated(rng, n, 6, 0.8).round().clip(-2, 2),
    "nearly equal": lambda rng, n: (5 * correlated(rng, n, 3, 0.9999)).round(),
    "sparse": lambda rng, n: rng.random((n, 30)) < 0.03,
    "indicators": lambda rng, n: np.eye(25)[rng.integers(0, 25, n)],
    "zeros": lambda rng, n: rng.exponential(size=(n, 3)) * (rng.random((n, 3)) < 0.3),
    "total": lambda rng, n: with_columns(rng.integers(0, 5, (n, 4)), lambda x: x.sum(axis=1)),
    "curves": lambda rng, n: with_columns(rng.normal(size=n).round(1), np.square, np.sin),
    "ratio": lambda rng, n: with_columns(
        rng.normal([170, 70], [7, 9], (n, 2)).round(), lambda x: x[:, 1] / x[:, 0] ** 2
    ),
}
# The last column is the response.
DESIGNS = {
    "doses": lambda rng, n: with_columns(
        np.arange(n) // 4 / n, lambda x: rng.random(n) < 1 / (1 + np.exp(4 - 40 * x))
    ),
    "rare pairs": lambda rng, n: np.c_[rng.normal(size=n // 2).repeat(2), rng.random(n) < 0.1],
    "rounded pairs": lambda rng, n: with_columns(
        np.arange(n) // 2, lambda x: np.round(9 * x + 0.4 * rng.normal(size=n))
    ),
    "table": lambda rng, n: with_columns(
        rng.integers(0, 4, (n, 3)), lambda x: rng.poisson(x.sum(axis=1))
    ),
}
COPIED = {
    "four times": lambda rng, n: np.tile(np.arange(n), 4),
    "a third twice": lambda rng, n: np.r_[:n, : n // 3],
    "resampled": lambda rng, n: rng.integers(0, n, 2 * n),
    "joined": lambda rng, n: np.arange(n).repeat(rng.integers(2, 6, n)),
}


def warns(x, response=False):
    columns = list(np.asarray(x, float).T)
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_copies(*(columns[-1:], "", columns[:-1]) if response else (columns, ""))
    return bool(caught)


def share(case):
    return np.mean([case(np.random.default_rng(n), n) for n in range(100, 1100, 100)])


@pytest.mark.parametrize("copied", COPIED)
@pytest.mark.parametrize("kind", FINE)
def test_copies_are_found_in_any_order_of_the_columns(kind, copied):
    def case(rng, n):
        return warns(rng.permutation(FINE[kind](rng, n)[COPIED[copied](rng, n)], axis=1))

    # Among binary columns, a third of 100 rows is barely more than chance could tie.
    assert share(case) >= (0.8 if kind == "many binary" else 1)


@pytest.mark.parametrize("kind", [*COARSE, *DESIGNS])
def test_ties_are_not_copies_until_the_table_is_stacked(kind):
    draw, response = (COARSE | DESIGNS)[kind], kind in DESIGNS
    assert share(lambda rng, n: warns(draw(rng, n), response)) == 0
    assert share(lambda rng, n: warns(np.tile(draw(rng, n), (2, 1)), response)) == 1


@pytest.mark.parametrize("test", [sf.mean_test, sf.unimodality_test, sf.dip_test])
def test_each_test_of_a_matrix_warns(test):
    x = FINE["one rounded"](np.random.default_rng(0), 60)[:, : 1 if test is sf.dip_test else 3]
    with pytest.warns(sf.SemifitWarning, match="of the 240 rows repeat"):
        test(np.tile(x, (4, 1)), **{} if test is sf.dip_test else {"n_splits": 1})


def test_some_copies_are_found_in_one_column_or_beside_one_factor():
    x = np.random.default_rng(0).normal(size=(600, 2))[np.r_[:600, :300]]
    assert warns(x[:, :1])
    assert warns(np.c_[x[:, 0] > 0, x[:, 1]], response=True)
