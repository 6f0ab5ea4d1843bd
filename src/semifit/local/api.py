"""`local_polynomial` and `outrigger`."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from semifit.errors import SemifitError, nearest
from semifit.local.bandwidth import choose_bandwidth
from semifit.local.correction import NO_CORRECTION, Correction, correct
from semifit.local.fit import LocalFit
from semifit.local.kernel import Windows
from semifit.local.pilot import Pilot
from semifit.local.polynomial import KERNELS
from semifit.local.sample import Sample
from semifit.local.tempering import temper
from semifit.streams import as_seed, stream
from semifit.summary import listed
from semifit.threads import one_blas_thread

_REACHES = (200.0, 10.0, 4.0)  # A wider outrigger is less noisy, a narrower one cancels more bias.
_FARTHEST_REACH = 1e9  # Stands for an infinite one, and keeps the bandwidth finite.
_LEAST_EFFICIENCY = 1.05  # A smaller estimated gain may be noise.
_LEAST_IF_VARYING, _BASE, _PER_REGION = 1.2, 0.8, 0.14  # Regions cut to fit the data flatter it.


def local_polynomial(
    model: Any,
    data: Any = None,
    *,
    degree: int = 1,
    bandwidth: Any = None,
    kernel: str = "epanechnikov",
    weights: Any = None,
) -> LocalFit:
    """Estimate a regression function by kernel-weighted least squares.

    Parameters
    ----------
    model : str, function class or fit
        A formula that names the response and one to four numeric covariates, as in ``"y ~ x"``.
        If it has smooth or ``ml()`` terms, its fit is the pilot, which guides the bandwidth and
        gives the residuals. Otherwise the pilot is nonparametric.
    data : pandas or polars frame
        Rows with a missing value in a used column are dropped.
    degree : {0, 1, 2, 3}, default 1
    bandwidth : number, list or dict, optional
        The half-width of the kernel's support, in each covariate's units. By default it is chosen
        from the data, for each covariate.
    kernel : str, default "epanechnikov"
        Or "uniform", "triangular", "biweight", "triweight" or "tricube". With several covariates
        it is a function of the distance, measured in bandwidths.
    weights : column name or array, optional
        They multiply the kernel's.

    Returns
    -------
    LocalFit
        With `predict()`, `conf_int()`, `summary()`, `plot()`, `bandwidth` and `fittedvalues`.

    Examples
    --------
    >>> import numpy as np, semifit as sf
    >>> x = np.linspace(0, 1, 101)
    >>> curve = sf.local_polynomial("y ~ x", {"x": x, "y": x**2}, degree=2, bandwidth=0.1)
    >>> curve.predict({"x": [0.5, 1.0]}).round(6).tolist()
    [0.25, 1.0]
    """
    fit = _untuned(Sample.read(model, data, weights), degree, bandwidth, kernel)
    with one_blas_thread():
        return _tuned(fit, Pilot.of(fit.sample), NO_CORRECTION) if fit.chosen else fit


def outrigger(
    model: Any,
    data: Any = None,
    *,
    degree: int = 1,
    bandwidth: Any = None,
    kernel: str = "epanechnikov",
    reach: float | None = None,
    weights: Any = None,
    rng: Any = None,
) -> LocalFit:
    """Estimate a regression function by local polynomials that adapt to the errors' distribution.

    The target is the conditional mean, and the bias is that of least squares. The variance is
    lower when the errors are heavy-tailed, skewed or multimodal. When the data show no such gain,
    or the response is discrete, the result is that of `local_polynomial`.

    Parameters
    ----------
    model, data, degree, bandwidth, kernel, weights
        As for `local_polynomial`. The default bandwidth allows for the lower variance.
    reach : number above 1, optional
        The half-width, in bandwidths, of the wider window that cancels the score's bias. By
        default it is 200, or 10 or 4 if the data show that bias to change with x.
    rng : int or numpy.random.Generator, optional
        Seeds the folds on which the score is cross-fitted.

    Returns
    -------
    LocalFit
        Its `efficiency` is the estimated gain over least squares.

    References
    ----------
    Young, Shah and Samworth (2026), arXiv:2603.11282.

    Examples
    --------
    >>> import numpy as np, semifit as sf
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 2000)
    >>> curve = sf.outrigger("y ~ x", {"x": x, "y": np.sin(2 * x) + rng.standard_t(3, 2000)}, rng=1)
    >>> curve.efficiency > 1.3
    True
    """
    if reach is not None and not (isinstance(reach, Real) and float(reach) > 1):
        raise SemifitError(f"`reach` must be a number above 1; got {reach!r}.")
    reaches = _REACHES if reach is None else (min(float(reach), _FARTHEST_REACH),)
    seed, sample = as_seed(rng), Sample.read(model, data, weights)
    given = _untuned(sample, degree, bandwidth, kernel)
    with one_blas_thread():
        first = Pilot.of(sample)
        correction, pilot = correct(sample, first, stream(seed, "score"))
        if correction.control is not None:
            fit = _tuned(given, pilot, correction)
            # The bandwidth and the share of the step that is taken depend on each other.
            for last in (not given.chosen, True):
                tempered, reach = temper(correction, fit.windows, pilot.spread, reaches)
                if last or np.all(tempered.control == correction.control):
                    break
                fit = _tuned(given, pilot, tempered)
            fit = replace(fit, correction=tempered, reach=reach)
            least = max(_LEAST_IF_VARYING, _BASE + _PER_REGION * len(tempered.regions))
            if fit.efficiency >= (least if tempered.heterogeneous else _LEAST_EFFICIENCY):
                return fit
            description = "the errors' law changes with x too much for a score to gain"
            correction = Correction(description, scores=correction.scores)
        return _tuned(given, first, correction)


def _tuned(fit: LocalFit, pilot: Pilot, correction: Correction) -> LocalFit:
    """The fit with its pilot and correction, and a bandwidth for them if it is to be chosen."""
    if fit.chosen:
        variance = correction.variance(pilot)
        windows = choose_bandwidth(fit.windows, pilot.values, variance, fit.sample.deviations)
        fit = replace(fit, windows=windows)
    return replace(fit, known_pilot=pilot, correction=correction)


def _untuned(sample: Sample, degree: Any, bandwidth: Any, kernel: Any) -> LocalFit:
    """Least squares, with checked options. A bandwidth yet to be chosen stands at 1."""
    if not isinstance(degree, Integral) or degree not in range(4):
        raise SemifitError(f"`degree` must be 0, 1, 2 or 3; got {degree!r}.")
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise SemifitError(
            f"The kernel {kernel!r} is not supported.{nearest(str(kernel), KERNELS)} "
            f"The choices are {listed(list(KERNELS))}."
        )
    names = [node.label for node in sample.nodes]
    try:
        by_name = isinstance(bandwidth, Mapping | pd.Series)
        given = [bandwidth[name] for name in names] if by_name else bandwidth
        if (durations := pd.Series(np.ravel(given))).dtype.kind == "m":
            given = durations / pd.Timedelta(days=1)
        widths = np.broadcast_to(np.asarray(1 if given is None else given, np.float64), len(names))
    except KeyError, TypeError, ValueError:
        widths = np.array([np.nan])
    if not np.all((widths > 0) & (widths < np.inf)):
        raise SemifitError(
            f"`bandwidth` must be a number above 0, or one for each covariate ({listed(names)}); "
            f"got {bandwidth!r}."
        )
    windows = Windows(sample.x, sample.weights, widths.copy(), int(degree), kernel)
    return LocalFit(sample, windows, chosen=bandwidth is None)
