"""Power at 5% beside dScoreTest's, on the same data sets.

dScoreTest's statistics are read from peers/dscoretest.csv.
`--record` first runs it again in R.
"""

import argparse

import pandas as pd
from scipy.stats import norm

from benchmarks.designs.wrong_held_out import SECOND
from benchmarks.designs.wrong_models import FIRST, lecture, product
from benchmarks.harness import header, pvalues, row
from benchmarks.peers import rscript

RECORDED = rscript.FOLDER / "dscoretest.csv"
SEEDS = range(100)


def record_peer() -> None:
    if not rscript.installed():
        raise SystemExit(rscript.MISSING)
    designs = FIRST | SECOND | {"product-0": lecture(product, 0)}
    runs = [rscript.run(d, SEEDS).assign(design=name) for name, d in designs.items()]
    pd.concat(runs)[["design", "seed", "statistic"]].to_csv(RECORDED, index=False)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", action="store_true")


def main(record: bool) -> None:
    if record:
        record_peer()
    recorded = pd.read_csv(RECORDED).set_index(["design", "seed"]).statistic
    for title, designs in (("first set", FIRST), ("second set", SECOND)):
        header(title, "dScoreTest", "one split", "default", "default's lead (s.e.)")
        modest = []
        for name, design in designs.items():
            theirs = recorded[name] > norm.isf(0.05)
            single = pvalues(name, design, SEEDS, n_splits=1) <= 0.05
            default = pvalues(name, design, SEEDS) <= 0.05
            powers, lead = [theirs.mean(), single.mean(), default.mean()], 1 * default - theirs
            row(name, *(f"{p:.2f}" for p in powers), f"{lead.mean():+.2f} ({lead.sem():.2f})")
            if 0.15 <= powers[0] <= 0.5:
                modest.append(powers)
        means = pd.DataFrame(modest).mean()
        label = f"mean of the {len(modest)} where dScoreTest has 0.15 to 0.5"
        row(label, *(f"{p:.2f}" for p in means), f"{means[2] / means[0]:.2f} times")
        print()
