"""Models of real data, with the answers that R's glm and mgcv gave: tests/recorded/cases.txt."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import semifit as sf
from benchmarks import ROOT

RECORDED = ROOT / "tests" / "recorded"


@dataclass(frozen=True)
class Case:
    """`options` are further arguments, as R text. `recorded` has every few rows' values."""

    data: str
    formula: str
    family: str
    method: str
    options: str
    recorded: dict[str, Any]

    def __str__(self) -> str:
        return " ".join([self.formula, self.family, self.method, self.options]).strip()

    def frame(self) -> pd.DataFrame:
        return pd.read_csv(ROOT / "data" / f"{self.data}.csv", dtype={"Chick": "category"})

    def fit(self, **more: Any) -> sf.GamFit:
        if weights := re.match(r"weights = (\w+)", self.options):
            more["weights"] = weights[1]
        if knots := re.match(r"knots = list\((\w+) = c\((.*)\)\)", self.options):
            more["knots"] = {knots[1]: np.array(knots[2].split(","), float)}
        method = self.method.replace("glm", "REML")
        return sf.gam(self.formula, self.frame(), self.family, method=method, **more)

    def gap(self, fit: sf.GamFit) -> float:
        """The RMS difference from R's fitted values, over their standard deviation."""
        difference = shown(fit.fittedvalues) - self.recorded["fitted"]
        return float(np.sqrt(np.mean(difference**2)) / self.recorded["sd"][0])


def shown(values: Any) -> Any:
    """The rows that were recorded."""
    return values[:: max(1, len(values) // 40)]


def _read() -> list[Case]:
    cases = pd.read_csv(RECORDED / "cases.txt", sep="|", quoting=3, keep_default_na=False)
    answers = pd.read_csv(RECORDED / "fits.csv", keep_default_na=False, dtype={"values": str})
    answers["values"] = [np.array(v.replace("NA", "nan").split(), float) for v in answers["values"]]
    recorded = [dict(zip(a.quantity, a["values"], strict=True)) for _, a in answers.groupby("case")]
    return [Case(*row, each) for row, each in zip(cases.to_numpy(), recorded, strict=True)]


CASES = _read()
