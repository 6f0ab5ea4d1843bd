"""Seconds for `modifier_test` on ACTG175, beside one split of `hte_test_conditional`."""

import statistics
import time

import pandas as pd

import semifit as sf
from benchmarks import ROOT
from benchmarks.harness import header, row
from benchmarks.peers import rscript


def main() -> None:
    trial = pd.read_csv(ROOT / "data" / "actg175.csv")
    trial = trial[trial.arms.isin([1, 3])]
    data = trial.assign(t=(trial.arms == 3).astype(int)).drop(columns="arms")
    if not (available := rscript.installed()):
        print(rscript.MISSING)
    header("variable", "propensity", "hte_test_conditional", "one split", "default")
    for name, known in (("homo", False), ("cd40", True)):
        theirs = rscript.modifier_test("cd420", name, known, [data]).seconds[0] if available else 0
        cells = []
        for n_splits, repeats in ((1, 5), (None, 3)):
            times = []
            for rng in range(repeats):
                options = {"propensity": 0.5 if known else None, "n_splits": n_splits, "rng": rng}
                start = time.perf_counter()
                sf.modifier_test("cd420 ~ .", data, "t", name, progress=False, **options)
                times.append(time.perf_counter() - start)
            ours = statistics.median(times)
            cells.append(f"{ours:.2g}" + f" ({theirs / ours:.0f}x)" * available)
        row(name, "known" if known else "estimated", f"{theirs:.3g}" if available else "", *cells)
