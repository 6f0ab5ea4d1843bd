"""Seconds for local fits, beside R's outrigger package and statsmodels' KernelReg."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.nonparametric.kernel_regression import KernelReg

import semifit as sf
from benchmarks.designs.curves import additive
from benchmarks.harness import header, row, seconds
from benchmarks.peers import rscript


def beside_peers() -> None:
    header("task", "peer", "ours", "ratio")
    data, at = additive("t3", n=10_000).draw(1), {"x": np.linspace(-2, 2, 100)}
    ours = seconds(lambda: sf.outrigger("y ~ x", data, degree=0, bandwidth=0.1).predict(at), 5)
    if rscript.installed("outrigger"):
        theirs = rscript.outrigger(data, 5)
        row("100 points, n = 10,000", f"{theirs:.3g}", f"{ours:.2g}", f"{theirs / ours:,.0f}")
    else:
        print(rscript.MISSING)
    data = additive("t3", n=5000).draw(1)
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(lambda: KernelReg(data.y, data.x, "c", bw="cv_ls"), 1)
    for method in (sf.local_polynomial, sf.outrigger):
        ours = seconds(lambda method=method: method("y ~ x", data), 5)
        task = f"bandwidth of `{method.__name__}`, n = 5,000"
        row(task, f"{theirs:.3g}", f"{ours:.2g}", f"{theirs / ours:,.0f}")


def at_scale(tracks: Path | None) -> None:
    header("data", "rows", "fit and 100 points", "fitted values of all rows")
    cases = [("t3 errors", "y ~ x", additive("t3", n=10**k).draw(2)) for k in (4, 5, 6)]
    if tracks:
        formulas = ("popularity ~ valence", "loudness ~ energy")
        cases += [(f"Spotify, `{each}`", each, pd.read_csv(tracks)) for each in formulas]
    for name, formula, data in cases:
        start = time.perf_counter()
        (fit := sf.outrigger(formula, data, rng=1)).predict(data.head(100))
        first = time.perf_counter() - start
        row(name, f"{len(data):,}", f"{first:.2g}", f"{seconds(fit.predict, 1):.2g}")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tracks", type=Path, help="the Spotify Tracks Dataset, as a CSV file")


def main(tracks: Path | None) -> None:
    beside_peers()
    print()
    at_scale(tracks)
