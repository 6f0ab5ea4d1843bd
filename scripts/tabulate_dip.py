"""Tabulate the dip's reference distributions: python scripts/tabulate_dip.py (three minutes).

They are Cheng and Hall's (1998) symmetric Beta, normal and Student t laws, in order of d.
"""

from pathlib import Path

import numpy as np
from diptest import dipstat
from joblib import Parallel, delayed
from scipy.special import ndtr

from semifit.multivariate import shape

SIZES = np.array([8, 12, 18, 27, 40, 60, 100, 170, 300, 550, 1000, 2000, 5000, 20_000])
BETAS, DEGREES = (1, 1.1, 1.25, 1.5, 2, 3, 6), (np.inf, 6, 3, 2, 1.3, 1)
# Quantiles are kept at these normal scores.
SCORES = np.linspace(-3.5, 3.5, 29)
LEVELS = ndtr(SCORES)
# A shape measure is read as the law that has it at a given quantile. A higher one errs towards flat
# laws, whose dips are larger. These are for the curvature, the tail and the shoulders.
READ_AT = (0.35, 0.7, 0.45)


def cell(n: int, law: int) -> np.ndarray:
    rng, rows = np.random.default_rng([n, law]), max(1, 200_000 // n)
    total, dips, measures = int(np.clip(3e7 / n, 6000, 100_000)), [], []
    while len(dips) < total:
        if law < len(BETAS):
            samples = rng.beta(BETAS[law], BETAS[law], (rows, n))
        elif np.isinf(degrees := DEGREES[law - len(BETAS)]):
            samples = rng.standard_normal((rows, n))
        else:
            samples = rng.standard_t(degrees, (rows, n))
        samples.sort(axis=1)
        dips += [dipstat(sample, sort_x=False) for sample in samples]
        measures.append([measure(samples) for measure in shape.MEASURES])
    readings = map(np.quantile, np.hstack(measures), READ_AT, strict=False)
    return np.log([*np.quantile(dips, LEVELS), *readings])


if __name__ == "__main__":
    laws = range(len(BETAS) + len(DEGREES))
    cells = Parallel(-1)(delayed(cell)(n, law) for n in SIZES for law in laws)
    table = np.reshape(cells, (len(SIZES), len(laws), -1)).astype(np.float32)
    # In small samples a kernel estimate cannot tell flat laws apart. Space their readings out, so
    # that a lower one always means a flatter law.
    gaps = np.array([0.01, 0.01, 0.001])
    for law in reversed(laws[:-1]):
        table[:, law, -3:] = np.minimum(table[:, law, -3:], table[:, law + 1, -3:] - gaps)
    path = Path(shape.__file__).with_name("dip_table.npz")
    np.savez(path, sizes=SIZES, scores=SCORES, log_dips=table[..., :-3], log_shapes=table[..., -3:])
