# %% [markdown]
# # Outrigger regression
#
# Least squares is the best local fit only for Gaussian errors. With the errors' score, the slope of
# their log density, one could do better. But an estimated score is a little wrong, and if the
# errors are skewed, plugging it in moves the estimate from the mean towards the mode. The outrigger
# measures that bias on a wider window, and takes it off.

# %%
import os

import numpy as np
import pandas as pd
from matplotlib import pyplot

import semifit as sf
from benchmarks.designs.curves import additive
from benchmarks.studies.outrigger import AT_ZERO, estimates_at_zero

FULL = bool(os.environ.get("FULL"))
seeds = range(1000 if FULL else 150)
estimates = pd.DataFrame(map(estimates_at_zero, seeds), columns=AT_ZERO)
figure, axes = pyplot.subplots(figsize=(8, 3), layout="constrained")
estimates.plot.box(ax=axes, vert=False, xlabel="estimate at x = 0, where the truth is 0")
line = axes.axvline(0, color="black", linewidth=0.8)

# %% [markdown]
# The gain is largest when the errors are far from Gaussian, as these are with their two modes.

# %%
curve = sf.outrigger("y ~ x", additive("bimodal").draw(0), rng=1)
print(curve.summary())
figure = curve.plot()

# %% [markdown]
# ## Real data
#
# Young, Shah and Samworth judge local-constant fits to subsamples of Spotify tracks against a local
# quadratic fit to all of them. We cannot ship those data. Download M. Pandya's Spotify Tracks
# Dataset from Kaggle, and set `SPOTIFY` to the file's path. Without it, the same study runs on the
# CD8 counts of ACTG175.
#
# The choice of variables and sizes is ours, so the ratios are not comparable with theirs. A seventh
# of the tracks have popularity 0. With such a pile semifit uses least squares, so we leave them
# out.

# %%
if path := os.environ.get("SPOTIFY"):
    data, formula, size = pd.read_csv(path).query("popularity > 0"), "popularity ~ valence", 2000
else:
    data, formula, size = pd.read_csv("data/actg175.csv"), "cd80 ~ cd40", 400
x = formula.split()[-1]
points = {x: data[x].quantile(np.linspace(0.1, 0.9, 9))}
truth = sf.local_polynomial(formula, data, degree=2).predict(points)


def errors(seed):
    sample, options = data.sample(size, replace=True, random_state=seed), {"degree": 0}
    options["bandwidth"] = 0.3 * data[x].std()
    fits = (
        sf.local_polynomial(formula, sample, **options),
        sf.outrigger(formula, sample, rng=seed, **options),
    )
    return [(fit.predict(points) - truth) ** 2 for fit in fits]


plain, ours = np.mean([errors(seed) for seed in seeds], axis=0)
print(f"{formula}: the outrigger has {ours.sum() / plain.sum():.2f} of least squares' error.")
