"""One split of the debiased score test (Dhawan, Guo and Shah 2026): hunt, refine, test.

Rows are scaled as in `Null`. Every array has a row for each replicate, and the observed data
are a single replicate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints, concentration, root_mean_square
from semifit.hunters.task import Hunter
from semifit.scoretest.working import Working

# A direction is rounding error if the refit leaves under this share of it.
_ABSORBED = 1e-4
# The hunted function is clipped at this many times its root mean square, so that no row decides.
_CLIP = 5.0
# With fewer spare rows than this share, a half leaves too few residuals to hunt in or test.
_CROWDED = 0.62


@dataclass(frozen=True)
class Outcome:
    """The score and its variance, with the debiased direction and the residuals that give them."""

    score: Floats
    variance: Floats
    direction: Floats
    residuals: Floats

    @property
    def statistics(self) -> Floats:
        return np.asarray(self.score / np.sqrt(np.where(self.variance > 0, self.variance, np.inf)))

    @property
    def correlations(self) -> Floats:
        sizes = root_mean_square(self.direction) * root_mean_square(self.residuals)
        return np.asarray(
            np.mean(self.direction * self.residuals / sizes, axis=1) * (self.statistics != 0)
        )

    @property
    def concentrations(self) -> Floats:
        return concentration(self.direction * self.residuals)


def run_split(
    null: Working, hunter: Hunter, residuals: Floats, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Hunt on one half and test on the other; then the other way round."""
    for hunting, seen, testing, refit in _halves(null, residuals, rng):
        direction = refine(null, hunter(seen, hunting, rng))
        yield test(refit, residuals.take(testing, axis=1), direction.take(testing, axis=1))


def _halves(
    null: Working, residuals: Floats, rng: np.random.Generator
) -> Iterator[tuple[Ints, Floats, Ints, Working]]:
    """Each way: the hunt's rows and their residuals, and the test's rows and the refit there."""
    if null.spare > _CROWDED:
        first, second = ((rows, null.on(rows)) for rows in null.dependence.split(rng))
        for (rows, refit), other in ((first, second), (second, first)):
            yield rows, refit.projector.residuals(residuals.take(rows, axis=1)), *other
        return
    # Share out the spare rows. The hunt takes the whole fit's residuals, which are uncorrelated
    # with those of the refit on the testing rows.
    for few, many in [null.dependence.split(rng, null.spare / 2) for _ in range(2)]:
        yield few, residuals.take(few, axis=1), many, null.on(many)


def split_statistics(
    null: Working, hunter: Hunter, residuals: Floats, rng: np.random.Generator
) -> Floats:
    """The statistics of both ways, shape (replicates, 2)."""
    ways = [outcome.statistics for outcome in run_split(null, hunter, residuals, rng)]
    return np.column_stack(ways).astype(np.float64)


def refine(null: Working, hunted: Floats) -> Floats:
    """Remove the part that lies in the null class, and clip outliers."""
    direction = null.projector.residuals(hunted * null.root_weights)
    bound = _CLIP * root_mean_square(direction) * null.root_weights
    return direction.clip(-bound, bound, out=direction)


def test(refit: Working, residuals: Floats, direction: Floats) -> Outcome:
    """T = r'(I - A)h / sqrt(sum g_i^2 r_i^2 / c_i), where g = (I - A)^2 h and c = diag (I - A)^2.

    A is the refit's projection and r its residuals. With dependent rows, the sum is over units.
    """
    r, debiased = refit.projector.residuals(residuals), refit.projector.residuals(direction)
    variance = refit.leverage.variance(refit.projector.adjoint(debiased), r)
    variance[root_mean_square(debiased)[:, 0] < _ABSORBED * root_mean_square(direction)[:, 0]] = 0
    return Outcome(np.einsum("ij,ij->i", r, debiased), variance, debiased, r)
