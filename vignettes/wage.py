# %% [markdown]
# # Getting started: fit, test, explain, repair
#
# The data are 3,000 men in the Mid-Atlantic United States. The usual model of their wages adds a
# trend in year, a curve in age and an effect of education.

# %%
import pandas as pd

import semifit as sf

wage = pd.read_csv("data/wage.csv")
fit = sf.gam("wage ~ year + s(age) + education", wage)
figure = fit.plot()

# %% [markdown]
# Those curves mean what they seem to only if the effects really add. Test that.

# %%
result = sf.gof_test(fit, rng=1)
print(result.summary())

# %% [markdown]
# The model is wrong, though the misfit is about 1% of the residual variation. Where does it lie?

# %%
print(result.explain().head(3))
result.plot().savefig("wage.png", dpi=100)
print("\nThe plot is in wage.png.\n")

# %% [markdown]
# Wages rise with age differently at each level of education. Add the suggested term and test again.
# The new p-value is optimistic, since the same data chose the term.

# %%
suggestion = result.explain().suggestion.iloc[0]
print(sf.gof_test(f"wage ~ year + education + {suggestion}", wage, rng=1).summary())
