"""`modifier_test`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.errors import DataError, SemifitError, counted
from semifit.formula.covariates import hunted_covariates
from semifit.formula.frame import ModelFrame
from semifit.formula.syntax import parse, variable
from semifit.formula.values import Factor, as_factor, as_numbers
from semifit.hypotheses.naming import Named, as_names
from semifit.interop.keywords import refusing_others
from semifit.scoretest.plan import Call, Wording, make_plan
from semifit.scoretest.result import GofResult
from semifit.scoretest.run import run_test
from semifit.summary import listed, some_of

# Each half of a split must hold several rows of each arm.
_LEAST_PER_ARM = 10
# A stated propensity is refused when the treated number is this many standard errors from it.
_IMPLAUSIBLE, _ROUNDING = 5.0, 1e-9


@refusing_others()
def modifier_test(
    formula: str,
    data: Any,
    treatment: str,
    variables: Sequence[str] | str | None = None,
    *,
    propensity: Any = None,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    groups: Any = None,
    learner: Any = None,
    hunter: Any = None,
    n_splits: int | None = None,
    calibration: str | None = None,
    aggregate: Any = "mean",
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    **dependence: Any,
) -> GofResult:
    """Test whether a binary treatment's effect depends on some variables, given the others.

    The effect is E(y | treated, z) - E(y | untreated, z), on the scale of the family's link. It is
    causal if the covariates hold all the confounders.

    Parameters
    ----------
    formula : str
        Names the response and the covariates, as in ``"y ~ z1 + z2 + z3"``.
    data : pandas or polars frame
    treatment : str
        A column with two values. The larger, or the later level, is the treated one.
    variables : name or list of names, optional
        The covariates to test, jointly. The default is all: the effect is then constant.
    propensity : number, column name or array, optional
        In a trial, the known chance of treatment, such as 0.5. By default it is estimated.
    family, weights, offset, groups, learner, hunter, n_splits, calibration, aggregate
        As for `gof_test`.
    rng, n_jobs, progress
        As for `gof_test`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, semifit as sf
    >>> rng = np.random.default_rng(0)
    >>> (a, b, noise), t = rng.normal(size=(3, 500)), rng.integers(0, 2, 500)
    >>> data = pd.DataFrame({"a": a, "b": b, "t": t, "y": np.sin(b) + t * a + noise})
    >>> sf.modifier_test("y ~ a + b", data, "t", ["a"], rng=1).pvalue < 0.01
    True
    >>> sf.modifier_test("y ~ a + b", data, "t", ["b"], rng=1).pvalue < 0.05
    False
    """
    plan = make_plan(hunter, n_splits, calibration, aggregate, rng)
    options = {"family": family, "weights": weights, "offset": offset, "learner": learner}
    if not isinstance(treatment, str):
        raise SemifitError(f"`treatment` must be a column's name; got {type(treatment).__name__}.")
    named = Named.read(formula, data, {"groups": groups, **dependence}, **options)
    # `.` leaves out the propensity's column, as it does that of the weights.
    unwritten = isinstance(propensity, str) and propensity not in parse(formula).names()
    reserved = (treatment, propensity if unwritten else None)
    names = [name for name in named.arguments if name not in reserved]
    if not names:
        raise SemifitError("The formula names no covariates that could modify the effect.")
    if variables is not None and treatment in as_names(variables):
        raise SemifitError(f"`{treatment}` is the treatment, so it cannot be in `variables`.")
    if propensity is not None and not isinstance(propensity, Real):
        source = named.stated.source
        source = replace(source, excluded=source.table.argument(propensity, "propensity")[1])
        named = replace(named, stated=replace(named.stated, source=source))
    tested = names if variables is None else named.chosen(variables, names)
    others, t = [name for name in names if name not in tested], variable(treatment).text
    # The treatment is checked first, since a term multiplied by it could fail less clearly.
    arms = _arms(named.null([], [treatment, *names]).frame, treatment)
    terms = [t, *named.any_function(others, by=t), *named.any_function(names)]
    null = named.null(terms, [treatment, *names])
    contrast = f"{treatment} = {arms.levels[1]} against {arms.levels[0]}"
    effect = f"the effect of {contrast} on {null.frame.subject} does not depend on {listed(tested)}"
    wording = Wording(
        title="Debiased score test of effect modification",
        subject="hypothesis",
        finding=f"the effect of {treatment} varies with {some_of(tested)}",
        formula=named.text,
        words=f"Given {listed(others)}, {effect}." if others else f"T{effect[1:]}.",
    )
    centred = None if propensity is None else _centred(null.frame, arms, propensity, treatment)
    return run_test(Call(null, plan, wording, centred_treatment=centred), n_jobs, progress)


def _arms(frame: ModelFrame, treatment: str) -> Factor:
    arms = as_factor(frame.evaluator.column(variable(treatment))).without_unused
    if len(arms.levels) != 2:
        raise DataError(
            f"The treatment `{treatment}` must be binary, but has "
            f"{counted(len(arms.levels), 'value')} ({listed(arms.levels[:6])}"
            f"{', ...' * (len(arms.levels) > 6)}). Keep the rows of two arms."
        )
    if (counts := np.bincount(arms.codes)).min() < _LEAST_PER_ARM:
        raise DataError(
            f"No overlap: `{treatment}` is {arms.levels[counts.argmin()]} in only "
            f"{counted(counts.min(), 'row')}, and each arm needs {_LEAST_PER_ARM}."
        )
    return arms


def _centred(frame: ModelFrame, arms: Factor, propensity: Any, treatment: str) -> Floats:
    """The treatment's indicator less its known mean."""
    if isinstance(propensity, Real):
        chance = np.full(frame.n, float(propensity))
    else:
        given = frame.source.table.argument(propensity, "propensity")[0]
        chance = as_numbers(given, "propensity")[frame.rows]
    if bad := np.count_nonzero(~((chance > 0) & (chance < 1))):
        raise DataError(
            f"No overlap: `propensity` must lie strictly between 0 and 1, and does not in "
            f"{counted(bad, 'row')}."
        )
    centred = np.asarray(arms.codes - chance)
    seen = hunted_covariates(frame)
    for contrast in (np.ones(frame.n), chance - chance.mean(), *seen.ranks[seen.variable > 0]):
        terms = contrast * centred
        error = np.sqrt(frame.dependence.variance(terms[None]))
        if abs(terms.sum()) > _IMPLAUSIBLE * error + _ROUNDING:
            raise DataError(
                f"`propensity` does not match the data. It must be the chance that `{treatment}` "
                f"is {arms.levels[1]} given the covariates; overall it is in "
                f"{arms.codes.mean():.0%} of the rows."
            )
    return centred
