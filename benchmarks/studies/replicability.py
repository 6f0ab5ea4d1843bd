"""How much the p-value's z-score moves with the seed, on borderline data sets."""

import numpy as np
from scipy.stats import norm

from benchmarks.designs.wrong_held_out import SECOND
from benchmarks.designs.wrong_models import FIRST, lecture, product
from benchmarks.harness import header, row

DESIGNS = {
    "product-2": lecture(product, 2),
    "maximum": FIRST["maximum"],
    "binary-subgroup": SECOND["binary-subgroup"],
}
RNGS = range(40)


def main() -> None:
    header("design", "data seed", "median p", "sd of z, default", "sd of z, one split")
    for name, design in DESIGNS.items():
        seed = design.borderline_seed()
        default = [design.test(seed, rng=rng).pvalue for rng in RNGS]
        single = [design.test(seed, rng=rng, n_splits=1).pvalue for rng in RNGS]
        spreads = (f"{np.std(norm.isf(p), ddof=1):.2f}" for p in (default, single))
        row(name, seed, f"{np.median(default):.3f}", *spreads)
