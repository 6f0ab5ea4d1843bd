"""Mallows weights, which keep a few rows from deciding the null fit.

The test rests on a fit that is near the truth, and on residuals that show the errors. A row with
a huge weight, exposure or covariate spoils both. The hypothesis is about the mean given the
covariates, so a factor that depends only on those and on the weights leaves it as it is.
"""

import numpy as np
from scipy.linalg import lapack

from semifit.arrays import Floats, gram
from semifit.formula.columns import Parametric
from semifit.formula.frame import ModelFrame
from semifit.learners.covariates import Covariates, many_valued, polynomials
from semifit.losses import Family
from semifit.solvers.design import Design, orthonormalise

# With n units, one's leverage may be this many times the average, or this over sqrt(n).
_TIMES_AVERAGE, _OVER_ROOT = 4.0, 1.0
_SLACK, _ITERATIONS = 1.2, 60  # The factors only approach the bound, so stop this near it.
# Limits that keep leverages' odds and exposures finite, and the information invertible.
_LEVERAGES, _LEAST_LOG_EXPOSURE, _RIDGE = (1e-12, 0.999), -100, 1e-12
# A column that few rows carry gives them leverage whatever their weights, as a rare level does.
_FEW_ROWS = 100


def bounded_influence(frame: ModelFrame, seen: Covariates) -> Floats:
    """A factor of at most 1 for each row's weight. The rows of a group share theirs."""
    columns, information, units = _columns(frame, seen), _information(frame), frame.dependence.codes
    factor = np.ones(units.max() + 1)
    bound = max(_TIMES_AVERAGE * columns.shape[1] / len(factor), _OVER_ROOT / len(factor) ** 0.5)
    for _ in range(_ITERATIONS if _SLACK * bound < 1 else 0):
        leverage = np.bincount(units, _leverages(columns, information * factor[units]))
        if leverage.max() <= _SLACK * bound:
            break
        # For a lone row, leverage / (1 - leverage) is proportional to its weight.
        leverage = leverage.clip(*_LEVERAGES)
        factor = np.minimum(factor * bound / (1 - bound) * (1 - leverage) / leverage, 1)
    return factor[units]


def _columns(frame: ModelFrame, seen: Covariates) -> Floats:
    """Orthogonal: the constant, lines in the numbers, and cubics in smoothed variables' ranks."""
    terms = tuple(term for term in frame.parametric.terms if not any(c.levels for c in term))
    lines = [*Parametric(terms).matrix(frame.evaluator).T]
    for smooth in frame.smooths:
        own = (each for each in smooth.variables if not each.levels)
        lines += [each.values(frame.evaluator, smooth.label) for each in own]
    least = min(_FEW_ROWS, frame.n / 2)
    numbers = [x for x in lines if np.count_nonzero(x != np.median(x)) >= least and many_valued(x)]
    smoothed = {name for node in frame.terms.smooths for name in node.names()}
    ranks = seen.ranks[[frame.covariates[variable] in smoothed for variable in seen.variable]]
    cubics = (each for each in polynomials(ranks, np.ones(frame.n), 3) if each[-1].any())
    columns = np.vstack([np.ones(frame.n), *numbers, *cubics]).T
    kept, rotation = orthonormalise(columns)
    return np.asarray(columns[:, kept] @ rotation)


def _information(frame: ModelFrame) -> Floats:
    """Each row's weight in a fit that is constant, but for an exposure."""
    family, y, weights = frame.source.family, frame.response.y, frame.weights
    if not isinstance(family, Family) or family.link != "log" or family.proportion or not y.any():
        return weights / weights.mean()
    exposure = np.exp((frame.offset - frame.offset.max()).clip(_LEAST_LOG_EXPOSURE))
    mean = exposure * (weights @ np.abs(y)) / (weights @ exposure)
    information = weights * mean**2 / family.variance(mean)
    return np.asarray(information / information.mean())


def _leverages(columns: Floats, weights: Floats) -> Floats:
    system = gram(columns, weights)
    factor = np.linalg.cholesky(system + _RIDGE * system.trace() * np.eye(len(system)))
    root = lapack.dtrtri(factor, lower=True)[0]
    return weights * Design(columns, np.empty((0, 0))).row_norms(root)
