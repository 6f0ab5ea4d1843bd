"""What importing and compiling cost, and what a second worker gains."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

from joblib import Parallel, delayed

import semifit as sf
from benchmarks.designs.user_statistics import prediction
from benchmarks.harness import header, row, seconds
from benchmarks.studies.speed_by_size import QUIET, Case

TIMED = """
import time
{}
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
DATA = """
import numpy as np, pandas as pd, semifit as sf
data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=["x", "z", "y"])
"""
FIRST_CALLS = {
    "gam": "sf.gam('y ~ s(x) + s(z)', data)",
    "gof_test": "sf.gof_test('y ~ s(x) + s(z)', data, rng=1, progress=False)",
    "outrigger": "sf.outrigger('y ~ x', data, rng=1).predict()",
}


def in_new_process(before: str, timed: str, **variables: str) -> float:
    command = [sys.executable, "-c", TIMED.format(before, timed)]
    return float(subprocess.check_output(command, env=os.environ | variables))


def imports() -> None:
    header("statement", "seconds")
    for statement in ("import pandas, formulaic", "import semifit", "from semifit import gof_test"):
        times = (in_new_process("", statement) for _ in range(7))
        row(f"`{statement}`", f"{statistics.median(times):.2g}")


def first_calls() -> None:
    header("n = 500", "first after installing", "first in a process", "second")
    for name, call in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            runs = (DATA, DATA, DATA + call)
            row(name, *(f"{in_new_process(r, call, NUMBA_CACHE_DIR=cache):.2g}" for r in runs))


def two_workers() -> None:
    """The last column is the most to be had: the gain when two processes each make a whole call."""
    ten, three = Case("", 10), Case("", 3)
    small, large = ten.draw(3000), three.draw(100_000)
    x = small.filter(like="x").to_numpy()
    header("call", "one worker", "two", "ratio", "two processes")
    for name, call in {
        "gof_test, 3,000 x 10, 400 splits": partial(
            sf.gof_test, ten.formula(), small, n_splits=400
        ),
        "gof_test, 100,000 x 3": partial(sf.gof_test, three.formula(), large),
        "multisplit, 3,000 x 10": partial(sf.multisplit, prediction, x, n_subsamples=3000),
        "mean_test, 3,000 x 10": partial(sf.mean_test, x, n_subsamples=20_000),
        "unimodality_test, 3,000 x 10": partial(sf.unimodality_test, x, n_subsamples=1000),
    }.items():
        alone = partial(call, n_jobs=1, **QUIET)
        both = partial(Parallel(2), [delayed(alone)()] * 2)
        Parallel(2)([delayed(alone)(n_splits=1)] * 2)
        alone(n_splits=1)
        one, two, apart = (seconds(f, 1) for f in (alone, partial(alone, n_jobs=2), both))
        row(name, f"{one:.2g}", f"{two:.2g}", f"{one / two:.2f}", f"{2 * one / apart:.2f}")


def main() -> None:
    for table in (imports, first_calls, two_workers):
        table()
        print()
