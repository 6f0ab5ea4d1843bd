"""One progress bar for a whole call, counted in splits."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

from tqdm import tqdm

_SECONDS_BEFORE_BAR = 3.0
_NOTEBOOKS = ("ipykernel", "marimo", "pyodide_kernel")


class _Bar(tqdm):  # type: ignore[misc]
    """tqdm itself would leave a monitor thread, and its lock fixes multiprocessing's method."""

    monitor_interval = 0
    _lock = RLock()


@dataclass
class Progress:
    """The total is the most that the tests still to come could need, so it only shrinks."""

    bar: Any
    tests: int
    at_once: bool

    def start_test(self, most: int) -> None:
        total = self.bar.n + most * max(self.tests, 1)
        self.bar.total = min(self.bar.total or total, total)
        self.tests -= 1
        if self.at_once:
            self.bar.delay = 0
            self.bar.refresh()

    def advance(self, splits: int) -> None:
        self.bar.update(min(splits, self.bar.total - self.bar.n))


@contextmanager
def progress_of(asked: Progress | bool | None, tests: int = 1) -> Iterator[Progress]:
    """A new bar for that many tests of equal size, unless the call already has one."""
    if isinstance(asked, Progress):
        yield asked
        return
    shown = _is_watched(sys.stderr) if asked is None else bool(asked)
    options = {"desc": "semifit", "unit": "split", "leave": False, "miniters": 1}
    with _Bar(**options, delay=_SECONDS_BEFORE_BAR, disable=not shown) as bar:
        yield Progress(bar, tests, at_once=bool(asked))


def _is_watched(stream: Any) -> bool:
    """Whether the stream is a terminal or a notebook's, and not a log."""
    if any(kind.__module__.partition(".")[0] in _NOTEBOOKS for kind in type(stream).__mro__):
        return True
    return hasattr(stream, "isatty") and not getattr(stream, "closed", False) and stream.isatty()
