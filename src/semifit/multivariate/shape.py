"""A sample's shape. Its three measures rise with Cheng and Hall's d = |f''| / f^3.

Samples are the rows of an array, each sorted.
"""

import numpy as np

from semifit.arrays import Bools, Floats

FLOOR = 1e-20  # Added to divisors. It leaves quotients room in single precision, unlike TINY32.
# The table of dips holds the three measures, so it must be remade if any of these four changes.
_BINS_PER_UNIT, _UNITS = 8, 5  # Bins are far finer than the bandwidth, and reach past any mode.
_BANDWIDTH = 0.94  # Times n^(-1/9), it is the best for a normal density's f''.
_TAIL_ENDS = np.array([0.07, 0.25, 0.55])  # Quantiles that end the tail, the flank and the core.
_SHOULDERS = ((0.14, 0.26), (0.3, 0.45))  # Widths are averaged over these, to be less noisy.
_CLIFF_AT = np.array([0.04, 0.06, 0.08, 0.11, 0.15])  # Quantiles where a flat top's tail may start.
_CLIFF, _OUTSIDE, _INSIDE = 4, 0.03, 0.1  # No smooth density falls so far between such shares.


def curvature(samples: Floats) -> Floats:
    """d at the mode of a kernel estimate, with the bandwidth that suits a normal's f''.

    A narrower one for the mode would pick a chance bump near the edge of a flat top.
    """
    count, n = samples.shape
    low, middle, high = (samples[:, round(share * (n - 1)), None] for share in (0.25, 0.5, 0.75))
    spread = np.minimum((high - low) / 1.349, samples.std(axis=1, keepdims=True))
    half, width = _BINS_PER_UNIT * _UNITS, 2 * _BINS_PER_UNIT * _UNITS + 1
    places = (samples - middle) * (_BINS_PER_UNIT / (spread + FLOOR)) + (half + 0.5)
    bins = places.clip(0, width - 1).astype(np.intp) + width * np.arange(count)[:, None]
    shares = np.bincount(bins.ravel(), minlength=count * width).reshape(count, -1)[:, 1:-1] / n
    grid = np.arange(width - 2) / _BINS_PER_UNIT
    bandwidth = _BANDWIDTH * n ** (-1 / 9)
    density = shares @ _normal((grid[:, None] - grid) / bandwidth) / bandwidth
    z = (grid[density.argmax(axis=1), None] - grid) / bandwidth
    second = np.einsum("ij,ij->i", shares, (z * z - 1) * _normal(z)) / bandwidth**3
    return np.asarray(np.abs(second) / density.max(axis=1) ** 3)


def tail(samples: Floats) -> Floats:
    """How far the shorter tail reaches, over the spread just inside it. A sharp edge is low."""
    n = samples.shape[1]
    ends = np.maximum(np.round(_TAIL_ENDS * n).astype(np.intp), [1, 2, 3])
    reaches = []
    for side in (samples, samples[:, ::-1]):
        outer, inner, core = (block.mean(axis=1) for block in np.hsplit(side, ends)[:3])
        reaches.append(np.abs(inner - outer) / (np.abs(core - inner) + FLOOR))
    return np.asarray(np.minimum(*reaches))


def shoulders(samples: Floats) -> Floats:
    """The width of the middle 60% over that of the middle 25%. A flat top makes it low."""
    n, widths = samples.shape[1], samples[:, ::-1] - samples
    outer, inner = (widths[:, int(a * n) : int(b * n) + 1].mean(axis=1) for a, b in _SHOULDERS)
    return np.asarray(outer / (inner + FLOOR))


def has_cliffs(samples: Floats) -> Bools:
    """Whether the density falls more than fourfold within a few percent of the sample, on both
    sides. A flat top between thin tails does, and a smooth density does not."""
    n = samples.shape[1]
    outer, inner = max(round(_OUTSIDE * n), 2), max(round(_INSIDE * n), 1)
    at = np.maximum(np.round(_CLIFF_AT * n).astype(np.intp), outer)
    found = np.ones(len(samples), np.bool_)
    for side in (samples, samples[:, ::-1]):
        outside, inside = (np.abs(side[:, at + k] - side[:, at]) / abs(k) for k in (-outer, inner))
        found &= (outside > _CLIFF * inside).any(axis=1)
    return found


MEASURES = (curvature, tail, shoulders)


def _normal(z: Floats) -> Floats:
    return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
