"""The summary of a fitted model."""

from typing import TYPE_CHECKING

import numpy as np

from semifit.classes.splines.words import learner_name
from semifit.errors import counted
from semifit.losses import Convex
from semifit.solvers.design import Design
from semifit.solvers.irls import minimise
from semifit.summary import Grid, Summary, listed

if TYPE_CHECKING:
    from semifit.classes.gam.fit import GamFit

# The null deviance is that of a constant, fitted to within this many standard errors.
_TOLERANCE = 1e-4


def summarise(fit: GamFit, alpha: float) -> Summary:
    grids = (grid for grid in (_coefficients(fit, alpha), _smooths(fit)) if grid.rows)
    kind = "Generalised additive" if fit.family.targets_mean else "Additive"
    kind = "Semiparametric" if fit.frame.learned else kind
    return Summary(f"{kind} model", (_described(fit), _quality(fit), *grids))


def _described(fit: GamFit) -> tuple[tuple[str, str], ...]:
    frame, aliased = fit.frame, [name for name, value in fit.params.items() if np.isnan(value)]
    held = fit.local.n_at_bounds
    errors = frame.source.origin and frame.source.origin.errors
    rows = {
        "Model": frame.title,
        "Family": str(fit.family),
        "Rows": frame.usage if fit.nobs == frame.n else f"{fit.nobs:,} of {frame.n:,}",
        "Event": frame.response.event and f"{frame.response.name} is {frame.response.event}",
        "Learner": learner_name(frame),
        "Errors": (frame.learned and "coefficients are debiased, with robust standard errors")
        or (errors and f"{'clustered' if errors.clustered else 'robust'} ({errors.kind})"),
        "Boundary": held
        and f"the mean of {counted(held, 'row')} is at the edge of its range, which the "
        "standard errors take as known",
        "Engine": fit.engine.name.removeprefix("native"),
        "Aliased": aliased and f"{listed(aliased)}: spanned by other columns, so left out",
    }
    return tuple((label, text) for label, text in rows.items() if text)


def _quality(fit: GamFit) -> tuple[tuple[str, str], ...]:
    if isinstance(fit.family, Convex):
        label = "Loss" if fit.family.kink is None else "Check loss"
        loss = [(label, f"{fit.deviance / 2:.7g}")] * bool(np.isfinite(fit.deviance))
        return (*loss, ("Total edf", f"{fit.edf:z.2f}"))
    constant = Design(np.ones((fit.nobs, 1)), np.empty((0, 0)))
    level = minimise(constant, fit.objective, _TOLERANCE).coefficients
    explained = 1 - fit.deviance / fit.objective.at(level + fit.objective.offset).deviance
    rows = [
        ("Deviance", f"{fit.deviance:.7g}; {explained:.1%} explained"),
        ("Scale", f"{fit.scale:.5g}"),
        ("Total edf", f"{fit.edf:z.2f}"),
    ]
    if fit.space.design.n_smoothing:
        name = "UBRE" if fit.method == "GCV" and fit.family.known_dispersion else fit.method
        rows.append((name, f"{fit.criterion:.7g}"))
    return tuple(rows)


def _coefficients(fit: GamFit, alpha: float) -> Grid:
    z, (lower, upper) = "z" if np.isinf(fit._df) else "t", fit.conf_int(alpha=alpha).to_numpy().T
    params, errors = fit.params, fit.bse
    columns = {
        "coef": map("{:.5g}".format, params),
        "std err": map("{:.4g}".format, errors),
        z: map("{:.2f}".format, params / errors),
        f"P>|{z}|": ("<1e-16" if p < 1e-16 else f"{p:.2g}" for p in fit.pvalues),
        f"[{alpha / 2:g}": map("{:.4g}".format, lower),
        f"{1 - alpha / 2:g}]": map("{:.4g}".format, upper),
    }
    rows = zip(params.index, *columns.values(), strict=True)
    return Grid(("", *columns), tuple(row for row in rows if row[1] != "nan"))


def _smooths(fit: GamFit) -> Grid:
    curves = zip(fit.space.curves, fit.smooth_edf, strict=True)
    rows = ((c.name, f"{edf:z.2f}", str(c.term.width)) for c, edf in curves)
    return Grid(("", "edf", "at most"), tuple(rows))
