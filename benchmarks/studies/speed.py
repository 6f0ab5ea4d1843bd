"""Seconds from formula to result, beside one split of dScoreTest's `gof_test` on the same data.

Both use every core. Each data set is borderline, which is the default call's slowest case.
"""

import itertools
from functools import partial
from typing import Any

import semifit as sf
from benchmarks.designs.design import Design
from benchmarks.designs.wrong_models import lecture, product
from benchmarks.harness import header, row, seconds
from benchmarks.peers import rscript


def ours(design: Design, seed: int, repeats: int, **options: Any) -> float:
    data, seeds = design.draw(seed), itertools.count()
    test = partial(sf.gof_test, design.formula, data, progress=False, **options)
    return seconds(lambda: test(rng=next(seeds)), repeats)


def main() -> None:
    available = rscript.installed()
    if not available:
        print(rscript.MISSING)
    header("n", "smooths", "dScoreTest", "one split", "default", "default, one core")
    for n in (500, 4000):
        for p in (5, 10):
            design = lecture(product, 2, n, p)
            seed = design.borderline_seed()
            theirs = rscript.run(design, [seed] * 3).seconds.median() if available else float("nan")
            times = [
                ours(design, seed, 15, n_splits=1),
                ours(design, seed, 3),
                ours(design, seed, 3, n_jobs=1),
            ]
            row(f"{n:,}", p, f"{theirs:.3g}", *(f"{t:.2g} ({theirs / t:.1f}x)" for t in times))
