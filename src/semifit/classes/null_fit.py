"""The null model's fit on all rows, which sets the bases, weights and smoothing parameters."""

from dataclasses import replace

import numpy as np

from semifit.arrays import Floats
from semifit.classes.engines.native import Engine, Native
from semifit.classes.gam.sandwich import leverages
from semifit.classes.learned.learning import learn
from semifit.classes.splines.convex import fit_convex
from semifit.classes.splines.growth import OpenFit, fit_and_grow, refit
from semifit.classes.splines.space import Space
from semifit.classes.supplied import OwnClass
from semifit.learners.covariates import Covariates
from semifit.learners.variance import relative_variance, with_index
from semifit.losses.convex import Convex, Quantile
from semifit.losses.family import Family
from semifit.losses.quantile import check_atoms, check_exact_rows, untied
from semifit.scoretest.checks import check_residuals
from semifit.solvers.irls import Loss
from semifit.solvers.laplace import fit_family


def fit_null(space: Space, covariates: Covariates, own: OwnClass | None) -> OpenFit:
    """Fit the null, model the residuals' variance, and fit again with those weights.

    The dispersion is always estimated, except for a 0/1 response, whose mean fixes its variance.
    """
    frame = space.frame
    family, y, weights = frame.source.family, frame.response.y, frame.weights
    if isinstance(family, Convex):
        # Least squares sees an exact fit, which the spreading of ties would hide.
        squares = Loss(Family("gaussian", "identity"), y, weights, frame.offset, None)
        check_residuals(refit(space, squares))
        y = untied(frame.response, family.shape, frame.seed) if isinstance(family, Quantile) else y
        loss = Loss(family, y, weights, frame.offset, None, frame.groups)
        fit = fit_convex(space, loss, covariates, _first_fit, grow=True)
        check_residuals(fit)
        if isinstance(family, Quantile):
            check_atoms(frame.response, family.shape, fit.local.predictor)
            check_exact_rows(frame.response, y, fit)
        return fit
    if family.estimated:
        likelihood = Loss(family, y, weights, frame.offset, 1.0 if family.known_scale else None)
        family = fit_family(space.design, likelihood, "REML")[1]
    binary = family.binary(y)
    scale = float(weights @ weights / weights.sum()) if binary else None
    loss = Loss(family, y, weights, frame.offset, scale, frame.groups)
    fit = own.fit(space, loss) if own else _first_fit(space, loss)
    check_residuals(fit)
    if binary:
        return fit
    u, local = covariates.ranks, fit.local
    if fit.varies(local.predictor):
        u = with_index(u, _left_out(fit) if frame.learned else local.predictor)
    # Absolute residuals resist outliers, but for small counts they do not track the variance.
    power = 2 if family.allows_zero else 1
    variance = relative_variance(np.sqrt(local.curvature) * local.residual, u, power)
    if variance is None:
        return fit
    loss = replace(loss, weights=weights / variance)
    return own.fit(space, loss) if own else fit_and_grow(fit.space, loss, fit)


def _left_out(fit: OpenFit) -> Floats:
    """Each row's predictor without its own response, which would otherwise move its own weight."""
    leverage = np.minimum(leverages(fit.space.design, fit.solution, fit.local), 0.9)
    return np.asarray(fit.local.predictor - leverage / (1 - leverage) * fit.local.residual)


def _first_fit(space: Space, loss: Loss) -> OpenFit:
    start = learn(space, loss) if space.frame.learned else None
    return fit_and_grow(start.space if start else space, loss, start)


def fitted_by(engine: Engine, fit: OpenFit) -> OpenFit:
    """The engine's fit of the same loss, with its own bases of the sizes that were reached."""
    if isinstance(engine, Native):
        return fit
    estimate = engine.fit(fit.space, fit.loss, np.arange(fit.space.frame.n), "REML")
    return OpenFit.at(estimate.space, estimate.solution, fit.loss)
