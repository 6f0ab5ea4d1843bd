"""How often `explain()` ranks a planted interaction first, and how often intervals cover."""

import semifit as sf
from benchmarks.designs.planted import PLANTED, planted
from benchmarks.designs.true_semiparametric import FIVE, TRUE_NULLS
from benchmarks.harness import header, repeated, row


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
