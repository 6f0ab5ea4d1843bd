"""Record SigClust's p-values in sigclust.csv. It needs R with the sigclust package."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import matrices, peer

RECORDED = Path(__file__).with_name("sigclust.csv")
N, P, DATASETS = 300, 20, 20
CASES = [("two balls", tau) for tau in (0, 1.5, 2, 2.5)] + [("two t4", tau) for tau in (0, 2, 3, 4)]
IN_R = """set.seed(1)
for (f in commandArgs(TRUE)) cat(sigclust::sigclust(as.matrix(read.table(f)), 200)@pval, "")"""


def draw(law: str, tau: float, seed: int) -> matrices.Array:
    """Two copies of one law, each `tau` scale units from the middle."""
    rng = np.random.default_rng([seed, 81])
    if law == "two balls":
        return matrices.two_balls(rng, N, P, tau)
    x = rng.standard_normal((N, P)) / np.sqrt(rng.gamma(2, 0.5, (N, 1)))
    x[: N // 2, 0] += 2 * tau
    return x


def main() -> None:
    if not peer.installed("sigclust"):
        raise SystemExit(peer.MISSING)
    runs = pd.DataFrame(
        [(*case, seed) for case in CASES for seed in range(DATASETS)],
        columns=["law", "tau", "seed"],
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.txt") for i in runs.index]
        for path, run in zip(paths, runs.itertuples(index=False), strict=True):
            np.savetxt(path, draw(*run))
        output = subprocess.check_output([peer.RSCRIPT, "-e", IN_R, *paths])
    runs.assign(p=list(map(float, output.split()))).to_csv(RECORDED, index=False)


if __name__ == "__main__":
    main()
