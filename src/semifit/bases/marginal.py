"""One basis with a diagonal penalty: all of an `s()`, or one factor of a tensor product."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats

# Combines a basis at x, of shape (n, variables), by each column of some coefficients.
type Evaluate = Callable[[Floats, Floats], Floats]
# Singular values are kept above this share of the largest, below which they are rounding error.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Marginal:
    """Roughness is proportional to sum(penalty * coefficient^2). Unpenalised columns come first,
    and the first of them is the constant if `has_constant`. `k` is mgcv's count of its dimension.
    """

    evaluate: Evaluate
    coefficients: Floats
    penalty: Floats
    k: int
    has_constant: bool = True

    def __call__(self, x: Floats) -> Floats:
        return self.evaluate(x, self.coefficients)

    def centred(self, x: Floats) -> Marginal:
        """The functions that sum to zero over `x`."""
        columns, constant = self(x).mean(axis=0), self.coefficients[:, :1]
        coefficients = self.coefficients[:, 1:] - constant * (columns[1:] / columns[0])
        return Marginal(self.evaluate, coefficients, self.penalty[1:], self.k, has_constant=False)

    def orthonormal(self, values: Floats) -> Marginal:
        """The same space and penalty, recombined so that the columns of `values` are orthonormal.

        The penalised columns then run from smooth to rough.
        """
        free, penalised = self.penalty == 0, self.penalty > 0
        size = np.sqrt(len(values))
        change, penalty = np.zeros((len(free), len(free))), np.zeros(len(free))
        count = np.count_nonzero(free)
        # The free columns are low powers, so their Gram matrix is well conditioned.
        inverse = np.linalg.inv(np.linalg.cholesky(values[:, free].T @ values[:, free])).T
        change[:count, :count] = inverse * size
        if penalised.any():
            flat, unit = values[:, free] @ inverse, self.penalty[penalised] ** -0.5
            overlap = flat.T @ values[:, penalised]
            rest = (values[:, penalised] - flat @ overlap) * unit
            _, sizes, axes = np.linalg.svd(rest, full_matrices=False)
            sizes = np.maximum(sizes, _ROUNDING * sizes[0])
            change[count:, count:] = unit[:, None] * axes.T * (size / sizes)
            change[:count, count:] = -inverse @ overlap @ change[count:, count:]
            penalty[count:] = (sizes[0] / sizes) ** 2
        return replace(self, coefficients=self.coefficients @ change, penalty=penalty)


def from_parts(
    evaluate: Evaluate, free: Floats, rough: Floats, k: int, values: Floats | None = None
) -> Marginal:
    """From the coefficients of the unpenalised functions and of ones with unit roughness.

    `values` are those of both at the knots, if the coefficients are not such values themselves.
    """
    coefficients = np.hstack([free, rough])
    penalty = (np.arange(coefficients.shape[1]) >= free.shape[1]).astype(np.float64)
    marginal = Marginal(evaluate, coefficients, penalty, k)
    return marginal.orthonormal(coefficients if values is None else values)
