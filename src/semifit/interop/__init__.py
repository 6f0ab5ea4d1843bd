"""Fits from statsmodels, pygam and R, restated as models. Each reader loads on first use."""

from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

from semifit.classes.reproduce import reproduced
from semifit.errors import FormulaError, SemifitError
from semifit.formula.frame import ModelFrame

_READERS = {"statsmodels": "statsmodels_fits", "pygam": "pygam_fits", "rpy2": "r_fits"}


def read_fit(model: Any, data: Any, options: dict[str, Any], units: Collection[str]) -> ModelFrame:
    """The model that another library fitted. `options` are those that the user gave with it.

    The columns in `units` mark dependent rows, so text in them is meant as labels.
    """
    libraries = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    library = next((name for name in libraries if name in _READERS), None)
    if library is None:
        raise FormulaError(
            "The model must be a formula, a function class, or a fit from semifit, statsmodels, "
            f"pygam or mgcv; got {type(model).__name__}."
        )
    for name in options:
        # pygam alone forgets the weights and exposure that it was fitted with.
        if library != "pygam" or name not in ("weights", "offset"):
            raise SemifitError(f"`{name}` is part of the fitted model, so it cannot be passed too.")
    reader = import_module(f"{__name__}.{_READERS[library]}")
    foreign = reader.read(model, data, **options)
    if origin := foreign.source.origin:
        origin = replace(origin, bare=origin.bare.difference(units))
    return reproduced(replace(foreign, source=replace(foreign.source, origin=origin)))
