"""How far the outrigger reaches, and how much of its step is taken.

If u has one mean everywhere, the step is noise of known variance V. Any excess b^2 is bias, and the
share V / (V + b^2) of the step then does best, and never worse than least squares.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semifit.arrays import TINY, Floats
from semifit.local.correction import Correction
from semifit.local.kernel import Windows, spaced

_POINTS = 150  # The step's size is a mean over this many, each of which costs a window.
_CLEAR = 2.0  # An excess under this many standard errors may be chance.
_TRACE_RATIO = 1.25  # tr S / tr SS' of Epanechnikov's kernel, which counts independent windows.
_LEAST_VARIANCE = 1e-6  # Of the window's, as the step's is a difference that can fall below 0.


def outrigger_of(windows: Windows, reach: float) -> Windows:
    return replace(windows, bandwidth=windows.bandwidth * reach, degree=0, kernel="biweight")


def temper(
    correction: Correction, windows: Windows, spread: Floats, reaches: Sequence[float]
) -> tuple[Correction, float]:
    """The reach that gains most, with the share of the correction to take there."""
    assert correction.control is not None
    u, ones = correction.control, np.ones(len(spread))
    rows = spaced(len(u), _POINTS)
    points, weights = windows.x[rows], spread[rows] ** -2.0 / len(rows)
    vectors = np.column_stack([u, correction.bias * ones]), np.column_stack([u**2, ones])
    near = windows.apply(points, *vectors)
    freedom = max(_TRACE_RATIO * len(u) * float(near[:, 3].mean()) - len(correction.regions), 1.0)
    # Centring u in each region has already taken some variance out of the step.
    members = np.zeros((len(u), len(correction.regions)))
    for j, region in enumerate(correction.regions):
        members[region, j] = u[region].std() / np.sqrt(len(region))
    absorbed = np.sum(windows.apply(points, members, members[:, :0]) ** 2, axis=1)
    best = (-1.0, 0.0, 0.0, reaches[0])
    for reach in reaches:
        far = outrigger_of(windows, reach).apply(points, *vectors)
        step, bias = (near - far)[:, :2].T
        noise = near[:, 2] - np.maximum(far[:, 2], absorbed)
        variance = max(float(weights @ noise), _LEAST_VARIANCE * float(weights @ near[:, 2]), TINY)
        excess = float(weights @ step**2) / variance - 1
        if correction.heterogeneous:
            # A step can be small because its bias happened to cancel its noise.
            excess += (1 + excess) * np.sqrt(2 / freedom)
        elif excess < _CLEAR * np.sqrt(2 / freedom) + 2 / freedom:
            excess = 0.0
        excess = max(excess, float(weights @ bias**2) / variance)
        best = max(best, (variance / (1 + excess), 1 / (1 + excess), excess * variance, reach))
        if not excess:
            break
    _, share, b2, reach = best
    squared_bias = share * (2 - share) * correction.squared_bias + share**2 * b2 * spread**2
    return replace(correction, control=share * u, squared_bias=squared_bias), reach
