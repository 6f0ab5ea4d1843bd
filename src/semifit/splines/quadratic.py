"""A loss that is quadratic in the coefficients, and its penalised minimum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from semifit.arrays import Floats
from semifit.splines.design import Design

# Keeps the solve defined when some rows leave a free column empty, as an absent level does.
RIDGE = 1e-11


@dataclass(frozen=True)
class Solution:
    """`gram` is X'WX under the expected curvature, and `diagonal` what the penalty adds to it."""

    coefficients: Floats
    log_smoothing: Floats
    gram: Floats
    diagonal: Floats

    @cached_property
    def covariance(self) -> Floats:
        """The Bayesian covariance (X'WX + S)^-1, for a scale of one."""
        if not len(self.gram):
            return self.gram
        root = lapack.dtrtri(np.linalg.cholesky(self.gram + np.diag(self.diagonal)), lower=True)[0]
        return np.asarray(root.T @ root)

    @cached_property
    def edf(self) -> Floats:
        """Each column's degrees of freedom."""
        return np.asarray(1 - self.diagonal * self.covariance.diagonal())


@dataclass(frozen=True)
class Quadratic:
    """D(shift + b) = total - 2 moment'b + b'(gram)b, on `n` rows. Only free columns shift."""

    design: Design
    gram: Floats
    moment: Floats
    total: float
    shift: Floats
    ridge: Floats
    n: int

    def discounted(self, shared: Floats, correlation: float) -> Quadratic:
        """Allow for errors that correlate within groups, which would otherwise pass for signal.

        `shared` has each group's sum of the weighted rows. The moment X'Wz has variance V in
        place of G = X'WX, so it carries the information G V^-1 G. The target stays that of least
        squares, which generalised least squares would change. The scale must be known.
        """
        variance = (1 - correlation) * self.gram + correlation * shared.T @ shared
        variance += np.diag(self.ridge + RIDGE * variance.diagonal())
        stacked = np.column_stack([self.gram, self.moment])
        whitened = solve_triangular(np.linalg.cholesky(variance), stacked, lower=True)
        moments = whitened.T @ whitened
        return replace(self, gram=moments[:-1, :-1], moment=moments[-1, :-1], total=moments[-1, -1])


def expand(
    design: Design, coefficients: Floats, weights: Floats, score: Floats, deviance: float
) -> Quadratic:
    """The loss to second order about `coefficients`, from each row's derivatives there."""
    about = _about(design, design.gram(weights), coefficients, weights, score, deviance)
    return replace(about, n=len(weights))


def least_squares(design: Design, target: Floats, weights: Floats) -> Quadratic:
    """sum w (target - Xb)^2, about the free columns' fit, so that a large mean costs no digits."""
    gram, free = design.gram(weights), design.matrix[:, : design.n_free]
    system = gram[: design.n_free, : design.n_free] + RIDGE * weights.sum() * np.eye(design.n_free)
    coefficients = np.zeros(len(gram))
    for _ in range(2):
        step = np.linalg.solve(system, weights * target @ free)
        coefficients[: design.n_free] += step
        target = target - free @ step
    return _about(design, gram, coefficients, weights, weights * target, float(weights @ target**2))


def _about(
    design: Design, gram: Floats, centre: Floats, weights: Floats, score: Floats, deviance: float
) -> Quadratic:
    shift, slope = centre.copy(), score @ design.matrix
    shift[design.n_free :] = 0
    moment = slope + gram @ (centre - shift)
    total = max(float(deviance + (slope + moment) @ (centre - shift)), 1e-300)
    ridge = RIDGE * (np.abs(weights).sum() + np.abs(gram.diagonal()))
    return Quadratic(design, gram, moment, total, shift, ridge, int(np.count_nonzero(weights)))


class Point:
    """The minimum of D + b'Sb at one set of smoothing parameters, with H = X'WX + S = LL'.

    `step` is b less the shift. Only negative weights can leave H not `definite`.
    """

    def __init__(self, quadratic: Quadratic, log_smoothing: Floats) -> None:
        self.quadratic, self.log_smoothing = quadratic, log_smoothing
        self.free = quadratic.design.n_free
        self.penalty = np.exp(log_smoothing) @ quadratic.design.penalties
        self.diagonal = quadratic.ridge.copy()
        self.diagonal[self.free :] += self.penalty
        system = quadratic.gram.copy()
        system.ravel()[:: len(system) + 1] += self.diagonal
        self.factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        self.definite = not failed
        self.step = self.solve(quadratic.moment)
        minimum = quadratic.total - float(quadratic.moment @ self.step)
        self.minimum = max(minimum, 1e-13 * quadratic.total)

    def solve(self, vector: Floats) -> Floats:
        """H^-1 v."""
        return (
            np.asarray(lapack.dpotrs(self.factor, vector, lower=True)[0]) if len(vector) else vector
        )

    @property
    def coefficients(self) -> Floats:
        return self.quadratic.shift + self.step

    @cached_property
    def shrinkage(self) -> Floats:
        """S^(1/2) H^-1 S^(1/2) on the penalised columns."""
        if not len(self.penalty):
            return np.empty((0, 0))
        root = lapack.dtrtri(self.factor[self.free :, self.free :], lower=True)[0]
        root *= np.sqrt(self.penalty)
        return np.asarray(root.T @ root)

    def solution(self) -> Solution:
        return Solution(self.coefficients, self.log_smoothing, self.quadratic.gram, self.diagonal)
