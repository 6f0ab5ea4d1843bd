"""A sample's shape. Its three measures rise with Cheng and Hall's d = |f''| / f^3.

Samples are the rows of an array, each sorted.
"""

import numpy as np

from semifit.arrays import Bools, Floats

_BINS_PER_UNIT, _UNITS = 8, 5


def curvature(samples: Floats) -> Floats:
    """d at the mode of a kernel estimate, with the bandwidth that suits a normal's f''.

    A narrower one for the mode would pick a chance bump near the edge of a flat top.
    """
    count, n = samples.shape
    low, middle, high = (samples[:, round(share * (n - 1)), None] for share in (0.25, 0.5, 0.75))
    spread = np.minimum((high - low) / 1.349, samples.std(axis=1, keepdims=True))
    half, width = _BINS_PER_UNIT * _UNITS, 2 * _BINS_PER_UNIT * _UNITS + 1
    places = (samples - middle) * (_BINS_PER_UNIT / (spread + 1e-20)) + (half + 0.5)
    bins = places.clip(0, width - 1).astype(np.intp) + width * np.arange(count)[:, None]
    shares = np.bincount(bins.ravel(), minlength=count * width).reshape(count, -1)[:, 1:-1] / n
    grid = np.arange(width - 2) / _BINS_PER_UNIT
    bandwidth = 0.94 * n ** (-1 / 9)
    density = shares @ _normal((grid[:, None] - grid) / bandwidth) / bandwidth
    z = (grid[density.argmax(axis=1), None] - grid) / bandwidth
    second = np.einsum("ij,ij->i", shares, (z * z - 1) * _normal(z)) / bandwidth**3
    return np.asarray(np.abs(second) / (density.max(axis=1) ** 3 + 1e-20))


def tail(samples: Floats) -> Floats:
    """How far the shorter tail reaches, over the spread just inside it. A sharp edge is low."""
    n = samples.shape[1]
    ends = np.maximum(np.round(np.array([0.07, 0.25, 0.55]) * n).astype(np.intp), [1, 2, 3])
    reaches = []
    for side in (samples, samples[:, ::-1]):
        outer, inner, core = (block.mean(axis=1) for block in np.hsplit(side, ends)[:3])
        reaches.append(np.abs(inner - outer) / (np.abs(core - inner) + 1e-20))
    return np.asarray(np.minimum(*reaches))


def shoulders(samples: Floats) -> Floats:
    """The width of the middle 60% over that of the middle 25%. A flat top makes it low."""
    n, widths = samples.shape[1], samples[:, ::-1] - samples
    outer, inner = (
        widths[:, int(first * n) : int(last * n) + 1].mean(axis=1)
        for first, last in ((0.14, 0.26), (0.3, 0.45))
    )
    return np.asarray(outer / (inner + 1e-20))


def has_cliffs(samples: Floats) -> Bools:
    """Whether the density falls more than fourfold within a few percent of the sample, on both
    sides. A flat top between thin tails does, and a smooth density does not."""
    n = samples.shape[1]
    outer, inner = max(round(0.03 * n), 2), max(round(0.1 * n), 1)
    at = np.maximum(np.round(np.array([0.04, 0.06, 0.08, 0.11, 0.15]) * n).astype(np.intp), outer)
    found = []
    for side in (samples, samples[:, ::-1]):
        outside, inside = (
            np.abs(side[:, at + step] - side[:, at]) / abs(step) for step in (-outer, inner)
        )
        found.append((outside > 4 * inside).any(axis=1))
    return np.asarray(found[0] & found[1])


MEASURES = (curvature, tail, shoulders)


def _normal(z: Floats) -> Floats:
    return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
