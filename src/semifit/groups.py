"""Arithmetic on rows that fall into groups, numbered from 0."""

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
