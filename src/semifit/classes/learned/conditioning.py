"""A hunt beside `ml()` terms, kept to functions with mean zero given their arguments z.

The fit of g(z) always leaves a little. A free hunt would find that, and the projection would miss
it for the same reason as the fit did. So what the hunt sees is centred given z beforehand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.blocks import Block
from semifit.classes.learned.nuisance import Regression, debiased, widest
from semifit.classes.learned.treatment import centred_multiplier, treatment_column
from semifit.classes.splines.covered import learned_sets
from semifit.classes.splines.null import SplineNull
from semifit.classes.splines.terms import LearnedTerm, Term
from semifit.errors import DataError, VacuousError
from semifit.hunters.conditions import Conditions, Strata, permutations
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates
from semifit.summary import listed

_MOST_EXTRA_COLUMNS = 20  # Each costs a learned regression.
_WEIGHT_FLOOR = 1e-8  # Centring divides by the root weights.


@dataclass(frozen=True)
class ConditionedNull(SplineNull):
    """`regressions` are by column. If `arm` is a column, it is the one outside z, and two-valued.

    Every function is then a(z) + (t - E(t | z)) b(z), and the hunt is for b.
    """

    seen: Covariates
    sets: Sequence[tuple[frozenset[int], Term]]
    regressions: dict[int, Regression]
    arm: int | None
    centred_treatment: Floats | None

    @classmethod
    def of(
        cls,
        null: SplineNull,
        seen: Covariates,
        centred_treatment: Floats | None,
        extra: Sequence[Floats],
    ) -> ConditionedNull:
        """The fit gains E(x | z) for each covariate outside z, and for the `extra` columns."""
        sets = learned_sets(null.fit.space)
        fit, known = null.fit, (null.description, seen, sets)
        if (place := widest(fit.space)) is None:
            return cls(fit, *known, {}, None, None)
        (variables, term), frame = sets[0], fit.frame
        outside = np.flatnonzero(~np.isin(seen.variable, list(variables)))
        arm, weights = treatment_column(fit.space, seen, outside), fit.local.curvature
        if centred_treatment is not None:
            return cls(fit, *known, {}, arm, centred_treatment)
        regressions = {int(j): Regression.of(seen.values[j], weights, term, frame) for j in outside}
        if arm is not None and regressions[arm].determined:
            name = frame.covariates[seen.variable[arm]]
            raise DataError(
                f"No overlap: the other covariates all but determine `{name}`, so its two values "
                "cannot be compared among like rows. Keep to rows where both are possible."
            )
        others = [Regression.of(x, weights, term, frame) for x in extra[:_MOST_EXTRA_COLUMNS]]
        fit = debiased(fit, place, [*regressions.values(), *others])
        return cls(fit, *known, regressions, arm, None)

    @property
    def treatment(self) -> int | None:
        return None if self.arm is None else int(self.seen.variable[self.arm])

    def inside(self, blocks: Sequence[Block], task: Task) -> tuple[Task, list[tuple[Floats, Ints]]]:
        """The bends of a smooth are centred given z. Its lines have their means in the fit."""
        task, centred = self.narrow(task)[0] if self.arm is None else task, list(blocks)
        for j, centring in task.centrings.items():
            name = self.fit.frame.covariates[task.covariates.variable[j]]
            for b, block in enumerate(centred):
                if name in block.variables and block.term:
                    lines, bends = np.hsplit(block.columns, [block.n_free])
                    centred[b] = replace(block, columns=np.hstack([lines, centring(bends.T).T]))
        return super().inside(centred, task)

    def narrow(self, task: Task) -> tuple[Task, Floats | None]:
        sets, regressions, multiplier = self.sets, dict(self.regressions), None
        seen, frame = task.covariates, self.fit.frame
        values, variable, strata = seen.values, seen.variable, {}
        kept = np.ones(len(variable), bool)
        weights: Floats = task.root_weights.astype(np.float64) ** 2 + _WEIGHT_FLOOR
        if self.arm is not None:
            arm, kept[self.arm] = variable[self.arm], False
            known = self.centred_treatment
            propensity = regressions[self.arm].expected.clip(0, 1) if known is None else known % 1
            multiplier, weights = centred_multiplier(task, self.arm, propensity, known)
            sets = [(variables - {arm}, term) for variables, term in sets if arm in variables]
            task = replace(
                task,
                root_weights=task.root_weights * multiplier,
                covered=frozenset(each - {arm} for each in task.covered if arm in each),
                allowed=task.allowed and frozenset(e - {arm} for e in task.allowed if arm in e),
            )
            regressions = {}
        for j in np.flatnonzero(kept).tolist():
            own = int(variable[j])
            term = next((term for variables, term in sets if own not in variables), None)
            if term and j not in regressions:
                regressions[j] = Regression.of(values[j], weights, term, frame)
            kept[j] = not (term and regressions[j].determined)
            if term and own in seen.factors:
                assert isinstance(term, LearnedTerm)
                strata[own] = Strata.for_factor(seen.factors[own], term.encoded, weights)
            elif term and kept[j] and np.count_nonzero(variable == own) == 1:
                strata[own] = Strata.near(regressions[j].expected[:, None], weights)
        factors = seen.factors.items()
        varying = {own for own, codes in factors if own not in strata or strata[own].mix(codes)}
        if any(varying.union(variable[kept]) <= variables for variables in task.covered):
            names = listed([frame.covariates[own] for own in set(variable[list(regressions)])])
            raise VacuousError(
                f"Nothing to test: the other covariates determine {names}, or all but do."
            )
        centrings = {j: each.centring(weights) for j, each in regressions.items() if kept[j]}
        # A variable is permuted by its first column's E(x | z), and a large factor by its strata.
        means = {int(variable[j]): regressions[j].expected for j in reversed(centrings)}
        keys = means | {own: each.codes for own, each in strata.items() if own in seen.factors}
        copies = permutations(seen, [variables for variables, _ in sets], keys, task.seed)
        task = replace(task, conditions=Conditions(centrings, strata, *copies))
        return task.among(kept, varying), multiplier
