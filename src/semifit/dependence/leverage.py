"""The sandwich variance of a sum of residuals, corrected for the leverage of rows and of units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from semifit.arrays import TINY32, Floats, indicators
from semifit.dependence.base import Dependence

# A row or unit that keeps less of its variance than this is fitted exactly, and is dropped.
_FITTED_EXACTLY = 1e-3
# Where a fit absorbs the units' effects, their variance is under this share of the rows'.
_ABSORBED = 1e-4


@dataclass(frozen=True)
class Leverage:
    """`retained` is that of the fit's projector, on rows multiplied by `root_weights`."""

    dependence: Dependence
    root_weights: Floats
    retained: Callable[[sparse.csc_array | None], Floats]

    def errors(self, residuals: Floats) -> Floats:
        """Residuals enlarged to undo the fit's leverage, so that their squares are unbiased.

        Errors that a unit shares are shrunk by the leverage of the unit as a whole.
        """
        errors, sums = residuals * _inverse_root(self._by_row), self.dependence.sums
        if self.dependence.independent:
            return errors
        shared, whole = self._by_unit
        kept = np.maximum(sums(shared**2 * self._by_row), 0)
        change = sums(errors * shared) * (np.sqrt(kept) * _inverse_root(whole) - 1)
        return np.asarray(errors + shared * change[:, self.dependence.codes])

    def variance(self, loadings: Floats, residuals: Floats) -> Floats:
        """That of each row of `loadings` times the true errors, or 0 if the fit hides them all.

        The squared `errors` are unbiased if all rows have one variance. But a row that retains c of
        its variance shows only c of any excess over the others', so the rest is added.
        """
        errors, sums = self.errors(residuals), self.dependence.sums
        variance = self.dependence.variance(terms := loadings * errors)
        hidden = _hidden(loadings, errors, self._by_row)
        if not self.dependence.independent:
            variance[variance < _ABSORBED * np.einsum("ij,ij->i", terms, terms)] = 0
            shared, whole = self._by_unit
            hidden = np.maximum(
                hidden, _hidden(sums(loadings * shared), sums(errors * shared), whole)
            )
        return np.asarray((variance + np.maximum(hidden, 0)) * (variance > 0))

    @cached_property
    def _by_row(self) -> Floats:
        return self.retained(None)

    @cached_property
    def _by_unit(self) -> tuple[Floats, Floats]:
        """The unit vector of each unit's common error, and the share that it retains."""
        codes, weights = self.dependence.codes, self.root_weights
        shared = weights / np.sqrt(self.dependence.sums(weights**2) + TINY32)[codes]
        return shared, self.retained(indicators(codes, shared))


def _hidden(loadings: Floats, errors: Floats, retained: Floats) -> Floats:
    squares = errors**2
    squares -= (squares @ retained / (retained.sum() + TINY32))[:, None]
    squares *= loadings
    missed = (1 - retained) * _inverse_root(retained) ** 2
    return np.asarray(np.vecdot(squares, loadings * missed))


def _inverse_root(retained: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(np.where(retained > _FITTED_EXACTLY, retained, np.inf)))
