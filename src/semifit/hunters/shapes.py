"""The dictionary's prior: the shapes that a departure from the null might take.

A shape is a set of features, each with a share of the signal. Shapes come in kinds, such as
"a smooth function of two variables", and each kind has a prior probability.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from semifit.arrays import Bools, Floats, Ints
from semifit.hunters.catalogue import DEGREES, Catalogue

# A variable with a main effect is likelier to interact: by up to this much, and by half of that
# at this chi-squared.
_HEREDITY, _HALF_HEREDITY = 1.5, 20


class Kind(NamedTuple):
    """Entry i gives `share[i]` of shape `key[i]` to `feature[i]`. `weight` ranks the shapes."""

    probability: float
    feature: Ints
    key: Ints
    share: Floats
    weight: Floats | float = 1.0


def prior(kinds: Iterable[Kind], n_features: int) -> tuple[sparse.csr_array, Floats]:
    """Each shape's shares, as a row that sums to one, and the shapes' probabilities."""
    rows, features, shares, probabilities = [], [], [], []
    count = 0
    for kind in (kind for kind in kinds if len(kind.feature)):
        _, shape = np.unique(kind.key, return_inverse=True)
        total = np.bincount(shape, kind.share)
        weight = np.bincount(shape, kind.share * kind.weight) / total
        rows.append(count + shape)
        features.append(kind.feature)
        shares.append(kind.share / total[shape])
        probabilities.append(kind.probability * weight / weight.sum())
        count += len(total)
    where = (np.concatenate(rows), np.concatenate(features))
    matrix = sparse.csr_array((np.concatenate(shares), where), shape=(count, n_features))
    probability = np.concatenate(probabilities)
    return matrix, probability / probability.sum()


def catalogue_kinds(entries: Catalogue) -> Iterator[Kind]:
    """The table of the default prior: each kind's probability, members, key and decay."""
    slots, columns, width = entries.slots, entries.columns, len(entries.variable)
    variables, siblings = entries.variable[columns], np.bincount(entries.variable)[entries.variable]
    order, degree = np.count_nonzero(slots, axis=1), slots.sum(axis=1)
    polynomial, indexed = slots.max(axis=1) <= DEGREES, columns[:, 0] == entries.index
    vote = 1 + _HEREDITY * entries.relevance / (entries.relevance + _HALF_HEREDITY)
    vote /= np.sqrt(siblings)  # A factor's levels count for less.
    weight = np.where(slots > 0, vote[columns], 1).prod(axis=1)
    itself, together = np.arange(len(slots)), np.zeros(len(slots), np.intp)
    by_columns, by_variables = (i[:, 0] * (i.max() + 1) + i[:, 1] for i in (columns, variables))

    def kind(probability: float, members: Bools, key: Ints, decay: float = 1) -> Kind:
        """Members with one key form a shape. Shares fall by `decay` with each degree."""
        share = float(decay) ** degree[members]
        return Kind(probability, itself[members], key[members], share, weight[members])

    single = (order == 1) & ~indexed
    yield kind(0.04, single & (degree <= 2), itself)  # a missing line or parabola
    yield kind(0.10, single & polynomial, by_variables, 0.55)  # a gentle curve
    yield kind(0.10, single & polynomial, by_variables, 0.9)  # a wiggly curve
    yield kind(0.03, single & ~polynomial, itself)  # a local bump
    yield kind(0.04, single & (degree <= 3), together, 0.4)  # a slight bend in every variable
    yield kind(0.06, (order == 1) & indexed & polynomial & (degree > 1), together, 0.3)  # the link

    pair = (order == 2) & polynomial
    yield kind(0.14, pair & (degree == 2), itself)  # a product
    yield kind(0.03, pair & (degree > 2) & (degree <= 4), itself)  # a product of curves
    yield kind(0.16, pair, by_variables, 0.4)  # a gentle surface
    yield kind(0.06, pair & ~indexed, by_variables, 0.9)  # a rough surface
    yield kind(0.10, pair & (siblings[columns].max(axis=1) > 1), by_columns, 0.75)  # one odd level
    yield kind(0.08, (order == 2) & ~polynomial, itself)  # an island
    yield kind(0.04, (pair | single) & ~indexed & (degree == 2), together)  # a full quadratic
    for side in (0, 1):
        yield kind(0.03, pair & (slots[:, side] == 1), by_variables, 0.7)  # a varying slope
    low = np.flatnonzero(pair & ~indexed & (degree <= 3))
    both, hub = np.tile(low, 2), columns[low, :2].T.ravel()
    # one variable with all the others
    yield Kind(0.04, both, entries.variable[hub], 0.15 ** degree[both], vote[hub])

    triple = order == 3
    yield kind(0.02, triple & (degree == 3), itself)  # a product of three
    feature, key, sets = _trios(columns, width, triple, pair & (degree <= 4))
    share = (1 + triple[feature]) * 0.35 ** degree[feature]
    yield Kind(0.10, feature, key, share, vote[sets].prod(axis=1)[key])  # any function of three


def _trios(columns: Ints, width: int, triple: Bools, pair: Bools) -> tuple[Ints, Ints, Ints]:
    """The features within each set of three columns, the set of each, and the sets' columns."""
    triples, pairs = np.flatnonzero(triple), np.flatnonzero(pair)
    codes = columns[triples] @ [width**2, width, 1]
    _, first, key = np.unique(codes, return_index=True, return_inverse=True)
    sets = columns[triples[first]]
    inside = np.zeros((len(sets), width), bool)
    inside[np.arange(len(sets))[:, None], sets] = True
    trio, member = np.nonzero(inside[:, columns[pairs, 0]] & inside[:, columns[pairs, 1]])
    return np.concatenate([triples, pairs[member]]), np.concatenate([key, trio]), sets
