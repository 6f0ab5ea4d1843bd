"""Cross-checks against R. Importing this module does not start R."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from semifit.classes import CompiledClass, compile_class
from semifit.classes.engines import engine_named
from semifit.classes.gam.fit import GamFit
from semifit.errors import SemifitError
from semifit.resampling.progress import progress_of
from semifit.scoretest.result import GofResult
from semifit.scoretest.run import run_test
from semifit.summary import Grid, Summary

# Fits agree within this RMS difference, as a share of their spread, and this difference in edf.
_FITTED, _EDF = 1e-3, 0.1
# A flat fit's spread is taken as this share of the response's.
_FLAT = 1e-3


@dataclass(frozen=True, repr=False)
class Crosscheck:
    """One analysis by semifit and by R. It prints as its summary.

    Attributes
    ----------
    table : DataFrame
        A row for each quantity, and a column for each way of computing it.
    ours, theirs : GamFit or GofResult
        What was checked, and its counterpart from R.
    """

    table: pd.DataFrame
    ours: Any
    theirs: Any
    notes: tuple[tuple[str, str], ...]

    def summary(self) -> Summary:
        rows = ((str(name), *(f"{v:.6g}" for v in row)) for name, row in self.table.iterrows())
        grid = Grid(("", *self.table.columns), tuple(rows))
        return Summary("Cross-check with R", (self.notes[:-1], grid, self.notes[-1:]))

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def crosscheck(
    x: GamFit | GofResult | CompiledClass, *, progress: bool | None = None
) -> Crosscheck:
    """Repeat a fit with mgcv, or a test with mgcv and grf on the same splits.

    Parameters
    ----------
    x : result of `gam` or `gof_test`
        A function class stands for its fit.
    progress : bool, optional
        As in `gof_test`. With many splits, grf takes tens of seconds.

    Raises
    ------
    SemifitError
        If rpy2, R or an R package is missing. The message has the command that installs it.
    """
    if isinstance(x, GofResult):
        return _test(x, progress)
    if not isinstance(fit := x.fit() if isinstance(x, CompiledClass) else x, GamFit):
        raise SemifitError(
            f"`crosscheck` takes a result of `gam` or `gof_test`; got {type(x).__name__}."
        )
    return _fit(fit)


def _fit(ours: GamFit) -> Crosscheck:
    theirs = cast(
        "GamFit", compile_class(ours.frame, engine_named("mgcv")).fit(ours.rows, ours.method)
    )
    table = pd.DataFrame(
        {"semifit": _quantities(ours), "mgcv": _quantities(theirs) | theirs.reported}
    )
    gap = np.sqrt(np.mean((ours.fittedvalues - theirs.fittedvalues) ** 2))
    gap /= max(theirs.fittedvalues.std(), _FLAT * ours.objective.y.std())
    verdict = "The fits agree."
    if gap >= _FITTED or np.ptp(table.loc["edf"]) >= _EDF:
        verdict = (
            f"The fits differ. {ours.method} can have several minima, or be flat near one; "
            f"{table.loc['criterion'].idxmin()} reached the lower criterion."
        )
    notes = (
        ("Model", ours.frame.title),
        ("R", f"{theirs.engine.name}, method {ours.method}"),
        ("Fitted values", f"RMS difference {gap:.2g} of their standard deviation. {verdict}"),
    )
    return Crosscheck(table, ours, theirs, notes)


def _quantities(fit: GamFit) -> dict[str, float]:
    values = {
        "edf": fit.edf,
        "criterion": fit.criterion,
        "deviance": fit.deviance,
        "scale": fit.scale,
    }
    if fit.estimated_shape:
        family = fit.objective.family
        values["theta" if family.name == "nb" else "power"] = family.shape
    values |= fit.smooth_edf.add_prefix("edf of ").to_dict()
    return values | dict(fit.params.dropna().add_prefix("coef of "))


def _test(ours: GofResult, progress: bool | None) -> Crosscheck:
    if ours.call is None:
        raise SemifitError(
            f"A pickled result does not keep its data. Repeat the test with rng={ours.seed}."
        )
    if ours.call.alternative:
        raise SemifitError("`crosscheck` cannot repeat `compare_models`.")
    call = replace(ours.call, null=replace(ours.call.null, engine=engine_named("mgcv")))
    with progress_of(progress, tests=2) as shown:
        refitted = run_test(call, -1, shown)
        theirs = run_test(replace(call, plan=call.plan.with_grf()), 1, shown)
    results = {"semifit": ours, "mgcv": refitted, "mgcv and grf": theirs}
    table = pd.DataFrame(
        {k: {"statistic": r.statistic, "p-value": r.pvalue} for k, r in results.items()}
    )
    notes = (
        ("Model", ours.hypothesis.formula),
        ("R", theirs.engine),
        ("Splits", f"the same {ours.n_splits:,} in each column"),
        (
            "Reading",
            "The second column changes only the null fit, and should be near the first. The third "
            "also hunts with grf. Each is a valid test, but hunters differ in what they find.",
        ),
    )
    return Crosscheck(table, ours, theirs, notes)
