# %% [markdown]
# # Why debias
#
# A hunt finds a function h that the residuals seem to follow, and fresh rows test whether they do.
# But the fitted model is never exactly the true one, and its error is a pattern too. The cure is to
# take from h its projection onto the model's class, which leaves nothing that such an error could
# correlate with. Here are both versions, written with a function class, when the model is true.

# %%
import os

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy.stats import norm
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import semifit as sf

DATASETS = 2000 if os.environ.get("FULL") else 300


def pvalues(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (400, 2))
    y = np.sin(3 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.5, 400)
    data = pd.DataFrame(x, columns=["a", "b"]).assign(y=y)
    null, hunting = sf.function_class("y ~ s(a) + s(b)", data), np.arange(400) < 200

    # Boosted stumps fit an additive model too, with the bias that any regularised learner has.
    stumps = GradientBoostingRegressor(max_depth=1, n_estimators=60).fit(x[hunting], y[hunting])
    residuals = y - stumps.predict(x)
    tree = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10, random_state=0)
    hunted = tree.fit(x[hunting], residuals[hunting]).predict(x)
    debiased = hunted - null.project(hunted, rows=~hunting).predict(data)

    products = [(residuals * h)[~hunting] for h in (hunted, debiased)]
    plain, projected = (norm.sf(each.mean() / each.std() * 200**0.5) for each in products)
    ours = sf.gof_test(null, n_splits=1, rng=seed).pvalue
    return {"no projection": plain, "with the projection": projected, "gof_test": ours}


table = pd.DataFrame(map(pvalues, range(DATASETS)))
print("Rejected at 5%:", (table <= 0.05).mean().round(3).to_dict())

# %% [markdown]
# Valid p-values follow the diagonal. Without the projection they lie above it: the hunt finds what
# the learner shrank away, and fresh rows confirm it. `gof_test` also refits on the testing rows and
# corrects for leverage.

# %%
figure, axes = pyplot.subplots(figsize=(5, 4.5), layout="constrained")
for name in table:
    axes.ecdf(table[name], label=name)
axes.axline((0, 0), slope=1, color="black", linewidth=0.8)
axes.set(xlabel="p-value", ylabel="share of data sets at or below it")
legend = axes.legend()
