"""A fitted local polynomial, with or without an outrigger."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from semifit.arrays import TINY, Floats
from semifit.errors import SemifitError, warn
from semifit.local.correction import NO_CORRECTION, Correction
from semifit.local.kernel import Windows, spaced
from semifit.local.pilot import Pilot
from semifit.local.sample import Sample
from semifit.local.tempering import outrigger_of
from semifit.summary import Summary, listed
from semifit.threads import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_STEP, _FADE = 3.2, 4  # Past 3.2 standard errors a step is bias, and fades by this power.
_BEYOND = 0.05  # This share of the range beyond the data, a fit would be pure extrapolation.
_POINTS = 50  # The efficiency is a ratio of sums over this many, each of which costs a window.
_FREEDOM_PER_ROW = 8  # Half of a variance is from the model, so t has more than one for each row.


@dataclass(frozen=True, eq=False, repr=False)
class LocalFit:
    """What `local_polynomial` and `outrigger` give.

    Attributes
    ----------
    bandwidth : float, or an array with several covariates
        The half-width of the kernel's support, in each covariate's units.
    reach : float or None
        The outrigger's half-width, in bandwidths.
    efficiency : float
        The estimated variance of least squares at this bandwidth, over that of this fit.
    fittedvalues : array
        The estimates on the rows in use, in their order.
    """

    sample: Sample
    windows: Windows
    chosen: bool
    known_pilot: Pilot | None = None
    correction: Correction = NO_CORRECTION
    reach: float | None = None

    def __repr__(self) -> str:
        method = "least squares" if self.correction.control is None else "outrigger"
        return f"LocalFit({self.sample.frame.title!r}, {method}, bandwidth={self._widths})"

    @property
    def nobs(self) -> int:
        return len(self.sample.y)

    @property
    def degree(self) -> int:
        return self.windows.degree

    @property
    def bandwidth(self) -> Any:
        widths = self.windows.bandwidth
        return float(widths[0]) if len(widths) == 1 else widths.copy()

    @cached_property
    def fittedvalues(self) -> Floats:
        return self.predict()

    @cached_property
    def efficiency(self) -> float:
        if self.correction.control is None:
            return 1.0
        points = self.sample.x[spaced(self.nobs, _POINTS)]
        least_squares = replace(self, correction=NO_CORRECTION)
        plain, ours = (fit._variance(points)[0] for fit in (least_squares, self))
        return float(plain.sum() / ours.sum())

    def predict(self, newdata: Any = None) -> Floats:
        """The estimates on a frame's rows, or on the rows in use.

        They are NaN where a covariate is missing, and with a warning in gaps and outside the data.
        """
        return self._predict(self._points(newdata))

    def conf_int(self, newdata: Any = None, *, alpha: float = 0.05) -> Floats:
        """Pointwise intervals, as an array of (lower, upper) rows.

        They cover the true curve as the kernel smooths it, and make no allowance for that bias.
        """
        points = self._points(newdata)
        estimate = self._predict(points)
        return np.asarray(estimate[:, None] + np.outer(self._margin(points, alpha), [-1, 1]))

    def summary(self) -> Summary:
        """The settings, what was learned of the errors and what it gained, as text or HTML."""
        frame, windows, correction = self.sample.frame, self.windows, self.correction
        origin = "chosen to minimise the mean squared error" if self.chosen else "as given"
        model = (
            ("Model", frame.title),
            ("Rows", frame.usage),
            ("Kernel", f"{windows.kernel}, with polynomials of degree {windows.degree}"),
            ("Bandwidth", f"{self._widths}, {origin}"),
        )
        if not correction.description:
            return Summary("Local polynomial regression", (model,))
        errors = [("Score", f"Least squares was used: {correction.description}.")]
        if correction.control is not None:
            errors = [("Score", f"estimated, with {correction.description}")]
            errors.append(("Reach", f"{self.reach:g} bandwidths"))
        gain = f"{self.efficiency:.2f} times that of least squares at this bandwidth, as estimated"
        errors.append(("Efficiency", gain))
        return Summary("Outrigger local polynomial regression", (model, tuple(errors)))

    def plot(self, axes: Any = None, alpha: float = 0.05) -> Figure:
        """Draw the data, the curve with its band, and for an outrigger least squares and the score.

        With several covariates, each gets a panel in which the others stand at their medians.
        `axes` are matplotlib axes to draw on, one for each panel. The default is a new figure.
        """
        from semifit.plots.local import curve_panel, score_panel
        from semifit.plots.reference import panels, with_dates

        sample, scores = self.sample, self.correction.scores
        used = self.correction.control is not None
        figure, given = panels(len(sample.nodes) + bool(scores), sample.frame.title, axes)
        middle = np.median(sample.x, axis=0)
        for j, node in enumerate(sample.nodes):
            points = np.tile(middle, (200, 1))
            points[:, j] = np.linspace(sample.x[:, j].min(), sample.x[:, j].max(), 200)
            offsets = np.delete((sample.x - middle) / self.windows.bandwidth, j, axis=1)
            near = np.flatnonzero(np.sum(offsets**2, axis=1) <= 1)
            near = near[spaced(len(near), 5000)]
            plain = replace(self, correction=NO_CORRECTION)._estimate(points) if used else None
            curve = (points[:, j], self._estimate(points), self._margin(points, alpha), plain)
            curve_panel(given[j], sample.x[near, j], sample.y[near], *curve)
            given[j].set_xlabel(node.label, parse_math=False)
            given[j].set_ylabel(sample.frame.response.name, parse_math=False)
            if len(sample.nodes) > 1:
                given[j].set_title("Other covariates at their medians")
        given[0].legend(framealpha=0.9, edgecolor="none")
        if scores:
            curves = [(score.grid, -score.values.mean(axis=0)) for score in scores]
            score_panel(given[-1], curves, "Score" if used else "Score (not used)")
        return with_dates(figure, axes, sample.frame.dates)

    @property
    def _widths(self) -> str:
        pairs = zip(self.windows.bandwidth, self.sample.nodes, strict=True)
        return listed([f"{width:.4g} in {node.label}" for width, node in pairs])

    @property
    def _outrigger(self) -> Windows:
        assert self.reach is not None
        return outrigger_of(self.windows, self.reach)

    @cached_property
    def _noise(self) -> Floats:
        """Each row's variance, half from a model and half from its own residual."""
        with one_blas_thread():
            pilot = self.known_pilot or Pilot.of(self.sample)
        left = self.correction.residuals(pilot)
        return np.asarray((self.correction.variance(pilot) + left**2) / 2)

    def _points(self, newdata: Any) -> Floats:
        if newdata is None:
            return self.sample.x[np.argsort(self.sample.order)]
        return self.sample.points(newdata)

    def _apply(
        self, windows: Windows, points: Floats, linear: list[Any], squared: list[Any]
    ) -> Floats:
        """`Windows.apply` with a row for each vector, and NaN outside the data."""
        low, high = self.sample.x.min(axis=0), self.sample.x.max(axis=0)
        inside = np.all(np.abs(points - (low + high) / 2) <= (0.5 + _BEYOND) * (high - low), axis=1)
        result = np.full((len(points), len(linear) + len(squared)), np.nan)
        vectors = (np.reshape(each, (-1, self.nobs)).T for each in (linear, squared))
        with one_blas_thread():
            result[inside] = windows.apply(points[inside], *vectors)
        return result.T

    def _predict(self, points: Floats) -> Floats:
        estimate = self._estimate(points)
        if empty := np.count_nonzero(np.isnan(estimate) & ~np.isnan(points).any(axis=1)):
            warn(
                f"No estimate at {empty:,} of the {len(points):,} points: they lie outside the "
                "data, or have no row within the bandwidth. They are NaN."
            )
        return estimate

    def _estimate(self, points: Floats) -> Floats:
        """Least squares, less the window's fit of u, plus the outrigger's mean of u."""
        y, u = self.sample.y, self.correction.control
        if u is None:
            return np.asarray(y.mean() + self._apply(self.windows, points, [y - y.mean()], [])[0])
        plain, near, variance = self._apply(self.windows, points, [y - y.mean(), u], [u**2])
        step = near - self._apply(self._outrigger, points, [u], [])[0]
        longest = _LONGEST_STEP * np.sqrt(variance)
        damping = (longest / np.maximum(np.abs(step), longest + TINY)) ** _FADE
        return np.asarray(y.mean() + plain - damping * step)

    def _variance(self, points: Floats) -> tuple[Floats, Floats]:
        """That of the estimate, and the window's effective number of rows."""
        u, ones = self.correction.control, np.ones(self.nobs)
        vectors = [ones * self.correction.squared_bias], [self._noise, ones]
        extra, variance, squares = self._apply(self.windows, points, *vectors)
        if u is not None:
            variance += np.maximum(extra, 0) + self._apply(self._outrigger, points, [], [u**2])[0]
        return variance, 1 / squares

    def _margin(self, points: Floats, alpha: float) -> Floats:
        if not isinstance(alpha, Real) or not 0 < alpha < 1:
            raise SemifitError(f"`alpha` must lie between 0 and 1; got {alpha!r}.")
        variance, rows = self._variance(points)
        freedom = np.minimum(_FREEDOM_PER_ROW * np.maximum(rows, 1), self.nobs - 2)
        return np.asarray(np.sqrt(variance) * stdtrit(freedom, 1 - alpha / 2))
