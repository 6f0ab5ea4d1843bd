"""The control variate that the errors' score gives, which the outrigger subtracts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semifit.arrays import TINY, Floats, Ints, number_rows
from semifit.local.pilot import Pilot, noise_variance
from semifit.local.sample import Sample
from semifit.local.score import FOLDS, SAMPLED_ROWS, Score, partition
from semifit.local.trend import trend
from semifit.ties import spikes

_LEAST_ROWS = 50  # Fewer leave under ten in a fold to judge a score.
_LEAST_ERROR = 1e-7  # Residuals below this share of the response's deviation are rounding error.
_DOMINANT = 0.8  # One row with this share of the squared residuals would set the score alone.
_LEAST_VALUES = 10  # A response with fewer is a set of categories, and has no density.
_ROUNDED = 0.3  # If this share of the responses tie, they lie on a lattice.
_COARSE, _QUIET = 0.4, 0.1  # A step over 0.4 median errors, at the scale's low decile, hides psi.
_MOST_SENSITIVITY = 0.15  # Past this slope of E u in the log scale, a wrong scale biases the curve.
_LEAST_INFORMATION = 1e-3  # E psi' divides psi, and its estimate can be 0 or less.
_SHIFTS = np.array([-2.2, -0.9, -0.3, 0.3, 0.9, 2.2])  # A pilot's errors, in standard errors.


@dataclass(frozen=True)
class Correction:
    """`control` is the control variate u = e - psi(e) / E psi', centred in each of the `regions`.

    A shift of the errors e leaves the mean of u unchanged, so taking u from the response removes
    noise and keeps the signal. `bias` is any clear trend in that mean, and `squared_bias` its
    expected square. Errors are `heterogeneous` if their law changes with x.
    If `control` is None, the fit is least squares, and `description` says why.
    """

    description: str
    control: Floats | None = None
    squared_bias: Floats | float = 0.0
    scores: Sequence[Score] = ()
    regions: Sequence[Ints] = ()
    bias: Floats | float = 0.0
    heterogeneous: bool = False

    def residuals(self, pilot: Pilot) -> Floats:
        return pilot.residuals if self.control is None else pilot.residuals - self.control

    def variance(self, pilot: Pilot) -> Floats:
        """That of the noise which is left in each row. It has its own level in each region."""
        left = self.residuals(pilot)
        variance = noise_variance(left, pilot.spread)
        for rows in self.regions:
            variance[rows] = noise_variance(left[rows], pilot.spread[rows])
        return variance


NO_CORRECTION = Correction("")


def correct(sample: Sample, pilot: Pilot, rng: np.random.Generator) -> tuple[Correction, Pilot]:
    """A pilot of our own is refitted to the corrected response, and the score after it."""
    n = len(sample.y)
    if n < _LEAST_ROWS:
        return Correction(f"a score needs at least {_LEAST_ROWS} rows"), pilot
    if np.median(np.abs(pilot.residuals)) < _LEAST_ERROR * sample.y.std():
        return Correction("the pilot leaves no errors"), pilot
    if np.max(squares := pilot.residuals**2) > _DOMINANT * squares.sum():
        return Correction("one outlier outweighs all the other rows"), pilot
    size = np.median(np.abs(pilot.residuals / pilot.spread)) * np.quantile(pilot.spread, _QUIET)
    step, obstacle = _ties(sample.y, size)
    if obstacle:
        return Correction(f"{obstacle}, so the errors have no smooth density"), pilot
    # Spreading rounded values over their step hides the lattice from the score.
    jitter = step * rng.uniform(-0.5, 0.5, n)
    # Copies of a row share a fold, or they would pass for sharp features of the density.
    copies = number_rows([*sample.x.T, sample.y], n)
    folds = (rng.permutation(copies.max() + 1) % FOLDS)[copies]
    correction = _learn(sample, pilot, jitter, folds)
    if correction.control is None or sample.pilot is not None or np.any(correction.bias):
        return correction, pilot
    better = pilot.refitted(sample, correction.control)
    correction = _learn(sample, better, jitter, folds)
    return correction, pilot if correction.control is None else better


def _learn(sample: Sample, pilot: Pilot, jitter: Floats, folds: Ints) -> Correction:
    n, sd = len(folds), np.sqrt(noise_variance(pilot.residuals, pilot.spread))
    errors, weights = (pilot.residuals + jitter) / sd, sample.weights * sd
    regions = partition(sample.x, errors, folds)
    scores = [Score.fit(errors[rows], folds[rows]) for rows in regions]
    control, squared_bias, sensitivity = np.zeros(n), np.zeros(n), 0.0
    for rows, score in zip(regions, scores, strict=True):
        if score.clear:
            pilot_variance = pilot.variance[rows] / sd[rows] ** 2
            pilot_se = np.sqrt(pilot_variance.mean())
            u, shift_variance, scale_slope = _control(score, errors[rows], folds[rows], pilot_se)
            control[rows] = u - np.average(u, weights=weights[rows])
            sensitivity = max(sensitivity, abs(scale_slope))
            # Each region has had its own mean taken off, where one for all rows would do.
            squared_bias[rows] = u.var() * (1 / len(rows) - 1 / n)
            squared_bias[rows] += scale_slope**2 * pilot.spread_variance[rows]
            squared_bias[rows] += shift_variance * pilot_variance / pilot_se**2
    if not control.any():
        description = "no score did clearly better than the Gaussian on held-out rows"
        return Correction(description, scores=scores)
    bias = trend(sample.x, control, np.ones(n))
    kept = bias.credible(control, np.ones(n))
    varies = bool(pilot.spread_variance.any())
    shape = "one shape" if len(regions) == 1 else f"a shape for each of {len(regions)} regions"
    return Correction(
        description=f"{shape} and {'a scale that varies' if varies else 'one scale'}",
        control=sd * control,
        squared_bias=sd**2 * squared_bias,
        scores=scores,
        regions=regions,
        bias=sd * bias.values * kept,
        heterogeneous=len(regions) > 1 or kept > 0 or (varies and sensitivity > _MOST_SENSITIVITY),
    )


def _control(
    score: Score, errors: Floats, folds: Ints, pilot_se: float
) -> tuple[Floats, float, float]:
    """u, scaled to remove the most variance, and how its mean answers errors in the pilot.

    Those are the variance that shifts of size `pilot_se` give it, and its slope in the log scale.
    """
    values, slopes = score(errors, folds)
    information = max(float(slopes.mean()), _LEAST_INFORMATION)
    u = errors - values / information
    u -= u.mean()
    share = float(np.clip(errors @ u / (u @ u + TINY), 0, 1))
    some = slice(None, None, len(u) // SAMPLED_ROWS + 1)
    shifts = pilot_se * _SHIFTS
    means = [np.mean(s - score(errors[some] + s, folds[some])[0] / information) for s in shifts]
    scale_slope = np.mean(errors * (1 - slopes / information))
    return share * u, share**2 * float(np.var(means)), share * float(scale_slope)


def _ties(y: Floats, size: float) -> tuple[float, str]:
    """The step to which the response is rounded, and what in its ties rules out a score."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < _LEAST_VALUES:
        return 0.0, f"the response takes only {len(values)} values"
    if (piled := spikes(counts)).any():
        top = int(np.argmax(counts * piled))
        return 0.0, f"{counts[top] / len(y):.0%} of the responses are exactly {values[top]:g}"
    if np.mean(np.repeat(counts, counts) > 1) < _ROUNDED:
        return 0.0, ""
    step = float(np.median(np.repeat(np.diff(values), np.minimum(counts[1:], counts[:-1]))))
    coarse = step > _COARSE * size
    return step, f"the response is counted or rounded in steps of {step:g}" if coarse else ""
