"""The part of each error that its distribution gives away, which the outrigger removes."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints, number_rows
from semifit.local.pilot import Pilot, noise_variance
from semifit.local.sample import Sample
from semifit.local.score import FOLDS, Score, regions
from semifit.local.trend import trend
from semifit.plots.contents import ScoreCurve
from semifit.ties import spikes

_LEAST_ROWS = 50
# Rounding is coarse when its step passes this share of the errors' median size.
_COARSE = 0.4
# Past this slope of u's mean in the log scale, an error in the scale biases the curve.
_LOPSIDED = 0.15
# No score is fitted when one row has this share of the squared residuals.
_DOMINANT = 0.8


@dataclass(frozen=True)
class Correction:
    """`removable` is u = e - psi(e) / E psi', with mean zero in each of the `parts`.

    A shift of the errors e leaves the mean of u unchanged, so taking u from the response removes
    noise and keeps the signal. `doubt` is the variance of the mean that u may still have,
    and `drift` any clear trend in that mean. The errors' law may be `changing` with x.
    If `removable` is None, the fit is least squares, and `account` says why.
    """

    account: str
    removable: Floats | None = None
    doubt: Floats | float = 0.0
    curves: tuple[ScoreCurve, ...] = ()
    parts: tuple[Ints, ...] = ()
    drift: Floats | float = 0.0
    changing: bool = False

    def variance(self, pilot: Pilot) -> Floats:
        """That of the noise which is left in each row. It has its own level in each region."""
        left = pilot.residuals if self.removable is None else pilot.residuals - self.removable
        variance = noise_variance(left, pilot.spread)
        for rows in self.parts:
            variance[rows] = noise_variance(left[rows], pilot.spread[rows])
        return variance


def correct(sample: Sample, pilot: Pilot, rng: np.random.Generator) -> tuple[Correction, Pilot]:
    """A pilot of our own is refitted to the corrected response, and the score after it."""
    n = len(sample.y)
    if n < _LEAST_ROWS:
        return Correction(f"a score needs at least {_LEAST_ROWS} rows"), pilot
    if np.median(np.abs(pilot.residuals)) < 1e-7 * sample.y.std():
        return Correction("the pilot leaves no errors"), pilot
    if np.max(squares := pilot.residuals**2) > _DOMINANT * squares.sum():
        return Correction("one outlier outweighs all the other rows"), pilot
    size = np.median(np.abs(pilot.residuals / pilot.spread)) * np.quantile(pilot.spread, 0.1)
    step, obstacle = _ties(sample.y, size)
    if obstacle:
        return Correction(f"{obstacle}, so the errors have no smooth density"), pilot
    # Spreading rounded values over their step hides the lattice from the score.
    jitter = step * rng.uniform(-0.5, 0.5, n)
    # Copies of a row share a fold, or they would pass for sharp features of the density.
    copies = number_rows([*sample.x.T, sample.y], n)
    folds = (rng.permutation(copies.max() + 1) % FOLDS)[copies]
    correction = _learn(sample, pilot, jitter, folds)
    if correction.removable is None or sample.pilot is not None or np.any(correction.drift):
        return correction, pilot
    better = pilot.refitted(sample, correction.removable)
    correction = _learn(sample, better, jitter, folds)
    return correction, pilot if correction.removable is None else better


def _learn(sample: Sample, pilot: Pilot, jitter: Floats, folds: Ints) -> Correction:
    n, unit = len(folds), np.sqrt(noise_variance(pilot.residuals, pilot.spread))
    errors, weights = (pilot.residuals + jitter) / unit, sample.weights * unit
    removable, doubt, curves = np.zeros(n), np.zeros(n), []
    parts, lopsided = regions(sample.x, errors, folds), 0.0
    for rows in parts:
        score = Score.fit(errors[rows], folds[rows])
        curves.append(ScoreCurve(score.grid, -score.values.mean(axis=0)))
        if score.clear:
            wobble = np.sqrt(np.mean(pilot.variance[rows] / unit[rows] ** 2))
            u, by_shift, by_scale = _removable(score, errors[rows], folds[rows], wobble)
            removable[rows] = u - np.average(u, weights=weights[rows])
            lopsided = max(lopsided, abs(by_scale))
            # Each region has had its own mean taken off, where one for all rows would do.
            doubt[rows] = (
                u.var() * (1 / len(rows) - 1 / n) + by_scale**2 * pilot.spread_variance[rows]
            )
            doubt[rows] += by_shift * pilot.variance[rows] / (unit[rows] * wobble) ** 2
    if not removable.any():
        account = "no score did clearly better than the Gaussian on held-out rows"
        return Correction(account, curves=tuple(curves))
    drift = trend(sample.x, removable, np.ones(n))
    kept = drift.credible(removable, np.ones(n))
    varies = bool(pilot.spread_variance.any())
    shape = "one shape" if len(parts) == 1 else f"a shape for each of {len(parts)} regions"
    return Correction(
        account=f"{shape} and {'a scale that varies' if varies else 'one scale'}",
        removable=unit * removable,
        doubt=unit**2 * doubt,
        curves=tuple(curves),
        parts=tuple(parts),
        drift=unit * drift.values * kept,
        changing=len(parts) > 1 or kept > 0 or (varies and lopsided > _LOPSIDED),
    )


def _removable(
    score: Score, errors: Floats, folds: Ints, wobble: float
) -> tuple[Floats, float, float]:
    """u, scaled to remove the most variance, and how its mean answers errors in the pilot.

    Those are the variance that shifts of size `wobble` give it, and its slope in the log scale.
    """
    values, slopes = score(errors, folds)
    information = max(float(slopes.mean()), 1e-3)
    u = errors - values / information
    u -= u.mean()
    share = float(np.clip(errors @ u / (u @ u + 1e-300), 0, 1))
    some = slice(None, None, len(u) // 50_000 + 1)
    shifts = wobble * np.array([-2.2, -0.9, -0.3, 0.3, 0.9, 2.2])
    means = [np.mean(s - score(errors[some] + s, folds[some])[0] / information) for s in shifts]
    by_scale = np.mean(errors * (1 - slopes / information))
    return share * u, share**2 * float(np.var(means)), share * float(by_scale)


def _ties(y: Floats, size: float) -> tuple[float, str]:
    """The step to which the response is rounded, and what in its ties rules out a score."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 10:
        return 0.0, f"the response takes only {len(values)} values"
    if (piled := spikes(counts)).any():
        top = int(np.argmax(counts * piled))
        return 0.0, f"{counts[top] / len(y):.0%} of the responses are exactly {values[top]:g}"
    if np.mean(np.repeat(counts, counts) > 1) < 0.3:
        return 0.0, ""
    step = float(np.median(np.repeat(np.diff(values), np.minimum(counts[1:], counts[:-1]))))
    coarse = step > _COARSE * size
    return step, f"the response is counted or rounded in steps of {step:g}" if coarse else ""
