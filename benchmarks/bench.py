"""Seconds and peak memory for every public function, by size, family and way of calling it.

Each row runs in a process of its own. `--million` adds the largest size for three functions, and
`--peers` times dScoreTest's one split beside `gof_test`.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf
from scipy.special import expit

import semifit as sf
from benchmarks import peer
from benchmarks.design import Design, additive, frame
from benchmarks.study import header, row

SIZES = (200, 5000, 100_000)
FAMILIES = ("binomial", "poisson", "Gamma(link='log')", "nb()", "tw()", "quantile(0.9)")
QUIET = {"rng": 1, "progress": False}


def draw(n: int, p: int, family: str = "gaussian") -> pd.DataFrame:
    """An additive model with t5 errors, or with the family's."""
    rng = np.random.default_rng([n, p])
    x = rng.uniform(-2, 2, (p, n))
    f = np.sin(2 * x[0]) + x[1] / 2
    counts = rng.poisson(np.exp(f) * rng.gamma(4, 0.25, n))
    y = {
        "binomial": rng.binomial(1, expit(f)),
        "poisson": counts,
        "nb()": counts,
        "tw()": rng.gamma(counts),
        "Gamma(link='log')": rng.gamma(4, np.exp(f) / 4),
    }.get(family, f + rng.standard_t(5, n))
    return frame(x, y=y, t=rng.integers(0, 2, n))


def _projected_mean(x: Any, rng: np.random.Generator) -> float:
    first, second = np.array_split(rng.permutation(x), 2)
    return float(np.sign(first.mean()) * second.mean() / second.std() * len(second) ** 0.5)


def calls(data: pd.DataFrame, p: int, family: str) -> dict[str, Callable[[], Any]]:
    names = list(data.columns[:p])
    smooths = additive(min(p, 10)) + "".join(f" + {name}" for name in names[10:])
    plain, options = "y ~ " + " + ".join(names), QUIET | {"family": family}
    return {
        "gam": lambda: sf.gam(smooths, data, family),
        "gof_test": lambda: sf.gof_test(smooths, data, **options),
        "gof_test, one split": lambda: sf.gof_test(smooths, data, n_splits=1, **options),
        "gof_test, class": lambda: sf.gof_test(sf.function_class(smooths, data), **QUIET),
        "gof_test, polars": lambda: sf.gof_test(smooths, pl.from_pandas(data), **options),
        "gof_test, statsmodels": lambda: sf.gof_test(smf.ols(f"{plain} + t", data).fit(), **QUIET),
        "compare_models": lambda: sf.compare_models(smooths, f"{smooths} + t", data, **options),
        "variable_test": lambda: sf.variable_test(plain, data, "x3", **options),
        "modifier_test": lambda: sf.modifier_test(plain, data, "t", "x3", **options),
        "local_polynomial": lambda: sf.local_polynomial("y ~ x1", data).fittedvalues,
        "outrigger": lambda: sf.outrigger("y ~ x1", data, rng=1).fittedvalues,
        "multisplit": lambda: sf.multisplit(_projected_mean, data.x1.to_numpy(), **QUIET),
        "mean_test": lambda: sf.mean_test(data[names], **QUIET),
        "dip_test": lambda: sf.dip_test(data.y, rng=1),
        "unimodality_test": lambda: sf.unimodality_test(data[names], **QUIET),
    }


def measure(name: str, p: int, family: str, n: int) -> str:
    calls(draw(200, 3, family), 3, family)[name]()
    call, start = calls(draw(n, p, family), p, family)[name], time.perf_counter()
    call()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.perf_counter() - start:.2g} s, {gigabytes:.1f} GB"


def cases() -> Iterator[tuple[str, int, str]]:
    yield from ((name, 3, "gaussian") for name in calls(draw(200, 3), 3, "gaussian"))
    yield from ((name, p, "gaussian") for name in ("gam", "gof_test") for p in (10, 100))
    yield from ((name, 3, family) for name in ("gam", "gof_test, one split") for family in FAMILIES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true")
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    header("call", "covariates", "family", *(f"n = {n:,}" for n in SIZES), "n = 1,000,000")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for case in cases():
            large = arguments.million and case[0] in ("gam", "gof_test", "outrigger")
            sizes = SIZES + (10**6,) * (large and case[1:] == (3, "gaussian"))
            row(*case, *pool.apply(_row, (case, sizes)), *[""] * (4 - len(sizes)))
    if arguments.peers and peer.installed():
        designs = (Design(additive(3), lambda _, n=n: draw(n, 3)) for n in SIZES[:2])
        row(
            "dScoreTest",
            3,
            "gaussian",
            *(f"{peer.run(d, [0]).seconds[0]:.2g} s" for d in designs),
            "",
            "",
        )


def _row(case: tuple[str, int, str], sizes: tuple[int, ...]) -> list[str]:
    """Sizes rise, so each peak is that of its own size."""
    return [measure(*case, n) for n in sizes]


if __name__ == "__main__":
    main()
