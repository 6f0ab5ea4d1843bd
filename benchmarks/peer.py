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


def run(design: Design, seeds: Sequence[int]) -> pd.DataFrame:
    """One split on each seed's data: its `statistic` and the `seconds` that it took."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"{i}.csv")) for i in range(len(seeds))]
        for path, seed in zip(paths, seeds, strict=True):
            drawn = design.draw(seed)
            data = pd.get_dummies(drawn, drop_first=True, dtype=float)
            data.to_csv(path, index=False)
        # dScoreTest refuses factors in a gam, so they go as indicator columns.
        formula = design.formula
        for factor in drawn.columns.difference(data.columns):
            indicators = " + ".join(data.filter(regex=f"^{factor}_").columns)
            formula = re.sub(rf"\b{factor}\b", indicators, formula)
        script = str(Path(__file__).with_name("dscoretest.R"))
        command = [RSCRIPT, script, formula, design.family, str(seeds[0]), *paths]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [[float(word) for word in line.split()] for line in output.splitlines()]
    return pd.DataFrame(rows, columns=["statistic", "seconds"]).assign(seed=list(seeds))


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
