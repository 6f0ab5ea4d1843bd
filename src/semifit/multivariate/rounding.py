"""Rounded data, smoothed so that the dip does not count each tie as a mode."""

import numpy as np

from semifit.arrays import Floats


def unround(x: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A copy in which each column with ties has noise added, and the step of each one's grid.

    The noise is the sum of three uniforms, each one step wide. That gives a smooth density with no
    more modes than the counts have. A single uniform would give flat steps, which inflate the dip.
    """
    x, ordered = np.array(x, order="F"), np.sort(x, axis=0)
    steps = np.zeros(x.shape[1])
    tied = np.diff(ordered, axis=0) <= 4 * np.spacing(np.abs(ordered[1:]))
    for j in np.flatnonzero(tied.any(axis=0)):
        steps[j] = _step(ordered[:, j])
        x[:, j] += steps[j] * (rng.random((3, len(x))).sum(axis=0) - 1.5)
    return x, steps


def _step(ordered: Floats) -> float:
    """The coarsest regular spacing of the common values, or else the usual gap beside a tie.

    Rare values, such as an imputed one, may lie off the grid. A gap between clusters is not a
    step, since the gaps beside it are far smaller.
    """
    n = len(ordered)
    spread = ordered[-1 - n // 10] - ordered[n // 10] or np.ptp(ordered)
    # Values this close differ only by floating-point arithmetic.
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > 1e-5 * spread)
    values, counts = ordered[first], np.diff(first, append=n)
    beside_ties = np.diff(values)[(counts[1:] > 1) | (counts[:-1] > 1)]
    usual = np.quantile(beside_ties, 0.5, method="lower") if len(beside_ties) else 0
    gaps = np.diff(values[counts >= max(3, 0.2 * n**0.5)])
    larger, smaller = np.maximum(gaps[1:], gaps[:-1]), np.minimum(gaps[1:], gaps[:-1])
    # Uneven steps, as from inches to whole centimetres, beat with a longer period.
    return float((2.5 * larger - 1.5 * smaller)[larger <= 1.6 * smaller].max(initial=usual))
