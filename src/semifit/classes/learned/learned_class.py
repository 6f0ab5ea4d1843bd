"""The function class of a formula with `ml()` terms, whose bases are learned for each target."""

from dataclasses import replace
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.compiled import CompiledClass
from semifit.classes.fit import Fit
from semifit.classes.gam.fit import GamFit
from semifit.classes.gam.sandwich import Sandwich, robust_covariance
from semifit.classes.learned.conditioning import ConditionedNull
from semifit.classes.learned.learning import learn
from semifit.classes.learned.nuisance import with_debiased_coefficients
from semifit.classes.null import Addition
from semifit.classes.splines.covered import learned_sets
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.growth import fit_and_grow
from semifit.classes.splines.null import SplineNull
from semifit.classes.splines.space import Space
from semifit.classes.splines.spline_class import SplineClass
from semifit.classes.splines.terms import Term
from semifit.formula.frame import ModelFrame
from semifit.learners.covariates import Covariates
from semifit.losses import Objective

# A row that is fitted all but exactly would be moved without bound by leaving it out.
_MOST_LEVERAGE = 0.9


class LearnedClass(SplineClass):
    @classmethod
    def accepts(cls, frame: ModelFrame, model: Any) -> bool:
        return frame.learned

    def beyond(self, null: CompiledClass) -> Addition:
        """The hunt is free if new `ml()` terms hold all that is added."""
        added, position = super().beyond(null).blocks, self.frame.covariates.index
        new = [block.term for block in added]
        sets = {each for each, term in learned_sets(self.space) if any(term is t for t in new)}
        wanted = ({position(name) for name in block.variables} for block in added)
        if not sets or not all(any(each <= other for other in sets) for each in wanted):
            return Addition(added)
        return Addition(added, frozenset(each for each in sets if not any(each < s for s in sets)))

    def fit_null(
        self, seen: Covariates, addition: Addition, treatment: Floats | None
    ) -> SplineNull:
        extra = [x for block in addition.spanned for x in block.columns[:, : block.n_free].T]
        null = super().fit_null(seen, addition, treatment)
        return ConditionedNull.of(null, seen, treatment, extra)

    def _index(self, fit: Fit) -> Floats:
        """Each row's predictor without its own response, which would otherwise move its weight."""
        leverage = np.minimum(fit.leverages, _MOST_LEVERAGE)
        return np.asarray(fit.local.predictor - leverage / (1 - leverage) * fit.local.residual)

    def _first_fit(self, space: Space, objective: Objective) -> SplineFit:
        fit = learn(space, objective)
        return fit_and_grow(fit.space, objective, fit) if self.open else fit

    def _terms_for(self, objective: Objective, rows: Ints) -> tuple[Term, ...]:
        return learn(self.space, objective.on_all_rows(rows, self.nobs)).space.terms

    def _debiased(self, space: Space, objective: Objective) -> tuple[SplineFit, frozenset[str]]:
        return with_debiased_coefficients(learn(space, objective))

    def _fit(self, objective: Objective, rows: Ints, method: str) -> GamFit:
        first, undetermined = self._debiased(self.space, objective.on_all_rows(rows, self.nobs))
        fit = self.engine.fit(self._space_on(first.space.terms, rows), objective, rows, method)
        sandwich = Sandwich(robust_covariance(fit), undetermined=undetermined)
        return replace(GamFit.of(fit, method, self.engine), sandwich=sandwich)
