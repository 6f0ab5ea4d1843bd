"""`variable_test`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from semifit.errors import SemifitError, VacuousError, warn
from semifit.hypotheses.naming import Named
from semifit.interop.keywords import refusing_others
from semifit.resampling.progress import progress_of
from semifit.scoretest.plan import Call, Plan, Wording, make_plan
from semifit.scoretest.run import run_test
from semifit.summary import listed, some_of

# A table draws up to this many replicates for each variable in it, so that Holm's test can reject.
_REPLICATES_PER_VARIABLE = 60


@refusing_others()
def variable_test(
    formula: str,
    data: Any,
    variables: Sequence[str] | str | None = None,
    *,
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
) -> Any:
    """Test whether some variables matter given the others: E(y | x, z) = E(y | z).

    No form is assumed, for the variables tested or for the others.

    Parameters
    ----------
    formula : str
        Names the response and all the covariates, as in ``"y ~ x + z1 + z2"``. Write
        ``factor(g)`` for categories that are coded as numbers.
    data : pandas or polars frame
    variables : name or list of names, optional
        Those to test, jointly. Without it, each covariate is tested in turn.
    family, weights, offset, groups, learner, hunter, n_splits, calibration, aggregate
        As for `gof_test`.
    rng, n_jobs, progress
        As for `gof_test`.

    Returns
    -------
    GofResult or DataFrame
        Without `variables`, a row for each covariate, with its `statistic`, `pvalue`,
        `pvalue_holm`, and the share of the residual variation that it `explained`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, semifit as sf
    >>> z, e, noise = np.random.default_rng(0).normal(size=(3, 400))
    >>> data = pd.DataFrame({"x": z**2 + e, "z": z, "y": np.cos(z) + noise / 2})
    >>> table = sf.variable_test("y ~ x + z", data, rng=1)
    >>> (table.pvalue_holm < 0.05).to_dict()
    {'x': False, 'z': True}
    """
    plan = make_plan(hunter, n_splits, calibration, aggregate, rng)
    options = {"family": family, "weights": weights, "offset": offset, "learner": learner}
    named = Named.read(formula, data, {"groups": groups, **dependence}, **options)
    names = list(named.arguments)
    if not names:
        raise SemifitError("The formula names no covariates, so there is nothing to test.")
    if variables is not None:
        return run_test(_call(named, named.chosen(variables, names), plan), n_jobs, progress)
    more = _REPLICATES_PER_VARIABLE * len(names) - plan.n_replicates
    plan = replace(plan, batches=plan.batches + plan.batches[-1:] * -(-more // plan.batches[-1]))
    columns = ["statistic", "pvalue", "pvalue_holm", "explained"]
    table = pd.DataFrame(np.nan, pd.Index(names, name="variable"), columns)
    with progress_of(progress, len(names)) as shown:
        for name in names:
            try:
                result = run_test(_call(named, [name], plan), n_jobs, shown)
            except VacuousError:
                continue
            table.loc[name] = result.statistic, result.pvalue, np.nan, result.explained
    if untested := table.index[table.pvalue.isna()].tolist():
        message = f"Not tested, as constant or determined by the others: {listed(untested)}."
        warn(message)
    if len(tested := table.pvalue.dropna()):
        # It is slow to import.
        from statsmodels.stats.multitest import multipletests

        table.loc[tested.index, "pvalue_holm"] = multipletests(tested.to_numpy(), method="holm")[1]
    return table


def _call(named: Named, tested: Sequence[str], plan: Plan) -> Call:
    others = [name for name in named.arguments if name not in tested]
    null = named.null(named.any_function(others), list(named.arguments))
    given = f"Given {listed(others)}, " if others else ""
    claim = f"{null.frame.subject} does not depend on {listed(tested)}."
    wording = Wording(
        title="Debiased score test of variable significance",
        subject="hypothesis",
        finding=f"the response is better predicted with {some_of(tested)}",
        formula=named.text,
        words=given + claim if given else claim[0].upper() + claim[1:],
    )
    return Call(null, plan, wording)
