"""Seconds and peak memory for every public function, by size, family and way of calling it.

Each cell runs in a process of its own, after one small call, and then its fastest installed peer
runs on the same data. Name some calls to time only those.
"""

import argparse
import resource
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import diptest
import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf
from joblib.externals.loky import get_reusable_executor
from scipy.special import expit

import semifit as sf
from benchmarks.designs.design import Design, frame
from benchmarks.designs.user_statistics import projected_mean
from benchmarks.harness import header, row, seconds
from benchmarks.peers import rscript
from benchmarks.studies.gam_speed import in_rust

SIZES = (200, 5000, 100_000)
FAMILIES = ("binomial", "poisson", "Gamma(link='log')", "nb()", "tw()", "quantile(0.9)")
QUIET = {"rng": 1, "progress": False}
POINTS = {"x": np.linspace(-1.5, 1.5, 100)}
# A peer is stopped after this many seconds, and not tried on more rows after a fifth of it.
PATIENCE = 50


class Case(NamedTuple):
    """The first ten of `p` covariates are smooth, and the rest linear."""

    call: str
    p: int = 3
    family: str = "gaussian"

    def formula(self, smooth: str = "s({})") -> str:
        terms = ((smooth if j < 10 else "{}").format(f"x{j + 1}") for j in range(self.p))
        return f"y ~ {' + '.join(terms)}"

    def draw(self, n: int) -> pd.DataFrame:
        """Data from a true model, so that no test stops early on a clear case."""
        rng = np.random.default_rng([n, self.p])
        x = rng.uniform(-2, 2, (self.p, n))
        f = x[1] / 2 + (x[0] if "statsmodels" in self.call else np.sin(2 * x[0]))
        counts = rng.poisson(np.exp(f) * rng.gamma(4, 0.25, n))
        y = {
            "binomial": rng.binomial(1, expit(f)),
            "poisson": counts,
            "nb()": counts,
            "tw()": rng.gamma(counts),
            "Gamma(link='log')": rng.gamma(4, np.exp(f) / 4),
        }.get(self.family, f + rng.standard_t(5, n))
        return frame(x, y=y, t=rng.integers(0, 2, n))


def cases() -> Iterator[tuple[Case, bool]]:
    """Each with whether it also runs on a million rows."""
    large = ("gam", "gof_test", "gof_test, one split", "outrigger")
    yield from ((Case(call), call in large) for call in calls(Case(""), 200))
    for call in ("gam", "gof_test"):
        yield from ((Case(call, p), p == 10) for p in (10, 100))
        yield from ((Case(call, 3, family), False) for family in FAMILIES)


def calls(case: Case, n: int) -> dict[str, tuple[Callable[[], Any], str]]:
    """Each call, and the key of its peer."""
    data, family, options = case.draw(n), case.family, QUIET | {"family": case.family}
    smooth, plain, x = case.formula(), case.formula("{}"), data.filter(like="x")
    curve, test = data[["x1", "y"]].rename(columns={"x1": "x"}), partial(sf.gof_test, **QUIET)
    other = pl.from_pandas(data) if "polars" in case.call else None
    fit = smf.ols(plain, data).fit() if "statsmodels" in case.call else None
    return {
        "gam": (lambda: sf.gam(smooth, data, family), "bam"),
        "gam, cr": (lambda: sf.gam(case.formula("s({}, bs='cr')"), data), "mgcv-rust"),
        "gam, polars": (lambda: sf.gam(smooth, other), "bam"),
        "function_class, project": (lambda: sf.function_class(smooth, data).project(data.y), "bam"),
        "gof_test": (lambda: test(smooth, data, family=family), "dScoreTest"),
        "gof_test, one split": (lambda: test(smooth, data, n_splits=1), "dScoreTest"),
        "gof_test, class": (lambda: test(sf.function_class(smooth, data)), "dScoreTest"),
        "gof_test, polars": (lambda: test(smooth, other), "dScoreTest"),
        "gof_test, statsmodels": (lambda: test(fit), "dScoreTest, glm"),
        "compare_models": (
            lambda: sf.compare_models(smooth, f"{smooth} + t", data, **options),
            "dScoreTest, nested",
        ),
        "variable_test": (lambda: sf.variable_test(plain, data, "x3", **options), ""),
        "modifier_test": (
            lambda: sf.modifier_test(plain, data, "t", "x3", **options),
            "dScoreTest, hte",
        ),
        "local_polynomial": (
            lambda: sf.local_polynomial("y ~ x", curve).predict(POINTS),
            "KernSmooth",
        ),
        "outrigger": (lambda: sf.outrigger("y ~ x", curve, rng=1).predict(POINTS), "outrigger"),
        "multisplit": (
            lambda: sf.multisplit(projected_mean, x.to_numpy(), n_jobs=-1, **QUIET),
            "MultiSplit",
        ),
        "mean_test": (lambda: sf.mean_test(x, n_subsamples=500, **QUIET), "MultiSplit"),
        "unimodality_test": (lambda: sf.unimodality_test(x, **QUIET), "MultiSplit, dip"),
        "dip_test": (lambda: sf.dip_test(data.y, rng=1), "diptest"),
    }


def peers(case: Case, n: int) -> dict[str, tuple[str, Callable[[], float]]]:
    """The R package that each needs, and its seconds."""
    data, family, smooth, plain = case.draw(n), case.family, case.formula(), case.formula("{}")
    curve, x = data[["x1", "y"]].rename(columns={"x1": "x"}), data.filter(like="x")

    def split(formula: str) -> float:
        return rscript.run(Design(formula, lambda _: data, family), [0]).dropna().seconds.max()

    return {
        "bam": ("mgcv", lambda: rscript.fit("bam", smooth, data, family, 3)),
        "mgcv-rust": ("", lambda: in_rust(data.drop(columns="t"), family, 3)),
        "dScoreTest": ("dScoreTest", lambda: split(smooth)),
        "dScoreTest, glm": ("dScoreTest", lambda: split(plain)),
        "dScoreTest, nested": (
            "dScoreTest",
            lambda: rscript.compare_models(smooth, f"{smooth} + t", family, [data]).seconds[0],
        ),
        "dScoreTest, hte": (
            "dScoreTest",
            lambda: rscript.modifier_test("y", "x3", False, [data]).seconds[0],
        ),
        "KernSmooth": ("KernSmooth", lambda: rscript.fit("locpoly", "y ~ x", curve, "gaussian", 3)),
        "outrigger": ("outrigger", lambda: rscript.outrigger(curve, 3)),
        "MultiSplit": ("MultiSplit", lambda: rscript.multisplit("mean", [x], 50, 500, 1)[0, 1]),
        "MultiSplit, dip": ("MultiSplit", lambda: rscript.multisplit("dip", [x], 50, 500, 2)[0, 1]),
        "diptest": ("", lambda: seconds(lambda: diptest.diptest(data.y.to_numpy()), 3)),
    }


def measure(case: Case, n: int) -> tuple[float, float]:
    """Seconds, as the median of three if they are few, and the process's peak gigabytes."""
    calls(case._replace(p=3), 200)[case.call][0]()
    call, start = calls(case, n)[case.call][0], time.perf_counter()
    call()
    once = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    taken = once if once > 3 else seconds(call, 3)
    get_reusable_executor().shutdown(kill_workers=True)
    return taken, gigabytes


@cache
def theirs(key: str, case: Case, n: int) -> tuple[float, bool, float]:
    """The peer's seconds or NaN, whether they are only a lower bound, and how long that took."""
    if n > SIZES[0]:
        fewer, _, waited = theirs(key, case, SIZES[SIZES.index(n) - 1])
        if waited > PATIENCE / 5:
            return fewer, True, waited
    (package, timed), start = peers(case, n)[key], time.perf_counter()
    if "quantile" in case.family or (package and not rscript.installed(package)):
        return np.nan, False, 0
    try:
        return timed(), False, time.perf_counter() - start
    except subprocess.TimeoutExpired:
        # Starting R and reading the data are not the peer's time.
        return PATIENCE - 5, True, PATIENCE


def cell(case: Case, key: str, n: int) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        ours, gigabytes = pool.submit(measure, case, n).result()
    shared = case._replace(call=case.call * ("statsmodels" in case.call))
    other, bounded, _ = theirs(key, shared, n) if key else (np.nan, False, 0)
    text = f"{float(f'{ours:.2g}'):g}" + f", {gigabytes:.1f} GB" * (n >= SIZES[-1])
    if np.isnan(other) or (bounded and other < 2 * ours):
        return text
    return f"{text} ({'>' * bounded}{float(f'{other / ours:.2g}'):,g}x)"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("chosen", nargs="*", metavar="CALL")


def main(chosen: list[str]) -> None:
    warnings.filterwarnings("ignore", module="diptest")
    rscript.PATIENCE.set(PATIENCE)
    header("call", "covariates", "family", "peer", *(f"n = {n:,}" for n in (*SIZES, 10**6)))
    for case, large in cases():
        if case.call in (chosen or [case.call]):
            key = calls(case, 200)[case.call][1]
            cells = [cell(case, key, n) for n in SIZES]
            name = key.partition(",")[0] * any("x" in each for each in cells)
            row(*case, name, *cells, cell(case, "", 10**6) if large else "")
