"""A convex loss, fitted by turns with the least-squares problem that it is near its minimum.

With score r and expected curvature w, that problem has response f + r / w and weights w. It sets
the bases and the smoothness. The loss itself then sets the coefficients.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from semifit.arrays import Bools, Floats
from semifit.classes.gam.sandwich import score_scale
from semifit.classes.splines.growth import OpenFit, fit_and_grow, refit
from semifit.classes.splines.space import Space
from semifit.errors import DataError
from semifit.learners.covariates import Covariates
from semifit.learners.variance import relative_variance, with_index
from semifit.losses.convex import Supplied, interpolated, rounding
from semifit.losses.family import Family
from semifit.solvers.convex import fit_quantile, fit_supplied
from semifit.solvers.design import Design
from semifit.solvers.irls import Loss, minimise
from semifit.solvers.quadratic import RIDGE, Solution

_TURNS = 6
_LEAST_RESIDUALS = 5
# The turns stop when the fit moves by less than this many standard errors for each coefficient.
_SETTLED = 0.3


def fit_convex(
    space: Space,
    loss: Loss,
    covariates: Covariates,
    first: Callable[[Space, Loss], OpenFit],
    grow: bool,
) -> OpenFit:
    """The minimiser, with the least-squares problem there. `first` fits that from the start.

    A test's fit may `grow` its bases, and is weighted for efficiency once it has settled.
    """
    design, u = space.design, covariates.ranks
    lines = Design(design.matrix[:, : design.n_free], np.empty((0, 0)))
    penalty: Floats = np.zeros(design.n_free)
    coefficients, predictor, score = _minimum(lines, loss, penalty, penalty)
    curvature = _curvature(loss, predictor, u, lines)
    fit = first(space, _working(loss, predictor, score, curvature))
    solution, parametric = fit.solution, not space.terms
    for reweighted in (False, True)[: 1 + grow]:
        if reweighted:
            gain = _precision(loss, predictor, score, curvature, u)
            loss = replace(loss, weights=loss.weights * gain / gain.mean())
        for turn in range(0 if parametric and not reweighted else _TURNS):
            working, before = _working(loss, predictor, score, curvature), predictor
            if not grow:
                working = replace(working, scale=score_scale(working.at(predictor)))
            if space.frame.learned and turn in (1, 2) and not reweighted:
                fit = first(space, working)
            elif grow:
                fit = fit_and_grow(fit.space, working, fit)
            elif turn == 0 and not space.frame.learned:
                # Beside a straight line, a curve passes for noise. So start from a rough fit.
                fit = OpenFit.at(space, minimise(design, working, 1.0, steps=0), working)
            else:
                fit = refit(fit.space, working, fit.solution.log_smoothing)
            design, solution = fit.space.design, fit.solution
            penalty = design.scaled_penalty(solution.log_smoothing)
            coefficients, predictor, score = _minimum(design, loss, penalty, solution.coefficients)
            curvature = _curvature(loss, predictor, u, design)
            moved = np.average((predictor - before) ** 2, weights=working.weights) * len(score)
            settled = moved <= (_SETTLED * fit.noise) ** 2 * solution.edf.sum()
            if parametric or (settled and (grow or turn > 0)):
                break
    working = _working(loss, predictor, score, curvature)
    gram = design.gram(working.weights)
    diagonal = penalty + RIDGE * (working.weights.sum() + gram.diagonal())
    return OpenFit.at(
        fit.space, Solution(coefficients, solution.log_smoothing, gram, diagonal), working
    )


def _minimum(
    design: Design, loss: Loss, penalty: Floats, start: Floats
) -> tuple[Floats, Floats, Floats]:
    """The coefficients, the predictor and the scores."""
    if isinstance(loss.family, Supplied):
        coefficients, score = fit_supplied(design, loss, penalty, start)
    else:
        coefficients, score = fit_quantile(design, loss, penalty)
    return coefficients, design.matrix @ coefficients + loss.offset, score


def _working(loss: Loss, predictor: Floats, score: Floats, curvature: Floats) -> Loss:
    y, weights = predictor + score / curvature, loss.weights * curvature
    return replace(loss, family=Family("gaussian", "identity"), y=y, weights=weights, scale=None)


def _curvature(loss: Loss, predictor: Floats, u: Floats, design: Design) -> Floats:
    """E(l'' | x). It must not depend on a row's own response, or it would bias the scores."""
    family, used, u = loss.family, loss.weights > 0, with_index(u, predictor)
    base: Floats
    if isinstance(family, Supplied):
        base, seen = np.ones(len(used)), family.curvature(loss.y, predictor)
        if not seen[used].any():
            raise DataError("The loss's `curvature` is 0 in every row at the minimum.")
        _check_curvature(family, loss.y[used], predictor[used], seen[used])
        if np.array_equal(seen, family.curvature(np.roll(loss.y, 1), predictor)):
            return np.asarray(np.maximum(seen, 1e-10 * seen.mean()))
    else:
        y = loss.y[used]
        used[used] = ~interpolated(y, predictor[used])
        if used.sum() < _LEAST_RESIDUALS:
            if len(y) - used.sum() < design.n_free + _LEAST_RESIDUALS:
                raise DataError(
                    "The quantile fit passes through nearly every row. Use a smaller model."
                )
            # The fit is exact, so the errors are no larger than rounding.
            return np.full(len(used), 1 / rounding(y))
        base, seen = _density(loss.y - predictor, used, family.shape, u)
    relative = _relative(np.sqrt(seen), u, used, 2)
    return np.asarray(base * relative * np.mean(seen[used] / relative[used]))


def _check_curvature(family: Supplied, y: Floats, f: Floats, curvature: Floats) -> None:
    """A curvature off by a factor would scale every standard error by it."""
    step = 1e-4 * np.median(np.abs(family.score(y, f))) / curvature.mean() + 1e-11 * np.abs(f).max()
    slope = np.mean(family.score(y, f - step) - family.score(y, f + step)) / (2 * step)
    if not 0.6 < slope / curvature.mean() < 1.6:
        raise DataError(
            f"The loss's `curvature` averages {curvature.mean():.3g}, but its `score` falls at "
            f"{slope:.3g} on average. The curvature must be minus the score's derivative in f."
        )


def _density(residuals: Floats, used: Bools, tau: float, u: Floats) -> tuple[Floats, Floats]:
    """The inverse of the residuals' spread, and a kernel at 0 of the standardised residuals.

    The window is twice that of Hall and Sheather.
    """
    deviations = np.abs(residuals - np.median(residuals[used]))
    deviations = np.minimum(deviations, np.quantile(deviations[used], 0.98))
    spread = np.sqrt(_relative(deviations, u, used, 1))
    standard, z = residuals / spread, ndtri(tau)
    half = (5.76 * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1) / used.sum()) ** (1 / 3)
    below = np.mean(standard[used] < 0)
    low, high = np.quantile(standard[used], np.clip([below - half, below + half], 0, 1))
    inside = (standard >= min(low, 0)) & (standard <= max(high, 0))
    return 1 / spread, inside / (max(high, 0) - min(low, 0))


def _precision(
    loss: Loss, predictor: Floats, score: Floats, curvature: Floats, u: Floats
) -> Floats:
    """w / v, where v is the variance of the score. A quantile's is constant."""
    if not isinstance(loss.family, Supplied):
        return curvature
    standard = score * np.sqrt(loss.weights / curvature)
    return 1 / _relative(standard, with_index(u, predictor), loss.weights > 0, 2)


def _relative(values: Floats, u: Floats, used: Bools, power: float) -> Floats:
    """`relative_variance`, or 1 without a pattern. Rows not `used` stand at the average."""
    typical = np.mean(np.abs(values[used]) ** power) ** (1 / power)
    variance = relative_variance(np.where(used, values, typical), u, power) if typical else None
    return np.ones(len(values)) if variance is None else variance
