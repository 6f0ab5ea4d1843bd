"""Calls into R. It starts on the first call, and never on import.

Values cross through rpy2's low-level vectors, so conversion rules that a user has set up play no
part.
"""

import threading
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd

from semifit.errors import SemifitError
from semifit.formula.values import Factor

_INSTALL = "micromamba install -c conda-forge rpy2 r-mgcv r-grf"
# R is not thread-safe.
_LOCK = threading.RLock()


@dataclass(frozen=True)
class Held:
    """An R object that Python only hands back."""

    value: Any


@cache
def _rinterface() -> Any:
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except (ImportError, RuntimeError, OSError, ValueError) as error:
        raise SemifitError(
            f"This needs R and rpy2, which did not load ({error}). Install them with `{_INSTALL}` "
            "and run inside that environment, or with R on your PATH, `pip install 'semifit[r]'`."
        ) from error
    return rinterface


@cache
def _bridge() -> Any:
    r = _rinterface()
    home = r.baseenv["new.env"](parent=r.baseenv)
    for name in ("bridge.R", "fits.R"):
        code = resources.files(__package__).joinpath(name).read_text("utf-8")
        r.baseenv["eval"](r.parse(code), home)
    return home


def call(function: str, *arguments: Any, doing: str) -> Any:
    """Run a function of bridge.R or fits.R. `doing` completes 'R could not ...'."""
    with _LOCK:
        home = _bridge()
        outcome = _from_r(home["guarded"](home[function])(*map(_to_r, arguments)))
    if "error" in outcome:
        raise SemifitError(f"R could not {doing}: {outcome['error'][0]}.")
    return outcome["value"]


@cache
def require(package: str) -> str:
    """The version of an R package that must be installed."""
    (version,) = call("version_of", package, doing=f"load {package}")
    if not version:
        raise SemifitError(
            f"The R package {package} is not installed. Run `install.packages('{package}')` in R, "
            f"or `{_INSTALL}`."
        )
    return str(version)


def _to_r(value: Any) -> Any:
    """Dicts and lists become lists, and anything else a vector or matrix."""
    r = _rinterface()
    if isinstance(value, Held):
        return value.value
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        vector = r.ListSexpVector([_to_r(item) for item in items])
        if isinstance(value, dict) and value:
            vector.names = r.StrSexpVector(list(value))
        return vector
    if isinstance(value, Factor):
        codes = r.baseenv["match"](_to_r(value.codes), _to_r(np.arange(len(value.levels))))
        codes.do_slot_assign("levels", r.StrSexpVector(value.levels))
        codes.rclass = r.StrSexpVector(["ordered", "factor"][not value.ordered :])
        return codes
    array = np.asarray(value)
    flat = array.ravel(order="F")
    if array.dtype.kind in "UO":
        return r.StrSexpVector(flat.tolist())
    if array.dtype.kind == "b":
        return r.BoolSexpVector(flat.tolist())
    vector = r.FloatSexpVector.from_memoryview(np.ascontiguousarray(flat, np.float64).data)
    if array.ndim == 2:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def _from_r(value: Any) -> Any:
    """Plain lists become dicts or lists, factors categoricals, and vectors arrays or lists."""
    r, classes = _rinterface(), tuple(value.rclass)
    if value.typeof == r.RTYPES.NILSXP:
        return None
    if classes == ("list",):
        items = [_from_r(item) for item in value]
        unnamed = value.names.typeof == r.RTYPES.NILSXP
        return items if unnamed else dict(zip(value.names, items, strict=True))
    if value.typeof == r.RTYPES.STRSXP:
        return [None if item is r.NA_Character else item for item in value]
    if value.typeof not in (r.RTYPES.REALSXP, r.RTYPES.INTSXP, r.RTYPES.LGLSXP):
        return Held(value)
    numbers = np.array(r.baseenv["as.double"](value).memoryview()) if len(value) else np.empty(0)
    if "factor" in classes:
        codes = np.nan_to_num(numbers).astype(np.intp) - 1
        return pd.Categorical.from_codes(codes, list(value.do_slot("levels")), "ordered" in classes)
    if value.typeof == r.RTYPES.LGLSXP:
        return pd.array(numbers, dtype="boolean")
    return (
        numbers.reshape(tuple(value.do_slot("dim")), order="F") if "matrix" in classes else numbers
    )
