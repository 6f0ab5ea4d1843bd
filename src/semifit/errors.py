"""The package's errors and warnings."""

import difflib
import inspect
import traceback
import warnings
from collections.abc import Iterable
from itertools import takewhile
from operator import index
from typing import SupportsIndex


class SemifitError(ValueError):
    """Base of every refusal. The message names the cause."""


class FormulaError(SemifitError):
    """The formula cannot be read, or asks for something that is not supported."""


class DataError(SemifitError):
    """The data cannot support the model or the test."""


class VacuousError(DataError):
    """The hypothesis is true whatever the response, so there is nothing to test."""


class SemifitWarning(UserWarning):
    """The call ran, but the data suggest that its assumptions do not hold."""


def warn(message: str) -> None:
    """Issue a `SemifitWarning` that points at the user's call."""
    stack = traceback.walk_stack(inspect.currentframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in stack)
    inside = sum(1 for _ in takewhile(lambda name: name.startswith("semifit."), modules))
    warnings.warn(message, SemifitWarning, stacklevel=inside + 1)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence that offers the nearest spelling, or nothing when none is near."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean `{spellings[close[0]]}`?" if close else ""


def counted(count: SupportsIndex, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{count:,} {noun}{'' if index(count) == 1 else 's'}"
