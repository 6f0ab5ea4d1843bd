"""The errors' score psi = -(log p)', by penalised score matching: min E(psi^2 - 2 psi').

The penalty shrinks psi to a straight line, which is least squares. Errors are counted on a grid,
fold by fold, so tuning costs the same at any sample size.
"""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import TINY, Floats, Ints
from semifit.bases.cubic import cubic_regression

FOLDS = 5  # Each psi sees four fifths of the rows; more folds cost more fits.
SAMPLED_ROWS, _MOST_JUDGED = 50_000, 100_000  # Enough for a quantile or mean, and to judge a cut.
_GRID = 300  # Ten cells or more to a knot, so that counting errors in cells loses little.
_KNOTS_PER_ROOT, _KNOTS = 3, (8, 30)  # 3 n^(1/4) within bounds; the penalty does the smoothing.
_AT_QUANTILES = 0.6  # Knots lie this far from even steps to quantiles, so the tails keep some.
_TAIL_SHARE, _TAIL_ROWS = 0.001, 1.5  # These lie beyond the grid, so no outlier stretches it.
_PENALTIES = 10.0 ** np.r_[4, 0.5:-7.6:-0.75]  # Per row, from a line to almost no smoothing.
_RIDGE, _LEAST_WIDTH, _PADDING = 1e-6, 1e-9, 1e-6  # They keep psi defined when errors are tied.
_CLEAR_GAIN = 1.75  # Standard errors of held-out loss that a score must save, as it may be noise.
_CLEAR_CUT = 2.4  # The same for a cut, and higher since the best of several is taken.
_CUTS, _DEEPEST = (0.3, 0.5, 0.7), 3  # Quantiles tried, and levels of cuts. Each costs two fits.
_LEAST_PER_REGION = 150  # With fewer rows, a region's own score is too noisy to gain.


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
        ridges = len(errors) * _PENALTIES[:, None] * penalty + _RIDGE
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


def _basis(errors: Floats) -> tuple[Floats, Floats, Floats]:
    """A grid that is finest at the middle, a natural spline's columns there, and their penalty."""
    n, k = len(errors), int(np.clip(_KNOTS_PER_ROOT * len(errors) ** 0.25, *_KNOTS))
    tail = max(_TAIL_SHARE, _TAIL_ROWS / n)
    quantiles = np.quantile(errors[:: n // SAMPLED_ROWS + 1], np.linspace(tail, 1 - tail, k))
    middle, width = quantiles[k // 2], quantiles[3 * k // 4] - quantiles[k // 4] + _LEAST_WIDTH
    low, high = np.arcsinh((quantiles[[0, -1]] - middle) / width) + np.r_[-_PADDING, _PADDING]
    grid, even = (middle + width * np.sinh(np.linspace(low, high, count)) for count in (_GRID, k))
    knots = _AT_QUANTILES * quantiles + (1 - _AT_QUANTILES) * even
    spline = cubic_regression(grid[:, None], k, knots[:, None], True)
    return grid, spline(grid[:, None]), spline.penalty / spline.penalty[2]


def partition(x: Floats, errors: Floats, folds: Ints) -> list[Ints]:
    """The rows of each region in which the errors' law seems to be one."""

    def losses(rows: Ints) -> Floats:
        values, slopes = Score.fit(errors[rows], folds[rows])(errors[rows], folds[rows])
        return values**2 - 2 * slopes

    def refine(rows: Ints, depth: int) -> list[Ints]:
        if depth == _DEEPEST or len(rows) < 2 * _LEAST_PER_REGION:
            return [rows]
        judged = rows[:: len(rows) // _MOST_JUDGED + 1]
        best, whole = _CLEAR_CUT, losses(judged)
        halves: list[Ints] = []
        for column in x.T:
            for cut in np.unique(np.quantile(column[judged], _CUTS)):
                below, gain = column[judged] <= cut, whole.copy()
                if min(below.sum(), (~below).sum()) < _LEAST_PER_REGION:
                    continue
                for side in (below, ~below):
                    gain[side] -= losses(judged[side])
                if (z := float(gain.sum() / np.sqrt(gain @ gain + TINY))) > best:
                    best, halves = z, [rows[column[rows] <= cut], rows[column[rows] > cut]]
        return [region for half in halves for region in refine(half, depth + 1)] or [rows]

    return refine(np.arange(len(errors)), 0)
