# %% [markdown]
# # Why many splits
#
# A test that splits the sample gives another answer with each seed. Here are 200 of them, for one
# data set with a modest interaction, beside those of the default call.

# %%
import os

import numpy as np
import pandas as pd
from matplotlib import pyplot

import semifit as sf

FULL = bool(os.environ.get("FULL"))
x, z, noise = np.random.default_rng(1).normal(size=(3, 300))
null = sf.function_class("y ~ s(x) + s(z)", {"x": x, "z": z, "y": np.sin(x) + 0.2 * x * z + noise})
one = [sf.gof_test(null, n_splits=1, rng=seed).pvalue for seed in range(200)]
many = [sf.gof_test(null, rng=seed).pvalue for seed in range(200 if FULL else 15)]

figure, axes = pyplot.subplots(figsize=(7, 2.2), layout="constrained")
axes.eventplot([one, many], linelengths=0.7, linewidths=0.8)
axes.set(xscale="log", xlabel="p-value", yticks=[0, 1], yticklabels=["one split", "48 splits"])
line = axes.axvline(0.05, color="black")

# %% [markdown]
# ## The rank transform
#
# The splits' mean has an unknown null law, since they share their rows. Guo and Shah estimate it
# from subsamples. When the hypothesis is false, subsamples carry the signal too, and their means
# sit too high. Replacing each statistic by the normal score of its rank keeps their dependence and
# drops the signal.


# %%
def statistic(rows, rng):
    first, second = np.array_split(rng.permutation(rows), 2)
    scores = second @ first.mean(axis=0)
    return scores.mean() / scores.std(ddof=1) * len(scores) ** 0.5


rng = np.random.default_rng(0)
rows = rng.normal(0.15, 1, (600, 3))
result = sf.multisplit(statistic, rows, n_splits=20, n_subsamples=300, rng=1)
subsamples = (rng.permutation(rows)[: result.subsample_size] for _ in range(300))
raw = [np.mean([statistic(each, rng) for _ in range(20)]) for each in subsamples]

figure, axes = pyplot.subplots(figsize=(7, 3), layout="constrained")
axes.hist(raw, 25, alpha=0.6, label="subsamples as they are")
axes.hist(result.null_distribution, 25, alpha=0.6, label="after the rank transform")
axes.axvline(result.statistic, color="black", label="observed")
axes.set(xlabel="mean over splits", ylabel="subsamples")
legend = axes.legend()

# %% [markdown]
# ## Power
#
# Many splits also use the data better. This is the mean test, with 1,000 rows and a mean of length
# tau / sqrt(n).


# %%
def rejects(tau, seed):
    rows = np.random.default_rng(seed).normal(tau / 3000**0.5, 1, (1000, 3))
    tests = {"one split": 1, "50 splits": 50}
    return {k: sf.mean_test(rows, n_splits=v, rng=seed).pvalue <= 0.05 for k, v in tests.items()}


seeds = range(1000 if FULL else 200)
power = {tau: pd.DataFrame(rejects(tau, seed) for seed in seeds).mean() for tau in (0, 2, 3, 4, 5)}
axes = pd.DataFrame(power).T.plot(
    marker="o", xlabel="tau", ylabel="rejected at 5%", figsize=(5, 3.5)
)
