"""A new loss, class or dependence is one definition and one entry in its package's `KINDS`.

The loss is that of docs/architecture.md. Each is checked against an existing way to say the same.
"""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

import semifit as sf
from semifit import classes, dependence, losses
from semifit.classes.projected import ProjectedClass

FEW = {"n_splits": 2, "rng": 1, "n_jobs": 1}


@pytest.fixture(scope="module")
def data():
    x, z, noise = np.random.default_rng(8).normal(size=(3, 300))
    frame = pd.DataFrame({"x": x, "z": z, "t": np.arange(300), "y": np.sin(x) + x * z + noise})
    return frame.assign(k=np.random.default_rng(9).poisson(np.exp(np.sin(x))))


def same(first, second):
    np.testing.assert_allclose(first.split_statistics, second.split_statistics, rtol=1e-5)
    assert first.pvalue == pytest.approx(second.pvalue, rel=1e-3)


def test_a_convex_loss(data, monkeypatch):
    page = Path(__file__).parents[1].joinpath("docs/architecture.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {"__name__": __name__})
    monkeypatch.setitem(losses.KINDS, "huber", names["Huber"])
    supplied = sf.ConvexLoss(lambda y, f: (y - f).clip(-2, 2), lambda y, f: abs(y - f) < 2)
    new, old = (sf.gam("y ~ s(x) + z", data, each) for each in ("huber(k=2)", supplied))
    np.testing.assert_allclose(new.conf_int(), old.conf_int())
    assert "huber(2)" in str(new.summary())
    same(
        *(sf.gof_test("y ~ s(x) + z", data, family=each, **FEW) for each in ("huber(2)", supplied))
    )


def test_a_missing_argument_is_named(data, monkeypatch):
    monkeypatch.setitem(losses.KINDS, "upper", lambda tail: losses.Quantile(1 - tail))
    with pytest.raises(sf.SemifitError, match="needs the argument `tail`"):
        sf.gam("y ~ x", data, "upper")


class Counts(losses.Family):
    name, links, power, allows_zero = "counts", ("log",), 1, True

    def half_deviances(self, y, mean, rest=None):
        return xlogy(y, y / mean) - (y - mean)


def test_a_family(data, monkeypatch):
    monkeypatch.setitem(losses.KINDS, "counts", Counts.read)
    new, old = (sf.gam("k ~ s(x) + z", data, each) for each in ("counts", "quasipoisson"))
    np.testing.assert_allclose(new.conf_int(), old.conf_int(), rtol=1e-4)
    same(*(sf.gof_test("k ~ s(x) + z", data, family=each, **FEW) for each in ("counts", "poisson")))


class Fortnights(dependence.Dependence):
    unit, numeric = "fortnight", True

    @staticmethod
    def labels(values):
        return 1000 + values // 14


@pytest.mark.parametrize(
    "test",
    [
        lambda **given: sf.gof_test("y ~ s(x) + z", **given, **FEW),
        lambda **given: sf.compare_models("y ~ x", "y ~ s(x)", **given, **FEW),
        lambda **given: sf.variable_test("y ~ x + z", variables="z", **given, **FEW),
        lambda **given: sf.multisplit("y ~ x + z", n_subsamples=20, **given, **FEW),
    ],
)
def test_a_dependence(data, monkeypatch, test):
    with pytest.raises(sf.SemifitError, match="does not support `days=`"):
        test(data=data, days="t")
    monkeypatch.setitem(dependence.KINDS, "days", Fortnights)
    result = test(data=data, days="t")
    same(result, test(data=data, groups=data.t // 14))
    assert "in 22 fortnights" in str(result.summary())
    with pytest.raises(sf.SemifitError, match="only one of `groups=` and `days=`"):
        test(data=data, days="t", groups="k")


class CellMeans(ProjectedClass):
    """One factor, by its means and with no design."""

    @classmethod
    def accepts(cls, frame, model):
        return frame.title == "y ~ factor(k)"

    def project(self, target, weights, rows):
        codes = self.frame.evaluator.columns["k"][rows].astype(int)
        sums, mass = (np.bincount(codes, each[rows]) for each in (weights * target, weights))
        return SimpleNamespace(fittedvalues=sums[codes] / mass[codes])


def test_a_class(data, monkeypatch):
    options = {"covariates": ["k", "x", "z"], "n_splits": 8, "rng": 1}
    dense, fit = sf.gof_test("y ~ factor(k)", data, **options), sf.gam("y ~ factor(k)", data)
    monkeypatch.setattr(classes, "KINDS", [CellMeans, *classes.KINDS])
    result = sf.gof_test("y ~ factor(k)", data, **options)
    assert "CellMeans" in str(result.summary())
    assert result.statistic == pytest.approx(dense.statistic, rel=0.1)
    np.testing.assert_allclose(sf.gam("y ~ factor(k)", data).fittedvalues, fit.fittedvalues)


def test_the_methods_see_no_design_and_no_kind_of_class_or_loss():
    private = re.compile(
        r"\.design\b|\.space\b|\._root\b|\.learned\b|Spline[A-Z]|\bConvex\b|classes\.(splines|learned)"
    )
    for package in ("scoretest", "hypotheses", "hunters", "randomised", "resampling"):
        for path in Path(sf.__file__).parent.joinpath(package).glob("*.py"):
            lines = (line for line in path.read_text().splitlines() if "solvers.design" not in line)
            assert not [line for line in lines if private.search(line)], path
