"""One split of the debiased score test (Dhawan, Guo and Shah 2026): hunt, refine, test.

Rows are scaled as in `working`. Every array has a row for each replicate, and the observed data
are a single replicate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, concentration, root_mean_square
from semifit.hunters.task import Hunter
from semifit.scoretest.refit import Refit
from semifit.scoretest.working import Working

# The hunted function is clipped at this many times its root mean square.
_CLIP = 5.0
# With fewer spare rows than this share, a half leaves too few residuals to hunt in or test.
_CROWDED = 0.62


@dataclass(frozen=True)
class Outcome:
    """The statistics, with the debiased direction and the residuals on the testing rows."""

    statistics: Floats
    direction: Floats
    residuals: Floats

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
    if null.spare > _CROWDED:
        first, second = (Refit.on(null, rows) for rows in null.units.split(rng))
        for hunting, testing in ((first, second), (second, first)):
            hunted = hunter(hunting.residuals(residuals), hunting.rows, rng)
            yield test(testing, residuals, refine(null, hunted))
        return
    # Share out the spare rows. The hunt takes the whole fit's residuals, which are uncorrelated
    # with those of the refit on the testing rows.
    for few, many in [null.units.split(rng, null.spare / 2) for _ in range(2)]:
        hunted = hunter(residuals.take(few, axis=1), few, rng)
        yield test(Refit.on(null, many), residuals, refine(null, hunted))


def split_statistics(
    null: Working, hunter: Hunter, residuals: Floats, rng: np.random.Generator
) -> Floats:
    """The statistics of both ways, shape (replicates, 2)."""
    ways = [outcome.statistics for outcome in run_split(null, hunter, residuals, rng)]
    return np.column_stack(ways).astype(np.float64)


def refine(null: Working, hunted: Floats) -> Floats:
    """Remove the part that lies in the null class, and clip outliers."""
    direction = null.smoother.residuals(hunted * null.scale)
    bound = _CLIP * root_mean_square(direction) * null.scale
    return direction.clip(-bound, bound, out=direction)


def test(half: Refit, residuals: Floats, direction: Floats) -> Outcome:
    """T = r'(I - A)h / sqrt(sum g_i^2 r_i^2 / c_i), where g = (I - A)^2 h and c = diag (I - A)^2.

    A is the refit's smoother and r its residuals. With groups, the sum is over groups. It grows
    by the variance that leverage hides, when rows with high leverage are also the noisier ones.
    """
    r, debiased = half.residuals(residuals), half.residuals(direction)
    loadings, errors = half.smoother.adjoint(debiased), half.errors(r)
    by_row = loadings * errors
    terms = half.by_unit(by_row)
    spread = np.sqrt(np.einsum("ij,ij->i", terms, terms))
    if half.units.grouped:
        # Where the refit absorbs every group's effect, their sums are rounding error.
        spread[spread**2 < 1e-4 * np.einsum("ij,ij->i", by_row, by_row)] = 0
    spread = np.sqrt(spread**2 + half.hidden_variance(loadings, errors)) * (spread > 0)
    # A direction that the refit absorbs, up to rounding, shows nothing.
    spread[root_mean_square(debiased)[:, 0] < 1e-4 * root_mean_square(direction)[:, 0]] = 0
    score = np.einsum("ij,ij->i", r, debiased)
    return Outcome(score / np.where(spread > 0, spread, np.inf), debiased, r)
