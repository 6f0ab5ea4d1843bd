"""A loss that is quadratic in the coefficients, and its penalised minimum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from semifit.arrays import TINY, Floats
from semifit.solvers.bounds import Bounds
from semifit.solvers.design import Design, inverted

# Keeps the solve defined when some rows leave a free column empty, as an absent level does.
RIDGE = 1e-11
# The same for a step from given coefficients, which it shortens without moving the minimum.
# On penalised columns it is less, since it would pass for a part of the penalty.
_DAMPING, _PENALISED_DAMPING = 1e-13, 0.1
# A deviance under this share of the one expanded about is rounding error.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Solution:
    """`gram` is X'WX under the expected curvature, and `diagonal` what the penalty adds to it."""

    coefficients: Floats
    log_smoothing: Floats
    gram: Floats
    diagonal: Floats

    @cached_property
    def covariance(self) -> Floats:
        """The Bayesian covariance (X'WX + S)^-1, for a dispersion of one."""
        root = inverted(np.linalg.cholesky(self.gram + np.diag(self.diagonal)))
        return root.T @ root

    @cached_property
    def edf(self) -> Floats:
        """Each column's degrees of freedom."""
        return 1 - self.diagonal * self.covariance.diagonal()


@dataclass(frozen=True)
class Quadratic:
    """D(shift + b) = total - 2 moment'b + b'(gram)b, on `n` rows, inside any `bounds`."""

    design: Design
    gram: Floats
    moment: Floats
    total: float
    shift: Floats
    ridge: Floats
    n: int
    bounds: Bounds | None = None

    def discounted(self, variance: Floats) -> Quadratic:
        """Allow for correlated errors, which would otherwise pass for signal.

        The moment X'Wz has that `variance` V in place of G = X'WX, so it carries the information
        G V^-1 G. The target stays that of least squares, which generalised least squares would
        change. The dispersion must be known.
        """
        variance = variance + np.diag(self.ridge + RIDGE * variance.diagonal())
        stacked = np.column_stack([self.gram, self.moment])
        whitened = solve_triangular(np.linalg.cholesky(variance), stacked, lower=True)
        moments = whitened.T @ whitened
        return replace(self, gram=moments[:-1, :-1], moment=moments[-1, :-1], total=moments[-1, -1])


def expand(
    design: Design, coefficients: Floats, weights: Floats, score: Floats, deviance: float
) -> Quadratic:
    """The loss to second order about `coefficients`, from each row's derivatives there."""
    gram, moment, total = design.gram(weights), score @ design.matrix, max(deviance, TINY)
    ridge = _DAMPING * (np.abs(weights).sum() + np.abs(gram.diagonal()))
    ridge[design.n_free :] *= _PENALISED_DAMPING
    return Quadratic(design, gram, moment, total, coefficients, ridge, len(weights))


def least_squares(design: Design, target: Floats, weights: Floats) -> Quadratic:
    """sum w (target - Xb)^2, about the free columns' fit, so that a large mean costs no digits."""
    gram, free = design.gram(weights), design.matrix[:, : design.n_free]
    system = gram[: design.n_free, : design.n_free] + RIDGE * weights.sum() * np.eye(design.n_free)
    coefficients = np.zeros(len(gram))
    for _ in range(2):
        step = np.linalg.solve(system, weights * target @ free)
        coefficients[: design.n_free] += step
        target = target - free @ step
    moment, total = weights * target @ design.matrix, max(float(weights @ target**2), TINY)
    ridge, n = RIDGE * (weights.sum() + gram.diagonal()), int(np.count_nonzero(weights))
    return Quadratic(design, gram, moment, total, coefficients, ridge, n)


class Point:
    """The minimum of D + b'Sb at one set of smoothing parameters, with H = X'WX + S = LL'.

    Only negative weights can leave H not `definite`.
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
        self._held: Floats = np.empty(0)
        slope = quadratic.moment.copy()
        slope[self.free :] -= self.penalty * quadratic.shift[self.free :]
        self.coefficients: Floats = quadratic.shift + self.solve(slope)
        if quadratic.bounds and self.definite:
            self.coefficients, self._held = quadratic.bounds.nearest(self.coefficients, self.factor)
        step, rough = self.coefficients - quadratic.shift, self.coefficients[self.free :]
        change = step @ (quadratic.gram @ step - 2 * quadratic.moment) + self.penalty @ rough**2
        self.minimum = max(quadratic.total + float(change), ROUNDING * quadratic.total)

    def solve(self, vector: Floats) -> Floats:
        """How the minimum moves under a force v: H^-1 v, along any bounds that hold it."""
        if self._held.size:
            force = solve_triangular(self.factor, vector, lower=True, check_finite=False)
            vector = vector - self.factor @ (self._held @ np.linalg.lstsq(self._held, force)[0])
        return lapack.dpotrs(self.factor, vector, lower=True)[0] if len(vector) else vector

    def change(self, tilt: Floats | None) -> float:
        """That in t'b from the point of expansion, for any `tilt` t."""
        return 0.0 if tilt is None else float(tilt @ (self.coefficients - self.quadratic.shift))

    @cached_property
    def shrinkage(self) -> Floats:
        """S^(1/2) H^-1 S^(1/2) on the penalised columns."""
        root = inverted(self.factor[self.free :, self.free :]) * np.sqrt(self.penalty)
        return root.T @ root

    def solution(self) -> Solution:
        return Solution(self.coefficients, self.log_smoothing, self.quadratic.gram, self.diagonal)
