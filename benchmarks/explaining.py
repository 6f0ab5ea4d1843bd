"""How often `explain()` ranks a planted interaction first, and how often intervals cover."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

import semifit as sf
from benchmarks.design import additive, correlated, frame
from benchmarks.study import header, repeated, row
from benchmarks.true_nulls import FIVE, TRUE_NULLS, Array

# Each shape has the correlation of the covariates and the family.
PLANTED: dict[str, tuple[Callable[[Array, Array], Array], float, str]] = {
    "product": (lambda a, b: 0.2 * a * b, 0.0, "gaussian"),
    "product, correlated": (lambda a, b: 0.25 * a * b, 0.5, "gaussian"),
    "wave": (lambda a, b: 0.4 * np.sin(2 * a) * b, 0.2, "gaussian"),
    "corner": (lambda a, b: 1.4 * ((a > 0.3) & (b < 0)), 0.2, "gaussian"),
    "product, binary": (lambda a, b: 0.6 * a * b, 0.2, "binomial"),
}


def planted(name: str, seed: int) -> tuple[bool, bool]:
    """Whether the additive model is rejected, and whether the planted pair comes first."""
    (shape, rho, family), rng = PLANTED[name], np.random.default_rng([seed, 61])
    x, (a, b) = correlated(rng, 500, 10, rho), np.sort(rng.choice(10, 2, replace=False))
    mean = np.sin(2 * x[0]) + 0.5 * x[1] + shape(x[a], x[b])
    y = rng.normal(mean) if family == "gaussian" else rng.binomial(1, expit(mean))
    options = {"family": family, "rng": seed, "n_jobs": 1, "progress": False}
    result = sf.gof_test(additive(10), frame(x, y=y), **options)
    return result.pvalue <= 0.05, result.explain().index[0] == f"x{a + 1}:x{b + 1}"


def coefficient(name: str, formula: str, term: str, truth: float, seed: int) -> tuple[float, bool]:
    """The estimate's error, and whether the 95% interval holds the truth."""
    design = TRUE_NULLS[name]
    fit = sf.gam(formula, design.draw(seed), design.family)
    lower, upper = fit.conf_int().loc[term]
    return fit.params[term] - truth, lower <= truth <= upper


def main() -> None:
    header("interaction", "rejections of 100", "ranked first")
    for name in PLANTED:
        runs = repeated(f"planted {name}", lambda s, name=name: planted(name, s), range(100))
        row(name, runs[:, 0].sum(), f"{runs[runs[:, 0], 1].mean():.0%}")
    print()
    header("design", "bias", "standard deviation", "coverage")
    for case in (
        ("partially-linear", f"y ~ t + ml({FIVE})", "t", 1.0),
        ("variable-smooth", f"y ~ t + ml({FIVE})", "t", 0.0),
        ("partially-probit", f"y ~ t + ml({FIVE})", "t", 0.6),
        ("quantile-linear", "y ~ x1 + x2 + x3", "x2", -1.0),
    ):
        runs = repeated(f"covers {case}", lambda s, c=case: coefficient(*c, s), range(1000, 1300))
        errors, covered = runs.T
        row(case[0], f"{errors.mean():+.3f}", f"{errors.std():.3f}", f"{covered.mean():.1%}")


if __name__ == "__main__":
    main()
