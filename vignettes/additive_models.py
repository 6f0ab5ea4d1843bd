# %% [markdown]
# # Testing an additive model
#
# This follows the study in Shah's lecture (Augmenting Statistical Inference with Machine Learning
# III, ENAR 2026), with ten covariates and
#
#     Y = sin(2 X1) + tau X1 X3 / sqrt(n) + sqrt(1 + X2^2) e / 2.
#
# The slides give neither n nor the law of X. We take n = 500 and independent covariates, uniform on
# (-2, 2), so our curves cannot be laid over theirs. They use normal and t1 errors. A t1 has no
# mean, so the hypothesis is then undefined, and we add t3. For a binary response, we put the first
# two terms through the inverse link.
#
# The comparator is the test of Williamson, Gilbert, Simon and Carone, which compares the additive
# model's predictive error with that of an unrestricted fit, on separate halves of the data.

# %%
import os

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib import pyplot
from scipy import stats

import semifit as sf
from benchmarks.designs.design import additive, frame
from benchmarks.peers import williamson

FULL = bool(os.environ.get("FULL"))
(DATASETS, SPLITS), TAUS = (200, 48) if FULL else (10, 1), range(0, 11, 2)
ANY = f"y ~ ml({', '.join(f'x{j + 1}' for j in range(10))})"
ERRORS = {"normal errors": np.inf, "t3 errors": 3, "t1 errors": 1}
LINKS = {"logit": stats.logistic, "probit": stats.norm}


def run(case, tau, seed):
    rng = np.random.default_rng([seed, tau])
    x = rng.uniform(-2, 2, (10, 500))
    mean = np.sin(2 * x[0]) + tau * x[0] * x[2] / 500**0.5
    if case in LINKS:
        y, family = rng.binomial(1, LINKS[case].cdf(mean)), f"binomial({case})"
    else:
        y, family = (
            mean + np.sqrt(1 + x[1] ** 2) * rng.standard_t(min(ERRORS[case], 1e9), 500) / 2,
            None,
        )
    data = frame(x, y=y)
    ours = sf.gof_test(additive(10), data, family=family, n_splits=SPLITS, rng=seed, n_jobs=1)
    theirs = williamson.pvalue(data, ANY, additive(10), seed, family)
    return {"case": case, "tau": tau, "gof_test": ours.pvalue, "Williamson et al.": theirs}


cases = [*ERRORS, *LINKS]
tasks = (
    delayed(run)(case, tau, seed) for case in cases for tau in TAUS for seed in range(DATASETS)
)
power = (
    (pd.DataFrame(Parallel(-1)(tasks)).set_index(["case", "tau"]) <= 0.05)
    .groupby(level=[0, 1])
    .mean()
)

# %% [markdown]
# The model is true at tau = 0. A quick run has ten data sets for each point and one split. With
# `FULL=1` it has 200, and the default 48 splits.

# %%
figure, panels = pyplot.subplots(1, 5, figsize=(14, 3.2), sharey=True, layout="constrained")
for axes, case in zip(panels, cases, strict=True):
    power.loc[case].plot(ax=axes, marker="o", title=case, legend=case == "t1 errors")
    axes.axhline(0.05, color="black", linewidth=0.8)
label = panels[0].set_ylabel("rejected at 5%")

# %% [markdown]
# `gof_test` finds the interaction at a smaller tau wherever the errors have a variance. With t1
# errors a few rows swamp every mean, and it finds nothing. A test of the median finds it, with
# `family="quantile(0.5)"`.
