"""Simulations that run on all cores and resume where they stopped."""

import hashlib
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Memory, Parallel, delayed

import semifit as sf
from benchmarks.design import Design

_BLOCK = 50
_HERE = Path(__file__).parent


def _fingerprint() -> str:
    """Changes with the package's source and the designs, so that stale runs are never reused."""
    designs = [
        _HERE / f"{name}.py" for name in ("design", "alternatives", "held_out", "true_models")
    ]
    package = Path(sf.__file__).parent
    files = [*sorted(package.rglob("*.py")), *sorted(package.rglob("*.R")), *designs]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _block(name: str, design: Design, seeds: range, options: dict[str, Any]) -> list[float]:
    return [design.test(seed, n_jobs=1, **options).pvalue for seed in seeds]


_cached = Memory(_HERE / ".runs" / _fingerprint(), verbose=0).cache(_block, ignore=["design"])


def pvalues(name: str, design: Design, seeds: range, **options: Any) -> pd.Series:
    """`gof_test`'s p-value on each seed's data."""
    blocks = [seeds[start : start + _BLOCK] for start in range(0, len(seeds), _BLOCK)]
    results = Parallel(-1)(delayed(_cached)(name, design, block, options) for block in blocks)
    return pd.Series([p for block in results for p in block], seeds)


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
