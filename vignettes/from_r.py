# %% [markdown]
# # Coming from R
#
# Formulas and families are written as in R, and passed as text.
#
# | In R | Here |
# |---|---|
# | `mgcv::gam(f, family, data, method = "REML")` | `sf.gam(f, data, family)` |
# | `dScoreTest::gof_test(fit)` | `sf.gof_test(fit, n_splits=1)`; the default uses 48 splits |
# | `dScoreTest::compare_models(fit0, fit1)` | `sf.compare_models(fit0, fit1)` |
# | `dScoreTest::hte_test_conditional(y, t, Z, S)` | `sf.modifier_test("y ~ .", data, "t", S)` |
# | `MultiSplit::test.multisplit(data, statistic)` | `sf.multisplit(statistic, data)` |
# | `outrigger::outrigger(f, data, xtest)` | `sf.outrigger(f, data, degree=0).predict(xtest)` |

# %%
import numpy as np
import pandas as pd

import semifit as sf

air = pd.read_csv("data/airquality.csv").dropna()
small = sf.gam("Ozone ~ s(Wind) + s(Temp)", air, "Gamma(link='log')")
large = sf.gam("Ozone ~ s(Wind) + s(Temp) + s(Solar.R)", air, "Gamma(link='log')")
print(small.summary())

# %%
print(sf.gof_test(small, rng=1))
print(sf.compare_models(small, large, rng=1))

# %% [markdown]
# A statistic for `multisplit` takes the data and a generator. This one learns a sign on half of the
# rows, and tests on the rest whether wind and temperature go together.


# %%
def statistic(rows, rng):
    products = (rows - rows.mean(axis=0)).prod(axis=1)
    first, second = np.array_split(rng.permutation(products), 2)
    return np.sign(first.mean()) * second.mean() / second.std() * len(second) ** 0.5


print(sf.multisplit(statistic, air[["Wind", "Temp"]].to_numpy(), rng=1))

# %%
figure = sf.outrigger("Ozone ~ Temp", air, rng=1).plot()

# %% [markdown]
# With R, mgcv and rpy2 installed, `crosscheck` repeats a fit in mgcv, or a test with mgcv and grf.

# %%
try:
    print(sf.r.crosscheck(small))
except sf.SemifitError as missing:
    print(missing)
