"""A user's scikit-learn regressor: checked, copied with a seed in every part, and fitted.

Metadata routing is off while it runs, and each pipeline in the copy takes `sample_weight` as any
regressor does. The weights then pass through every meta-estimator, whatever was requested.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from copy import copy
from functools import cache, partial
from itertools import count
from numbers import Integral
from threading import Lock
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.threads import Shared, stop_if_abandoned

_SEEDS = ("random_state", "random_seed", "seed", "rng")
_GENERATORS = (np.random.RandomState, np.random.Generator)
# scikit-learn swaps the warning filters in and out, which threads can leave half done.
_filters_kept = Shared(warnings.catch_warnings)
# liblinear has one generator for the whole process.
_LIBLINEAR = Lock()


def check_regressor(estimator: Any, role: str) -> None:
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", "predict", "get_params")
    ):
        others = 'None, "grf"' if role == "hunter" else "None"
        raise SemifitError(
            f"`{role}` must be {others} or an instance of a scikit-learn regressor, such as "
            f"`RandomForestRegressor()`; got {estimator!r}."
        )
    if (part := _without_weights(estimator)) is not None:
        raise SemifitError(
            f"The {role} {type(part).__name__} does not accept `sample_weight`, which "
            "weighted fits need. Choose a regressor that does."
        )


def _without_weights(estimator: Any) -> Any:
    """The part at which the weights would stop, if any. `**params` hands them inwards."""
    if not hasattr(estimator, "fit"):
        return None
    if hasattr(estimator, "steps"):
        return _without_weights(estimator.steps[-1][1])
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return None
    if all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
        return estimator
    return _without_weights(getattr(estimator, "estimator", getattr(estimator, "regressor", None)))


def settings() -> dict[str, Any]:
    """This thread's scikit-learn settings, which workers would not inherit."""
    from sklearn import get_config

    return dict(get_config(), enable_metadata_routing=False)


def fit_and_predict(
    estimator: Any,
    role: str,
    x: Floats,
    target: Floats,
    weights: Floats,
    new: Floats,
    seed: int,
    config: dict[str, Any] | None = None,
) -> tuple[Any, Floats]:
    """A fitted copy and its predictions at `new`. `seed` goes where the user gave no number."""
    from sklearn import config_context

    stop_if_abandoned()
    name, kinds = type(estimator).__name__, set[str]()
    try:
        with _filters_kept(), config_context(**config or settings()):
            model = _copied(estimator, count(seed), kinds)
            with _LIBLINEAR if "LinearSVR" in kinds else nullcontext():
                predicted = np.ravel(_fitted(model, x, target, weights).predict(new))
    except Exception as error:
        raise SemifitError(f"The {role} {name} failed on {len(x):,} rows: {error}") from error
    if not np.isfinite(predicted).all():
        raise SemifitError(f"The {role} {name} predicted NaN or infinity.")
    return model, predicted


def _fitted(model: Any, x: Floats, target: Floats, weights: Floats) -> Any:
    """A few estimators, such as RFECV, take weights only by routing and the user's requests."""
    from sklearn import config_context

    try:
        return model.fit(x, target, sample_weight=weights)
    except ValueError as error:
        if "enable_metadata_routing=True" not in str(error):
            raise
    with config_context(enable_metadata_routing=True):
        return model.fit(x, target, sample_weight=weights)


def _copied(part: Any, seeds: Iterator[int], kinds: set[str]) -> Any:
    """Parts lie in parameters, steps and search grids. `kinds` collects the estimators' classes."""
    from sklearn.base import clone

    if type(part) in (list, tuple):
        return type(part)(_copied(each, seeds, kinds) for each in part)
    if type(part) is dict:
        return {key: _copied(each, seeds, kinds) for key, each in part.items()}
    if inspect.isfunction(part) or isinstance(part, partial):
        given = inspect.signature(part).parameters.get("random_state")
        unseeded = given and not isinstance(given.default, Integral)
        return partial(part, random_state=next(seeds)) if unseeded else part
    if isinstance(part, type):
        return part
    if hasattr(part, "get_n_splits") and not isinstance(getattr(part, "random_state", 0), Integral):
        part = copy(part)
        part.random_state = next(seeds)
    # A frozen estimator is its own clone.
    if not hasattr(part, "fit") or not hasattr(part, "get_params") or (new := clone(part)) is part:
        return part
    kinds.update(kind.__name__ for kind in type(new).__mro__)
    for name, value in new.get_params(deep=False).items():
        is_seed = name in _SEEDS or name.endswith("_random_state")
        if is_seed and (value is None or isinstance(value, _GENERATORS)):
            new.set_params(**{name: next(seeds)})
        elif (changed := _copied(value, seeds, kinds)) is not value:
            new.set_params(**{name: changed})
    if not hasattr(new, "steps"):
        return new
    weighted = _blank(type(new))
    vars(weighted).update(vars(new))
    return weighted


class _WeightedPipeline:
    steps: list[tuple[str, Any]]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        from sklearn import get_config

        if sample_weight is not None:
            step = "" if get_config()["enable_metadata_routing"] else f"{self.steps[-1][0]}__"
            params[f"{step}sample_weight"] = sample_weight
        return super().fit(X, y, **params)  # type: ignore[misc]

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self).__bases__[1],), self.__getstate__()


@cache
def _weighted(pipeline: type) -> type:
    if issubclass(pipeline, _WeightedPipeline):
        return pipeline
    return type(pipeline.__name__, (_WeightedPipeline, pipeline), {})


def _blank(pipeline: type) -> Any:
    return object.__new__(_weighted(pipeline))
