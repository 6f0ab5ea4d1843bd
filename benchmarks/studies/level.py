"""How often true models are rejected, by one split and by many."""

import argparse

import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from benchmarks.designs.true_large import TRUE_LARGE
from benchmarks.designs.true_models import TRUE_MODELS
from benchmarks.designs.true_real_covariates import REAL
from benchmarks.designs.true_semiparametric import TRUE_NULLS
from benchmarks.designs.true_uneven import DOMINATED, MANY_LEVELS
from benchmarks.harness import excessive, header, pvalues, row

FURTHER = ("binary-surfaces", "cyclic-counts", "tweedie", "random-effects", "binary-random-effects")
SLOW = ("rough-surface",)
SETS = {
    "models": {name: each for name, each in TRUE_MODELS.items() if name not in FURTHER + SLOW},
    "further": {name: TRUE_MODELS[name] for name in FURTHER},
    "slow": {name: TRUE_MODELS[name] for name in SLOW},
    "nulls": TRUE_NULLS,
    "real": REAL,
    "large": TRUE_LARGE,
    "dominated": DOMINATED,
    "levels": MANY_LEVELS,
}
DESIGNS = {name: design for each in SETS.values() for name, design in each.items()}
VARIANTS = {
    "default": {},
    "subsample": {"calibration": "subsample"},
    "tree": {"hunter": DecisionTreeRegressor(max_depth=4, min_samples_leaf=10)},
}


def rates(*samples: pd.Series) -> list[str]:
    return [f"{100 * (p <= level).mean():.1f}" for p in samples for level in (0.05, 0.01)]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("designs", nargs="*")
    parser.add_argument(
        "--set", dest="group", choices=SETS, default="models", help="run if no design is named"
    )
    parser.add_argument("--datasets", type=int, default=400)
    parser.add_argument("--variant", choices=VARIANTS, default="default")


def main(designs: list[str], group: str, datasets: int, variant: str) -> None:
    seeds, options = range(1000, 1000 + datasets), VARIANTS[variant]

    header("design", "n", "one split, 5%", "one split, 1%", "many, 5%", "many, 1%")
    single, many, above = [], [], []
    for name in designs or SETS[group]:
        design = DESIGNS[name]
        single.append(pvalues(name, design, seeds, n_splits=1, **options))
        many.append(pvalues(name, design, seeds, **options))
        row(name, f"{len(design.draw(0)):,}", *rates(single[-1], many[-1]))
        if any(excessive(p <= 0.05) for p in (single[-1], many[-1])):
            above.append(name)
    row("pooled", "", *rates(pd.concat(single), pd.concat(many)))
    print(f"\nSignificantly above 5%: {', '.join(above) or 'none'}")
