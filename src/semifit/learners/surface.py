"""A Gaussian process whose metric is learned, as a basis of penalised columns.

The kernel is k(d) = (1 + d / 4)^-2 in the squared distance d = |W(z - z')|^2. It mixes Gaussians of
many widths, so it suits smooth functions and forgives rough ones. W scales each variable and may
tilt it towards the others, which lets a surface ignore variables and follow a ridge.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from semifit.arrays import TINY, Floats, Ints, row_blocks
from semifit.bases.marginal import Marginal
from semifit.dependence import Correlation

# These bound the time: the metric's variables, rows, landmarks, steps and tolerance, and the rows
# from which the basis takes its landmarks, and its columns.
_MOST_VARIABLES, _ROWS, _LANDMARKS, _STEPS, _TOLERANCE = 10, 2000, 80, 22, 1e-3
_CANDIDATES, _MOST_COLUMNS = 700, 260
_LEAST_ROWS, _CLIP = 30, 5  # Fewer rows, or larger standardised residuals, would mislead it.
# Floors against rounding: on the kernel's diagonal, the share of the residuals that a fit leaves,
# a relative pivot, and a product's variance. Votes that tie to so many decimals keep their order.
_JITTER, _LEAST_LEFT, _LEAST_PIVOT, _LEAST_VARIANCE, _DECIMALS = 1e-6, 1e-6, 1e-12, 1e-9, 6
_LINEAR_PART = 1e-9  # Added to a square, which is constant if the column has two balanced values.
# The prior standard deviations of a log inverse length scale and of a tilt, and the bounds.
_SCALE_SD, _TILT_SD = 2.0, 0.15
_LOG_RIDGES, _LOG_SCALES, _TILTS = (-9, 9), (-6, 2.5), (-4, 4)
# The log marginal likelihood that a surface must gain, the share of a column that it must use,
# and the part of that share at which landmarks stop being added.
_LEAST_GAIN, _NEGLIGIBLE, _LANDMARK_SHARE = 9.0, 0.004, 0.05
# Screening prefers plain products: one with one or two squares loses this much chi-squared.
_HANDICAPS = 0, 3, 4
# A column's vote: a base, up to 1 for its best product, and up to a half for its main effect.
# The last two are half reached at these chi-squareds.
_BASE_VOTE, _MAIN_VOTE, _HALF_PRODUCT, _HALF_MAIN = 0.15, 0.5, 6, 20


def learn_surface(
    z: Floats,
    residuals: Floats,
    root_weights: Floats,
    relevance: Floats,
    correlation: Correlation,
    rng: np.random.Generator,
) -> Marginal | None:
    """A basis for f in residuals = root_weights f(z) + noise, or None if the data show none.

    `z` is standardised. `relevance` is chi-squared evidence that each column has a main effect.
    """
    rows = rng.permutation(np.flatnonzero(root_weights))[:_ROWS]
    if len(rows) < _LEAST_ROWS or not residuals[rows].any():
        return None
    z, residuals, root_weights = z[rows], _unit(residuals[rows]), _unit(root_weights[rows])
    residuals = _unit(residuals.clip(-_CLIP, _CLIP))
    chosen, start = _screen(z, residuals * root_weights, relevance)
    z, p = z[:, chosen], len(chosen)
    evidence = _Evidence(z, residuals, root_weights, start, correlation.on(rows))
    found = minimize(
        evidence,
        np.concatenate([[0.0], start, np.zeros(p * p)]),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_RIDGES] + [_LOG_SCALES] * p + [_TILTS] * p**2,
        options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": _TOLERANCE},
    )
    if found.fun > -_LEAST_GAIN:
        return None
    ridge, metric = evidence.unpack(found.x)
    landmarks, coefficients, penalty = _eigenfunctions(z @ metric.T, root_weights, ridge)
    evaluate = partial(_kernel, chosen, metric, landmarks)
    return Marginal(evaluate, coefficients, penalty, len(penalty), has_constant=False)


def _kernel(chosen: Ints, metric: Floats, landmarks: Floats, z: Floats, weights: Floats) -> Floats:
    """`metric` takes the columns `chosen` to coordinates in which the landmarks are given."""
    points, blocks = z[:, chosen] @ metric.T, row_blocks(len(z), len(landmarks))
    return np.vstack([_root(points[b], landmarks) ** 2 @ weights for b in blocks])


def _screen(z: Floats, scores: Floats, relevance: Floats) -> tuple[Ints, Floats]:
    """The columns likeliest to interact, and their first log inverse length scales."""
    bent = _unit(z**2 - 1 + _LINEAR_PART * z)
    pairs = np.zeros((z.shape[1],) * 2)
    for a, b, handicap in zip((z, z, bent), (z, bent, bent), _HANDICAPS, strict=True):
        weighted = a * scores[:, None]
        squares = (weighted.T @ b) ** 2 / ((weighted**2).T @ b**2 + _LEAST_VARIANCE)
        pairs = np.maximum(pairs, np.maximum(squares, squares.T) - handicap)
    np.fill_diagonal(pairs, 0)
    strongest = np.maximum(pairs.max(axis=1) - 2 * np.log(len(pairs)), 0)
    vote = _BASE_VOTE + strongest / (strongest + _HALF_PRODUCT)
    vote += _MAIN_VOTE * relevance / (relevance + _HALF_MAIN)
    chosen = np.sort(np.argsort(-np.round(vote, _DECIMALS), kind="stable")[:_MOST_VARIABLES])
    vote = vote[chosen] ** 2
    return chosen, np.log(vote / vote.sum()) / 2


@dataclass(frozen=True)
class _Evidence:
    """Minus the log of the marginal likelihood over that of pure noise, with its gradient.

    With U the weighted kernel at the landmarks, K that between them and H = U'U + ridge K, it is
    (n log(Q / n) + log|H| - log|ridge K|) / 2, where Q is the penalised sum of squares.
    Correlated rows are whitened, and the noise's variance is taken as known.
    """

    z: Floats
    residuals: Floats
    root_weights: Floats
    start: Floats
    correlation: Correlation

    def unpack(self, parameters: Floats) -> tuple[float, Floats]:
        p = len(self.start)
        tilts = parameters[1 + p :].reshape(p, p)
        return np.exp(parameters[0]), np.exp(parameters[1 : 1 + p])[:, None] * (np.eye(p) + tilts)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        (n, p), (ridge, metric) = self.z.shape, self.unpack(parameters)
        m = min(_LANDMARKS, n // 2)
        points = self.z @ metric.T
        root = _root(points, points[:m])
        u: Floats = root * root
        inner = u[:m] + _JITTER * np.eye(m)
        u *= self.root_weights[:, None]
        plain, residuals = u, self.residuals
        if self.correlation:
            u, residuals = self.correlation.whiten(u), self.correlation.whiten(residuals)
        inverse, log_system = _inverse(u.T @ u + ridge * inner)
        prior, log_inner = _inverse(inner)
        beta = inverse @ (residuals @ u)
        left = residuals - u @ beta
        q = max(float(left @ residuals), _LEAST_LEFT * n)
        precision, misfit = n / q, n * np.log(q / n)
        if self.correlation:
            precision = 1 / (1 - self.correlation.rho)
            misfit = precision * (q - residuals @ residuals)
        value = (misfit + log_system - log_inner - m * np.log(ridge)) / 2

        by_inner = (ridge * (inverse + precision * np.outer(beta, beta)) - prior) / 2
        by_distance: Floats = u @ inverse
        by_distance -= np.outer(precision * left, beta)
        by_distance = self.correlation.whiten(by_distance) if self.correlation else by_distance
        by_distance *= plain
        by_distance[:m] += by_inner * root[:m] ** 2
        by_distance *= root
        cross = self.z.T @ by_distance @ self.z[:m]
        spread = by_distance.sum(axis=1)
        spread[:m] += by_distance.sum(axis=0)
        by_metric = -metric @ (self.z.T * spread @ self.z - cross - cross.T)

        moved, tilts = (parameters[1 : 1 + p] - self.start) / _SCALE_SD, parameters[1 + p :]
        by_tilts = (by_metric * np.exp(parameters[1 : 1 + p])[:, None] * (1 - np.eye(p))).ravel()
        by_scales = (by_metric * metric).sum(axis=1) + moved / _SCALE_SD
        gradient = np.hstack([np.sum(by_inner * inner), by_scales, by_tilts + tilts / _TILT_SD**2])
        return value + (moved @ moved + tilts @ tilts / _TILT_SD**2) / 2, gradient


def _eigenfunctions(points: Floats, root_weights: Floats, ridge: float) -> tuple[Floats, ...]:
    """The kernel's leading ones on the data: well spread landmarks, coefficients and penalties."""
    candidates = points[:_CANDIDATES]
    tolerance = max(_LANDMARK_SHARE * _NEGLIGIBLE * ridge, _JITTER)
    inner = _root(candidates, candidates) ** 2
    # Slightly unequal diagonals keep rounding from choosing the pivots.
    np.fill_diagonal(inner, 1 + _JITTER * np.linspace(0.5, 0, len(inner)))
    factor, order, rank, _ = lapack.dpstrf(inner, tolerance, lower=1)
    rank = min(rank, _MOST_COLUMNS, len(points) // 2)
    landmarks = candidates[order[:rank] - 1]
    whiten = solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True).T
    columns = _root(points, landmarks) ** 2 @ whiten * root_weights[:, None]
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    count = int(np.sum(sizes > _NEGLIGIBLE * ridge)) or 1
    sizes, axes = sizes[::-1][:count], axes[:, ::-1][:, :count]
    return landmarks, whiten @ axes * np.sqrt(len(points) / sizes), sizes[0] / sizes


def _root(a: Floats, b: Floats) -> Floats:
    """The square root of the kernel between the rows of `a` and of `b`."""
    left = np.column_stack([a, 1 + np.einsum("ij,ij->i", a, a) / 4, np.ones(len(a))])
    right = np.column_stack([-b / 2, np.ones(len(b)), np.einsum("ij,ij->i", b, b) / 4])
    result = left @ right.T
    return np.asarray(np.reciprocal(result, out=result))


def _inverse(matrix: Floats) -> tuple[Floats, float]:
    """With the log determinant."""
    factor = np.linalg.cholesky(matrix + _LEAST_PIVOT * matrix.trace() * np.eye(len(matrix)))
    root = lapack.dtrtri(factor, lower=True)[0]
    return root.T @ root, 2 * float(np.log(factor.diagonal()).sum())


def _unit(values: Floats) -> Floats:
    return np.asarray(values / np.sqrt(np.mean(values**2, axis=0) + TINY))
