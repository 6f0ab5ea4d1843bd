"""The families of R and mgcv.

As in mgcv, weights divide the dispersion in the continuous ones and are trials in the binomial.
In the others they multiply the log likelihood.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from semifit.arrays import TINY, Bools, Floats
from semifit.errors import DataError, SemifitError
from semifit.losses.family import Family
from semifit.losses.tweedie import log_density_at_mean


class Gaussian(Family):
    name, links, canonical_link = "gaussian", ("identity", "log", "inverse"), "identity"
    power, unbounded = 0, True

    def support(self, y: Floats) -> tuple[Bools, str]:
        return np.isfinite(y), "finite"

    def start(self, y: Floats, weights: Floats) -> Floats:
        centre = weights @ y / weights.sum()
        if not self.least_squares:
            if centre == 0 or (centre < 0 and self.link != "inverse"):
                raise DataError(
                    f"The response has mean {centre:g}, which the {self.link} link rules out."
                )
            y = np.where(y * centre > 0, y, 0)
        return np.asarray(self.functions.predictor((y + centre) / 2))

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return (y - mean) ** 2 / 2


class Binomial(Family):
    name, links = "binomial", ("logit", "probit", "cloglog", "cauchit", "log", "identity")
    canonical_link, proportion, allows_zero, unit_dispersion = "logit", True, True, True

    def subject(self, response: str, event: str | None) -> str:
        what = f"that {response} is {event}" if event else f"of success in {response}"
        return self.functions.words.format(f"probability {what}")

    def support(self, y: Floats) -> tuple[Bools, str]:
        return (y >= 0) & (y <= 1), "from 0 to 1 (write counts as `cbind(k, n - k)`)"

    def variance(self, mean: Floats, rest: Floats | None = None) -> Any:
        return mean * (1 - mean if rest is None else rest)

    def variance_slopes(self, mean: Floats, rest: Floats | None = None) -> tuple[Any, Any]:
        return _slopes(mean, mean - 1 if rest is None else -rest)

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return _entropy(y, mean) + _entropy(1 - y, 1 - mean if rest is None else rest)

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        k, rest = weights * y, weights * (1 - y)
        ways = -np.log1p(weights) - betaln(k + 1, rest + 1)
        return -2 * float(np.sum(ways + xlogy(k, y) + xlogy(rest, 1 - y)))


class Poisson(Family):
    name, links, canonical_link = "poisson", ("log", "identity", "sqrt"), "log"
    power, allows_zero, unit_dispersion = 1, True, True

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return _entropy(y, mean) - (y - mean)

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        return -2 * float(weights @ (xlogy(y, y) - y - gammaln(y + 1)))


class Gamma(Family):
    name, links, canonical_link, power = "Gamma", ("inverse", "log", "identity"), "inverse", 2

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return (y - mean) / mean - np.log(y / mean)

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        return 2 * float(np.log(y).sum())

    def saturated_values(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return weights, np.ones(len(y))

    def saturated_density(self, values: Floats, dispersion: float) -> Any:
        size = values / dispersion
        return size * np.log(size) - size - gammaln(size)


class InverseGaussian(Family):
    name, links = "inverse.gaussian", ("1/mu^2", "inverse", "log", "identity")
    canonical_link, power = "1/mu^2", 3

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return (y / mean - 1) ** 2 / (2 * y)

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        return super().saturated_constant(y, weights) + 3 * float(np.log(y).sum())


class _Shaped(Family):
    """A family with a shape, which is estimated from `first_shape` on if it is not given."""

    allows_zero = True
    first_shape: float
    fixed: Callable[..., Self]

    @classmethod
    def fixed_or_estimated(cls, theta: float | None = None, link: str | None = None) -> Self:
        if theta is None:
            return replace(cls.read(link), shape=cls.first_shape, estimated=True)
        return cls.fixed(theta, link)

    def _shape_words(self, symbol: str) -> str:
        return f"({symbol} {'estimated' if self.estimated else f'= {self.shape:.4g}'})"

    def saturated_constant(self, y: Floats, weights: Floats) -> float:
        return 0.0

    def saturated_values(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """A zero response is certain when its mean is zero."""
        return y[y > 0], weights[y > 0]


class NegativeBinomial(_Shaped):
    name, links, unit_dispersion = "nb", ("log", "identity", "sqrt"), True
    # Past the upper end it is the Poisson, to rounding error.
    first_shape, shapes = 1.0, (1e-5, 1e8)

    @classmethod
    def fixed(cls, theta: float = np.nan, link: str | None = None) -> Self:
        if not 0 < theta < np.inf:
            raise SemifitError("The family needs a theta above 0. To estimate it, write `nb()`.")
        return replace(cls.read(link), shape=theta)

    @property
    def title(self) -> str:
        return f"negative binomial {self._shape_words('theta')}"

    def variance(self, mean: Floats, rest: Floats | None = None) -> Any:
        return mean + mean**2 / self.shape

    def variance_slopes(self, mean: Floats, rest: Floats | None = None) -> tuple[Any, Any]:
        return _slopes(mean, mean + self.shape)

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        return _entropy(y, mean) - (y + self.shape) * np.log1p((y - mean) / (mean + self.shape))

    def saturated_density(self, values: Floats, dispersion: float) -> Any:
        theta = self.shape
        logs = values * np.log1p(theta / values) + theta * np.log1p(values / theta)
        return -np.log(values) - betaln(values, theta) - logs


class Tweedie(_Shaped):
    name, links = "Tweedie", ("log", "identity", "sqrt", "inverse")
    # mgcv's range.
    first_shape, shapes = 1.5, (1.01, 1.99)

    @classmethod
    def fixed(cls, p: float = np.nan, link: str | None = None) -> Self:
        if not 1 < p < 2:
            raise SemifitError(
                "The family needs a power between 1 and 2. To estimate it, write `tw()`."
            )
        return replace(cls.read(link), shape=p)

    @property
    def title(self) -> str:
        return f"Tweedie {self._shape_words('p')}"

    def half_deviances(self, y: Floats, mean: Floats, rest: Floats | None = None) -> Any:
        a, b = 1 - self.shape, 2 - self.shape
        return y**b / (a * b) - mean**a * (y / a - mean / b)

    def saturated_density(self, values: Floats, dispersion: float) -> Any:
        return log_density_at_mean(values, self.shape, dispersion)


LEAST_SQUARES = Gaussian("identity")
VARIANCES: dict[str, type[Family]] = {
    "constant": Gaussian,
    "mu(1-mu)": Binomial,
    "mu": Poisson,
    "mu^2": Gamma,
    "mu^3": InverseGaussian,
}


def quasi(link: str = "identity", variance: str = "constant") -> Family:
    if variance not in VARIANCES:
        raise SemifitError(f"In `quasi`, the variance must be one of {', '.join(VARIANCES)}.")
    return replace(VARIANCES[variance].read(link), quasi=True)


def _slopes(mean: Floats, factor: Floats) -> tuple[Any, Any]:
    """The derivatives of log(mean * factor), where the factor is the mean plus a constant."""
    other = 1 / factor
    return 1 / mean + other, -1 / mean**2 - other**2


def _entropy(y: Floats, mean: Floats) -> Any:
    """y log(y / mean), which is 0 at y = 0."""
    return y * np.log(y / mean + TINY)
