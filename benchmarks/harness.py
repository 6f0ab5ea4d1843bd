"""Simulations that run on all cores and resume where they stopped, timings and tables."""

import hashlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from numpy.typing import NDArray
from scipy.stats import binomtest

import semifit as sf
from benchmarks.designs.design import Design

_BLOCK = 50
_HERE = Path(__file__).parent


def _fingerprint() -> str:
    """Changes with the package's source and the designs, so that stale runs are never reused."""
    designs = sorted((_HERE / "designs").rglob("*.py"))
    package = Path(sf.__file__).parent
    files = [*sorted(package.rglob("*.py")), *sorted(package.rglob("*.R")), *designs]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


_memory = Memory(_HERE / ".runs" / _fingerprint(), verbose=0)


def _replicates(name: str, run: Callable[[int], Any], seeds: range) -> list[Any]:
    return [run(seed) for seed in seeds]


_kept = _memory.cache(_replicates, ignore=["run"])


def repeated(name: str, run: Callable[[int], Any], seeds: range) -> NDArray[np.float64]:
    """`run(seed)` for each seed. `name` must say all that the results depend on."""
    blocks = [seeds[start : start + _BLOCK] for start in range(0, len(seeds), _BLOCK)]
    return np.concatenate(Parallel(-1)(delayed(_kept)(name, run, block) for block in blocks))


def pvalues(name: str, design: Design, seeds: range, **options: Any) -> pd.Series:
    """`gof_test`'s p-value on each seed's data."""

    def run(seed: int) -> float:
        return design.test(seed, n_jobs=1, **options).pvalue

    return pd.Series(repeated(f"{name} {options}", run, seeds), seeds)


def seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def excessive(rejected: NDArray[np.bool_]) -> bool:
    """Whether a rate of rejection is significantly above 5%."""
    return bool(binomtest(int(rejected.sum()), len(rejected), 0.05, "greater").pvalue < 0.05)


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
