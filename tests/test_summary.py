"""Summaries as LaTeX, and the statsmodels routines behind tables."""

import re
import subprocess
import sys

import numpy as np

import semifit as sf


def test_latex_keeps_names_as_text():
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    name = r"\input{a}_$$&%#^"
    fit = sf.gam("y ~ .", {name: x, "y": x + noise})
    latex = fit.summary().as_latex()
    assert r"\textbackslash{}input\{a\}\_\$\$\&\%\#\textasciicircum{}" in latex
    assert f"{fit.params.iloc[1]:.5g}" in latex
    tables = re.findall(r"\\begin\{tabular\}\{(.*)\}\n((?:.|\n)*?)\\end\{tabular\}", latex)
    assert [columns for columns, _ in tables] == [r"lp{0.75\linewidth}"] * 2 + ["lrrrrrr"]
    for (_, body), count in zip(tables, (2, 2, 7), strict=True):
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {count}


def test_a_test_and_its_summary_do_not_import_statsmodels():
    code = """
import sys, numpy as np, semifit as sf
x, z, y = np.random.default_rng(0).normal(size=(3, 60))
str(sf.gof_test("y ~ x + z", {"x": x, "z": z, "y": y}, n_splits=1).summary())
assert "statsmodels" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
