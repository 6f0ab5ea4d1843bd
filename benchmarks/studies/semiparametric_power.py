"""Power at 5% of the nested, modifier and variable tests, beside their peers on the same data.

dScoreTest's statistics are read from peers/dscoretest_semiparametric.csv.
`--record` first runs it again in R.
"""

import argparse

import pandas as pd
from scipy.stats import norm

from benchmarks.designs.wrong_semiparametric import (
    MODIFIERS,
    NESTED,
    NESTED_AND_MODIFIER_TESTS,
    VARIABLE_TESTS,
)
from benchmarks.harness import header, pvalues, repeated, row
from benchmarks.peers import rscript, williamson

RECORDED = rscript.FOLDER / "dscoretest_semiparametric.csv"
FULL, REDUCED = "y ~ ml(x1, x2, x3, x4, x5)", "y ~ ml(x2, x3, x4, x5)"


def record_peer() -> None:
    if not rscript.installed():
        raise SystemExit(rscript.MISSING)
    runs = {
        name: rscript.compare_models(null, larger, family, [draw(seed) for seed in range(100)])
        for name, (null, larger, family, draw) in NESTED.items()
    }
    for name, (draw, trial) in MODIFIERS.items():
        batches = [
            rscript.modifier_test(
                "y", "x1", trial, [draw(s) for s in range(first, first + 5)], first
            )
            for first in range(0, 20 if trial else 15, 5)
        ]
        runs[name] = pd.concat(batches, ignore_index=True)
    pd.concat(runs, names=["design", "seed"]).statistic.sort_index().to_csv(RECORDED)


def beside_dscoretest() -> None:
    recorded = pd.read_csv(RECORDED).set_index(["design", "seed"]).statistic
    header("design", "data sets", "dScoreTest", "one split", "default", "default's lead (s.e.)")
    for name, design in NESTED_AND_MODIFIER_TESTS.items():
        theirs = recorded[name] > norm.isf(0.05)
        seeds = range(len(theirs))
        single, default = (pvalues(name, design, seeds, n_splits=k) <= 0.05 for k in (1, None))
        powers, lead = (f"{p.mean():.2f}" for p in (theirs, single, default)), 1 * default - theirs
        row(name, len(seeds), *powers, f"{lead.mean():+.2f} ({lead.sem():.2f})")


def beside_williamson(seeds: range) -> None:
    header("effect and size", "Williamson et al.", "one split", "default")
    modest = []
    for name, design in VARIABLE_TESTS.items():
        draw = design.draw
        theirs = repeated(
            f"williamson {name}", lambda s, d=draw: williamson.pvalue(d(s), FULL, REDUCED, s), seeds
        )
        ours = [pvalues(name, design, seeds, n_splits=k) for k in (1, None)]
        powers = [(p <= 0.05).mean() for p in (theirs, *ours)]
        row(name, *(f"{p:.2f}" for p in powers))
        if 0.15 <= powers[0] <= 0.4:
            modest.append(powers)
    means = pd.DataFrame(modest).mean()
    row(f"mean of the {len(modest)} where theirs is 0.15 to 0.4", *(f"{p:.2f}" for p in means))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", action="store_true")


def main(record: bool) -> None:
    if record:
        record_peer()
    beside_dscoretest()
    print()
    beside_williamson(range(50))
