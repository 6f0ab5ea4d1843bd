"""Losses: the score, curvature and link of each family, on statsmodels' families."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.genmod.families import family as families
from statsmodels.genmod.families import links

from semifit.arrays import Bools, Floats
from semifit.errors import DataError, SemifitError, nearest

_LINKS = {
    "identity": links.Identity,
    "log": links.Log,
    "logit": links.Logit,
    "probit": links.Probit,
    "cloglog": links.CLogLog,
    "inverse": links.InversePower,
    "sqrt": links.Sqrt,
}
# The first link is the default.
_FAMILIES = {
    "gaussian": (families.Gaussian, ("identity", "log", "inverse")),
    "binomial": (families.Binomial, ("logit", "probit", "cloglog")),
    "poisson": (families.Poisson, ("log", "identity", "sqrt")),
    "Gamma": (families.Gamma, ("inverse", "log", "identity")),
}
_QUASI = ("quasibinomial", "quasipoisson")
_SPELLING = re.compile(r"""\s*([\w.]+)\s*(?:\(\s*(?:(?:link\s*=\s*)?["']?(\w+)["']?)?\s*\))?\s*""")
# Fitted probabilities and rates stay this far from the edge, so weights stay finite.
_EDGE = 1e-10


@dataclass(frozen=True)
class Family:
    """A family and link under R's names. `quasi` estimates the dispersion of counts."""

    name: str
    link: str
    quasi: bool
    model: Any

    def __str__(self) -> str:
        return f"{'quasi' * self.quasi}{self.name}, {self.link} link"

    @property
    def least_squares(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    @property
    def known_scale(self) -> bool:
        return self.name in ("binomial", "poisson") and not self.quasi

    def support(self, y: Floats) -> tuple[Bools, str]:
        """Which responses the family allows, and the rule in words."""
        if self.name == "binomial":
            return (y >= 0) & (y <= 1), "from 0 to 1 (write counts as `cbind(k, n - k)`)"
        if self.name == "poisson":
            return y >= 0, "0 or more"
        return (y > 0, "above 0") if self.name == "Gamma" else (np.isfinite(y), "finite")

    def binary(self, y: Floats) -> bool:
        """Whether the response is 0 or 1, so that its mean fixes its variance."""
        return self.name == "binomial" and bool(np.isin(y, (0, 1)).all())

    def reproduces(self, y: Floats, predictor: Floats) -> bool:
        """Whether a fit leaves only rounding error, or has separated a binary response."""
        tolerance = 1e-3 if self.binary(y) else 1e-7
        return bool(np.abs(y - self.mean(predictor)).max() < tolerance * y.std())

    def start(self, y: Floats, weights: Floats) -> Floats:
        """A linear predictor to start from: halfway between each response and the mean."""
        centre = np.average(y, weights=weights)
        if self.name == "gaussian" and not self.least_squares:
            if centre == 0 or (centre < 0 and self.link == "log"):
                raise DataError(
                    f"The response has mean {centre:g}, which the {self.link} link rules out."
                )
            y = np.where(y * centre > 0, y, 0)
        return np.asarray(self.model.link((y + centre) / 2))

    def mean(self, predictor: Floats) -> Floats:
        with np.errstate(all="ignore"):
            mean = np.asarray(self.model.link.inverse(predictor))
        return np.clip(mean, _EDGE, 1 - _EDGE) if self.name == "binomial" else mean

    def deviance(self, y: Floats, predictor: Floats, weights: Floats) -> float:
        """Twice the loss; infinite where the mean leaves the family's range."""
        mean = self.mean(predictor)
        if not np.isfinite(mean).all() or (self.name != "gaussian" and mean.min() <= 0):
            return np.inf
        with np.errstate(all="ignore"):
            return float(self.model.deviance(y, mean, var_weights=weights))

    def linearise(self, y: Floats, predictor: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The working residual (y - mu) / mu' and the curvature a mu'^2 / V(mu).

        Their product is the score residual.
        """
        mean = self.mean(predictor)
        if self.name == "poisson":
            mean = np.maximum(mean, _EDGE * y.mean())
        if self.name in ("binomial", "poisson"):
            predictor = self.model.link(mean)
        slope = self.model.link.inverse_deriv(predictor)
        return (y - mean) / slope, weights * slope**2 / self.model.variance(mean)


def as_family(family: Any) -> Family:
    """Read a statsmodels family, or text as R spells it."""
    if isinstance(family, Family):
        return family
    if isinstance(family, type) and issubclass(family, families.Family):
        family = family.__name__
    elif isinstance(family, families.Family):
        link = type(family.link).__name__.lower().replace("_", "").replace("power", "")
        family = f"{type(family).__name__}({link or 'power'})"
    spelled = _SPELLING.fullmatch(family) if isinstance(family, str) else None
    known = {name.lower(): name for name in (*_FAMILIES, *_QUASI)}
    if spelled is None or spelled[1].lower() not in known:
        hint = nearest(str(family), known.values(), cutoff=0.75)
        raise SemifitError(
            f"The family {family!r} is not supported.{hint} "
            f"Use one of {', '.join(known.values())}, as in \"binomial(link='probit')\"."
        )
    written = known[spelled[1].lower()]
    name = written.removeprefix("quasi")
    build, allowed = _FAMILIES[name]
    link = spelled[2] or allowed[0]
    if link not in allowed:
        raise SemifitError(
            f"The {name} family does not take the link {link!r}. Use one of {', '.join(allowed)}."
        )
    with warnings.catch_warnings():
        # statsmodels warns that some of R's links can leave the range; the fit guards against it.
        warnings.simplefilter("ignore")
        return Family(name, link, written in _QUASI, build(link=_LINKS[link]()))
