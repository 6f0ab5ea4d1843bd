"""A hunt beside `ml()` terms, kept to functions with mean zero given their arguments z.

The fit of g(z) always leaves a little. A free hunt would find that, and the projection would miss
it for the same reason as the fit did. So what the hunt sees is centred given z beforehand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints, number_rows, sums_by
from semifit.classes.blocks import Block
from semifit.classes.learned.nuisance import Regression, debiased, widest
from semifit.classes.splines.covered import learned_sets, spans
from semifit.classes.splines.null import SplineNull, projection_penalty
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import LearnedTerm, Term
from semifit.errors import DataError, VacuousError
from semifit.hunters.task import Centring, Conditions, Strata, Task
from semifit.learners.covariates import Covariates, polynomials
from semifit.solvers.projector import DenseProjector
from semifit.streams import stream
from semifit.summary import listed

# A variable is permuted among this many rows with about the same E(x | z).
_NEIGHBOURS = 12
_MOST_EXTRA_COLUMNS = 20
# A large factor counts as a function of z if under this share of rows differ from their stratum.
_LEAST_MIXED = 0.08

type Sets = Sequence[tuple[frozenset[int], Term]]


@dataclass(frozen=True)
class ConditionedNull(SplineNull):
    """`regressions` are by column. If `arm` is a column, it is the one outside z, and two-valued.

    Every function is then a(z) + (t - E(t | z)) b(z), and the hunt is for b.
    """

    seen: Covariates
    sets: Sets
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
        fit, known = null.fit, (null.description, seen)
        sets, place, frame = learned_sets(fit.space), widest(fit.space), fit.frame
        if place is None:
            return cls(fit, *known, sets, {}, None, None)
        outside = np.flatnonzero(~np.isin(seen.variable, list(sets[0][0])))
        arm = _arm(fit.space, seen, outside)
        weights, term = fit.local.curvature, sets[0][1]
        if centred_treatment is not None:
            return cls(fit, *known, sets, {}, arm, centred_treatment)
        regressions = {int(j): Regression.of(seen.values[j], weights, term, frame) for j in outside}
        if arm is not None and regressions[arm].determined:
            name = frame.covariates[seen.variable[arm]]
            raise DataError(
                f"No overlap: the other covariates all but determine `{name}`, so its two values "
                "cannot be compared among like rows. Keep to rows where both are possible."
            )
        others = [Regression.of(x, weights, term, frame) for x in extra[:_MOST_EXTRA_COLUMNS]]
        fit = debiased(fit, place, [*regressions.values(), *others])
        return cls(fit, *known, sets, regressions, arm, None)

    @property
    def treatment(self) -> int | None:
        return None if self.arm is None else int(self.seen.variable[self.arm])

    def inside(self, blocks: Sequence[Block], task: Task) -> tuple[Task, list[tuple[Floats, Ints]]]:
        """The bends of a smooth are centred given z. Its lines have their means in the fit."""
        task, centred = self.narrow(task)[0] if self.arm is None else task, list(blocks)
        for j, centring in task.conditions.centrings.items() if task.conditions else ():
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
        weights: Floats = task.root_weights.astype(np.float64) ** 2 + 1e-8
        if self.arm is not None:
            arm, kept[self.arm] = variable[self.arm], False
            multiplier, weights = self._multiplier(task)
            sets = [(variables - {arm}, term) for variables, term in sets if arm in variables]
            task = replace(
                task,
                root_weights=task.root_weights * multiplier,
                covered=frozenset(each - {arm} for each in task.covered if arm in each),
                allowed=task.allowed and frozenset(e - {arm} for e in task.allowed if arm in e),
            )
            regressions = {}
        for j in np.flatnonzero(kept).tolist():
            term = next((term for variables, term in sets if variable[j] not in variables), None)
            if term and j not in regressions:
                regressions[j] = Regression.of(values[j], weights, term, frame)
            kept[j] = not (term and regressions[j].determined)
            if term and variable[j] in seen.factors:
                strata[int(variable[j])] = _level_strata(seen.factors[variable[j]], term, weights)
            elif term and kept[j] and np.count_nonzero(variable == variable[j]) == 1:
                strata[int(variable[j])] = Strata.near(regressions[j].expected[:, None], weights)
        varying = {own for own, codes in seen.factors.items() if _varies(codes, strata.get(own))}
        if any(varying.union(variable[kept]) <= variables for variables in task.covered):
            names = listed([frame.covariates[o] for o in set(variable[list(regressions)])])
            raise VacuousError(
                f"Nothing to test: the other covariates determine {names}, or all but do."
            )
        centrings = {j: _centring(each, weights) for j, each in regressions.items() if kept[j]}
        conditions = Conditions(centrings, strata, *_permutations(task, sets, centrings, strata))
        return replace(task, conditions=conditions).among(kept, varying), multiplier

    def _multiplier(self, task: Task) -> tuple[Floats, Floats]:
        """t less its mean given z under the test's weights w, and the information in each row.

        The information is about E(w (t - its mean)^2 | z). It must not depend on a row's own arm.
        """
        assert self.arm is not None
        weights = task.root_weights.astype(np.float64) ** 2 + 1e-6
        treated = task.covariates.values[self.arm].astype(np.intp)
        # w is about trend(z) times a level for each arm.
        levels = np.bincount(treated, np.log(weights)) / np.bincount(treated)
        logs = np.log(weights) - levels[treated]
        u = np.delete(task.covariates.ranks, self.arm, axis=0)
        basis = polynomials(u, np.ones(len(logs)), 2).reshape(-1, len(logs)).astype(np.float64)
        ridge = DenseProjector.of(basis.T, np.ones(len(logs)), np.full(len(basis), len(basis) / 2))
        trend = np.exp(logs - ridge.residuals(logs[None])[0])
        if self.centred_treatment is None:
            chance = self.regressions[self.arm].expected.clip(0, 1)
            left = treated - chance
            trend /= (1 - chance) / np.exp(levels[0]) + chance / np.exp(levels[1])
        else:
            # Dividing by w leaves the mean exactly zero, whatever the trend.
            chance = self.centred_treatment % 1
            left = self.centred_treatment * trend / weights
        multiplier = left / np.sqrt(np.mean(weights * left**2))
        return multiplier.astype(np.float32), chance * (1 - chance) * trend + 1e-8 * trend.mean()


def _arm(space: Space, seen: Covariates, outside: Ints) -> int | None:
    if len(outside) != 1 or seen.variable[outside[0]] in seen.factors:
        return None
    if len(np.unique(x := seen.values[outside[0]])) != 2:
        return None
    free = space.design.unpenalised.matrix
    return int(outside[0]) if spans(free, number_rows([x], len(x))) else None


def _centring(regression: Regression, weights: Floats) -> Centring:
    """Other functions of x follow E(x | z) too, so its powers join the regression's own basis."""
    fit, expected = regression.fit, regression.expected
    root = np.sqrt(weights / weights.mean())
    ranks = Covariates(np.round(expected, 9)[None], np.zeros(1, np.intp)).ranks
    powers = polynomials(ranks, weights, int(np.clip(len(root) // 40, 2, 8)))[0]
    size = np.sqrt(fit.local.curvature.mean())
    matrix = np.column_stack([fit.space.design.matrix, expected - expected.mean(), powers.T])
    penalty = np.append(projection_penalty(fit), np.zeros(1 + len(powers)))
    return Centring(DenseProjector.of(matrix, size * root, penalty), root, expected)


def _level_strata(codes: Ints, term: Term, weights: Floats) -> Strata:
    """Rows that are near in z, each column of which counts as much as it tells the levels apart."""
    assert isinstance(term, LearnedTerm)
    z, counts = term.encoded, np.bincount(codes)
    between = sums_by(z.T, codes) ** 2 @ (1 / counts)
    share = (between - len(counts)) / (len(codes) - len(counts) + 1)
    return Strata.near(np.column_stack([z * (share.clip(0) + 1e-3), 0 * codes]), weights)


def _varies(codes: Ints, strata: Strata | None) -> bool:
    """Whether a large factor varies among rows with about the same z."""
    if strata is None:
        return True
    first = codes[np.unique(strata.codes, return_index=True)[1]]
    return bool(np.mean(codes != first[strata.codes]) > _LEAST_MIXED)


def _permutations(
    task: Task, sets: Sets, centrings: dict[int, Centring], strata: dict[int, Strata]
) -> tuple[Ints, Floats]:
    """Copies of the rows in which what lies outside a set comes from a similar row.

    One set gets two copies. Two sets get each one's copy and their joint one, with opposite signs.
    """
    seen, rng = task.covariates, stream(task.seed, "twins")
    columns, n = max(seen.variables) + 1, len(task.root_weights)

    def shuffled(sources: Ints, variables: frozenset[int]) -> Ints:
        sources = sources.copy()
        for variable in sorted(seen.variables - variables):
            own = (centrings[j].expected for j in centrings if seen.variable[j] == variable)
            known = strata[variable].codes if variable in seen.factors else next(own, np.zeros(n))
            order = np.lexsort(np.array([rng.random(n), known.round(9)]))
            mixed = order[np.argsort(np.arange(n) // _NEIGHBOURS + rng.random(n))]
            sources[variable, mixed] = sources[variable, np.roll(mixed, 1)]
        return sources

    same = np.tile(np.arange(n, dtype=np.int32), (columns, 1))
    if not sets:
        return np.empty((0, columns, n), np.int32), np.empty(0)
    first = shuffled(same, sets[0][0])
    if len(sets) == 1:
        return np.array([first, shuffled(same, sets[0][0])]), np.array([-0.5, -0.5])
    second = sets[1][0]
    return np.array([first, shuffled(same, second), shuffled(first, second)]), np.array([-1, -1, 1])
