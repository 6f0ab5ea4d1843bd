# %% [markdown]
# # Are there clusters?
#
# A clustering algorithm returns clusters whether or not there are any. `unimodality_test` asks if
# some projection of the rows has two modes. SigClust asks instead whether the rows are one
# Gaussian, by how well 2-means splits them. Here are both on 300 rows in 20 dimensions, from two
# uniform balls or two multivariate t laws. At tau = 0 there is one cluster. SigClust's p-values
# were recorded from R's sigclust package, with its default covariance estimate, by
# `benchmarks/peers/sigclust.py`. A quick run has 8 data sets for each point, so one false
# rejection shows as 0.12. With `FULL=1` it has 20.

# %%
import os

import pandas as pd
from joblib import Parallel, delayed
from matplotlib import pyplot

import semifit as sf
from benchmarks.peers import sigclust

runs = pd.read_csv(sigclust.RECORDED).rename(columns={"p": "SigClust"})
runs = runs if os.environ.get("FULL") else runs[runs.seed < 8]


def pvalue(law, tau, seed):
    return sf.unimodality_test(
        sigclust.draw(law, tau, seed), rng=seed, n_jobs=1, progress=False
    ).pvalue


runs["unimodality_test"] = Parallel(-1)(delayed(pvalue)(*run) for run in runs.to_numpy()[:, :3])
power = (runs.drop(columns="seed").set_index(["law", "tau"]) <= 0.05).groupby(level=[0, 1]).mean()
figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
for axes, law in zip(panels, ("two balls", "two t4"), strict=True):
    power.loc[law].plot(ax=axes, marker="o", title=law, ylabel="rejected at 5%")

# %% [markdown]
# SigClust parts the balls at a smaller distance, and heavy tails hinder it. Its hypothesis is
# narrower: two Gaussians can overlap so much that their mixture has one mode, and it is still not
# Gaussian.
#
# ## Gene expression
#
# Guo and Shah test renal tumours from ICGC and TCGA. We could not get that sample. The 74 renal
# tumours in Bioconductor's kidpack, on their 1,000 most variable clones, are not rejected: two of
# the three subtypes have only 9 and 13 members, and they trail off from the third with no gap.
#
# To run those or your own, set `TUMOURS` to a CSV file with a row for each tumour and a column for
# each gene; the Genomic Data Commons has TCGA's. Without it, this runs on healthy tissue, where we
# know the answer. Cerebellum and hippocampus together should be two clusters.

# %%
if path := os.environ.get("TUMOURS"):
    genes = pd.read_csv(path).select_dtypes("number")
else:
    genes = pd.read_csv("data/brain_expression.csv").drop(columns="tissue")
result = sf.unimodality_test(genes, rng=1, progress=False)
print(result.summary())
figure = result.plot()
