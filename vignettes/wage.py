# %% [markdown]
# # Is an additive model of wages wrong?
#
# The data are 3,000 men in the Mid-Atlantic United States. The usual model adds a trend in year,
# a curve in age and an effect of education.

# %%
from pathlib import Path

import pandas as pd

import semifit as sf

wage = pd.read_csv(Path(__file__).parents[1] / "data" / "wage.csv")
result = sf.gof_test("wage ~ year + s(age) + education", wage, rng=1)
print(result.summary())

# %%
result.plot().savefig("wage.png", dpi=110)
print("The plot is in wage.png.\n")

# %% [markdown]
# It is rejected. `explain()` points to a curve in age for each level of education.

# %%
print(result.explain().head(3), "\n")
repaired = sf.gof_test("wage ~ year + education + s(age, by=education)", wage, rng=1)
print(repaired.summary())
