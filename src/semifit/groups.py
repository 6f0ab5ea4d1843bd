"""Arithmetic on rows that fall into groups, numbered from 0."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from semifit.arrays import Floats, Ints


def group_sums(vectors: Floats, groups: Ints) -> Floats:
    """Sums over each group, along the last axis."""
    n = len(groups)
    members = sparse.csc_array((np.ones(n, np.float32), groups, np.arange(n + 1)))
    return np.asarray((members @ vectors.T).T)


def within_correlation(residuals: Floats, groups: Ints) -> float:
    """The correlation between two residuals of one group, kept from 0 to 0.99."""
    pairs = np.sum(np.bincount(groups) ** 2) - len(groups)
    if not pairs:
        return 0.0
    squares = residuals @ residuals
    products = np.sum(np.bincount(groups, residuals) ** 2) - squares
    return float(np.clip(products / pairs / (squares / len(groups)), 0, 0.99))


@dataclass(frozen=True)
class Whitener:
    """Shrinks what the rows of a group share, so that errors of variance one become uncorrelated.

    Their variance is then 1 - `correlation`.
    """

    groups: Ints
    correlation: float

    def on(self, rows: Ints) -> Whitener:
        return Whitener(np.unique(self.groups[rows], return_inverse=True)[1], self.correlation)

    def __call__(self, columns: Floats) -> Floats:
        """Rows run along the first axis."""
        sizes, rho = np.bincount(self.groups), self.correlation
        share = (1 - np.sqrt((1 - rho) / (1 - rho + rho * sizes))) / sizes
        return np.asarray(columns - (group_sums(columns.T, self.groups) * share).T[self.groups])
