"""The bandwidth that minimises the mean squared error, were the pilot the true curve."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from semifit.arrays import Floats
from semifit.local.kernel import Windows, spaced

_POINTS, _STEP = 100, 1.4


def choose_bandwidth(windows: Windows, pilot: Floats, variance: Floats, units: Floats) -> Windows:
    """`variance` is each row's. Bandwidths move together in `units`, then one at a time."""
    (n, d), x = windows.x.shape, windows.x
    rows = spaced(n, int(np.clip(n / 10, 3000, 20_000)))
    at = rows[spaced(len(rows), _POINTS * min(d, 2))]
    thinned = replace(windows, x=x[rows], weights=windows.weights[rows])
    curve, noise = (pilot[rows] - pilot.mean())[:, None], variance[rows, None] * len(rows) / n
    span = np.ptp(x, axis=0)

    def risk(bandwidth: Floats) -> float:
        smoothed, variances = replace(thinned, bandwidth=bandwidth).apply(x[at], curve, noise).T
        errors = (smoothed + pilot.mean() - pilot[at]) ** 2 + variances
        return float(np.average(errors, weights=windows.weights[at]))

    # The search starts where a window holds a handful of rows, and at least `degree` + 1 values.
    distances = KDTree(x[rows] / units).query(x[at] / units, [min(6, len(rows))])[0]
    gaps = np.array([np.median(np.diff(np.unique(column))) for column in x.T])
    least = 0.55 * (windows.degree + 1) * gaps
    trials, risks = [units * np.median(distances)], []
    while True:
        trials[-1] = np.maximum(trials[-1], least)
        risks.append(risk(trials[-1]))
        if risks[-1] > 2 * min(risks) or np.all(trials[-1] > span):
            break
        trials.append(trials[-1] * _STEP)
    best, lowest = trials[int(np.argmin(risks))], min(risks)
    for factor in (_STEP**1.5, _STEP**0.5)[d == 1 :]:
        for j in range(d):
            for change in (factor, 1 / factor):
                while least[j] <= (trial := best * change ** np.eye(d)[j])[j] <= 2 * span[j]:
                    if (value := risk(trial)) >= lowest * (1 - 1e-3):
                        break
                    best, lowest = trial, value
    return replace(windows, bandwidth=best)
