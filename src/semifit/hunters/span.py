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


def span_dictionary(blocks: Sequence[tuple[Floats, Ints]], task: Task) -> Dictionary | None:
    """Each block is what a term adds to the null class, as orthonormal columns on weighted rows,
    and each column's rank from smooth to rough.

    The signal lies in one block, which then counts as its variable, or in all of them together.
    """
    features: list[Floats] = []
    variables, shapes, joint = [], [], []
    for variable, (own, order) in enumerate(blocks):
        ranks = np.unique(order, return_inverse=True)[1]
        start, count = sum(len(each.T) for each in features), own.shape[1]
        decays = _DECAYS * bool(ranks.any())
        decays += (1.0,) * int(not 0 < ranks.max(initial=0) <= _MOST_DECAYING)
        for decay in decays if count else ():
            shapes.append((start + np.arange(count), decay**ranks, 1 / len(decays)))
        features.append(own)
        variables += [variable] * count
        joint.append(_DECAYS[1] ** ranks)
    if not variables:
        return None
    if len(set(variables)) > 1:
        shares = np.concatenate(joint)
        order = np.argsort(-shares, kind="stable")
        ordered = np.hstack(features)[:, order]
        kept, rotation = orthonormalise(ordered)
        shapes.append(
            (len(variables) + np.arange(len(kept)), shares[order][kept], len(set(variables)))
        )
        features.append(ordered[:, kept] @ rotation)
        variables += [-1] * len(kept)
    tabled = Features.given(np.hstack(features) / task.root_weights[:, None])
    whole, outside, variance = sizes(tabled, task)
    members, shares_of, weights = zip(*shapes, strict=True)
    pointers = np.cumsum([0, *map(len, members)])
    data = np.concatenate([each / each.sum() for each in shares_of])
    matrix = sparse.csr_array(
        (data, np.concatenate(members), pointers), (len(shapes), len(variables))
    )
    reach = np.clip(5 * outside / whole, 1e-6, 1)
    shrinkage, log_prior = posterior_form(matrix, np.array(weights) / sum(weights), reach)
    size = np.sqrt(np.maximum(variance, 1e-4 * whole)).astype(np.float32)
    padded = np.column_stack([np.full((len(variables), 2), -1), variables])
    return Dictionary(tabled, task.root_weights, size, shrinkage, log_prior, padded)
