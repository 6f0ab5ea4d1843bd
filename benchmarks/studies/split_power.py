"""Power at 5% of `mean_test` and `unimodality_test`, beside other ways to use the same splits.

MultiSplit's p-values on some of the same data sets are read from peers/multisplit.csv.
`--record` first runs it again in R.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

import semifit as sf
from benchmarks.designs import matrices, user_statistics
from benchmarks.designs.matrices import Array
from benchmarks.harness import header, repeated, row
from benchmarks.peers import rscript
from semifit.multivariate.dip_hunts import DipHunts

RECORDED = rscript.FOLDER / "multisplit.csv"
N, SPLITS, SUBSAMPLES = 1000, 50, 100
SIZE = int(N / np.log(N))
TAUS = {"mean": (0, 2, 3, 4, 5), "balls": (1, 1.25, 1.5)}
DATASETS = {"mean": 400, "balls": 60}
# What R runs: these values of tau, on this many data sets.
IN_R = {"mean": ((3, 4), 150), "balls": ((1, 1.25, 1.5), 60)}


def draw(test: str, tau: float, seed: int) -> Array:
    rng = np.random.default_rng([seed, 4, round(100 * tau)])
    if test == "balls":
        return matrices.two_balls(rng, N, 50, tau)
    return matrices.gaussian(rng, N, 3) + tau / np.sqrt(3 * N)


def rejections(test: str, tau: float, seed: int) -> list[bool]:
    """One split, the conservative rule, subsampling without ranks, and the default."""
    x, rng = draw(test, tau, seed), np.random.default_rng(seed)
    subsamples = [rng.choice(N, SIZE, replace=False) for _ in range(SUBSAMPLES)]
    if test == "mean":
        result = sf.mean_test(x, rng=seed, n_jobs=1, progress=False)
        z = result.split_statistics
        raw = [
            [user_statistics.projected_mean(x[rows], rng) for _ in range(SPLITS)]
            for rows in subsamples
        ]
        mean, reference = z[::2].mean(), np.mean(raw, axis=1)
    else:
        result = sf.unimodality_test(x, rng=seed, n_jobs=1, progress=False)
        z = norm.isf(result.split_statistics).clip(-3.5)
        hunts = DipHunts.of(x - x.mean(axis=0))
        reference = np.array([-hunts.on_subsample(rows, SPLITS, rng).mean() for rows in subsamples])
        mean = -result.split_statistics.mean()
    raw_pvalue = (1 + np.sum(reference >= mean)) / (1 + SUBSAMPLES)
    return [
        z[0] > norm.isf(0.05),
        z.mean() > 2 * norm.isf(0.05),
        raw_pvalue <= 0.05,
        result.pvalue <= 0.05,
    ]


def pooled_dip_hunting(singles: Array, splits: int) -> Array:
    """MultiSplit's rule for the mean and minimum, with subsamples shared by the data sets."""
    observed, resampled = singles[:, :splits], singles[:, splits:].reshape(-1, splits)
    uniform = (rankdata(resampled).reshape(resampled.shape) - 0.5) / resampled.size
    tails = [
        [np.mean(f(uniform, axis=1) <= f(each, axis=1)[:, None], axis=1) for f in (np.mean, np.min)]
        for each in (observed, uniform)
    ]
    ours, theirs = np.min(tails[0], axis=0), np.min(tails[1], axis=0)
    return np.mean(theirs <= ours[:, None], axis=1)


def record_peer() -> None:
    """Dip hunting takes R twenty minutes a data set, so it gets 10 splits and shared subsamples."""
    if not rscript.installed("MultiSplit"):
        raise SystemExit(rscript.MISSING)
    runs = []
    for test, (taus, count) in IN_R.items():
        for tau in taus:
            data = [draw(test, tau, seed) for seed in range(count)]
            if test == "mean":
                pvalues = rscript.multisplit("mean", data, SPLITS, SUBSAMPLES, 1)[:, 0]
            else:
                pvalues = pooled_dip_hunting(rscript.multisplit("singles", data, 10, 3, 1), 10)
            runs.append(
                pd.DataFrame({"test": test, "tau": tau, "seed": range(count), "p": pvalues})
            )
    pd.concat(runs).round(4).to_csv(RECORDED, index=False)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", action="store_true")


def main(record: bool) -> None:
    if record:
        record_peer()
    recorded = pd.read_csv(RECORDED)
    for test, taus in TAUS.items():
        header(
            f"{test}: tau",
            "one split",
            "conservative",
            "no ranks",
            "default",
            "MultiSplit",
            "default's lead (s.e.)",
        )
        for tau in taus:
            rejected = repeated(
                f"power {test} {tau}", partial(rejections, test, tau), range(DATASETS[test])
            )
            theirs = recorded.p[(recorded.test == test) & (recorded.tau == tau)].to_numpy() <= 0.05
            lead = pd.Series(1.0 * rejected[: len(theirs), -1] - theirs)
            compared = (
                [f"{theirs.mean():.2f}", f"{lead.mean():+.2f} ({lead.sem():.2f})"]
                if len(theirs)
                else ["", ""]
            )
            row(tau, *(f"{rate:.2f}" for rate in rejected.mean(axis=0)), *compared)
        print()
