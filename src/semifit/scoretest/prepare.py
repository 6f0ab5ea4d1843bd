"""Before any split: check the data, fit the null and set up the hunter."""

from dataclasses import replace

import numpy as np

from semifit.classes import Addition, CompiledClass, Null
from semifit.classes.influence import bounded_influence
from semifit.copies import warn_of_copies
from semifit.errors import DataError, VacuousError, counted
from semifit.formula.covariates import hunted_covariates
from semifit.formula.frame import ModelFrame
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates
from semifit.scoretest.explain import Explanation, explain
from semifit.scoretest.plan import Call
from semifit.scoretest.replicates import Splitter
from semifit.scoretest.result import Hypothesis
from semifit.scoretest.search import open_search, span_search
from semifit.scoretest.working import Working

# With fewer rows, rows beyond the coefficients or independent units, a half cannot be tested.
_LEAST_ROWS, _LEAST_SPARE_ROWS, _LEAST_UNITS = 20, 10, 10
# The summary counts the rows that keep less than this share of their weight.
_WEIGHTED_DOWN = 0.5


def prepare(call: Call) -> tuple[Hypothesis, Splitter, Explanation]:
    frame = replace(call.null.frame, seed=call.plan.seed)
    seen = hunted_covariates(frame)
    factor = bounded_influence(frame, seen)
    frame = replace(frame, weights=frame.weights * factor)
    model, larger = call.null.opened(frame), call.alternative
    _check_size(model)
    addition = larger.opened(larger.frame).beyond(model) if larger else Addition()
    if not larger and model.holds_everything(seen):
        raise _vacuous(call)
    if frame.dependence.independent:
        cure = "Drop them, or mark them with `groups=`."
        warn_of_copies([frame.response.y], cure, given=[*seen.columns, frame.offset])

    covered, null = model.covered, model.fit_null(seen, addition, call.centred_treatment)
    working = Working(null.residuals, null.root_weights, null.projector(), frame.dependence)
    task = replace(_task(frame, seen, null, working), covered=covered, allowed=addition.allowed)
    if addition.spanned:
        search = span_search(task, addition.spanned, null, frame)
    else:
        search = open_search(task, call.plan, null, frame)
    wording = call.wording
    hypothesis = Hypothesis(
        **vars(replace(null.description, words=wording.words or null.description.words)),
        formula=wording.formula or model.formula,
        covariates=frame.covariates,
        dates=frame.dates,
        usage=frame.usage,
        n_downweighted=int(np.count_nonzero(factor < _WEIGHTED_DOWN)),
        hunter=search.name,
        wording=wording,
    )
    explanation = explain(search, working.residuals, null.fit.local.noise)
    return hypothesis, Splitter(working, search.hunter, call.plan.seed), explanation


def _task(frame: ModelFrame, seen: Covariates, null: Null, working: Working) -> Task:
    local = null.fit.local
    index = local.predictor - frame.offset
    usable = set(frame.predictors) <= set(frame.covariates) and local.varies(index)
    spread = np.abs(local.residual) * np.sqrt(local.curvature * frame.weights / local.weights)
    return Task(
        covariates=seen,
        root_weights=working.root_weights,
        index=index / local.noise if usable else None,
        spread=spread / spread.mean(),
        correlation=frame.dependence.correlation(working.residuals),
        projector=working.projector,
        covered=frozenset(),
        seed=frame.seed,
    )


def _check_size(model: CompiledClass) -> None:
    frame, needed = model.frame, max(_LEAST_ROWS, model.n_free + _LEAST_SPARE_ROWS)
    if frame.n < needed:
        dropped = f" ({frame.n_missing:,} more have {frame.incomplete})" if frame.n_missing else ""
        raise DataError(
            f"Too few rows: there are {frame.n:,}{dropped}, and testing a model with "
            f"{counted(model.n_free, 'unpenalised coefficient')} needs at least {needed:,}."
        )
    frame.dependence.require(_LEAST_UNITS, frame.dependence.way_out)


def _vacuous(call: Call) -> VacuousError:
    if call.wording.subject != "model":
        return VacuousError(
            "Nothing to test: the variables are constant, or the others determine them."
        )
    return VacuousError(
        "Nothing to test: the model already holds every function of its covariates "
        f"({', '.join(call.null.frame.covariates) or 'it has none'}). To look for effects of other "
        "variables, name them all in `covariates=`."
    )
