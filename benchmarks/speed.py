"""Seconds from formula to result, beside one split of dScoreTest's `gof_test` on the same data.

Both use every core. Each data set is borderline, which is the default call's slowest case.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import semifit as sf
from benchmarks import peer
from benchmarks.alternatives import lecture, product
from benchmarks.design import Design
from benchmarks.study import header, row

FIRST_CALL = """
import time, semifit
from benchmarks.alternatives import FIRST
start = time.perf_counter()
FIRST["product-3"].test(0, n_splits=1)
print(time.perf_counter() - start)
"""


def seconds(design: Design, seed: int, repeats: int, **options: Any) -> float:
    data, times = design.draw(seed), []
    for rng in range(repeats):
        start = time.perf_counter()
        sf.gof_test(design.formula, data, rng=rng, progress=False, **options)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def first_calls() -> list[float]:
    """One split in a new process: first with no compiled code on disk, then with it."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", FIRST_CALL]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def main() -> None:
    available = peer.installed()
    if not available:
        print(peer.MISSING)
    header("n", "smooths", "dScoreTest", "one split", "default", "default, one core")
    for n in (500, 4000):
        for p in (5, 10):
            design = lecture(product, 2, n, p)
            seed = design.borderline_seed()
            theirs = peer.run(design, [seed] * 3).seconds.median() if available else float("nan")
            ours = [
                seconds(design, seed, 15, n_splits=1),
                seconds(design, seed, 3),
                seconds(design, seed, 3, n_jobs=1),
            ]
            row(f"{n:,}", p, f"{theirs:.3g}", *(f"{t:.2g} ({theirs / t:.1f}x)" for t in ours))
    print("\nFirst call in a process: {:.1f} s compiling, {:.2f} s cached.".format(*first_calls()))


if __name__ == "__main__":
    main()
