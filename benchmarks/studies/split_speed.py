"""Seconds for 50 splits and 500 subsamples at n = 1,000, beside MultiSplit, both on two cores.

MultiSplit's mean test gets one core if that is faster. Its dip hunting runs with 10 and with 30
subsamples, and the line through those times is continued to 500. `--full` runs all 500.
"""

import argparse
from functools import partial

import numpy as np

import semifit as sf
from benchmarks.designs import matrices
from benchmarks.harness import header, row, seconds
from benchmarks.peers import rscript

OPTIONS = {"n_splits": 50, "n_subsamples": 500, "rng": 0, "n_jobs": 2, "progress": False}


def in_r(job: str, x: matrices.Array, full: bool) -> float:
    if job == "mean":
        return min(float(rscript.multisplit(job, [x], 50, 500, cores)[0, 1]) for cores in (1, 2))
    if full:
        return float(rscript.multisplit(job, [x], 50, 500, 2)[0, 1])
    few, more = (rscript.multisplit(job, [x], 50, count, 2)[0, 1] for count in (10, 30))
    return float(few + (more - few) * 490 / 20)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true")


def main(full: bool) -> None:
    rng = np.random.default_rng(0)
    if not (available := rscript.installed("MultiSplit")):
        print(rscript.MISSING)
    header("test", "p", "MultiSplit", "here", "ratio")
    for job, test, p in (
        ("mean", sf.mean_test, 3),
        ("mean", sf.mean_test, 50),
        ("dip", sf.unimodality_test, 50),
    ):
        x = (
            matrices.gaussian(rng, 1000, p)
            if job == "mean"
            else matrices.two_balls(rng, 1000, p, 1.25)
        )
        ours, theirs = (
            seconds(partial(test, x, **OPTIONS), 5),
            in_r(job, x, full) if available else np.nan,
        )
        row(test.__name__, p, f"{theirs:.3g}", f"{ours:.2g}", f"{theirs / ours:.0f}")
    print()
    header("n = 200", *(f"p = {p:,}" for p in (1000, 10_000, 100_000)))
    for test in (sf.mean_test, sf.unimodality_test):
        times = (
            seconds(partial(test, rng.standard_normal((200, p)), **OPTIONS), 3)
            for p in (1000, 10_000, 100_000)
        )
        row(test.__name__, *(f"{t:.2g}" for t in times))
    x = rng.standard_normal((1000, 3))
    total = seconds(
        lambda: sf.multisplit(lambda data, rng: rng.standard_normal(), x, progress=False), 5
    )
    print(f"\nmultisplit, trivial statistic: {1e6 * total / (501 * 50):.1f} microseconds a call.")
