"""How often the mean, unimodality and dip tests and `multisplit` reject a true hypothesis."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import semifit as sf
from benchmarks import matrices, user_statistics
from benchmarks.study import excessive, header, repeated, row

SHAPES = {
    "mean": ((100, 3), (100, 1000), (500, 50), (2000, 3), (2000, 1000), (10_000, 20)),
    "unimodality": ((100, 5), (100, 1000), (500, 50), (2000, 5), (1000, 1000)),
}
LAWS = {
    "mean": ("gaussian", "t4", "skewed", "rare"),
    "unimodality": ("ball", "t4", "skewed", "unequal", "box", "rounded"),
}
UNIVARIATE = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "exponential": lambda rng, n: rng.standard_exponential(n),
    "semicircle": lambda rng, n: rng.beta(1.5, 1.5, n),
    "uniform": lambda rng, n: rng.random(n),
    "normal rounded to 0.1": lambda rng, n: rng.standard_normal(n).round(1),
    "normal rounded to 1": lambda rng, n: rng.normal(0.5, 1, n).round(),
    "rounded, one value imputed": lambda rng, n: np.append(rng.normal(0, 3, n - 1).round(), 0.3),
    "two significant figures": lambda rng, n: np.array(
        [float(f"{v:.2g}") for v in rng.normal(10, 2, n)]
    ),
    "whole inches in whole cm": lambda rng, n: (2.54 * rng.normal(67, 3, n).round()).round(),
    "Poisson(4)": lambda rng, n: rng.poisson(4, n),
    "two normals 2 sd apart": lambda rng, n: rng.standard_normal(n) + 2 * rng.integers(0, 2, n),
    "uniform plus normal noise": lambda rng, n: rng.random(n) + rng.normal(0, 0.08, n),
    "uniform with 10% outliers": lambda rng, n: np.where(
        rng.random(n) < 0.1, rng.normal(0.5, 1, n), rng.random(n)
    ),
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=("mean", "unimodality", "dip", "multisplit"))
    parser.add_argument("--datasets", type=int, default=400)
    parser.add_argument("--laws", nargs="+", help="only these rows")
    arguments = parser.parse_args()
    seeds, above, rows = range(1000, 1000 + arguments.datasets), [], list(table(arguments.test))
    rows = [each for each in rows if each[0] in (arguments.laws or [each[0]])]
    header(arguments.test, *(cell[0] for cell in rows[0][1]))
    for name, cells in rows:
        keys = [f"{arguments.test}, {name}, {cell[0]}" for cell in cells]
        rejected = [
            repeated(k, partial(pvalue, c, k), seeds) <= 0.05
            for k, c in zip(keys, cells, strict=True)
        ]
        above += [key for key, each in zip(keys, rejected, strict=True) if excessive(each)]
        row(name, *(f"{100 * each.mean():.1f}" for each in rejected))
    print(f"\nSignificantly above 6%: {'; '.join(above) or 'none'}")


if __name__ == "__main__":
    main()
