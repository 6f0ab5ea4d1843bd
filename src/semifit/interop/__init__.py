"""Fits from statsmodels, pygam and R, and those libraries as engines. Each loads on first use."""

from importlib import import_module
from typing import Any

from semifit.classes.engines.native import Engine, Native
from semifit.errors import FormulaError, SemifitError
from semifit.formula.frame import ModelFrame
from semifit.interop.reproduce import reproduced

_ENGINES = ("mgcv", "pygam")
_READERS = {"statsmodels": "statsmodels_fits", "pygam": "pygam_fits", "rpy2": "r_fits"}


def engine(name: str | None) -> Engine:
    if name in (None, "native"):
        return Native()
    if not isinstance(name, str) or name not in _ENGINES:
        raise SemifitError(
            f'The engine {name!r} is not supported. Use "native", "mgcv" or "pygam".'
        )
    chosen: Engine = import_module(f"semifit.classes.engines.{name}").load()
    return chosen


def read_fit(model: Any, data: Any, options: dict[str, Any]) -> ModelFrame:
    """The model that another library fitted. `options` are those that the user gave with it."""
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
    return reproduced(reader.read(model, data, **options))
