"""Penalised weighted least squares, with smoothing parameters chosen by REML."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from semifit.arrays import Floats
from semifit.splines.design import Design

# Keeps the solve defined when some rows leave a free column empty, as an absent level does.
RIDGE = 1e-11
_LONGEST_STEP = 4.0
_ITERATIONS = 60


@dataclass(frozen=True)
class Solution:
    """`edf` is each column's degrees of freedom, and `information` the diagonal of X'WX."""

    coefficients: Floats
    log_smoothing: Floats
    edf: Floats
    information: Floats


@dataclass(frozen=True)
class _Point:
    log_smoothing: Floats
    penalty: Floats
    factor: Floats
    coefficients: Floats
    scale: float
    criterion: float


class Problem:
    """Minimise sum w (z - X b)^2 + b'S b. `scale` is the error variance, or None to estimate it.

    With H = X'WX + S, D the minimum and m free columns, REML minimises over the log smoothing
    parameters   log|H| - log|S|_+ + D / scale,   or + (n - m) log D   when the scale is unknown.
    """

    def __init__(self, design: Design, target: Floats, weights: Floats, scale: float | None):
        self.design, self.known_scale, free = design, scale, design.n_free
        root = np.sqrt(weights)
        matrix = design.matrix * root[:, None]
        self.gram = matrix.T @ matrix
        self.ridge = RIDGE * weights.sum()
        # Removing the free fit first keeps D accurate when the target has a large mean.
        self.shift, rest = np.zeros(len(self.gram)), root * target
        system = self.gram[:free, :free] + self.ridge * np.eye(free)
        for _ in range(2):
            step = np.linalg.solve(system, rest @ matrix[:, :free])
            self.shift[:free] += step
            rest = rest - matrix[:, :free] @ step
        self.moment, self.total = rest @ matrix, max(float(rest @ rest), 1e-300)
        self.residual_df = max(int(np.count_nonzero(weights)) - free, 1)

    def discount(self, shared: Floats, correlation: float) -> None:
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
        self.gram, self.moment, self.total = moments[:-1, :-1], moments[-1, :-1], moments[-1, -1]

    def solve(self, start: Floats | None = None, tolerance: float = 1e-6) -> Solution:
        """Newton's method from `start`, until no slope of the criterion exceeds `tolerance`.

        A NaN in `start` takes the default, which lets a block keep about half its columns.
        """
        design = self.design
        if not len(design.penalty):
            return self._unpenalised()
        # A column is shrunk by half where its log smoothing parameter equals its `turn`.
        turn = np.log((self.gram.diagonal()[design.n_free :] + self.ridge) / design.penalty)
        first = np.cumsum(design.sizes) - design.sizes
        low = np.minimum.reduceat(turn, first) - 12
        high = np.maximum.reduceat(turn, first) + 16
        middle = turn[first + design.sizes // 3]
        start = middle if start is None else np.where(np.isnan(start), middle, start)
        point = self._at(np.clip(start, low, high))
        for _ in range(_ITERATIONS):
            gradient, hessian, edf = self._derivatives(point)
            here = point.log_smoothing
            moving = (np.abs(gradient) > tolerance) & np.where(
                gradient > 0, here > low, here < high
            )
            if not moving.any():
                break
            step = np.zeros_like(here)
            step[moving] = _newton_step(gradient[moving], hessian[np.ix_(moving, moving)])
            # Towards a straight line the criterion flattens as exp(-rho), and Newton crawls.
            straight = (step > 0.85) & (design.by_block(edf[design.n_free :]) < 0.3)
            step[straight] = _LONGEST_STEP
            trials = (self._at(np.clip(here + step / 2**i, low, high)) for i in range(12))
            better = next((t for t in trials if t.criterion < point.criterion), None)
            if better is None:
                break
            point = better
        return Solution(
            self.shift + point.coefficients, point.log_smoothing, edf, self.gram.diagonal()
        )

    def _unpenalised(self) -> Solution:
        system = self.gram + self.ridge * np.eye(len(self.gram))
        edf = np.linalg.solve(system, self.gram).diagonal()
        return Solution(self.shift, np.empty(0), edf, self.gram.diagonal())

    def _at(self, log_smoothing: Floats) -> _Point:
        penalty = self.design.scaled_penalty(log_smoothing)
        system = self.gram + np.diag(penalty + self.ridge + RIDGE * self.gram.diagonal())
        factor = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
        coefficients = lapack.dpotrs(factor, self.moment, lower=True)[0]
        minimum = max(self.total - float(self.moment @ coefficients), 1e-13 * self.total)
        scale = self.known_scale or minimum / self.residual_df
        misfit = (
            minimum / scale if self.known_scale else self.residual_df * np.log(minimum / self.total)
        )
        determinants = 2 * np.log(factor.diagonal()).sum() - self.design.sizes @ log_smoothing
        return _Point(log_smoothing, penalty, factor, coefficients, scale, misfit + determinants)

    def _derivatives(self, point: _Point) -> tuple[Floats, Floats, Floats]:
        """The criterion's gradient and Hessian, and each column's degrees of freedom."""
        design, free = self.design, self.design.n_free
        root = lapack.dtrtri(point.factor, lower=True)[0]
        edf = 1 - (point.penalty + self.ridge) * np.einsum("ij,ij->j", root, root)
        size = np.sqrt(point.penalty[free:])
        root = root[free:, free:] * size
        shrinkage = root.T @ root  # S^(1/2) H^(-1) S^(1/2)
        rough = size * point.coefficients[free:] / np.sqrt(point.scale)
        roughness = design.by_block(rough**2)
        slope = roughness + design.by_block(shrinkage.diagonal())
        coupling = shrinkage * (shrinkage + np.outer(2 * rough, rough))
        hessian = np.diag(slope) - design.by_block(design.by_block(coupling, axis=1))
        if not self.known_scale:
            hessian -= np.outer(roughness, roughness) / self.residual_df
        return slope - design.sizes, hessian, edf


def _newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """A descent step, also where the Hessian is not positive definite."""
    curvature, axes = np.linalg.eigh(hessian)
    slope = gradient @ axes
    curvature = np.maximum(np.abs(curvature), np.abs(slope) / _LONGEST_STEP + 1e-300)
    return np.asarray(-axes @ (slope / curvature))
