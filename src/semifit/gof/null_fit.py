"""The null model's fit on all rows, which sets the bases, weights and smoothing parameters."""

from dataclasses import replace

import numpy as np

from semifit.classes.engine import Engine, Native
from semifit.classes.growth import OpenFit, fit_and_grow
from semifit.classes.space import Space
from semifit.gof.checks import check_residuals
from semifit.gof.variance import relative_variance
from semifit.learners.task import Covariates
from semifit.splines.irls import Loss
from semifit.splines.laplace import fit_family


def fit_null(space: Space, covariates: Covariates) -> OpenFit:
    """Fit the null, model the residuals' variance, and fit again with those weights.

    The dispersion is always estimated, except for a 0/1 response, whose mean fixes its variance.
    """
    frame = space.frame
    family, y, weights = frame.source.family, frame.response.y, frame.weights
    if family.estimated:
        likelihood = Loss(family, y, weights, frame.offset, 1.0 if family.known_scale else None)
        family = fit_family(space.design, likelihood, "REML")[1]
    binary = family.binary(y)
    scale = float(weights @ weights / weights.sum()) if binary else None
    loss = Loss(family, y, weights, frame.offset, scale, frame.groups)
    fit = fit_and_grow(space, loss)
    check_residuals(fit)
    if binary:
        return fit
    u, local = covariates.ranks, fit.local
    if fit.varies(index := local.predictor):
        u = np.vstack([u, np.tanh((index - index.mean()) / index.std() / 2)])
    # Absolute residuals resist outliers, but for small counts they do not track the variance.
    power = 2 if family.allows_zero else 1
    variance = relative_variance(np.sqrt(local.curvature) * local.residual, u, power)
    if variance is None:
        return fit
    return fit_and_grow(fit.space, replace(loss, weights=weights / variance), fit)


def fitted_by(engine: Engine, fit: OpenFit) -> OpenFit:
    """The engine's fit of the same loss, with its own bases of the sizes that were reached."""
    if isinstance(engine, Native):
        return fit
    estimate = engine.fit(fit.space, fit.loss, np.arange(fit.space.frame.n), "REML")
    return OpenFit.at(estimate.space, estimate.solution, fit.loss)
