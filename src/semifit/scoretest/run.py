"""The test that every hypothesis goes through: fit the null, split, calibrate."""

import numpy as np

from semifit.arrays import Floats
from semifit.resampling.engine import Verdict, aggregate, alone
from semifit.resampling.options import share_of, subsample_size
from semifit.resampling.progress import Progress
from semifit.resampling.subsampling import calibrate, subsampled
from semifit.resampling.workers import Load, Workers, workers
from semifit.scoretest.plan import Call, Plan
from semifit.scoretest.prepare import prepare
from semifit.scoretest.replicates import Splitter
from semifit.scoretest.result import GofResult, build_result
from semifit.threads import one_blas_thread


def run_test(call: Call, n_jobs: int | None, progress: Progress | bool | None) -> GofResult:
    plan = call.plan
    with one_blas_thread():
        hypothesis, splitter, explanation = prepare(call)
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
        observed, batches, plan.n_replicates, plan.rule, lambda t: t - t.mean().clip(max=0)
    )
