"""Seconds from formula to fit for `gam`, beside mgcv and mgcv-rust on the same data.

Each gets the median of several runs on Gu and Wahba's test functions. mgcv-rust gets the faster of
its exact and its discrete method. A peer that is not installed is left blank.
"""

import importlib.util
import itertools

import numpy as np
import pandas as pd
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import frame
from benchmarks.harness import header, row, seconds
from benchmarks.peers import rscript

_spaces = itertools.count()


def draw(n: int, p: int, family: str) -> pd.DataFrame:
    rng = np.random.default_rng([n, p])
    x = rng.random((p, n))
    peaks = 0.2 * x[2] ** 11 * (10 * (1 - x[2])) ** 6 + 10 * (10 * x[2]) ** 3 * (1 - x[2]) ** 10
    mean = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + peaks
    noisy = mean + 2 * rng.standard_normal(n)
    return frame(x, y=noisy if family == "gaussian" else rng.binomial(1, expit((mean - 7) / 2)))


def ours(formula: str, data: pd.DataFrame, family: str, repeats: int) -> float:
    """Each call has a new text, so that none finds its formula already parsed."""
    return seconds(lambda: sf.gam(formula + " " * next(_spaces), data, family), repeats)


def in_r(fitter: str, formula: str, data: pd.DataFrame, family: str, repeats: int) -> float:
    return (
        rscript.fit(fitter, formula, data, family, repeats) if rscript.installed("mgcv") else np.nan
    )


def in_rust(data: pd.DataFrame, family: str, repeats: int) -> float:
    if not importlib.util.find_spec("mgcv_rust"):
        return np.nan
    from mgcv_rust import Gam

    x, y = data.drop(columns="y"), data.y.to_numpy(float)
    return min(
        seconds(lambda options=options: Gam(family=family, **options).fit(x, y), repeats)
        for options in ({}, {"method": "fREML", "discrete": True})
    )


def main() -> None:
    cr = ("cr", "bam discrete", "mgcv-rust", "ratio")
    header("n", "smooths", "family", *cr, "default", "gam REML", "ratio")
    for n, p, family in itertools.product((2000, 200_000), (4, 10), ("gaussian", "binomial")):
        data, (often, seldom) = draw(n, p, family), (21, 5) if n < 10_000 else (3, 1)
        cubic, default = (
            "y ~ " + " + ".join(f"s(x{j + 1}{bs})" for j in range(p)) for bs in (", bs='cr'", "")
        )
        fast = [ours(cubic, data, family, often), in_r("bam", cubic, data, family, often)]
        fast.append(in_rust(data, family, often if n < 10_000 else 1))
        slow = [ours(default, data, family, often), in_r("gam", default, data, family, seldom)]
        cells = (
            [*(f"{t:.2g}" for t in times), f"{np.fmin.reduce(times[1:]) / times[0]:.1f}"]
            for times in (fast, slow)
        )
        row(f"{n:,}", p, family, *(cell.replace("nan", "") for part in cells for cell in part))
