"""A working model of the residuals' variance. It adds power; the level does not rest on it."""

import numpy as np

from semifit.arrays import Floats
from semifit.learners.covariates import polynomials

# A term must pass 2 log(candidates), about the largest chi-squared of noise, by this margin.
_MOST_TERMS, _MARGIN = 8, 3
# Steps of Fisher scoring after each term, and a cap that keeps an outlier from leading them.
_STEPS, _MOST_EXCESS = 4, 20
# No row's variance is taken to be more than this many times the typical one, or less.
_WIDEST = 12.0
# A variance, and a predictor's relative spread, under which there is only rounding.
_LEAST_VARIANCE, _LEAST_SPREAD = 1e-12, 1e-13


def relative_variance(residuals: Floats, u: Floats, power: float) -> Floats | None:
    """E(r^2 | x) up to a constant, or None when the data show no clear pattern.

    log E|r|^power is a sum of a few quadratics in the rows of `u`, chosen one term at a time.
    """
    if not len(u):
        return None
    n = len(residuals)
    size = np.abs(residuals) ** power
    size /= size.mean()
    features = polynomials(u, np.ones(n), 2).reshape(-1, n)
    threshold = 2 * np.log(len(features)) + _MARGIN
    chosen, log_mean = [np.ones(n)], np.zeros(n)
    limit = np.log(_WIDEST) * power / 2
    for _ in range(_MOST_TERMS):
        excess = (size * np.exp(-log_mean) - 1).astype(np.float32)
        variance = np.maximum(features**2 @ excess**2, excess @ excess)
        evidence = (features @ excess) ** 2 / (variance + _LEAST_VARIANCE)
        if evidence.max() < threshold:
            break
        chosen.append(features[evidence.argmax()])
        basis = np.linalg.qr(np.transpose(chosen))[0]
        for _ in range(_STEPS):
            working = log_mean + np.minimum(size * np.exp(-log_mean) - 1, _MOST_EXCESS)
            log_mean = basis @ (working @ basis)
            log_mean = np.clip(log_mean, log_mean.mean() - limit, log_mean.mean() + limit)
    return np.exp((log_mean - log_mean.mean()) * 2 / power) if len(chosen) > 1 else None


def with_index(u: Floats, predictor: Floats) -> Floats:
    """`u` with one more row for a fit's predictor, unless that is constant up to rounding."""
    if predictor.std() <= _LEAST_SPREAD * np.abs(predictor).max():
        return u
    return np.vstack([u, np.tanh((predictor - predictor.mean()) / predictor.std() / 2)])
