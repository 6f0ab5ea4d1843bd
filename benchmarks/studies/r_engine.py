"""One split with mgcv fitting and grf hunting, beside dScoreTest's on the same data sets.

Run it in the R environment. The two draw different splits, so only distributions can agree.
"""

import pandas as pd
from scipy.stats import ks_2samp, norm

from benchmarks.designs.wrong_models import FIRST, lecture, product
from benchmarks.harness import header, pvalues, row
from benchmarks.studies.power import RECORDED, SEEDS

DESIGNS = {"product-0": lecture(product, 0)} | dict(list(FIRST.items())[:4])


def main() -> None:
    recorded = pd.read_csv(RECORDED).set_index(["design", "seed"]).statistic
    header("design", "mean, sd: dScoreTest", "here", "rejected: dScoreTest", "here", "KS p-value")
    for name, design in DESIGNS.items():
        ours = norm.isf(pvalues(name, design, SEEDS, engine="mgcv", hunter="grf", n_splits=1))
        both = (recorded[name].to_numpy(), ours)
        moments = (f"{t.mean():.2f}, {t.std(ddof=1):.2f}" for t in both)
        rates = (f"{(t > norm.isf(0.05)).mean():.2f}" for t in both)
        row(name, *moments, *rates, f"{ks_2samp(*both).pvalue:.2f}")
