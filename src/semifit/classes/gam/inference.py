"""What follows from a fit: its dispersion, standard errors, predictions and intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from semifit.arrays import Floats
from semifit.classes.engines.native import Engine
from semifit.classes.splines.fit import Projection
from semifit.errors import DataError, SemifitError
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.losses.expansion import Expansion
from semifit.losses.family import Family
from semifit.solvers.irls import Loss
from semifit.solvers.laplace import assess
from semifit.threads import one_blas_thread


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Projection):
    """The minimiser of a family's loss over a class, with its uncertainty."""

    loss: Loss
    method: str
    engine: Engine
    reported: dict[str, float]

    @property
    def family(self) -> Family:
        """Its `shape` is the negative binomial's theta or the Tweedie power."""
        return self.loss.family

    @property
    def fittedvalues(self) -> Floats:
        """The fitted means on the rows that were fitted, in their order."""
        return self._local.mean.copy()

    @property
    def resid(self) -> Floats:
        """The response less its fitted mean."""
        return self.loss.y - self._local.mean

    @property
    def deviance(self) -> float:
        return self._local.deviance

    @property
    def df_resid(self) -> float:
        return self.nobs - self.edf

    @cached_property
    def scale(self) -> float:
        """The dispersion: 1 if the family fixes it, Pearson's without smooths, as in `glm`,
        REML's for `tw()`, and otherwise Fletcher's, as in mgcv."""
        if self.family.known_scale or self.df_resid < 1e-6:
            return 1.0 if self.family.known_scale else np.nan
        if self.space.frame.source.family.estimated:
            return self._assessment[1]
        pearson = self._local.chi_squared / self.df_resid
        return pearson / (1 + self._local.skew) if self.space.terms else pearson

    @property
    def criterion(self) -> float:
        """What the smoothing parameters minimise: minus the restricted log likelihood, or GCV."""
        return self.reported["criterion"] if self.reported else self._assessment[0]

    @property
    def smooth_edf(self) -> pd.Series:
        """Each curve's effective degrees of freedom, under mgcv's names."""
        space, free = self.space, self.space.design.n_free
        named = np.zeros(len(space.names))
        named[space.kept] = self.solution.edf[:free]
        penalised = self.solution.edf[free:]
        totals = [named[c.free].sum() + penalised[c.penalised].sum() for c in space.curves]
        return pd.Series(totals, [curve.name for curve in space.curves], dtype=float)

    @property
    def covariance(self) -> Floats:
        """That of the design's coefficients."""
        return self.scale * self.solution.covariance

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        return self._by_name(self._errors(self._parametric))

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided Wald p-values for `params`."""
        return 2 * stdtr(self._df, -abs(self.params / self.bse))

    def predict(self, newdata: Any = None, offset: Any = None, *, link: bool = False) -> Floats:
        """The means on a frame's rows, with NaN where a covariate is missing.

        They are also NaN, with a warning, where the rows that were fitted do not determine them.
        Offsets are read from `newdata`. If the class got its offset as an array, pass `offset`.
        `link` gives the linear predictor. Without `newdata`, the rows are those fitted.
        """
        predictor = self._predictor(newdata, offset)[0]
        return predictor if link else self.family.mean(predictor)

    def conf_int(
        self, newdata: Any = None, offset: Any = None, *, alpha: float = 0.05, link: bool = False
    ) -> Any:
        """Pointwise intervals for what `predict` gives: an array of (lower, upper) rows.

        Without `newdata`, a frame of intervals for `params`, as in statsmodels.
        """
        width = self._quantile(alpha) * np.array([-1, 1])
        if newdata is None:
            centres = pd.DataFrame({"lower": self.params, "upper": self.params})
            return centres + np.outer(self.bse, width)
        predictor, errors = self._predictor(newdata, offset, self._errors)
        ends = predictor[:, None] + np.outer(errors, width)
        return ends if link else self.family.interval(predictor, ends)

    @cached_property
    def _local(self) -> Expansion:
        return self.loss.at(super().fittedvalues + self.loss.offset)

    @cached_property
    def _assessment(self) -> tuple[float, float]:
        with one_blas_thread():
            return assess(self.space.design.on(self.rows), self.loss, self.solution, self.method)

    @property
    def _df(self) -> float:
        return np.inf if self.family.known_scale else self.df_resid

    def _quantile(self, alpha: float) -> float:
        if not 0 < alpha < 1:
            raise SemifitError(f"`alpha` must lie between 0 and 1; got {alpha!r}.")
        return float(stdtrit(self._df, 1 - alpha / 2))

    def _errors(self, rows: Floats) -> Floats:
        variances = np.einsum("ij,ij->i", rows @ self.covariance, rows)
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def _predictor(
        self, newdata: Any, offset: Any, errors: Callable[[Floats], Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """The linear predictor on new rows, and its `errors` there."""
        if newdata is None:
            if offset is not None:
                raise DataError("`offset` goes with `newdata`.")
            return self._local.predictor.copy(), np.empty(0)
        predictor, spreads = self._on(newdata, with_offset=True, errors=errors)
        if offset is None and not isinstance(offset := self.space.frame.source.offset, str | None):
            raise DataError("The offset was given as an array, so `predict` needs `offset=`.")
        if offset is not None:
            predictor = predictor + as_numbers(
                Table(newdata).argument(offset, "offset")[0], "offset"
            )
        return predictor, spreads
