"""What the outrigger gains, and when it stands back."""

import numpy as np
import pytest
from matplotlib import pyplot

import semifit as sf
from benchmarks.designs.curves import ERRORS, HARD, SCORES, additive
from benchmarks.studies.outrigger import errors, grid
from semifit.local.score import FOLDS, Score


@pytest.mark.parametrize("law", ["t3", "scale-mix", "bimodal"])
def test_score_against_theory(law):
    e, folds = ERRORS[law](np.random.default_rng(0), 20_000), np.arange(20_000) % FOLDS
    score, truth = Score.fit(e, folds), SCORES[law](e)
    assert score.clear
    assert np.mean((score(e, folds)[0] - truth) ** 2) < 0.03 * np.mean(truth**2)


@pytest.mark.parametrize(
    ("law", "most"), [("t3", 0.7), ("scale-mix", 0.27), ("bimodal", 0.25), ("skewed", 0.65)]
)
def test_error_and_coverage_on_a_few_data_sets(law, most):
    curve = additive(law, bandwidth=0.1)
    runs = np.array([errors(curve, grid(curve), seed) for seed in range(12)])
    plain, ours, _, plain_covers, covers = np.mean(runs**2, axis=(0, 2))
    assert ours < most * plain
    assert min(plain_covers, covers) > 0.9
    assert abs(runs[:, 1].mean()) < 0.025


def test_efficiency_against_fisher_information():
    fit = sf.outrigger("y ~ x", additive("bimodal", n=20_000).draw(0), bandwidth=0.02, rng=1)
    information = np.mean(
        SCORES["bimodal"](ERRORS["bimodal"](np.random.default_rng(0), 10**5)) ** 2
    )
    assert fit.efficiency == pytest.approx(information, rel=0.15)


@pytest.mark.parametrize(
    ("curve", "reason"),
    [
        (additive("normal"), "no score did clearly better"),
        (additive("t3", n=30), "at least 50 rows"),
        (HARD["binary"], "only 2 values"),
        (HARD["counts"], "steps of 1"),
        (HARD["t3, rounded to 1"], "steps of 1"),
        (HARD["zero-inflated"], "exactly 0"),
    ],
)
def test_it_is_least_squares_and_says_why(curve, reason):
    data = curve.draw(0)
    fit = sf.outrigger("y ~ x", data, rng=1)
    np.testing.assert_array_equal(fit.fittedvalues, sf.local_polynomial("y ~ x", data).fittedvalues)
    assert fit.efficiency == 1
    assert reason in " ".join(str(fit.summary()).split())


def test_it_follows_a_change_of_shape():
    data = HARD["normal, then bimodal"].draw(0)
    fit = sf.outrigger("y ~ x", data, bandwidth=0.1, rng=1)
    left, right = np.diff(fit.conf_int({"x": [-1.2, 1.4]}))[:, 0]
    assert right < 0.65 * left
    figure = fit.plot()
    assert len(figure.axes[1].lines) > 3
    pyplot.close(figure)


def test_lower_variance_gives_a_narrower_bandwidth():
    data = additive("scale-mix").draw(0)
    assert (
        sf.outrigger("y ~ x", data, rng=1).bandwidth < sf.local_polynomial("y ~ x", data).bandwidth
    )


def test_a_class_or_fit_serves_as_the_pilot():
    data = additive("bimodal").draw(0)
    models = [
        ("y ~ s(x)", data),
        (sf.function_class("y ~ s(x)", data),),
        (sf.gam("y ~ s(x)", data),),
    ]
    fits = [sf.outrigger(*model, rng=1) for model in models]
    np.testing.assert_allclose(
        fits[0].known_pilot.values, models[2][0].predict(data.sort_values("x"))
    )
    assert len({fit.efficiency for fit in fits}) == 1
    assert fits[0].efficiency > 3


def test_a_poor_pilot_does_no_harm():
    curve = additive("scale-mix", mean=lambda x: 2 * np.sin(6 * x[:, 0]))
    data = curve.draw(0)
    ours, plain = (
        np.mean((fit.fittedvalues - curve.mean(data.to_numpy())) ** 2)
        for fit in (
            sf.outrigger("y ~ s(x, k=4)", data, bandwidth=0.08, rng=1),
            sf.local_polynomial("y ~ x", data, bandwidth=0.08),
        )
    )
    assert ours < 1.05 * plain
