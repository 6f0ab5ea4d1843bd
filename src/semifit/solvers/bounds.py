"""Bounds on rows' predictors, for a maximum on the boundary such as a fitted risk of one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from semifit.arrays import Floats, Ints
from semifit.losses import Objective

# Bounds are added in at most so many rounds: about so many for each column, and a few more. Their
# dual takes at most so many iterations a bound. Each trades time against rows left outside.
_ROUNDS, _ROWS_PER_COLUMN, _EXTRA_ROWS, _ITERATIONS = 50, 4, 20, 50
# The dual's residual is 0 if the bounds contradict one another, and under this counts as 0.
_INFEASIBLE = 1e-7
# A fit on the boundary stays this far inside it, for the predictor's size.
_MARGIN = 1e-10


@dataclass(frozen=True)
class Bounds:
    """low <= Xb <= high, to within `slack`."""

    matrix: Floats
    low: Floats
    high: Floats
    slack: float

    @classmethod
    def of(cls, matrix: Floats, objective: Objective) -> Bounds | None:
        """What keeps the mean in range where the loss itself does not."""
        if not any(objective.family.boundaries):
            return None
        margin = _MARGIN * objective.family.room(objective.y)
        low, high = objective.family.bounds(objective.y, margin)
        return cls(matrix, low - objective.offset, high - objective.offset, margin / 2)

    def nearest(self, target: Floats, factor: Floats) -> tuple[Floats, Floats]:
        """The b inside that minimises |L'(b - target)|, and L^-1 x for the rows x that hold it.

        Each round adds the rows that are furthest out. Should they be rows that were in already,
        rounding error is to blame, and the next round removes it.
        """
        b, p = target, len(target)
        held, rows, signs = np.empty((p, 0)), np.empty(0, np.intp), np.empty(0)
        for _ in range(_ROUNDS):
            values = self.matrix @ b
            excess = np.maximum(self.low - values, values - self.high)
            out = np.flatnonzero(excess > self.slack)
            if not len(out) or not p:
                break
            out = out[np.argsort(-excess[out])]
            out = out[:: 1 + len(out) // (_ROWS_PER_COLUMN * p + _EXTRA_ROWS)]
            if len(new := np.setdiff1d(out, rows)):
                b, rows = target, np.append(rows, new)
                signs = np.append(signs, np.where(values[new] < self.low[new], 1, -1))
            x, ends = self.matrix[rows], np.where(signs > 0, self.low[rows], self.high[rows])
            normals = solve_triangular(factor, x.T * signs, lower=True, check_finite=False)
            if not (shortest := _least_distance(normals, signs * (ends - x @ b))):
                break
            step, active = shortest
            b = b + solve_triangular(factor, step, lower=True, trans="T", check_finite=False)
            held = normals[:, active] if len(new) else held
        return b, held


def _least_distance(normals: Floats, gaps: Floats) -> tuple[Floats, Ints] | None:
    """The shortest z with N'z >= gaps, if there is one, and where equality holds.

    Its dual is a problem of non-negative least squares.
    """
    lengths = np.linalg.norm(normals, axis=0)
    with np.errstate(all="ignore"):
        unit = (gaps / lengths).max()
        system = np.vstack([normals, gaps / unit]) / lengths
    if not np.isfinite(system).all():
        return None
    multipliers, miss = nnls(system, np.eye(len(system))[-1], maxiter=_ITERATIONS * len(gaps))
    if miss < _INFEASIBLE:
        return None
    return system[:-1] @ multipliers * (unit / miss**2), np.flatnonzero(multipliers)
