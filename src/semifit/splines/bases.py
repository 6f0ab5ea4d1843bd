"""A smooth term's basis: the product of its marginals, under mgcv's constraints.

Each marginal's penalty is diagonal, so those of a tensor product are too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.splines.marginal import Marginal


@dataclass(frozen=True)
class Basis:
    """The columns are the product's, taken in `order`, less `centre`. The free ones come first.

    `penalties` has a row for each smoothing parameter, and a column for each penalised column.
    """

    marginals: tuple[Marginal, ...]
    order: Ints
    penalties: Floats
    centre: Floats

    @property
    def n_free(self) -> int:
        return len(self.order) - int(self.penalties.shape[1])

    def __call__(self, parts: Sequence[Floats]) -> Floats:
        """The columns, from each marginal's variables."""
        return self._product(parts) - self.centre

    def _product(self, parts: Sequence[Floats]) -> Floats:
        first, *others = (marginal(x).T for marginal, x in zip(self.marginals, parts, strict=True))
        if not others:
            return first[len(first) - len(self.order) :].T
        indices = np.unravel_index(self.order, [len(each) for each in (first, *others)])
        product = first[indices[0]]
        for other, index in zip(others, indices[1:], strict=True):
            product *= other[index]
        return product.T


def build_basis(
    marginals: Sequence[Marginal], parts: Sequence[Floats], fixed: Sequence[bool], centred: bool
) -> tuple[Basis, Floats]:
    """The basis and its columns on the data. A `fixed` marginal has no penalty.

    If the product holds the constant, `centred` drops it and makes the columns sum to zero.
    """
    grids = np.meshgrid(*(marginal.penalty for marginal in marginals), indexing="ij")
    penalties = np.array([grid.ravel() for grid in grids])
    penalties = penalties[penalties.any(axis=1) & ~np.array(fixed)]
    penalised = penalties.any(axis=0)
    centred = centred and all(marginal.has_constant for marginal in marginals)
    order = np.argsort(penalised, kind="stable")[int(centred) :]
    basis = Basis(tuple(marginals), order, penalties[:, penalised], np.zeros(len(order)))
    columns = basis._product(parts)
    if centred:
        basis = replace(basis, centre=columns.mean(axis=0))
        columns -= basis.centre
    return basis, columns
