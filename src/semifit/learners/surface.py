"""A Gaussian process whose metric is learned, as a basis of penalised columns.

The kernel is k(d) = (1 + d / 4)^-2 in the squared distance d = |W(z - z')|^2. It mixes Gaussians of
many widths, so it suits smooth functions and forgives rough ones. W scales each variable and may
tilt it towards the others, which lets a surface ignore variables and follow a ridge.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from semifit.arrays import Floats, Ints, row_blocks
from semifit.bases.marginal import Marginal
from semifit.dependence import Correlation

_MOST_VARIABLES = 10
# The metric is learned from this many rows and landmarks, in this many steps.
_ROWS, _LANDMARKS, _STEPS = 2000, 80, 22
# The basis takes its landmarks from this many rows.
_CANDIDATES, _MOST_COLUMNS = 700, 260
_JITTER = 1e-6
# The prior standard deviations of a log scale and of a tilt.
_SCALE_SD, _TILT_SD = 2.0, 0.15
# The log marginal likelihood that a surface must gain, and the share of a column that it must use.
_LEAST_GAIN, _NEGLIGIBLE = 9.0, 0.004


@dataclass(frozen=True)
class _Kernel:
    """`metric` takes the columns `chosen` to coordinates in which the landmarks are given."""

    chosen: Ints
    metric: Floats
    landmarks: Floats

    def __call__(self, z: Floats, coefficients: Floats) -> Floats:
        points = z[:, self.chosen] @ self.metric.T
        blocks = row_blocks(len(z), len(self.landmarks))
        return np.vstack([_root(points[b], self.landmarks) ** 2 @ coefficients for b in blocks])


def learn_surface(
    z: Floats,
    residuals: Floats,
    root_weights: Floats,
    relevance: Floats,
    correlation: Correlation,
    rng: np.random.Generator,
) -> Marginal | None:
    """A basis for f in residuals = scale f(z) + noise, or None if the data show no such f.

    `z` is standardised. `relevance` is chi-squared evidence that each column has a main effect.
    """
    rows = rng.permutation(np.flatnonzero(root_weights))[:_ROWS]
    if len(rows) < 30 or not residuals[rows].any():
        return None
    z, residuals, root_weights = z[rows], _unit(residuals[rows]), _unit(root_weights[rows])
    residuals = _unit(residuals.clip(-5, 5))
    chosen, start = _screen(z, residuals * root_weights, relevance)
    z, p = z[:, chosen], len(chosen)
    evidence = _Evidence(z, residuals, root_weights, start, correlation.on(rows))
    found = minimize(
        evidence,
        np.concatenate([[0.0], start, np.zeros(p * p)]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-9, 9)] + [(-6, 2.5)] * p + [(-4, 4)] * p**2,
        options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-3},
    )
    if found.fun > -_LEAST_GAIN:
        return None
    ridge, metric = evidence.unpack(found.x)
    return _basis(
        _Kernel(chosen, metric, z[:_CANDIDATES] @ metric.T), z @ metric.T, root_weights, ridge
    )


def _screen(z: Floats, scores: Floats, relevance: Floats) -> tuple[Ints, Floats]:
    """The columns likeliest to interact, and their first log scales."""
    bent = _unit(z**2 - 1 + 1e-9 * z)
    pairs = np.zeros((z.shape[1],) * 2)
    for a, b, handicap in ((z, z, 0), (z, bent, 3), (bent, bent, 4)):
        weighted = a * scores[:, None]
        squares = (weighted.T @ b) ** 2 / ((weighted**2).T @ b**2 + 1e-9)
        pairs = np.maximum(pairs, np.maximum(squares, squares.T) - handicap)
    np.fill_diagonal(pairs, 0)
    strongest = np.maximum(pairs.max(axis=1) - 2 * np.log(len(pairs)), 0)
    vote = 0.15 + strongest / (strongest + 6) + 0.5 * relevance / (relevance + 20)
    chosen = np.sort(np.argsort(-np.round(vote, 6), kind="stable")[:_MOST_VARIABLES])
    vote = vote[chosen] ** 2
    return chosen, np.log(vote / vote.sum()) / 2


@dataclass(frozen=True)
class _Evidence:
    """Minus the log of the marginal likelihood over that of pure noise, with its gradient.

    With U the scaled kernel at the landmarks, K that between them and H = U'U + ridge K, it is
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
        q = max(float(left @ residuals), 1e-6 * n)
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
        gradient: list[Floats] = [
            np.array([np.sum(by_inner * inner)]),
            (by_metric * metric).sum(axis=1) + moved / _SCALE_SD,
            by_tilts + tilts / _TILT_SD**2,
        ]
        return value + (moved @ moved + tilts @ tilts / _TILT_SD**2) / 2, np.concatenate(gradient)


def _basis(kernel: _Kernel, points: Floats, root_weights: Floats, ridge: float) -> Marginal:
    """The kernel's leading eigenfunctions on the data, from landmarks that are well spread."""
    candidates = kernel.landmarks
    tolerance = max(0.05 * _NEGLIGIBLE * ridge, _JITTER)
    inner = _root(candidates, candidates) ** 2
    # Slightly unequal diagonals keep rounding from choosing the pivots.
    np.fill_diagonal(inner, 1 + _JITTER * np.linspace(0.5, 0, len(inner)))
    factor, order, rank, _ = lapack.dpstrf(inner, tolerance, lower=1)
    rank = min(rank, _MOST_COLUMNS, len(points) // 2)
    landmarks = candidates[order[:rank] - 1]
    whiten = solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True).T
    columns = _root(points, landmarks) ** 2 @ whiten * root_weights[:, None]
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    count = int(np.sum(sizes > max(_NEGLIGIBLE * ridge, 1e-10 * sizes[-1]))) or 1
    sizes, axes = sizes[::-1][:count], axes[:, ::-1][:, :count]
    coefficients = whiten @ axes * np.sqrt(len(points) / sizes)
    evaluate = _Kernel(kernel.chosen, kernel.metric, landmarks)
    return Marginal(evaluate, coefficients, sizes[0] / sizes, count, has_constant=False)


def _root(a: Floats, b: Floats) -> Floats:
    """The square root of the kernel between the rows of `a` and of `b`."""
    left = np.column_stack([a, 1 + np.einsum("ij,ij->i", a, a) / 4, np.ones(len(a))])
    right = np.column_stack([-b / 2, np.ones(len(b)), np.einsum("ij,ij->i", b, b) / 4])
    result = left @ right.T
    return np.asarray(np.reciprocal(result, out=result))


def _inverse(matrix: Floats) -> tuple[Floats, float]:
    """With the log determinant."""
    factor = np.linalg.cholesky(matrix + 1e-12 * matrix.trace() * np.eye(len(matrix)))
    root = lapack.dtrtri(factor, lower=True)[0]
    return root.T @ root, 2 * float(np.log(factor.diagonal()).sum())


def _unit(values: Floats) -> Floats:
    return np.asarray(values / np.sqrt(np.mean(values**2, axis=0) + 1e-300))
