"""SigClust's recorded p-values, and the data sets that they are for."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.designs import matrices
from benchmarks.peers import rscript

RECORDED = Path(__file__).with_name("sigclust.csv")
N, P, DATASETS = 300, 20, 20
CASES = [("two balls", tau) for tau in (0, 1.5, 2, 2.5)] + [("two t4", tau) for tau in (0, 2, 3, 4)]


def draw(law: str, tau: float, seed: int) -> matrices.Array:
    """Two copies of one law, each `tau` scale units from the middle."""
    rng = np.random.default_rng([seed, 81])
    if law == "two balls":
        return matrices.two_balls(rng, N, P, tau)
    x = rng.standard_normal((N, P)) / np.sqrt(rng.gamma(2, 0.5, (N, 1)))
    x[: N // 2, 0] += 2 * tau
    return x


def record() -> None:
    if not rscript.installed("sigclust"):
        raise SystemExit(rscript.MISSING)
    runs = pd.DataFrame(
        [(*case, seed) for case in CASES for seed in range(DATASETS)],
        columns=["law", "tau", "seed"],
    )
    drawn = [draw(*run) for run in runs.itertuples(index=False)]
    runs.assign(p=rscript.script("sigclust.R", (), drawn)[:, 0]).to_csv(RECORDED, index=False)
