# %% [markdown]
# # An interaction in prostate cancer, and effect modifiers in an HIV trial
#
# Both analyses are from the web articles of the dScoreTest package.
#
# ## Do cancer volume and prostate weight interact?
#
# The authors report ten single splits with p from 0.011 to 0.96, a harmonic mean of 0.017 over 200,
# and 0.016 from mgcv's own test. They do not reject the larger model (p = 0.61).
#
# Our copy of the data, from the faraway package, gives one man a log weight of 6.1. The copy in
# ElemStatLearn has 3.8, which we take.

# %%
import numpy as np
import pandas as pd

import semifit as sf

prostate = pd.read_csv("data/prostate.csv")
prostate["lweight"] = prostate.lweight.mask(prostate.lweight > 6, 3.8044)
curves = " + ".join(f"s({name}, k=7, bs='cr')" for name in ("age", "lbph", "lcp", "pgg45"))
additive = f"lpsa ~ ti(lcavol, k=6) + ti(lweight, k=6) + {curves} + svi + gleason"
larger = f"{additive} + ti(lcavol, lweight)"

singles = [
    sf.compare_models(additive, larger, prostate, n_splits=1, rng=k).pvalue for k in range(200)
]
print(f"Ten single splits: p from {min(singles[:10]):.3f} to {max(singles[:10]):.2f}")
print(f"Harmonic mean of 200: {1 / np.mean(1 / np.array(singles)):.3f}")
result = sf.compare_models(additive, larger, prostate, rng=1)
print("Calibrated over 48 splits:", result)
print("The larger model's fit:", sf.gof_test(larger, prostate, rng=1))
figure = result.plot()

# %% [markdown]
# Our evidence is weaker than theirs, and on the edge of 5%. The statistic here is corrected for
# leverage, which matters with 48 rows in a half, and a harmonic mean of p-values is not itself a
# p-value.
#
# ## What modifies the effect of treatment in ACTG175?
#
# Arm 1 had zidovudine and didanosine, and arm 3 didanosine alone. The outcome is the CD4 count at
# 20 weeks. The authors' harmonic means over ten splits are 0.022 for `homo` and 0.045 for `cd40`,
# and they call these noisy.

# %%
trial = pd.read_csv("data/actg175.csv").query("arms in [1, 3]")
tests = {
    name: sf.modifier_test("cd420 ~ .", trial, "arms", name, propensity=0.5, rng=1, progress=False)
    for name in trial.columns.drop(["arms", "cd420"])
}
print(pd.Series({name: test.pvalue for name, test in tests.items()}).sort_values().round(3))
figure = tests["homo"].plot()

# %% [markdown]
# `homo` leads here too, and the evidence for `cd40` is weaker than theirs. These are twelve tests,
# so a p-value needs to be under 0.004 to survive a correction for that.
