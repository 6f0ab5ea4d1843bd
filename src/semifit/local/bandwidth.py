"""The bandwidth that minimises the mean squared error, were the pilot the true curve."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats
from semifit.local.kernel import Windows, spaced

_POINTS = 100  # The risk is a mean over this many, or twice that in several covariates.
_THINNING, _ROWS = 10, (3000, 20_000)  # One row in ten, within these bounds, keeps a search cheap.
_STEP = 1.4  # The ratio of trial bandwidths. The risk is flat near its least.
_MOVES = (_STEP**1.5, _STEP**0.5)  # Coarse, then fine. A lone covariate needs only the fine one.
_FIRST_ROWS = 6  # The search starts at windows with this many rows, which are mostly noise.
_GAPS_PER_TERM = 0.55  # Just over a half, so that a window holds `degree` + 1 distinct values.
_OVERSHOOT = 2  # Past this many times the least risk, or a covariate's range, wider is no use.
_LEAST_GAIN = 1e-3  # A move that saves less of the risk is not worth another trial.


def choose_bandwidth(windows: Windows, pilot: Floats, variance: Floats, units: Floats) -> Windows:
    """`variance` is each row's. Bandwidths move together in `units`, then one at a time."""
    (n, d), x = windows.x.shape, windows.x
    rows = spaced(n, int(np.clip(n / _THINNING, *_ROWS)))
    at = rows[spaced(len(rows), _POINTS * min(d, 2))]
    thinned = replace(windows, x=x[rows], weights=windows.weights[rows])
    curve, noise = (pilot[rows] - pilot.mean())[:, None], variance[rows, None] * len(rows) / n
    span = np.ptp(x, axis=0)

    def risk(bandwidth: Floats) -> float:
        smoothed, variances = replace(thinned, bandwidth=bandwidth).apply(x[at], curve, noise).T
        errors = (smoothed + pilot.mean() - pilot[at]) ** 2 + variances
        return float(np.average(errors, weights=windows.weights[at]))

    distances = KDTree(x[rows] / units).query(x[at] / units, [min(_FIRST_ROWS, len(rows))])[0]
    gaps = np.array([np.median(np.diff(np.unique(column))) for column in x.T])
    least, most = _GAPS_PER_TERM * (windows.degree + 1) * gaps, _OVERSHOOT * span
    trials, risks = [units * np.median(distances)], []
    while True:
        trials[-1] = np.maximum(trials[-1], least)
        risks.append(risk(trials[-1]))
        if risks[-1] > _OVERSHOOT * min(risks) or np.all(trials[-1] > span):
            break
        trials.append(trials[-1] * _STEP)
    best, lowest = trials[int(np.argmin(risks))], min(risks)
    for factor in _MOVES[d == 1 :]:
        for j in range(d):
            for change in (factor, 1 / factor):
                while least[j] <= (trial := best * change ** np.eye(d)[j])[j] <= most[j]:
                    if (value := risk(trial)) >= lowest * (1 - _LEAST_GAIN):
                        break
                    best, lowest = trial, value
    return replace(windows, bandwidth=best)
