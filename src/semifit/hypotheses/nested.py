"""`compare_models`."""

from dataclasses import replace
from typing import Any

import numpy as np

from semifit.classes import CompiledClass
from semifit.errors import DataError, SemifitError
from semifit.formula.frame import ModelFrame
from semifit.formula.terms import expand
from semifit.formula.values import Factor, by_appearance
from semifit.interop.keywords import refusing_others
from semifit.models import Stated, formula_of, is_written, read_model
from semifit.scoretest.plan import Call, Wording, make_plan
from semifit.scoretest.result import GofResult
from semifit.scoretest.run import run_test

# Two libraries' values of one column agree to this share of their size.
_ROUNDING = 1e-9


@refusing_others()
def compare_models(
    null: Any,
    alternative: Any,
    data: Any = None,
    *,
    family: Any = None,
    weights: Any = None,
    offset: Any = None,
    groups: Any = None,
    learner: Any = None,
    n_splits: int | None = None,
    calibration: str | None = None,
    aggregate: Any = "mean",
    rng: Any = None,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    **dependence: Any,
) -> GofResult:
    """Test a model against a larger one, by hunting only among what the larger one adds.

    Unlike an F or likelihood ratio test, it assumes nothing of the errors' variance, and holds its
    level when smoothness is estimated.

    Parameters
    ----------
    null, alternative : str, function class or fit
        As `model` in `gof_test`. Every function in `null` must lie in `alternative`, however they
        are written: ``x`` is inside ``poly(x, 2)``, ``s(x)`` and ``ml(x, z)``. A class of your own
        can only be the null.
    data : pandas or polars frame
        Needed with formulas. The rows used are those complete for both models.
    family, weights, offset, groups, learner, n_splits, calibration, aggregate
        As for `gof_test`. They apply to both models.
    rng, n_jobs, progress
        As for `gof_test`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, semifit as sf
    >>> x, z, noise = np.random.default_rng(0).normal(size=(3, 300))
    >>> data = pd.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) + noise})
    >>> sf.compare_models("y ~ x", "y ~ s(x)", data, rng=1).pvalue < 0.01
    True
    >>> sf.compare_models("y ~ s(x)", "y ~ s(x) + s(z)", data, rng=1).pvalue < 0.05
    False
    """
    options = {"family": family, "weights": weights, "offset": offset}
    options["dependence"] = {"groups": groups, **dependence}
    small, large = _on_common_rows(*_read(null, alternative, data, learner, options))
    _check_alike(small.frame, large.frame)
    plan = make_plan(None, n_splits, calibration, aggregate, rng, small.batched)
    wording = Wording(
        title="Debiased score test of nested models",
        finding="terms that the alternative adds predict its residuals",
        alternative=large.frame.title,
    )
    return run_test(Call(small, plan, wording, alternative=large), n_jobs, progress)


def _read(
    null: Any, alternative: Any, data: Any, learner: Any, options: dict[str, Any]
) -> tuple[Stated, Stated]:
    """A formula beside a fit takes from it whatever was not given. Only the null is ever fitted."""
    if isinstance(null, str) and not any(node.calls("ml") for node in expand(null, []).smooths):
        learner = None
    if (first := is_written(null)) == is_written(alternative):
        small = read_model(null, data, None, learner=learner, **options)
        return small, read_model(alternative, data, None, **options)
    other = read_model(alternative if first else null, data, None, **options)
    (formula, own), learner = formula_of(null if first else alternative), learner if first else None
    source = replace(
        other.source, formula=formula, origin=None, knots=None, dot=None, learner=learner
    )
    written = Stated(source, other.engine, None, own)
    return (written, other) if first else (other, written)


def _on_common_rows(null: Stated, alternative: Stated) -> list[CompiledClass]:
    """Both classes, with every variable of either as a covariate, and the clusters of either."""
    both, dependence = (null, alternative), null.source.dependence or alternative.source.dependence
    sizes = [stated.source.table.n for stated in both]
    if sizes[0] != sizes[1]:
        raise DataError(
            f"The models were fitted to different data, of {sizes[0]:,} and {sizes[1]:,} rows."
        )
    frames = [stated.compile(dependence=dependence or None).frame for stated in both]
    excluded = ~np.isin(np.arange(sizes[0]), np.intersect1d(frames[0].rows, frames[1].rows))
    names = list(dict.fromkeys(name for frame in frames for name in frame.predictors))
    tables = [frame.source.table for frame in frames]
    return [
        stated.compile(
            dependence=dependence,
            excluded=excluded & np.isin(np.arange(sizes[0]), frame.rows),
            covariates=names,
            factors=frames[0].source.factors | frames[1].source.factors,
            table=frame.source.table.joined(other, names),
        )
        for stated, frame, other in zip(both, frames, tables[::-1], strict=True)
    ]


def _check_alike(null: ModelFrame, alternative: ModelFrame) -> None:
    first, second = null.source.family, alternative.source.family
    if first.target != second.target:
        raise SemifitError(f"The models are not nested: their families are {first} and {second}.")
    for name, ours, theirs in (
        ("responses", null.response.y, alternative.response.y),
        ("weights", null.weights, alternative.weights),
        ("offsets", null.offset, alternative.offset),
    ):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, _ROUNDING, 0):
            raise SemifitError(
                f"The models are not nested, or their rows are in another order: "
                f"their {name} differ."
            )
    for name in () if null.source.origin or alternative.source.origin else null.covariates:
        values = (frame.evaluator.columns[name] for frame in (null, alternative))
        a, b = (by_appearance(each) if isinstance(each, Factor) else each for each in values)
        if not np.array_equal(a, b):
            raise DataError(f"The models were fitted to different data: `{name}` differs.")
