"""Numba compilation, cached on disk, with a notice when a call has to wait for it."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop on first use. It releases the GIL, so threads run it in parallel."""
    options = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, numba.jit(nopython=True, **options)(function))  # type: ignore[call-overload]


class _Notice(event.Listener):
    """Numba raises its compile event only when the cache has no entry."""

    shown = False

    def on_start(self, event: Any) -> None:
        if not self.shown and event.data["dispatcher"].py_func.__module__.startswith("semifit."):
            self.shown = True
            print(
                "semifit: compiling its numerical routines. This takes a few seconds, "
                "once after each installation.",
                file=sys.stderr,
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
