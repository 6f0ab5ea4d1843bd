"""Fits of real data against what tests/recorded/record.R got from glm and mgcv."""

import numpy as np
import pytest
from scipy.stats import norm, t

from benchmarks.designs.real_fits import CASES, shown

# The criterion has two minima here, and we stop at the other one. tests/r shows that at mgcv's
# minimum our criterion has mgcv's value.
TWO_MINIMA = (
    "sqrt(Ozone) ~ s(Wind) + s(Temp) + te(Wind, Temp) gaussian() REML",
    'type ~ s(glu) + s(age) binomial(link = "cloglog") GCV.Cp',
)
# mgcv drops a column of the parametric term, where we drop one of the smooth.
ALIASED = "logwage ~ te(age, year, by = jobclass)"


def standard_errors(case, fit):
    lower, upper = fit.conf_int(case.frame().iloc[fit.space.frame.rows], link=True).T
    quantile = norm.ppf(0.975) if fit.family.known_dispersion else t.ppf(0.975, fit.df_resid)
    return shown(upper - lower) / 2 / quantile


@pytest.mark.parametrize("case", [case for case in CASES if case.method == "glm"], ids=str)
def test_parametric_fit_against_glm(case):
    fit, r = case.fit(), case.recorded
    assert case.gap(fit) < 1e-8
    np.testing.assert_allclose(fit.params, r["params"], rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(standard_errors(case, fit), r["se"], rtol=1e-7)
    np.testing.assert_allclose([fit.deviance, fit.edf], [*r["deviance"], *r["edf"]], rtol=1e-8)


@pytest.mark.parametrize("case", [case for case in CASES if case.method != "glm"], ids=str)
def test_fit_against_mgcv(case):
    fit, r = case.fit(), case.recorded
    if str(case) in TWO_MINIMA:
        assert fit.criterion == pytest.approx(r["criterion"][0], rel=0.005, abs=0.005)
        return
    assert case.gap(fit) < 1e-3
    assert fit.edf == pytest.approx(r["edf"][0], abs=0.02)
    if fit.space.terms:
        assert fit.scale == pytest.approx(r["scale"][0], rel=1e-3)
        np.testing.assert_allclose(standard_errors(case, fit), r["se"], rtol=5e-3)
    if not case.formula.startswith(ALIASED):
        assert fit.criterion == pytest.approx(r["criterion"][0], abs=0.01, rel=1e-6)
        np.testing.assert_allclose(fit.smooth_edf, r["smooth_edf"], atol=0.02)
        np.testing.assert_allclose((fit.params - r["params"]) / fit.bse, 0, atol=2e-3)
