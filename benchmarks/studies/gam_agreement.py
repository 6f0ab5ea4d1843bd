"""How closely `gam` reproduces mgcv and glm on real data.

The listed cases use R's recorded answers. `--random` also fits random models with mgcv itself, and
needs the R environment.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

import semifit as sf
from benchmarks import ROOT
from benchmarks.designs.real_fits import CASES
from benchmarks.harness import header, row

# Each data set's covariates, and its responses with their families.
POOLS = {
    "airquality": ("Wind Temp Solar.R Day", "Ozone gaussian|Ozone Gamma(log)|Ozone tw()"),
    "nmes": ("age income school", "visits nb()|visits quasipoisson|insurance binomial"),
    "pima": ("glu bp skin bmi ped age", "type binomial|type binomial(probit)|npreg poisson"),
    "quakes": ("lat long depth mag", "stations gaussian|stations poisson|stations nb()"),
}


def random_model(seed: int) -> sf.GamFit:
    rng = np.random.default_rng([seed, 3])
    name = rng.choice(list(POOLS))
    data, (covariates, responses) = pd.read_csv(ROOT / "data" / f"{name}.csv"), POOLS[name]
    data = data.sample(min(int(0.9 * len(data)), rng.choice([300, 1500])), random_state=rng)
    response, family = rng.choice(responses.split("|")).split()
    x = rng.permutation(covariates.split())[: rng.integers(2, 5)]
    terms = [f"s({each}, bs='{rng.choice(['tp', 'tp', 'cr', 'ps'])}')" for each in x]
    pair = f"({x[0]}, {x[1]})"
    options = (terms, terms, [*terms, f"ti{pair}"], *([f + pair, *terms[2:]] for f in ("te", "s")))
    return sf.gam(f"{response} ~ {' + '.join(options[rng.integers(5)])}", data, family)


def outcome(gap: float, edf: float, criterion: float) -> str:
    """From the differences between our fit and mgcv's."""
    if gap < 1e-3 and abs(edf) < 0.1:
        return "agree"
    if abs(criterion) < 0.01 and abs(edf) < 0.3:
        return "differ where the criterion is flat"
    return f"another minimum, ours {'lower' if criterion < 0 else 'higher'}"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--random", dest="count", type=int, default=0, metavar="COUNT")


def main(count: int) -> None:
    header("method", "cases", "agree", "median RMS", "largest RMS", "largest edf difference")
    for method in ("REML", "GCV.Cp", "glm"):
        agreeing, cases = [], [case for case in CASES if case.method == method]
        for case in cases:
            fit = case.fit()
            gap, edf = case.gap(fit), fit.edf - case.recorded["edf"][0]
            if outcome(gap, edf, 0) == "agree":
                agreeing.append((gap, abs(edf)))
            else:
                print(f"{case}: criterion {fit.criterion - case.recorded['criterion'][0]:+.2g}")
        gaps, edfs = np.transpose(agreeing)
        row(
            method,
            len(cases),
            len(gaps),
            *(f"{v:.1g}" for v in (np.median(gaps), gaps.max(), edfs.max())),
        )
    tally: Counter[str] = Counter()
    for seed in range(count):
        check = sf.r.crosscheck(random_model(seed))
        ours, theirs = check.ours.fittedvalues, check.theirs.fittedvalues
        gap, difference = (
            np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std(),
            check.table.semifit - check.table.mgcv,
        )
        tally[outcome(gap, difference.edf, difference.criterion)] += 1
    for name, number in tally.most_common():
        print(f"{number} of {count} random models: {name}")
