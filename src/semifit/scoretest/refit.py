"""The null model refitted on some rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.groups import group_sums
from semifit.resampling.sampling import Units
from semifit.scoretest.working import Working
from semifit.solvers.projector import Smoother

# A row or group that keeps less of its variance than this is fitted exactly, and is dropped.
_FITTED_EXACTLY = 1e-3


@dataclass(frozen=True)
class Refit:
    """One Newton step from the fit on all rows, with the same weights and penalties."""

    rows: Ints
    smoother: Smoother
    units: Units
    scale: Floats

    @classmethod
    def on(cls, null: Working, rows: Ints) -> Refit:
        return cls(rows, null.smoother.on(rows), null.units.on(rows), null.scale[rows])

    def residuals(self, vectors: Floats) -> Floats:
        """What the refit leaves, on its own rows, of vectors that cover all rows."""
        return self.smoother.residuals(vectors.take(self.rows, axis=1))

    def by_unit(self, vectors: Floats) -> Floats:
        """Sums over each unit's rows."""
        return group_sums(vectors, self.units.codes) if self.units.grouped else vectors

    def errors(self, residuals: Floats) -> Floats:
        """Residuals enlarged to undo the fit's leverage, so that their squares are unbiased.

        Errors that a group shares are shrunk by the leverage of the group as a whole.
        """
        errors = residuals * _inverse_root(self._retained)
        if not self.units.grouped:
            return errors
        shared, whole = self._shared
        kept = np.maximum(self.by_unit(shared**2 * self._retained), 0)
        change = self.by_unit(errors * shared) * (np.sqrt(kept) * _inverse_root(whole) - 1)
        return np.asarray(errors + shared * change[:, self.units.codes])

    def hidden_variance(self, loadings: Floats, errors: Floats) -> Floats:
        """What the squared `errors` miss of the variance of their sum with `loadings`.

        They are unbiased if all rows have one variance. But a row that retains c of its variance
        shows only c of any excess over the others', so the rest is added.
        """
        hidden = _hidden(loadings, errors, self._retained)
        if self.units.grouped:
            shared, whole = self._shared
            loadings, errors = self.by_unit(loadings * shared), self.by_unit(errors * shared)
            hidden = np.maximum(hidden, _hidden(loadings, errors, whole))
        return np.asarray(np.maximum(hidden, 0))

    @cached_property
    def _retained(self) -> Floats:
        return self.smoother.retained(self.smoother.root)

    @cached_property
    def _shared(self) -> tuple[Floats, Floats]:
        """The unit vector of each group's common error, and the share that it retains."""
        shared = self.scale / np.sqrt(self.by_unit(self.scale**2) + 1e-30)[self.units.codes]
        return shared, self.smoother.retained(self.by_unit(self.smoother.root.T * shared).T)


def _hidden(loadings: Floats, errors: Floats, retained: Floats) -> Floats:
    squares = errors**2
    squares -= (squares @ retained / (retained.sum() + 1e-30))[:, None]
    squares *= loadings
    return np.asarray(
        np.vecdot(squares, loadings * ((1 - retained) * _inverse_root(retained) ** 2))
    )


def _inverse_root(retained: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(np.where(retained > _FITTED_EXACTLY, retained, np.inf)))
