"""What a fit minimises: families with their links, the quantile's loss and other convex ones."""

from collections.abc import Callable

from semifit.losses import families
from semifit.losses.base import Loss
from semifit.losses.convex import Convex
from semifit.losses.families import LEAST_SQUARES
from semifit.losses.family import Family
from semifit.losses.objective import Objective
from semifit.losses.quantile import Quantile

__all__ = ["KINDS", "LEAST_SQUARES", "Convex", "Family", "Loss", "Objective"]

# Each R function that `family=` may call. The parameters of what builds the loss are R's.
KINDS: dict[str, Callable[..., Loss]] = {
    "gaussian": families.Gaussian.read,
    "binomial": families.Binomial.read,
    "poisson": families.Poisson.read,
    "Gamma": families.Gamma.read,
    "inverse.gaussian": families.InverseGaussian.read,
    "quasibinomial": lambda link=None: families.Binomial.read(link).dispersed(),
    "quasipoisson": lambda link=None: families.Poisson.read(link).dispersed(),
    "quasi": families.quasi,
    "nb": families.NegativeBinomial.fixed_or_estimated,
    "negbin": families.NegativeBinomial.fixed,
    "negative.binomial": families.NegativeBinomial.fixed,
    "Tweedie": families.Tweedie.fixed,
    "tw": families.Tweedie.fixed_or_estimated,
    "quantile": Quantile,
}
