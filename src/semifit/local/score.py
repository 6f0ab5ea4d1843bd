"""The errors' score psi = -(log p)', by penalised score matching: min E(psi^2 - 2 psi').

The penalty shrinks psi to a straight line, which is least squares. Errors are counted on a grid,
fold by fold, so tuning costs the same at any sample size.
"""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.bases.cubic import cubic_regression

FOLDS = 5
_GRID = 300
# Per row, from a straight line to almost no smoothing.
_PENALTIES = 10.0 ** np.r_[4, 0.5:-7.6:-0.75]
# A score is used, and a region cut, if the held-out loss falls by this many standard errors.
_CLEAR_GAIN, _CLEAR_CUT = 1.75, 2.4
_LEAST_PER_REGION, _MOST_JUDGED, _DEEPEST = 150, 100_000, 3


@dataclass(frozen=True)
class Score:
    """Each fold's psi on a grid, fitted to the other folds. It is flat beyond the grid.

    It is `clear` if it beats the Gaussian's.
    """

    grid: Floats
    values: Floats
    clear: bool

    @classmethod
    def fit(cls, errors: Floats, folds: Ints) -> Score:
        grid, basis, penalty = _basis(errors)
        # Cell 0 lies below the grid and the last cell above it.
        padded = np.vstack([basis[:1], basis, basis[-1:]])
        level = (padded[1:] + padded[:-1]) / 2
        slope = np.diff(padded, axis=0) / np.r_[1, np.diff(grid), 1][:, None]
        cells = folds * len(level) + np.searchsorted(grid, errors)
        counts = np.bincount(cells, minlength=FOLDS * len(level)).reshape(FOLDS, -1)
        others = (counts.sum(axis=0) - counts).astype(np.float64)
        ridges = len(errors) * _PENALTIES[:, None] * penalty + 1e-6
        systems = (others[:, None, :] * level.T) @ level
        systems = systems + ridges[:, None, None] * np.eye(len(penalty))
        betas = np.linalg.solve(systems, (others @ slope)[None, ..., None])[..., 0]
        # gains[penalty, fold, cell] is the held-out loss that it saves over a straight line.
        losses = (betas @ level.T) ** 2 - 2 * betas @ slope.T
        gains = (losses[0] - losses).reshape(len(betas), -1)
        total = gains @ counts.ravel()
        error = np.sqrt(np.maximum(gains**2 @ counts.ravel() - total**2 / len(errors), 0))
        # Rough fits' losses are erratic, so each is marked down by a standard error.
        best = int(np.argmax(total - error))
        return cls(grid, betas[best] @ basis.T, bool(total[best] > _CLEAR_GAIN * error[best]))

    def __call__(self, errors: Floats, folds: Ints) -> tuple[Floats, Floats]:
        """psi and psi' for each row, from the fit that did not see its fold."""
        inside = errors.clip(self.grid[0], self.grid[-1])
        cell = np.searchsorted(self.grid[1:-1], inside)
        slopes = (np.diff(self.values) / np.diff(self.grid))[folds, cell]
        values = self.values[folds, cell] + slopes * (inside - self.grid[cell])
        return values, slopes * (inside == errors)

    def loss(self, errors: Floats, folds: Ints) -> Floats:
        values, slopes = self(errors, folds)
        return values**2 - 2 * slopes


def _basis(errors: Floats) -> tuple[Floats, Floats, Floats]:
    """A grid that is finest at the middle, a natural spline's columns there, and their penalty."""
    n, k = len(errors), int(np.clip(3 * len(errors) ** 0.25, 8, 30))
    tail = max(0.001, 1.5 / n)
    quantiles = np.quantile(errors[:: n // 50_000 + 1], np.linspace(tail, 1 - tail, k))
    middle, width = quantiles[k // 2], quantiles[3 * k // 4] - quantiles[k // 4] + 1e-9
    low, high = np.arcsinh((quantiles[[0, -1]] - middle) / width) + np.array([-1e-6, 1e-6])
    grid, even = (middle + width * np.sinh(np.linspace(low, high, count)) for count in (_GRID, k))
    spline = cubic_regression(grid[:, None], k, (0.6 * quantiles + 0.4 * even)[:, None], True)
    return grid, spline(grid[:, None]), spline.penalty / spline.penalty[2]


def partition(x: Floats, errors: Floats, folds: Ints) -> list[Ints]:
    """The rows of each region in which the errors' law seems to be one."""

    def losses(rows: Ints) -> Floats:
        return Score.fit(errors[rows], folds[rows]).loss(errors[rows], folds[rows])

    def refine(rows: Ints, depth: int) -> list[Ints]:
        if depth == _DEEPEST or len(rows) < 2 * _LEAST_PER_REGION:
            return [rows]
        judged = rows[:: len(rows) // _MOST_JUDGED + 1]
        best, whole = _CLEAR_CUT, losses(judged)
        halves: list[Ints] = []
        for column in x.T:
            for cut in np.unique(np.quantile(column[judged], [0.3, 0.5, 0.7])):
                below, gain = column[judged] <= cut, whole.copy()
                if min(below.sum(), (~below).sum()) < _LEAST_PER_REGION:
                    continue
                for side in (below, ~below):
                    gain[side] -= losses(judged[side])
                if (evidence := float(gain.sum() / np.sqrt(gain @ gain + 1e-300))) > best:
                    best, halves = evidence, [rows[column[rows] <= cut], rows[column[rows] > cut]]
        return [region for half in halves for region in refine(half, depth + 1)] or [rows]

    return refine(np.arange(len(errors)), 0)
