"""A dictionary of given terms, for a hunt inside a larger model."""

from collections.abc import Sequence

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.hunters.dictionary import Dictionary, posterior_form, sizes
from semifit.hunters.features import Features
from semifit.hunters.shapes import Kind
from semifit.hunters.task import Task
from semifit.solvers.design import orthonormalise

# A smooth term's signal falls by one of these factors with each rougher column. If those leave
# some columns next to nothing, it may be level too.
_DECAYS, _MOST_DECAYING = (0.45, 0.75, 0.93), 25
_LEAST_VARIANCE = 1e-4  # As a share of a column's square, for one that the projection absorbs.


def span_dictionary(blocks: Sequence[tuple[Floats, Ints]], task: Task) -> Dictionary | None:
    """Each block is what a term adds to the null class, as orthonormal columns on weighted rows,
    and each column's rank from smooth to rough.

    The signal lies in one block, which then counts as its variable, or in all of them together.
    """
    blocks = [(own, np.unique_inverse(order)[1]) for own, order in blocks]
    variables = np.repeat(np.arange(len(blocks)), [own.shape[1] for own, _ in blocks])
    if not len(variables):
        return None
    features, kinds = np.hstack([own for own, _ in blocks]), []
    for variable, (_, ranks) in enumerate(blocks):
        members = np.flatnonzero(variables == variable)
        decays = _DECAYS * bool(ranks.any())
        decays += (1.0,) * int(not 0 < ranks.max(initial=0) <= _MOST_DECAYING)
        kinds += [Kind(1 / len(decays), members, 0 * members, decay**ranks) for decay in decays]
    if (count := len(set(variables))) > 1:
        shares = _DECAYS[1] ** np.concatenate([ranks for _, ranks in blocks])
        order = np.argsort(-shares, kind="stable")
        kept, rotation = orthonormalise(features[:, order])
        members = len(variables) + np.arange(len(kept))
        kinds.append(Kind(count, members, 0 * members, shares[order[kept]]))
        features = np.hstack([features, features[:, order[kept]] @ rotation])
        variables = np.append(variables, np.full(len(kept), -1))
    tabled = Features.given(features / task.root_weights[:, None])
    whole, outside, variance = sizes(tabled, task)
    size = np.sqrt(np.maximum(variance, _LEAST_VARIANCE * whole)).astype(np.float32)
    padded = np.column_stack([np.full((len(variables), 2), -1), variables])
    shapes = posterior_form(kinds, outside / whole)
    return Dictionary(tabled, task.root_weights, size, *shapes, padded)
