"""Whether a term of a foreign formula is computed from the response that it is to predict.

A lag is a covariate like any other. A difference, a moving average or a group's mean is not. Such
terms are arbitrary code, so they are told apart by changing one value and seeing which rows move.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import FormulaError

# The rows to change, as shares of the way through: several, since one may end a group or a series.
_PLACES = (0.23, 0.37, 0.5, 0.61, 0.79)
# A mean over n rows moves each by 1 / n of the change. A row has moved if it does by this many
# times as much, or by this share.
_TIMES_MEAN, _MOVED_SHARE = 10, 0.2

# The response and each term that mentions a variable, as matrices, with that variable changed in
# the row at that share of the way through the data, or in none. None if they cannot be evaluated.
type Probe = Callable[[str, float | None], Sequence[Floats] | None]


def check_feedback(mentions: Mapping[str, Sequence[str]], probe: Probe) -> None:
    """`mentions` has each of the response's variables, with the terms that mention it.

    The terms may read some of several, as with the baseline of a change score.
    """
    if not mentions or not all(mentions.values()):
        return
    causes = [_cause(name, terms, probe) for name, terms in mentions.items()]
    if all(causes):
        raise FormulaError(
            f"{causes[0]}, so the model does not describe the response given its covariates. "
            "Remove the term. A lag of the response can be tested: store it as a column of the "
            "frame, and fit the model again."
        )


def _cause(name: str, terms: Sequence[str], probe: Probe) -> str:
    unknown = f"`{terms[0]}` reads `{name}`, which is in the response, in a way that is not known"
    if (before := probe(name, None)) is None:
        return unknown
    for place in _PLACES:
        if (after := probe(name, place)) is None:
            return unknown
        own, *others = (_moved(a, b) for a, b in zip(before, after, strict=True))
        moved = np.concatenate(others)
        # The response must have a part that is newer than the terms, in either order of time.
        if len(own) and len(moved) and moved.min() <= own.min() and moved.max() >= own.max():
            for term, rows in zip(terms, others, strict=True):
                if np.isin(own, rows).any():
                    return f"`{term}` is computed from the same row's `{name}`"
            return f"`{'` with `'.join(terms)}` reads `{name}` in both earlier and later rows"
    return ""


def _moved(before: Floats, after: Floats) -> Ints:
    """The rows that changed by more than a mean over all rows would."""
    with np.errstate(invalid="ignore"):
        change = np.nan_to_num(np.abs(after - before), posinf=0).max(axis=1)
    return np.flatnonzero(change > change.max() * min(_MOVED_SHARE, _TIMES_MEAN / len(change)))
