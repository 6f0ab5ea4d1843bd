"""Tasks run through joblib, with a progress bar once a call has proved long."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.threads import one_blas_thread

type Place = tuple[int, int]
_SECONDS_BEFORE_BAR = 3.0
_BATCHES_PER_WORKER, _MOST_TOGETHER = 24, 16


@dataclass(frozen=True)
class Workers:
    """`fetch()` gives, on any worker, the object that all tasks share."""

    shared: Any
    fetch: Callable[[], Any]
    parallel: Callable[..., Any]
    count: int
    bar: Any

    def map[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """`function(shared, *task)` for each task, in order. The tasks count equally on the bar."""
        if len(tasks) == 1:
            return [function(self.shared, *tasks[0])]
        self.bar.total = self.bar.n + len(tasks)
        results = []
        # Handing out a task holds the GIL, and joblib does not batch for threads unless told to.
        together = min(len(tasks) // (_BATCHES_PER_WORKER * self.count), _MOST_TOGETHER)
        parallel = self.parallel(batch_size=together if together > 1 else "auto")
        for result in parallel(delayed(_run)(function, self.fetch, task) for task in tasks):
            results.append(result)
            self.bar.update()
        return results

    def replicates(
        self, function: Callable[..., Floats], batches: Sequence[int], most: int, parts: int = 1
    ) -> Iterator[Floats]:
        """Batches of statistics, shape (replicates, splits, ways), drawn as they are asked for.

        `function(shared, count, place, part)` gives one of the `parts` of the splits, for a block
        of at `most` replicates. `place` tells the blocks apart.
        """
        for batch, total in enumerate(batches):
            blocks = [(min(most, total - i), (batch, i)) for i in range(0, total, most)]
            done = self.map(function, [(*block, j) for block in blocks for j in range(parts)])
            yield np.vstack([np.hstack(done[i : i + parts]) for i in range(0, len(done), parts)])

    def carrying(self, shared: Any) -> Workers:
        """The same workers for another object, which is small enough to go with each task."""
        return replace(self, shared=shared, fetch=_Carried(shared))


@dataclass(frozen=True)
class _Carried:
    """The shared object, travelling with each task."""

    shared: Any

    def __call__(self) -> Any:
        return self.shared


def _run[Result](
    function: Callable[..., Result], fetch: Callable[[], Any], task: tuple[Any, ...]
) -> Result:
    with one_blas_thread():
        return function(fetch(), *task)


@contextmanager
def workers(
    shared: Any, n_jobs: int | None, progress: bool | None, prefer: str = "threads"
) -> Iterator[Workers]:
    """Threads or processes as preferred, unless `joblib.parallel_config` names a backend."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SemifitError(f"`n_jobs` must be a whole number other than 0; got {n_jobs!r}.")
    # glibc recycles blocks up to the largest that it has freed. Without this, every task's arrays
    # would go back to the system and be faulted in again.
    np.empty(2**25 - 2**16, np.uint8)
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        fetch: Callable[[], Any] = _Carried(shared)
        backend = get_active_backend(prefer=prefer)[0]
        client = getattr(backend, "client", None)
        if client is not None and n_jobs != 1:
            from semifit.aggregation.cluster import on_every_worker

            fetch = stack.enter_context(on_every_worker(client, shared))
        returned = "generator" if backend.supports_return_generator else "list"
        parallel = partial(Parallel, n_jobs, prefer=prefer, return_as=returned)
        count = max(effective_n_jobs(n_jobs), 1)
        delay = 0 if progress else _SECONDS_BEFORE_BAR
        bar = tqdm(desc="semifit", unit="task", leave=False, delay=delay, disable=progress is False)
        yield Workers(shared, fetch, parallel, count, stack.enter_context(bar))
