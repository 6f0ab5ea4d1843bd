"""Tasks run through joblib, and are stopped when their caller gives up."""

import multiprocessing
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from threading import Condition, Event
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.resampling.progress import Progress, progress_of
from semifit.threads import ABANDONED, Shared, one_blas_thread, stop_if_abandoned

type Place = tuple[int, int]
# Larger batches of tasks cost less to hand out, but share the work less evenly.
_BATCHES_PER_WORKER, _MOST_TOGETHER = 24, 16
_SECONDS_TO_STOP = 0.7  # How long Ctrl-C waits for the tasks that are running.


class Load(NamedTuple):
    """A test's splits of the data, its batches of replicates, and the splits of each replicate."""

    splits: int
    batches: Sequence[int]
    replicate_splits: int

    @property
    def most(self) -> int:
        return self.splits + (self.splits > 1) * sum(self.batches) * self.replicate_splits


@dataclass(frozen=True)
class Workers:
    """`fetch()` gives, on any worker, the object that all tasks share."""

    shared: Any
    fetch: Callable[[], Any]
    parallel: Callable[..., Any]
    count: int
    run: Callable[..., Any]
    load: Load
    progress: Progress

    def map[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], splits: int = 0
    ) -> list[Result]:
        """`function(shared, *task)` for each task, in order.

        On the bar they stand for that many `splits`, or by default for those of the data.
        """
        steps = np.diff(np.arange(len(tasks) + 1) * (splits or self.load.splits) // len(tasks))
        if len(tasks) == 1:
            outputs: Any = [function(self.shared, *tasks[0])]
        else:
            # Handing out a task holds the GIL, and joblib batches for threads only if told to.
            together = min(len(tasks) // (_BATCHES_PER_WORKER * self.count), _MOST_TOGETHER)
            parallel = self.parallel(batch_size=together if together > 1 else "auto")
            outputs = parallel(delayed(self.run)(function, self.fetch, task) for task in tasks)
        results = []
        try:
            for result, step in zip(outputs, steps.tolist(), strict=True):
                results.append(result)
                self.progress.advance(step)
        except BaseException as error:
            # joblib cancels its tasks only on an error that passes through it.
            if isinstance(outputs, Generator):
                outputs.throw(error)
            raise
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
            tasks = [(*block, j) for block in blocks for j in range(parts)]
            done = self.map(function, tasks, total * self.load.replicate_splits)
            yield np.vstack([np.hstack(done[i : i + parts]) for i in range(0, len(done), parts)])

    def carrying(self, shared: Any) -> Workers:
        """The same workers for another object, which is small enough to go with each task."""
        return replace(self, shared=shared, fetch=partial(_carried, shared))


def _carried(shared: Any) -> Any:
    """As a partial function, it takes the shared object along with each task."""
    return shared


def _run(function: Callable[..., Any], fetch: Callable[[], Any], task: tuple[Any, ...]) -> Any:
    with one_blas_thread():
        return function(fetch(), *task)


class _Supervisor:
    """Runs tasks in this process, and sees them stop. joblib can kill only other processes."""

    def __init__(self) -> None:
        self.abandoned, self.changed = Event(), Condition()
        self.running: set[object] = set()

    def __call__(self, *arguments: Any) -> Any:
        task = object()
        try:
            self.running.add(task)
            with ABANDONED.set(self.abandoned):
                stop_if_abandoned()
                return _run(*arguments)
        finally:
            with self.changed:
                self.running.discard(task)
                self.changed.notify()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_run,)

    def stop(self) -> None:
        self.abandoned.set()
        with self.changed:
            self.changed.wait_for(lambda: not self.running, _SECONDS_TO_STOP)


@Shared
@contextmanager
def _start_method_left_open() -> Iterator[None]:
    """Any pool, even of threads, fixes it, and the user's `set_start_method` would then fail."""
    chosen = multiprocessing.get_start_method(allow_none=True)
    try:
        yield
    finally:
        if chosen is None:
            multiprocessing.set_start_method(None, force=True)


@contextmanager
def workers(
    shared: Any,
    n_jobs: int | None,
    progress: Progress | bool | None,
    load: Load,
    prefer: str = "threads",
) -> Iterator[Workers]:
    """Threads or processes as preferred, unless `joblib.parallel_config` names a backend."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SemifitError(f"`n_jobs` must be a whole number other than 0; got {n_jobs!r}.")
    # glibc recycles blocks up to the largest that it has freed. Without this, every task's arrays
    # would go back to the system and be faulted in again.
    np.empty(2**25 - 2**16, np.uint8)
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        stack.enter_context(_start_method_left_open())
        fetch: Callable[[], Any] = partial(_carried, shared)
        backend = get_active_backend(prefer=prefer)[0]
        client = getattr(backend, "client", None)
        if client is not None and n_jobs != 1:
            from semifit.resampling.cluster import on_every_worker

            fetch = stack.enter_context(on_every_worker(client, shared))
        returned = "generator" if backend.supports_return_generator else "list"
        parallel = partial(Parallel, n_jobs, prefer=prefer, return_as=returned)
        count = max(effective_n_jobs(n_jobs), 1)
        shown, supervisor = stack.enter_context(progress_of(progress)), _Supervisor()
        shown.start_test(load.most)
        stack.callback(supervisor.stop)
        yield Workers(shared, fetch, parallel, count, supervisor, load, shown)
