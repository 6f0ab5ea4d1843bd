"""Seconds from formula to fit for `gam`, beside mgcv and mgcv-rust on the same data.

Each gets the median of several runs on Gu and Wahba's test functions. mgcv-rust gets the faster of
its exact and its discrete method. A peer that is not installed is left blank.
"""

import importlib.util
import itertools
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import semifit as sf
from benchmarks.design import frame
from benchmarks.peer import RSCRIPT
from benchmarks.study import header, row

# Arguments: file, formula, family, fitter, repeats.
IN_R = """
a <- commandArgs(TRUE); suppressMessages(library(mgcv)); d <- read.csv(a[1]); f <- as.formula(a[2])
fit <- function() if (a[4] == "bam") bam(f, a[3], d, discrete = TRUE) else gam(f, a[3], d, method = "REML")
cat(median(replicate(as.integer(a[5]), {t <- Sys.time(); fit(); as.numeric(Sys.time() - t, "secs")})))
"""  # noqa: E501
_spaces = itertools.count()


def draw(n: int, p: int, family: str) -> pd.DataFrame:
    rng = np.random.default_rng([n, p])
    x = rng.random((p, n))
    peaks = 0.2 * x[2] ** 11 * (10 * (1 - x[2])) ** 6 + 10 * (10 * x[2]) ** 3 * (1 - x[2]) ** 10
    mean = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + peaks
    noisy = mean + 2 * rng.standard_normal(n)
    return frame(x, y=noisy if family == "gaussian" else rng.binomial(1, expit((mean - 7) / 2)))


def seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ours(formula: str, data: pd.DataFrame, family: str, repeats: int) -> float:
    """Each call has a new text, so that none finds its formula already parsed."""
    return seconds(lambda: sf.gam(formula + " " * next(_spaces), data, family), repeats)


def in_r(fitter: str, formula: str, data: pd.DataFrame, family: str, repeats: int) -> float:
    if not shutil.which(RSCRIPT):
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        path, script = Path(folder, "data.csv"), Path(folder, "time.R")
        data.to_csv(path, index=False)
        script.write_text(IN_R)
        command = [RSCRIPT, str(script), str(path), formula, family, fitter, str(repeats)]
        return float(subprocess.check_output(command))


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


if __name__ == "__main__":
    main()
