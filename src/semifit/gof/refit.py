"""The null model refitted on some rows."""

from dataclasses import dataclass

import numpy as np

from semifit.aggregation.sampling import Units
from semifit.arrays import Floats, Ints
from semifit.gof.working import Working
from semifit.groups import group_sums
from semifit.splines.smoother import Smoother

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
        retained = self.smoother.retained(self.smoother.root)
        errors = residuals * _inverse_root(retained)
        if not self.units.grouped:
            return errors
        codes = self.units.codes
        shared = self.scale / np.sqrt(self.by_unit(self.scale**2) + 1e-30)[codes]
        whole = self.smoother.retained(self.by_unit(self.smoother.root.T * shared).T)
        gain = np.sqrt(np.maximum(self.by_unit(shared**2 * retained), 0)) * _inverse_root(whole)
        return np.asarray(errors + shared * (self.by_unit(errors * shared) * (gain - 1))[:, codes])


def _inverse_root(retained: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(np.where(retained > _FITTED_EXACTLY, retained, np.inf)))
