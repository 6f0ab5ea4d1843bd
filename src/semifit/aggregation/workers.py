"""Tasks run through joblib, with a progress bar once a call has proved long."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from semifit.errors import SemifitError
from semifit.threads import one_blas_thread

Result = TypeVar("Result")
_SECONDS_BEFORE_BAR = 3.0


@dataclass(frozen=True)
class Workers:
    parallel: Any
    bar: Any

    def map(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """`function(*task)` for each task, in order. The tasks count equally on the bar."""
        if len(tasks) == 1:
            return [function(*tasks[0])]
        self.bar.total = self.bar.n + len(tasks)
        results = []
        for result in self.parallel(delayed(_run)(function, task) for task in tasks):
            results.append(result)
            self.bar.update()
        return results


def _run(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    with one_blas_thread():
        return function(*task)


@contextmanager
def workers(n_jobs: int | None, progress: bool | None) -> Iterator[Workers]:
    """Threads, unless `joblib.parallel_config` names another backend."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SemifitError(f"`n_jobs` must be a whole number other than 0; got {n_jobs!r}.")
    parallel = Parallel(effective_n_jobs(n_jobs), prefer="threads", return_as="generator")
    delay = 0 if progress else _SECONDS_BEFORE_BAR
    with tqdm(
        desc="semifit", unit="task", leave=False, delay=delay, disable=progress is False
    ) as bar:
        yield Workers(parallel, bar)
