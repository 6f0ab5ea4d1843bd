"""How often the 95% intervals of quantile and other convex fits cover, as the spread varies."""

import argparse

import numpy as np

from benchmarks.designs.spreads import LOSSES, SPREADS, errors
from benchmarks.harness import header, repeated, row


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--datasets", type=int, default=400)
    parser.add_argument("--curve", action="store_true", help="pointwise intervals of a smooth")


def main(rows: int, datasets: int, curve: bool) -> None:
    header("spread", *LOSSES)
    for spread in SPREADS:
        cells = []
        for loss in LOSSES:
            case, seeds = (spread, loss, rows, curve), range(datasets)
            runs = repeated(f"intervals {case}", lambda s, c=case: errors(*c, s), seeds)
            cells.append(f"{np.mean(abs(runs[:, 0]) <= runs[:, 1]):.1%}")
        row(spread, *cells)
