"""A dictionary of given terms, for a hunt inside a larger model."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from semifit.arrays import Floats
from semifit.learners.dictionary import Dictionary, posterior_form, sizes
from semifit.learners.features import Features
from semifit.learners.task import Task
from semifit.splines.design import orthonormalise

# A smooth term's signal falls by one of these factors with each rougher column.
_DECAYS = (0.45, 0.75, 0.93)
_MOST_SMOOTH_COLUMNS = 100


def span_dictionary(
    blocks: Sequence[tuple[Floats, bool]], free: Floats, task: Task
) -> Dictionary | None:
    """Each block is a term's columns, and whether they run from smooth to rough.

    The signal lies in one block, which is then its owner, or in all of them together. `free` has
    the null's unpenalised columns.
    """
    scale = task.scale.astype(np.float64)[:, None]
    features: list[Floats] = []
    owners, shapes, joint = [], [], []
    for owner, (columns, smooth) in enumerate(blocks):
        own = _beyond(scale * free, scale * columns[:, : _MOST_SMOOTH_COLUMNS if smooth else None])
        start, count = sum(len(each.T) for each in features), own.shape[1]
        decays = _DECAYS if smooth else (1.0,)
        for decay in decays if count else ():
            shapes.append((start + np.arange(count), decay ** np.arange(count), 1 / len(decays)))
        features.append(own)
        owners += [owner] * count
        joint.append((_DECAYS[1] if smooth else 1.0) ** np.arange(count))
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
    table = np.hstack([np.ones_like(scale), np.hstack(features) / scale])
    slots = np.outer(1 + np.arange(len(owners)), [1, 0, 0])
    tabled = Features.of(table, np.arange(len(table))[None], 0 * slots, slots)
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


def _beyond(free: Floats, columns: Floats) -> Floats:
    """Orthonormal columns, in order, for what `columns` add to `free`."""
    both = np.hstack([free, columns])
    kept, rotation = orthonormalise(both)
    return np.asarray(both[:, kept] @ rotation[:, kept >= free.shape[1]])
