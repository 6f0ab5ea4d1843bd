"""Regressions of other variables on an `ml()` term's arguments, which debias its fit.

A flexible fit of g(z) misses a little. That miss biases whatever else depends on z, unless the
term also holds E(x | z), which leaves only the product of two misses.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from semifit.arrays import Floats
from semifit.bases.basis import SumBasis
from semifit.bases.marginal import Marginal
from semifit.classes.learned.learning import contribution, extended, learn
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.null import projection_penalty
from semifit.classes.splines.space import Space, build_space
from semifit.classes.splines.terms import LearnedTerm, Term
from semifit.formula.columns import Parametric
from semifit.formula.frame import ModelFrame
from semifit.hunters.conditions import DECIMALS, Centring
from semifit.learners.covariates import Covariates, polynomials
from semifit.losses import LEAST_SQUARES, Family, Objective
from semifit.losses.families import Binomial
from semifit.solvers.projector import DenseProjector

# A two-valued variable is regressed on the logit scale if each value has this many rows.
_LEAST_PER_VALUE = 10
# With less than this share of its variance left, a variable counts as a function of z.
_DETERMINED = {"gaussian": 0.002, "binomial": 0.08}
_LEAST_RANGE = 1e-6  # An E(x | z) that varies less is the constant, which the term has.
# Centring takes a power of E(x | z) for this many rows, within these limits.
_ROWS_PER_POWER, _POWERS = 40, (2, 8)


@dataclass(frozen=True)
class Regression:
    """E(x | z) under some weights, with x scaled to run from 0 to 1."""

    fit: SplineFit

    @classmethod
    def of(cls, x: Floats, weights: Floats, term: Term, frame: ModelFrame) -> Regression:
        x = (x - x.min()) / (np.ptp(x) or 1.0)
        counts = np.count_nonzero(x == 0), np.count_nonzero(x == 1)
        objective = replace(Objective.plain(LEAST_SQUARES, x, weights), dependence=frame.dependence)
        if sum(counts) == len(x) and min(counts) >= _LEAST_PER_VALUE:
            dispersion = float(weights @ weights / weights.sum())
            objective = replace(objective, family=Binomial("logit"), dispersion=dispersion)
        alone = LearnedTerm.linear(replace(term.smooth, by=None), term.x, np.ones((len(x), 1)))
        space = build_space(replace(frame, parametric=Parametric(())), [alone])
        return cls(learn(space, objective))

    @property
    def expected(self) -> Floats:
        return self.fit.local.mean

    @property
    def determined(self) -> bool:
        """Whether z leaves next to nothing of x."""
        x, weights = self.fit.objective.y, self.fit.objective.weights
        whole = weights @ (x - np.average(x, weights=weights)) ** 2
        left = weights @ (x - self.expected) ** 2
        return bool(left <= _DETERMINED[self.fit.objective.family.name] * whole)

    def part(self) -> tuple[Marginal, Floats]:
        """E(x | z) as one unpenalised column."""
        (term,) = self.fit.space.terms
        assert isinstance(term, LearnedTerm)
        mean = partial(_mean, term.basis, contribution(self.fit, term), self.fit.objective.family)
        return Marginal(mean, np.ones((1, 1)), np.zeros(1), 1, False), self.expected[:, None]

    def centring(self, weights: Floats) -> Centring:
        """Other functions of x follow E(x | z) too, so its powers join the regression's basis."""
        fit, expected, root = self.fit, self.expected, np.sqrt(weights / weights.mean())
        ranks = Covariates(expected.round(DECIMALS)[None], np.zeros(1, np.intp)).ranks
        degree = int(np.clip(len(root) // _ROWS_PER_POWER, *_POWERS))
        powers = polynomials(ranks, weights, degree)[0]
        size = np.sqrt(fit.local.curvature.mean())
        matrix = np.column_stack([fit.space.design.matrix, expected - expected.mean(), powers.T])
        penalty = np.append(projection_penalty(fit), np.zeros(1 + len(powers)))
        return Centring(DenseProjector.of(matrix, size * root, penalty), root)


def _mean(basis: SumBasis, coefficients: Floats, family: Family, z: Floats, unit: Floats) -> Floats:
    return family.mean((basis.on_encoded(z) - basis.centre) @ coefficients)[:, None] @ unit


def widest(space: Space) -> int | None:
    """The place of the `ml()` term with the most arguments and no multiplier."""
    places = [j for j, t in enumerate(space.terms) if t.smooth.learned and not t.smooth.by]
    return max(places, key=lambda j: space.terms[j].x.shape[1], default=None)


def with_debiased_coefficients(fit: SplineFit) -> tuple[SplineFit, frozenset[str]]:
    """The fit whose `ml()` terms also hold each parametric column's mean given their arguments.

    With it come the columns that some term determines, whose coefficients mean nothing.
    """
    frame, weights, undetermined = fit.frame, fit.local.curvature, set()
    names, columns = frame.parametric.names, frame.parametric.matrix(frame.evaluator).T
    for place, term in enumerate(fit.space.terms):
        if term.smooth.learned and not term.smooth.by:
            regressions = {
                name: Regression.of(column, weights, term, frame)
                for name, column in zip(names, columns, strict=True)
                if np.ptp(column[weights > 0]) > 0
            }
            undetermined |= {name for name, each in regressions.items() if each.determined}
            fit = debiased(fit, place, list(regressions.values()))
    return fit, frozenset(undetermined)


def debiased(fit: SplineFit, place: int, regressions: list[Regression]) -> SplineFit:
    """The fit with each regression as a column of the term at `place`."""
    varying = (each for each in regressions if np.ptp(each.expected) > _LEAST_RANGE)
    parts = [each.part() for each in varying if not each.determined]
    return extended(fit, place, parts) if parts else fit
