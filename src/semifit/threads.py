"""What threads share: settings of the whole process, and the request to stop."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from threading import Event, RLock
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

# In a worker thread, the event that its caller sets on giving up.
ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread, so a long task asks between its steps."""
    if (event := ABANDONED.get()) is not None and event.is_set():
        raise CancelledError


class Shared:
    """A setting of the whole process: the first thread in makes it, and the last out undoes it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self.setting, self.lock, self.undo = setting, RLock(), ExitStack()
        self.holders: set[object] = set()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        holder = object()
        try:
            with self.lock:
                self.holders.add(holder)
                if len(self.holders) == 1:
                    self.undo.enter_context(self.setting())
            yield
        finally:
            with self.lock:
                self.holders.discard(holder)
                if not self.holders:
                    self.undo.close()


@cache
def _libraries(per_thread: bool) -> list[Any]:
    """The BLAS libraries whose limit binds only the thread that sets it, or else the others."""

    def is_per_thread(library: Any) -> bool:
        api, layer = library.internal_api, getattr(library, "threading_layer", None)
        return bool(api == "mkl" or (api, layer) == ("openblas", "openmp"))

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in found if is_per_thread(library) == per_thread]


@contextmanager
def _limited(per_thread: bool) -> Iterator[None]:
    with ExitStack() as undo:
        for library in _libraries(per_thread):
            # OpenBLAS's public setter ignores every thread but the first that called it.
            limit = getattr(library, "_real_set_num_threads", library.set_num_threads)
            undo.callback(limit, library.num_threads)
            limit(1)
        yield


_limited_process = Shared(partial(_limited, per_thread=False))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are too small to share out, and one thread gives one answer.

    A worker thread leaves the process's limit to its caller, which it may outlive.
    """
    process = _limited_process() if ABANDONED.get() is None else nullcontext()
    with process, _limited(per_thread=True):
        yield
