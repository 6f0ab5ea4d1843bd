"""Data on a Dask cluster, sent to each worker once.

A worker plugin reaches the workers that join or restart later too. Scattered data would be lost
with the worker that held them, and the tasks that needed them would be cancelled.
"""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import WorkerPlugin

# What this process holds for each call in progress.
_HELD: dict[str, Any] = {}


class _Delivery(WorkerPlugin):
    def __init__(self, name: str, shared: Any) -> None:
        self.name, self.shared = name, shared

    def setup(self, worker: Any) -> None:
        _HELD[self.name] = self.shared

    def teardown(self, worker: Any) -> None:
        if str(worker.status) == "Status.running":
            _HELD.pop(self.name, None)


def _fetch(name: str) -> Any:
    return _HELD[name]


@contextmanager
def on_every_worker(client: Any, shared: Any) -> Iterator[Callable[[], Any]]:
    """Yields a small function that gives `shared` here and on any worker."""
    name = f"semifit-{uuid.uuid4().hex}"
    client.register_plugin(_Delivery(name, shared), name=name)
    _HELD[name] = shared
    try:
        yield partial(_fetch, name)
    finally:
        _HELD.pop(name, None)
        client.unregister_worker_plugin(name)
