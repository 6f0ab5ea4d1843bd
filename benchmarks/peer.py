"""The authors' R packages, run through Rscript."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.design import Design

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
MISSING = "The peer is not installed in R. Install it, or set RSCRIPT to an Rscript that has it."


def installed(package: str = "dScoreTest") -> bool:
    """Whether R is here and has the package."""
    command = [RSCRIPT, "-e", f"library({package})"]
    return (
        bool(shutil.which(RSCRIPT)) and not subprocess.run(command, capture_output=True).returncode
    )


def _on_frames(
    script: str, arguments: Sequence[object], frames: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """One split on each frame: its `statistic` and the `seconds` that it took."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{i}.csv")) for i in range(len(frames))]
        for path, data in zip(paths, frames, strict=True):
            data.to_csv(path, index=False)
        command = [RSCRIPT, str(Path(__file__).with_name(script)), *map(str, arguments), *paths]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [[float(word) for word in line.split()] for line in output.splitlines()]
    return pd.DataFrame(rows, columns=["statistic", "seconds"])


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
    return _on_frames("dscoretest.R", arguments, frames).assign(seed=list(seeds))


def compare_models(
    null: str, alternative: str, family: str, frames: Sequence[pd.DataFrame], seed: int = 0
) -> pd.DataFrame:
    return _on_frames("dscoretest_nulls.R", ("compare", null, alternative, family, seed), frames)


def modifier_test(
    response: str, tested: str, trial: bool, frames: Sequence[pd.DataFrame], seed: int = 0
) -> pd.DataFrame:
    """`hte_test_conditional`. The treatment is `t`, and every other column is a covariate."""
    arguments = ("modifier", response, tested, str(trial).upper(), seed)
    return _on_frames("dscoretest_nulls.R", arguments, frames)


def multisplit(
    job: str, matrices: Sequence[NDArray[np.float64]], *options: int
) -> NDArray[np.float64]:
    """One of multisplit.R's jobs: a row of numbers for each matrix."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{i}.txt")) for i in range(len(matrices))]
        for path, matrix in zip(paths, matrices, strict=True):
            np.savetxt(path, matrix)
        script = str(Path(__file__).with_name("multisplit.R"))
        command = [RSCRIPT, script, job, *map(str, options), *paths]
        return np.loadtxt(subprocess.check_output(command, text=True).splitlines(), ndmin=2)
