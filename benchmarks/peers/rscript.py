"""Peers in R, run through Rscript."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from benchmarks.designs.design import Design

FOLDER = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
MISSING = "The peer is not installed in R. Install it, or set RSCRIPT to an Rscript that has it."
# The seconds after which a script is stopped, with `subprocess.TimeoutExpired`.
PATIENCE: ContextVar[float | None] = ContextVar("patience", default=None)


def installed(package: str = "dScoreTest") -> bool:
    """Whether R is here and has the package."""
    command = [RSCRIPT, "-e", f"library({package})"]
    return (
        bool(shutil.which(RSCRIPT)) and not subprocess.run(command, capture_output=True).returncode
    )


def script(
    name: str, arguments: Sequence[object], tables: Sequence[ArrayLike]
) -> NDArray[np.float64]:
    """The rows of numbers that a script prints. After its arguments come the tables' CSV files."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.csv") for i in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            pd.DataFrame(table).to_csv(path, index=False)
        command = [RSCRIPT, FOLDER / name, *map(str, arguments), *paths]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as r:
            try:
                output = r.communicate(timeout=PATIENCE.get())[0]
            except BaseException:
                os.killpg(r.pid, signal.SIGKILL)
                raise
    if r.returncode:
        raise subprocess.CalledProcessError(r.returncode, command)
    return np.loadtxt(output.splitlines(), ndmin=2)


def _splits(name: str, arguments: Sequence[object], frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One split on each frame: its `statistic` and the `seconds` that it took."""
    return pd.DataFrame(script(name, arguments, frames), columns=["statistic", "seconds"])


def run(design: Design, seeds: Sequence[int]) -> pd.DataFrame:
    """dScoreTest's `gof_test` on each seed's data."""
    drawn = [design.draw(seed) for seed in seeds]
    frames = [pd.get_dummies(data, drop_first=True, dtype=float) for data in drawn]
    # dScoreTest refuses factors in a gam, so they go as indicator columns.
    formula = design.formula
    for factor in drawn[0].columns.difference(frames[0].columns):
        indicators = " + ".join(frames[0].filter(regex=f"^{factor}_").columns)
        formula = re.sub(rf"\b{factor}\b", indicators, formula)
    arguments = (formula, design.family, seeds[0])
    return _splits("dscoretest.R", arguments, frames).assign(seed=list(seeds))


def compare_models(
    null: str, alternative: str, family: str, frames: Sequence[pd.DataFrame], seed: int = 0
) -> pd.DataFrame:
    return _splits(
        "dscoretest_semiparametric.R", ("compare", null, alternative, family, seed), frames
    )


def modifier_test(
    response: str, tested: str, trial: bool, frames: Sequence[pd.DataFrame], seed: int = 0
) -> pd.DataFrame:
    """`hte_test_conditional`. The treatment is `t`, and every other column is a covariate."""
    arguments = ("modifier", response, tested, str(trial).upper(), seed)
    return _splits("dscoretest_semiparametric.R", arguments, frames)


def multisplit(job: str, matrices: Sequence[ArrayLike], *options: int) -> NDArray[np.float64]:
    """One of multisplit.R's jobs: a row of numbers for each matrix."""
    return script("multisplit.R", (job, *options), matrices)


def fit(fitter: str, formula: str, data: pd.DataFrame, family: str, repeats: int) -> float:
    """The median seconds of mgcv's "gam" or "bam", or of KernSmooth's "locpoly"."""
    return script("fit_seconds.R", (fitter, formula, family, repeats), [data]).item()


def outrigger(data: pd.DataFrame, timed: int) -> float:
    """Seconds for 100 points. It starts afresh at each, so only some are `timed`."""
    return 100 * float(np.median(script("outrigger_seconds.R", (timed,), [data])))
