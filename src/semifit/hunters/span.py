"""A dictionary of given terms, for a hunt inside a larger model."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.hunters.dictionary import Dictionary, posterior_form, sizes
from semifit.hunters.features import Features
from semifit.hunters.task import Task
from semifit.solvers.design import orthonormalise

# A smooth term's signal falls by one of these factors with each rougher column. If those leave
# some columns next to nothing, it may be level too.
_DECAYS, _MOST_DECAYING = (0.45, 0.75, 0.93), 25


def span_dictionary(
    blocks: Sequence[tuple[Floats, Ints]], free: Floats, task: Task
) -> Dictionary | None:
    """Each block is a term's columns, and each one's rank from smooth to rough.

    The signal lies in one block, which is then its owner, or in all of them together. `free` has
    the null's unpenalised columns.
    """
    scale = task.scale.astype(np.float64)[:, None]
    features: list[Floats] = []
    owners, shapes, joint = [], [], []
    for owner, (columns, ranks) in enumerate(blocks):
        added, own = _beyond(scale * free, scale * columns)
        ranks = np.unique(ranks[added], return_inverse=True)[1]
        start, count = sum(len(each.T) for each in features), own.shape[1]
        decays = _DECAYS * bool(ranks.any())
        decays += (1.0,) * int(not 0 < ranks.max(initial=0) <= _MOST_DECAYING)
        for decay in decays if count else ():
            shapes.append((start + np.arange(count), decay**ranks, 1 / len(decays)))
        features.append(own)
        owners += [owner] * count
        joint.append(_DECAYS[1] ** ranks)
    if not owners:
        return None
    if len(set(owners)) > 1:
        shares = np.concatenate(joint)
        order = np.argsort(-shares, kind="stable")
        ordered = np.hstack(features)[:, order]
        kept, rotation = orthonormalise(ordered)
        shapes.append((len(owners) + np.arange(len(kept)), shares[order][kept], len(set(owners))))
        features.append(ordered[:, kept] @ rotation)
        owners += [-1] * len(kept)
    tabled = Features.given(np.hstack(features) / scale)
    whole, outside, variance = sizes(tabled, task)
    members, shares_of, weights = zip(*shapes, strict=True)
    pointers = np.cumsum([0, *map(len, members)])
    data = np.concatenate([each / each.sum() for each in shares_of])
    matrix = sparse.csr_array((data, np.concatenate(members), pointers), (len(shapes), len(owners)))
    reach = np.clip(5 * outside / whole, 1e-6, 1)
    shrinkage, log_prior = posterior_form(matrix, np.array(weights) / sum(weights), reach)
    size = np.sqrt(np.maximum(variance, 1e-4 * whole)).astype(np.float32)
    padded = np.column_stack([np.full((len(owners), 2), -1), owners])
    return Dictionary(tabled, task.scale, size, shrinkage, log_prior, padded)


def _beyond(free: Floats, columns: Floats) -> tuple[Ints, Floats]:
    """Which `columns` add to `free`, and orthonormal columns, in order, for what they add."""
    both = np.hstack([free, columns])
    kept, rotation = orthonormalise(both)
    added = kept >= free.shape[1]
    return kept[added] - free.shape[1], both[:, kept] @ rotation[:, added]
