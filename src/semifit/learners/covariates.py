"""The covariates as columns of numbers, their ranks, and polynomials in those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semifit.arrays import Floats, Ints, row_blocks

_LEAST_SIZE = 1e-6  # A degree that adds less to the lower ones is rounding error.


@dataclass(frozen=True)
class Covariates:
    """The hunt's columns, shape (columns, n). A factor has several, which share a `variable`.

    A large factor has columns only for its common levels. `factors` has its codes, by variable.
    """

    values: Floats
    variable: Ints
    factors: Mapping[int, Ints] = field(default_factory=dict)

    @property
    def columns(self) -> list[NDArray[Any]]:
        """Rows that agree in all of these have equal covariates."""
        return [*self.values, *self.factors.values()]

    @property
    def variables(self) -> frozenset[int]:
        return frozenset([*self.variable.tolist(), *self.factors])

    @cached_property
    def ranks(self) -> Floats:
        """Each column on (-1, 1) by its mid-ranks."""
        ranks = np.empty_like(self.values)
        for out, column in zip(ranks, self.values, strict=True):
            _, position, counts = np.unique(column, return_inverse=True, return_counts=True)
            out[:] = ((2 * np.cumsum(counts) - counts) / len(column) - 1)[position]
        return ranks


def many_valued(x: Floats) -> bool:
    """Whether it has more than two values, so that a function of it can bend."""
    return bool(np.any((x > x.min()) & (x < x.max())))


def polynomials(u: Floats, weights: Floats, degree: int) -> Floats:
    """Orthonormal polynomials of degrees 1 to `degree` in each row of `u`: (rows, degree, n).

    `weights` may differ by row. Degrees that a row has too few values for are zero.
    """
    weights = np.broadcast_to(weights / weights.sum(axis=-1, keepdims=True), u.shape)
    result = np.zeros((len(u), degree, u.shape[1]), np.float32)
    for rows in row_blocks(len(u), u.shape[1], least=1):
        x, w = u[rows], weights[rows]
        before, current, size = np.zeros_like(x), np.ones_like(x), np.zeros((len(x), 1))
        for d in range(degree):
            raised = x * current
            raised -= np.vecdot(raised * current, w)[:, None] * current + size * before
            size = np.sqrt(np.vecdot(raised**2, w))[:, None]
            size[size < _LEAST_SIZE] = 0
            before, current = current, raised / np.where(size > 0, size, np.inf)
            result[rows, d] = current
    return result
