"""The outrigger's mean squared error over that of least squares, and its intervals' coverage."""

import argparse
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import gamma

import semifit as sf
from benchmarks.designs.curves import ERRORS, HARD, SCORES, Array, Curve, additive
from benchmarks.harness import header, repeated, row
from semifit.local.correction import Correction

FRESH = 10_000
AT_ZERO = (
    "least squares",
    "a kernel density's score, plugged in",
    "the same, with an outrigger",
    "ours",
    "oracle local likelihood",
)


def with_score(fit: sf.LocalFit, score) -> sf.LocalFit:
    """The same estimator, given a score."""
    errors = fit.known_pilot.residuals
    slope = np.mean(score(errors + 1e-4) - score(errors - 1e-4)) / 2e-4
    return replace(fit, correction=Correction("given", errors - score(errors) / slope), reach=200.0)


def grid(curve: Curve) -> Array:
    line = np.linspace(-2, 2, 21 if curve.covariates == 1 else 7)
    return np.stack(np.meshgrid(*[line] * curve.covariates), axis=-1).reshape(-1, curve.covariates)


def errors(curve: Curve, points: Array, seed: int, law: str = "normal", **options) -> Array:
    """At each point: the errors of least squares, ours and the true score's, and who covers."""
    data, at = curve.draw(seed), curve.frame(points)
    options = {"bandwidth": curve.bandwidth, "degree": 1} | options
    ours = sf.outrigger(curve.formula, data, rng=seed, **options)
    options.pop("reach", None)
    plain = sf.local_polynomial(curve.formula, data, **options)
    fits = (plain, ours, with_score(ours, SCORES[law]))
    exact, covered = data.assign(y=curve.mean(data.to_numpy()[:, : curve.covariates])), []
    for fit in fits[:2]:
        options["bandwidth"] = fit.bandwidth
        smoothed = sf.local_polynomial(curve.formula, exact, **options).predict(at)
        covered.append(np.prod(fit.conf_int(at) - smoothed[:, None], axis=1) <= 0)
    return np.array([*(fit.predict(at) - curve.mean(points) for fit in fits), *covered])


def study(name: str, curve: Curve, points: Array, seeds: range, **options) -> Array:
    """The mean squares of `errors`, shape (5, points)."""
    label = f"outrigger {name} {curve.n} {curve.bandwidth} {len(points)} {options}"
    return np.nanmean(repeated(label, lambda s: errors(curve, points, s, **options), seeds) ** 2, 0)


def recorded(_: range) -> None:
    header("degree 0, x = -0.5 and 0.5", *ERRORS)
    points = np.array([[-0.5], [0.5]])
    runs = [study(k, additive(k, bandwidth=0.1), points, range(150), degree=0) for k in ERRORS]
    row("ours", *(f"{run[1].sum() / run[0].sum():.3f}" for run in runs))


def fresh(seeds: range) -> None:
    header("errors", "degree", "ours", "true score", "ours over that", "coverage")
    for law in ERRORS:
        for degree in (0, 1):
            curve = additive(law, bandwidth=0.1)
            run = study(law, curve, grid(curve)[1:-1], seeds, law=law, degree=degree).mean(axis=1)
            ratios = (run[1] / run[0], run[2] / run[0], run[1] / run[2])
            row(law, degree, *(f"{ratio:.2f}" for ratio in ratios), f"{run[4]:.1%}")


def hard(seeds: range) -> None:
    header("design", "inside", "boundary", "coverage, least squares", "coverage, ours")
    for name, curve in HARD.items():
        edge = np.any(np.abs(points := grid(curve)) == 2, axis=1)
        run = study(name, curve, points, seeds)
        ratios = (run[1, part].sum() / run[0, part].sum() for part in (~edge, edge))
        row(name, *(f"{r:.2f}" for r in ratios), *(f"{c:.1%}" for c in run[3:].mean(axis=1)))


def tuning(seeds: range) -> None:
    header(
        "errors", "reach 3", "reach 15", "reach 200", "own bandwidths", "over the best fixed one"
    )
    for name in ("t3", "bimodal", "skewed", "skew reverses gradually"):
        curve = HARD.get(name) or additive(name, bandwidth=0.1)
        points = grid(curve)[1:-1]
        runs = [study(name, curve, points, seeds, reach=reach) for reach in (3, 15, 200)]
        runs.append(study(name, curve, points, seeds, bandwidth=None))
        best = min(
            study(name, curve, points, seeds, bandwidth=h)[1].sum() for h in (0.23, 0.32, 0.45)
        )
        ratios = [run[1].sum() / run[0].sum() for run in runs] + [runs[-1][1].sum() / best]
        row(name, *(f"{ratio:.2f}" for ratio in ratios))


def estimates_at_zero(seed: int) -> list[float]:
    """With skewed errors, where the truth is 0. The plugged-in score is a kernel density's."""
    data, at = additive("skewed").draw(seed), {"x": [0.0]}
    options = {"degree": 0, "bandwidth": 0.1}
    ours = sf.outrigger("y ~ x", data, rng=seed, **options)
    residuals, mesh = ours.known_pilot.residuals, np.linspace(-4, 10, 400)
    bumps = np.exp(-(((mesh[:, None] - residuals) / 0.4) ** 2) / 2)
    log_density = np.log(bumps.mean(axis=1) + 1e-12)
    score = -np.gradient(log_density, mesh)
    near = data[data.x.abs() < 0.1]

    def local_likelihood(log_p) -> float:
        def loss(theta: float) -> float:
            return -(1 - (near.x / 0.1) ** 2) @ log_p(near.y - theta)

        return minimize_scalar(loss, bounds=(-0.6, 0.6)).x

    return [
        sf.local_polynomial("y ~ x", data, **options).predict(at)[0],
        local_likelihood(lambda e: np.interp(e, mesh, log_density)),
        with_score(ours, lambda e: np.interp(e, mesh, score)).predict(at)[0],
        ours.predict(at)[0],
        local_likelihood(lambda e: gamma.logpdf(np.maximum(3**0.5 * e + 3, 1e-9), 3)),
    ]


def bias(seeds: range) -> None:
    estimates = repeated("plug-in", estimates_at_zero, range(seeds[0], seeds[0] + 4 * len(seeds)))
    header("estimator", "bias (s.e.)", "MSE over least squares")
    for name, x in zip(AT_ZERO, estimates.T, strict=True):
        ratio = np.mean(x**2) / np.mean(estimates[:, 0] ** 2)
        row(name, f"{x.mean():+.3f} ({x.std() / len(x) ** 0.5:.3f})", f"{ratio:.2f}")


TABLES = {each.__name__: each for each in (recorded, fresh, hard, tuning, bias)}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", nargs="*", choices=TABLES)
    parser.add_argument("--datasets", type=int, default=100)


def main(tables: list[str], datasets: int) -> None:
    for name in tables or TABLES:
        TABLES[name](range(FRESH, FRESH + datasets))
        print()
