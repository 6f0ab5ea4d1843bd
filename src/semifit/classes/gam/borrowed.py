"""A fit whose model came from another library with a robust or clustered covariance."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats
from semifit.classes.gam.fit import GamFit
from semifit.classes.gam.sandwich import RobustFit, sandwich
from semifit.errors import DataError
from semifit.formula.frame import Errors
from semifit.groups import group_sums


@dataclass(frozen=True, eq=False, repr=False)
class BorrowedFit(RobustFit):
    """With `clusters`, Student's t has one degree of freedom fewer than there are."""

    clusters: int | None

    @property
    def _df(self) -> float:
        return super()._df if self.clusters is None else self.clusters - 1


def with_errors(fit: GamFit, errors: Errors) -> GamFit:
    """The library's own covariance if this is its fit, or else a sandwich of the same kind."""
    frame, design = fit.space.frame, fit.space.design.on(fit.rows)
    units = np.unique(frame.units[fit.rows], return_inverse=True)[1]
    if (count := int(units.max()) + 1) < 2:
        raise DataError("Clustered standard errors need rows from at least two clusters.")
    covariance: Floats
    if errors.covariance is not None and np.array_equal(np.sort(fit.rows), np.arange(frame.n)):
        # The design's columns are orthogonal, so this takes the library's coefficients to ours.
        turn = fit.space.design.matrix.T @ frame.parametric.matrix(frame.evaluator) / frame.n
        covariance = turn @ errors.covariance @ turn.T
    elif errors.clustered:
        covariance = _clustered(fit, group_sums(design.matrix.T * fit._local.score, units))
    else:
        covariance = sandwich(design, fit.solution, fit._local)
    fields = (fit.space, fit.solution, fit.rows, fit.loss, fit.method, fit.engine, fit.reported)
    return BorrowedFit(*fields, covariance, frozenset(), count if errors.clustered else None)


def _clustered(fit: GamFit, scores: Floats) -> Floats:
    """As `sandwich`, from a column of scores for each cluster, with the small-sample factor CR1."""
    count, inverse = scores.shape[1], fit.solution.covariance
    factor = count / (count - 1) * (fit.nobs - 1) / max(fit.df_resid, 1)
    penalty = np.nan_to_num(fit.scale) * np.diag(fit.solution.diagonal)
    return np.asarray(inverse @ (factor * scores @ scores.T + penalty) @ inverse)
