"""A kernel as a stencil on a grid, between the splines that spread rows and gather at points."""

from functools import lru_cache, reduce

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import toeplitz
from scipy.ndimage import convolve1d

from semifit.arrays import Floats
from semifit.local.polynomial import profile

# The quadratic B-spline at the nodes, and its convolution with itself.
_QUADRATIC = np.array([1, 6, 1]) / 8
_QUINTIC = BSpline.basis_element(np.arange(-3, 4), extrapolate=False)
_QUADRATURE_POINTS, _PER_NODE = 2e6, (3, 8)  # In all and on each axis: accuracy against time.
_SLACK = 1e-6  # In nodes. One on the window's edge is inside, whatever the rounding.


def radius(step: float, on_nodes: bool) -> int:
    """The stencil's half-width in nodes, which are `step` bandwidths apart."""
    return int(1 / step + _SLACK) + 2 * (not on_nodes)


@lru_cache(maxsize=8)
def stencils(
    kernel: str, steps: tuple[float, ...], on_nodes: tuple[bool, ...]
) -> tuple[Floats, Floats, Floats]:
    """Those of K, of K^2, and of the squared error in K.

    A stencil C minimises the mean square of sum B(x - g) C(g - g') B(t - g') - K(x - t) over x and
    t. Along an axis whose values all lie on nodes, there are no splines B and no error.
    """
    sides = list(zip(steps, on_nodes, strict=True))
    offsets, projections = zip(*(_projection(*side, len(sides)) for side in sides), strict=True)
    values = profile(kernel, reduce(np.add.outer, [each**2 for each in offsets]))
    plain, squared = (
        reduce(lambda a, matrix: np.tensordot(a, matrix, (0, 1)), projections, each)
        for each in (values, values**2)
    )
    fitted = plain
    for axis in np.flatnonzero(~np.array(on_nodes)):
        fitted = convolve1d(fitted, np.convolve(_QUADRATIC, _QUADRATIC), axis, mode="constant")
    squares = [(side[0] * np.arange(-radius(*side), radius(*side) + 1)) ** 2 for side in sides]
    return plain, squared, (fitted - profile(kernel, reduce(np.add.outer, squares))) ** 2


def _projection(step: float, on_nodes: bool, d: int) -> tuple[Floats, Floats]:
    """Offsets along one axis, and the matrix from a function's values there to its stencil."""
    nodes = np.arange(-radius(step, on_nodes), radius(step, on_nodes) + 1)
    if on_nodes:
        return step * nodes, np.eye(len(nodes))
    half = round(1 / step)
    each = int(np.clip(_QUADRATURE_POINTS ** (1 / d) / (2 * half), *_PER_NODE))
    fine = (np.arange(-half * each, half * each) + 0.5) / each
    overlap = _QUINTIC(np.arange(-2, 3))
    gram = toeplitz(np.pad(np.convolve(overlap, overlap)[4:], (0, len(nodes) - 5)))
    # The kernel's moments set the fit's bias, so they are kept. The spline's variance is 1/2.
    k, v = nodes / half, 0.5 / half**2
    moments = np.array([k**0, k, k**2 + v, k**3 + 3 * v * k, k**4 + 6 * v * k**2 + 2.8 * v**2])
    system = np.block([[gram, moments.T], [moments, np.zeros((5, 5))]])
    sides = np.nan_to_num(_QUINTIC(nodes[:, None] - fine)), np.vander(fine / half, 5, True).T
    return step * fine, np.linalg.solve(system, np.vstack(sides) / each)[: len(nodes)]
