"""A smooth term's basis: the product of its marginals, under mgcv's constraints.

Each marginal's penalty is diagonal, so those of a tensor product are too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from semifit.arrays import Floats, Ints, row_blocks
from semifit.bases.marginal import Marginal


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
        columns = self._product(parts)
        columns -= self.centre
        return columns

    def _product(self, parts: Sequence[Floats]) -> Floats:
        first, *others = (marginal(x).T for marginal, x in zip(self.marginals, parts, strict=True))
        if not others:
            return first[len(first) - len(self.order) :].T
        indices = np.unravel_index(self.order, [len(each) for each in (first, *others)])
        product = first[indices[0]]
        for other, index in zip(others, indices[1:], strict=True):
            product *= other[index]
        return product.T


@dataclass(frozen=True)
class SumBasis(Basis):
    """Marginals side by side, each a function of the encoded variables with its own penalty.

    The first column of all is the constant, and the others are centred.
    """

    encode: Callable[[Floats], Floats]

    def plus(
        self, columns: Floats, parts: Sequence[tuple[Marginal, Floats]]
    ) -> tuple[SumBasis, Floats]:
        """The larger basis and its columns, from the present columns and those of each new part."""
        marginals = (*self.marginals, *(marginal for marginal, _ in parts))
        penalties = block_diag(*(marginal.penalty for marginal in marginals))
        penalised = penalties.any(axis=0)
        order = np.argsort(penalised, kind="stable")
        present = (columns + self.centre)[:, np.argsort(self.order)]
        columns = np.hstack([present, *(values for _, values in parts)])[:, order]
        centre = np.r_[0, columns[:, 1:].mean(axis=0)]
        penalties = penalties[penalties.any(axis=1)][:, penalised]
        return SumBasis(marginals, order, penalties, centre, self.encode), columns - centre

    def on_encoded(self, z: Floats) -> Floats:
        """The columns before centring."""
        return np.hstack([marginal(z) for marginal in self.marginals])[:, self.order]

    def _product(self, parts: Sequence[Floats]) -> Floats:
        return self.on_encoded(self.encode(parts[0]))


def build_basis(
    marginals: list[Marginal], parts: list[Floats], fixed: list[bool], centred: bool, store: bool
) -> tuple[Basis, Floats | None]:
    """The basis and, to `store`, its columns on the data. A `fixed` marginal has no penalty.

    If the product holds the constant, `centred` drops it and makes the columns sum to zero.
    """
    grids = np.meshgrid(*(marginal.penalty for marginal in marginals), indexing="ij")
    penalties = np.array([grid.ravel() for grid in grids])
    penalties = penalties[penalties.any(axis=1) & ~np.array(fixed)]
    penalised = penalties.any(axis=0)
    centred = centred and all(marginal.has_constant for marginal in marginals)
    order = np.argsort(penalised, kind="stable")[int(centred) :]
    basis = Basis(tuple(marginals), order, penalties[:, penalised], np.zeros(len(order)))
    n = len(parts[0])
    if store:
        columns = basis._product(parts)
        centre = columns.mean(axis=0) * centred
        columns -= centre
        return replace(basis, centre=centre), columns
    blocks = row_blocks(n * centred, len(order))
    sums = (basis._product([x[rows] for x in parts]).sum(axis=0) for rows in blocks)
    return replace(basis, centre=sum(sums, basis.centre) / n), None
