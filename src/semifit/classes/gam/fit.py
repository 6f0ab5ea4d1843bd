"""A fitted generalised additive model: its dispersion, standard errors and intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from semifit.arrays import Floats
from semifit.classes.engines import Engine
from semifit.classes.gam.effects import partial_effects
from semifit.classes.gam.report import summarise
from semifit.classes.gam.sandwich import Sandwich
from semifit.classes.splines.fit import SplineFit
from semifit.errors import DataError, SemifitError
from semifit.formula.table import Table
from semifit.formula.values import as_numbers
from semifit.losses import Convex, Family
from semifit.solvers.laplace import assess
from semifit.summary import Summary
from semifit.threads import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With fewer residual degrees of freedom, a fit interpolates and says nothing of the dispersion.
_LEAST_DF = 1e-6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GamFit(SplineFit):
    """The minimiser of a family's loss over a class: what `gam` and `function_class().fit()` give.

    Intervals and standard errors are mgcv's Bayesian ones. They assume the family's variance and
    independent rows, and take the smoothing parameters as known.
    """

    engine: Engine
    method: str = "REML"
    sandwich: Sandwich | None = None

    @classmethod
    def of(cls, fit: SplineFit, method: str, engine: Engine) -> Self:
        fields = (fit.objective, fit.rows, fit.space, fit.solution, fit.reported)
        return cls(*fields, engine=engine, method=method)

    def __repr__(self) -> str:
        return f"GamFit({self.frame.title!r}, {self.family}, edf={self.edf:z.2f})"

    def summary(self, alpha: float = 0.05) -> Summary:
        """The model, its coefficients and each smooth's edf, as text or notebook HTML."""
        return summarise(self, alpha)

    def plot(self, terms: Any = None, axes: Any = None, alpha: float = 0.05) -> Figure:
        """Draw each smooth's and each main effect's part of the linear predictor, with intervals.

        `terms` picks some by name, such as ``"s(age)"``. `axes` are matplotlib axes to draw on,
        one for each. The default is a new figure.
        """
        from semifit.plots.effects import draw
        from semifit.plots.reference import with_dates

        chosen = None if terms is None else np.ravel(terms).tolist()
        effects = partial_effects(self, self.covariance, chosen)
        return with_dates(draw(effects, self._quantile(alpha), axes), axes, self.frame.dates)

    @property
    def resid(self) -> Floats:
        """The response less its fitted mean."""
        return self.objective.y - self.local.mean

    @property
    def deviance(self) -> float:
        return self.local.deviance

    @property
    def df_resid(self) -> float:
        return self.nobs - self.edf

    @cached_property
    def scale(self) -> float:
        """The dispersion: 1 if the family fixes it, Pearson's without smooths, as in `glm`,
        REML's for `tw()`, and otherwise Fletcher's, as in mgcv."""
        if self.family.known_dispersion or self.df_resid < _LEAST_DF:
            return 1.0 if self.family.known_dispersion else np.nan
        if self.estimated_shape:
            return self._assessment[1]
        pearson = self.local.chi_squared / self.df_resid
        return pearson / (1 + self.local.skew) if self.space.terms else pearson

    @property
    def estimated_shape(self) -> bool:
        """Whether the fit chose the family's `shape`."""
        stated = self.frame.source.family
        return isinstance(stated, Family) and stated.estimated

    @property
    def criterion(self) -> float:
        """What the smoothing parameters minimise: minus the restricted log likelihood, or GCV."""
        return self.reported["criterion"] if self.reported else self._assessment[0]

    @property
    def smooth_edf(self) -> pd.Series:
        """Each curve's effective degrees of freedom, under mgcv's names."""
        space, free = self.space, self.space.design.n_free
        named = np.zeros(len(space.names))
        named[space.aliasing.kept] = self.solution.edf[:free]
        penalised = self.solution.edf[free:]
        totals = [named[c.free].sum() + penalised[c.penalised].sum() for c in space.curves]
        return pd.Series(totals, [curve.name for curve in space.curves], dtype=float)

    @property
    def covariance(self) -> Floats:
        """That of the design's coefficients."""
        return self.sandwich.covariance if self.sandwich else self.scale * self.solution.covariance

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
        return ends if link else self.objective.family.interval(predictor, ends)

    def _by_name(self, values: Floats) -> pd.Series:
        series, lost = super()._by_name(values), self.sandwich and self.sandwich.undetermined
        return series.mask(series.index.isin(lost)) if lost else series

    @cached_property
    def _assessment(self) -> tuple[float, float]:
        with one_blas_thread():
            return assess(self.design, self.objective, self.solution, self.method)

    @property
    def _df(self) -> float:
        if self.sandwich and self.sandwich.df:
            return self.sandwich.df
        return np.inf if self.family.known_dispersion else self.df_resid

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
            return self.local.predictor.copy(), np.empty(0)
        predictor, spreads = self._on(newdata, with_offset=True, errors=errors)
        if offset is None and not isinstance(offset := self.frame.source.offset, str | None):
            raise DataError("The offset was given as an array, so `predict` needs `offset=`.")
        if offset is not None:
            predictor += as_numbers(Table(newdata).argument(offset, "offset")[0], "offset")
        return predictor, spreads


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConvexFit(GamFit):
    """The fit of a `loss` that is no likelihood, which has no scale or criterion."""

    loss: Convex
    scale = criterion = np.nan

    @property
    def family(self) -> Convex:
        return self.loss

    @property
    def deviance(self) -> float:
        objective = self.objective
        return 2 * float(objective.weights @ self.loss.half_deviances(objective.y, self.local.mean))

    @property
    def leverages(self) -> Floats:
        return np.full(self.nobs, self.edf / self.nobs)
