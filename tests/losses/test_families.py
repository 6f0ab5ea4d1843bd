import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from statsmodels.genmod import families
from statsmodels.genmod.families import links

import semifit as sf
from semifit.formula.family import as_family
from semifit.losses.expansion import Expansion
from semifit.losses.saturated import Saturated

RNG = np.random.default_rng(0)
Y, MEAN, WEIGHTS = RNG.uniform(0.1, 0.9, (3, 20))
PAIRS = [
    (families.Gaussian(links.Log()), "gaussian(log)"),
    (families.Binomial(), "binomial"),
    (families.Binomial(links.Probit()), "binomial(link='probit')"),
    (families.Binomial(links.CLogLog()), 'binomial("cloglog")'),
    (families.Binomial(links.Cauchy()), "binomial(cauchit)"),
    (families.Binomial(links.Log()), "binomial(log)"),
    (families.Poisson(), "poisson()"),
    (families.Gamma(links.Log()), "Gamma(link = log)"),
    (families.InverseGaussian(links.Log()), "inverse.gaussian(log)"),
    (families.NegativeBinomial(alpha=0.25), "mgcv::negbin(4)"),
    (families.Tweedie(links.Power(0.3), 1.4), "Tweedie(p = 1.4, link = power(0.3))"),
    (families.Tweedie(links.Power(-2), 3), "quasi(link = 1/mu^2, variance = 'mu^3')"),
]


@pytest.mark.parametrize(("theirs", "text"), PAIRS, ids=[text for _, text in PAIRS])
def test_loss_and_its_derivatives_against_statsmodels(theirs, text):
    family = as_family(text)
    assert as_family(theirs) == family
    predictor, step = theirs.link(MEAN), 1e-5
    below, here, above = (Expansion(family, Y, WEIGHTS, predictor + h) for h in (-step, 0, step))
    np.testing.assert_allclose(here.mean, MEAN)
    assert here.deviance == pytest.approx(theirs.deviance(Y, MEAN, WEIGHTS))
    np.testing.assert_allclose(here.information, WEIGHTS * theirs.weights(MEAN))
    assert (below.deviance - above.deviance) / (4 * step) == pytest.approx(here.score.sum(), 1e-5)
    second, third = here.observed
    np.testing.assert_allclose(second, (below.score - above.score) / (2 * step), 1e-5, 1e-8)
    np.testing.assert_allclose(
        third, (above.observed[0] - below.observed[0]) / 2 / step, 1e-4, 1e-7
    )


def density(family, y, mean, scale):
    y, one = np.array([y], float), np.ones(1)
    saturated, local = Saturated(family, y, one), Expansion(family, y, one, np.log([mean]))
    return np.exp(
        -(saturated(family.shape, scale) + saturated.constant + local.deviance / scale) / 2
    )


@pytest.mark.parametrize(("power", "scale"), [(1.05, 2.0), (1.5, 1.0), (1.5, 0.01), (1.8, 0.3)])
def test_the_tweedie_density_has_mass_one_and_the_right_variance(power, scale):
    family = as_family(f"Tweedie({power})")
    zero = density(family, 0, 3, scale)
    mass, variance = (
        quad(
            lambda y, k: (y - 3) ** k * density(family, y, 3, scale), 0, 60, (k,), points=[2, 3, 4]
        )[0]
        for k in (0, 2)
    )
    assert mass + zero == pytest.approx(1, abs=1e-6)
    assert variance + 9 * zero == pytest.approx(scale * 3**power, rel=1e-5)


def test_densities_against_scipy():
    assert density(as_family("nb(2.5)"), 4, 3, 1) == pytest.approx(
        stats.nbinom.pmf(4, 2.5, 2.5 / 5.5)
    )
    assert density(as_family("Gamma(log)"), 4, 3, 0.5) == pytest.approx(
        stats.gamma.pdf(4, 2, scale=1.5)
    )


def test_many_values_on_a_grid_give_the_same_likelihood():
    y, family = np.random.default_rng(1).gamma(2, size=6000), as_family("Tweedie(1.3)")
    exact = sum(Saturated(family, part, np.ones(2000))(1.3, 0.7) for part in y.reshape(3, -1))
    assert Saturated(family, y, np.ones(6000))(1.3, 0.7) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("betar()", "not supported"),
        ("binomal", "Did you mean `binomial`"),
        ("poisson(link = 'logit')", "does not take the link"),
        ("Tweedie()", r"write `tw\(\)`"),
        ("Tweedie(2.5)", "between 1 and 2"),
        ("negbin()", r"write `nb\(\)`"),
        ("nb(theta = x)", "must be a number"),
        ("tw(a = 1.1)", "`a` is not supported"),
        ("quasi(variance = 'mu^4')", "variance must be"),
        (3, "a statsmodels family or a"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(sf.SemifitError, match=message):
        as_family(text)
