"""Numba compilation, cached on disk where that works, with a notice when a call has to wait."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, NullCache


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop on first use. It releases the GIL, so threads run it in parallel."""
    dispatcher: Any = numba.jit(nopython=True, nogil=True, error_model="numpy")(function)
    dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)


class _OptionalCache(NullCache):
    """Numba's own cache raises if its folder is missing, read-only or full, or a file is damaged.

    A damaged pickle can raise anything. Here every failure only costs a compilation.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.disk: Any = NullCache()
        with suppress(OSError, RuntimeError, ValueError):
            self.disk = FunctionCache(function)  # type: ignore[no-untyped-call]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if (found := self.disk.load_overload(sig, target_context)) is not None:
                return found
        except Exception:
            with suppress(OSError):
                self.disk.flush()
        _announce(kept=self.disk.cache_path is not None)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(Exception):
            self.disk.save_overload(sig, cres)


@cache
def _announce(kept: bool) -> None:
    when = (
        "once after each installation"
        if kept
        else "in every process until NUMBA_CACHE_DIR names a folder that can be written to"
    )
    notice = f"semifit: compiling its numerical routines. This takes a few seconds, {when}."
    print(notice, file=sys.stderr)
