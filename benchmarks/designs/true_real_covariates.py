"""True models on real covariates: a data set's own fit, with its own pattern of residuals."""

from functools import cache

import numpy as np
import pandas as pd

import semifit as sf
from benchmarks import ROOT
from benchmarks.designs.design import Design

DATA = ROOT / "data"
MODELS = {
    "airquality": ("Ozone ~ s(Temp) + s(Wind) + Solar.R", "gaussian"),
    "birthwt": ("low ~ s(age) + lwt + factor(race) + smoke + ptl + ht + ui", "binomial"),
    "quakes": ("stations ~ s(mag) + s(depth) + lat + long", "poisson"),
    "quine": ("Days ~ Eth + Sex + Age + Lrn", "poisson"),
    "actg175": ("cd420 ~ s(cd40) + s(cd80) + age + karnof + factor(arms) + symptom", "gaussian"),
}
_NEIGHBOURS = 20


@cache
def _fitted(name: str) -> tuple[pd.DataFrame, sf.GamFit]:
    data = pd.read_csv(DATA / f"{name}.csv").dropna()
    return data, sf.gam(MODELS[name][0], data, MODELS[name][1])


def draw(name: str, seed: int) -> pd.DataFrame:
    """Each row takes the residual of a row with a similar fit, which keeps skew and unequal spread.

    Those of counts are ratios. A binary response is drawn from its fitted chance.
    """
    (data, fit), rng = _fitted(name), np.random.default_rng([seed, 71])
    response, mean = MODELS[name][0].split()[0], fit.fittedvalues
    if fit.family.name == "binomial":
        return data.assign(**{response: rng.binomial(1, mean)})
    observed, y = data[response].to_numpy(), np.empty(len(mean))
    for rows in np.array_split(np.argsort(mean), len(mean) // _NEIGHBOURS):
        if fit.family.name == "poisson":
            ratios = observed[rows] / mean[rows]
            counts = mean[rows] * rng.choice(ratios / ratios.mean(), len(rows))
            y[rows] = np.floor(counts + rng.random(len(rows)))
        else:
            residuals = observed[rows] - mean[rows]
            y[rows] = mean[rows] + rng.choice(residuals - residuals.mean(), len(rows))
    return data.assign(**{response: y})


REAL = {
    name: Design(formula, lambda seed, name=name: draw(name, seed), family)
    for name, (formula, family) in MODELS.items()
}
