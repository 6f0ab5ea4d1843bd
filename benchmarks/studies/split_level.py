"""How often the mean, unimodality and dip tests and `multisplit` reject a true hypothesis."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import semifit as sf
from benchmarks.designs import matrices, user_statistics
from benchmarks.designs.univariate import UNIVARIATE
from benchmarks.harness import excessive, header, repeated, row

SHAPES = {
    "mean": ((100, 3), (100, 1000), (500, 50), (2000, 3), (2000, 1000), (10_000, 20)),
    "unimodality": ((100, 5), (100, 1000), (500, 50), (2000, 5), (1000, 1000)),
}
LAWS = {
    "mean": ("gaussian", "t4", "skewed", "rare"),
    "unimodality": ("ball", "t4", "skewed", "unequal", "box", "rounded"),
}
USERS = (("projected_mean", 100, 3), ("best_column", 200, 50), ("prediction", 400, 30))
QUIET = {"n_jobs": 1, "progress": False}
Cell = tuple[str, Callable[..., Any], Callable[[np.random.Generator], Any]]


def table(test: str) -> Iterator[tuple[str, list[Cell]]]:
    """Each row's name, and its cells: a heading, a test, and a way to draw its data."""
    if test == "dip":
        for name, law in UNIVARIATE.items():
            yield name, [(f"n = {n:,}", sf.dip_test, partial(law, n=n)) for n in (50, 500, 5000)]
    elif test == "multisplit":
        for name, n, p in USERS:
            call = partial(
                sf.multisplit, getattr(user_statistics, name), n_subsamples=None, **QUIET
            )
            draw = partial(np.random.Generator.standard_normal, size=(n, p))
            sizes = {"default": None, "n / log n": int(n / np.log(n))}
            yield (
                f"{name}, {n} x {p}",
                [(k, partial(call, subsample_size=m), draw) for k, m in sizes.items()],
            )
    else:
        call = partial(getattr(sf, f"{test}_test"), **QUIET)
        for name in LAWS[test]:
            law = getattr(matrices, name)
            yield name, [(f"{n:,} x {p:,}", call, partial(law, n=n, p=p)) for n, p in SHAPES[test]]


def pvalue(cell: Cell, key: str, seed: int) -> float:
    _, call, draw = cell
    return call(draw(np.random.default_rng([seed, *key.encode()])), rng=seed).pvalue


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", choices=("mean", "unimodality", "dip", "multisplit"))
    parser.add_argument("--datasets", type=int, default=400)
    parser.add_argument("--laws", nargs="+", help="only these rows")


def main(test: str, datasets: int, laws: list[str] | None) -> None:
    seeds, above, rows = range(1000, 1000 + datasets), [], list(table(test))
    rows = [each for each in rows if each[0] in (laws or [each[0]])]
    header(test, *(cell[0] for cell in rows[0][1]))
    for name, cells in rows:
        keys = [f"{test}, {name}, {cell[0]}" for cell in cells]
        rejected = [
            repeated(k, partial(pvalue, c, k), seeds) <= 0.05
            for k, c in zip(keys, cells, strict=True)
        ]
        above += [key for key, each in zip(keys, rejected, strict=True) if excessive(each)]
        row(name, *(f"{100 * each.mean():.1f}" for each in rejected))
    print(f"\nSignificantly above 5%: {'; '.join(above) or 'none'}")
