"""Record every design's statistic and p-value, or compare them with those recorded.

Record before a change and compare after it, to check that it moves no answer. A comparison repeats
the recorded runs, and fails if any differs by more than the tolerance.
"""

import argparse
import importlib
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd

import benchmarks.designs
from benchmarks.designs.design import Design
from benchmarks.harness import header, row

# Four splits reach the calibration, which one split skips.
SPLITS = (1, 4)
RUN, ANSWER = ["design", "seed", "n_splits"], ["statistic", "pvalue"]


def every_design() -> dict[str, Design]:
    """The `Design`s in any dictionary of any module of designs/."""
    modules = pkgutil.iter_modules(benchmarks.designs.__path__, "benchmarks.designs.")
    values = [v for each in modules for v in vars(importlib.import_module(each.name)).values()]
    pairs = [pair for value in values if isinstance(value, dict) for pair in value.items()]
    return {name: design for name, design in pairs if isinstance(design, Design)}


def answers(runs: pd.MultiIndex, designs: dict[str, Design]) -> pd.DataFrame:
    results = (designs[name].test(seed, n_splits=k, n_jobs=1) for name, seed, k in runs)
    return pd.DataFrame([(r.statistic, r.pvalue) for r in results], runs, ANSWER)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="DESIGN", help="only these designs")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--record", type=Path, metavar="FILE")
    action.add_argument("--compare", type=Path, metavar="FILE")
    parser.add_argument("--datasets", type=int, default=3, help="seeds to record for each design")
    parser.add_argument("--tolerance", type=float, default=1e-6)


def main(
    names: list[str], record: Path | None, compare: Path | None, datasets: int, tolerance: float
) -> None:
    designs = every_design()
    before = pd.read_csv(compare, index_col=RUN, float_precision="round_trip") if compare else None
    known = list(designs if record else before.index.unique("design"))
    if unknown := [name for name in names or known if name not in known or name not in designs]:
        raise SystemExit(f"Unknown or unrecorded designs: {', '.join(unknown)}.")
    if record:
        runs = pd.MultiIndex.from_product([names or known, range(datasets), SPLITS], names=RUN)
        answers(runs, designs).to_csv(record)
        return
    before = before.loc[names or known]
    gaps = (answers(before.index, designs) - before).abs().fillna(np.inf)
    header(*RUN, "change in statistic", "change in p-value")
    for run in gaps.max(axis=1).nlargest(10).index:
        row(*run, *(f"{gap:.2g}" for gap in gaps.loc[run]))
    moved = (gaps > tolerance).any(axis=1).sum()
    print(f"\n{moved} of {len(gaps)} runs moved by more than {tolerance:g}.")
    if moved:
        raise SystemExit(1)
