"""The test that every hypothesis goes through: fit the null, split, calibrate."""

from dataclasses import replace

import numpy as np

from semifit.arrays import Floats
from semifit.classes.influence import bounded_influence
from semifit.classes.learned.conditioning import Conditioning
from semifit.classes.nesting import added_terms
from semifit.classes.null_fit import fit_null, fitted_by
from semifit.classes.splines.coverage import covered_sets, holds_everything
from semifit.classes.splines.growth import starting_space
from semifit.errors import VacuousError
from semifit.formula.covariates import hunted_covariates
from semifit.resampling.engine import Verdict, aggregate, alone
from semifit.resampling.options import share_of, subsample_size
from semifit.resampling.progress import Progress
from semifit.resampling.subsampling import calibrate, subsampled
from semifit.resampling.workers import Load, Workers, workers
from semifit.scoretest.checks import check_size, warn_of_repeats
from semifit.scoretest.explain import Explanation, explain
from semifit.scoretest.hypothesis import Hypothesis, describe
from semifit.scoretest.plan import Call, Plan
from semifit.scoretest.replicates import Splitter
from semifit.scoretest.result import GofResult, build_result
from semifit.scoretest.search import allowed_sets, open_search, span_search
from semifit.scoretest.working import hunting_task, standardise
from semifit.threads import one_blas_thread


def run_test(call: Call, n_jobs: int | None, progress: Progress | bool | None) -> GofResult:
    plan = call.plan
    with one_blas_thread():
        hypothesis, splitter, explanation = _prepare(call)
    load = Load(plan.n_splits, plan.batches, plan.replicate_splits)
    # R runs only on the thread that started it.
    with workers(splitter, 1 if plan.in_r else n_jobs, progress, load) as pool:
        if plan.n_splits == 1:
            shown = [next(splitter.outcomes(0))]
            observed, correlations = shown[0].statistics[None], shown[0].correlations
            verdict = alone(observed, plan.rule)
        else:
            observed, correlations, concentrations = splitter.observed(plan.n_splits, pool)
            typical = np.abs(observed.mean(axis=1) - observed.mean()).argmin()
            shown = list(splitter.outcomes(int(typical)))
            verdict = _calibrate(observed, concentrations, plan, pool)
    explained = max(float(correlations.mean()), 0.0) ** 2
    return build_result(hypothesis, call, observed, verdict, shown, explained, explanation)


def _prepare(call: Call) -> tuple[Hypothesis, Splitter, Explanation]:
    """Check the data, fit the null and set up the hunter."""
    frame = replace(call.null.frame, seed=call.plan.seed)
    seen = hunted_covariates(frame)
    factor = bounded_influence(frame, seen)
    frame = replace(frame, weights=frame.weights * factor)
    space = starting_space(frame)
    check_size(space)
    covered = covered_sets(space)
    added, allowed = [], None
    if call.alternative:
        added = added_terms(space, larger := starting_space(call.alternative.frame))
        allowed = allowed_sets(added, larger)
    if not added and holds_everything(space, seen, covered):
        if call.wording.subject != "model":
            raise VacuousError(
                "Nothing to test: the variables are constant, or the others determine them."
            )
        raise VacuousError(
            "Nothing to test: the model already holds every function of its covariates "
            f"({', '.join(frame.covariates) or 'it has none'}). To look for effects of other "
            "variables, name them all in `covariates=`."
        )
    warn_of_repeats(frame, seen)
    grown = fit_null(space, seen, call.own)
    fit, conditioning = fitted_by(call.null.engine, grown), None
    in_span = bool(added) and allowed is None
    if frame.learned:
        extra = [x for piece in added if in_span for x in piece.columns[:, : piece.n_free].T]
        conditioning = Conditioning.of(fit, seen, call.centred_treatment, extra)
        fit = conditioning.fit
    null = standardise(fit)
    if call.own:
        null = replace(null, smoother=call.own.smoother(null.scale))
    task = replace(hunting_task(fit, null, seen, covered), allowed=allowed)
    if in_span:
        search = span_search(task, added, fit, conditioning)
    else:
        search = open_search(task, call.plan, fit, conditioning)
    hypothesis = describe(grown, call.wording, search.name, int(np.count_nonzero(factor < 0.5)))
    explanation = explain(search, null.residuals, fit.noise)
    return hypothesis, Splitter(null, search.hunter, call.plan.seed), explanation


def _calibrate(observed: Floats, concentrations: Floats, plan: Plan, pool: Workers) -> Verdict:
    splitter: Splitter = pool.shared
    if plan.calibration == "subsample":
        size = subsample_size(plan.subsample_size, splitter.units, 2, share_of(splitter.units, 2))
        splitter.check_subsamples(size)
        batches = subsampled(pool, size, plan.replicate_splits, plan.batches, splitter.seed)
        return calibrate(observed, batches, plan.n_replicates, plan.rule, splitter.seed)
    if plan.built_in and (thinned := splitter.thinned(concentrations)):
        splitter, pool = thinned, pool.carrying(thinned)
    batches = splitter.flipped(plan.replicate_splits, plan.batches, pool)
    # The observed statistics have mean 0 in the limit, so a reference below it is not trusted.
    return aggregate(
        observed,
        batches,
        plan.n_replicates,
        plan.rule,
        lambda drawn: drawn - drawn.mean().clip(max=0),
    )
