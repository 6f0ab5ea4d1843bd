"""Where the misfit lies: the dictionary's evidence on all rows, summed by set of variables."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semifit.arrays import TINY32, Floats, Ints
from semifit.formula.values import as_factor, is_categorical
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.features import Features
from semifit.hunters.portfolio import winsorised
from semifit.hunters.task import Task
from semifit.learners.covariates import Covariates
from semifit.plots.contents import Misfit
from semifit.scoretest.places import Place
from semifit.scoretest.search import Search
from semifit.streams import stream

# The places listed, those removed and the rows drawn, which bound the time and a result's size.
_MOST_PLACES, _MOST_REMOVED, _MOST_DRAWN = 10, 4, 3000
_WORTH_REMOVING = 1.0  # Log odds. Removing a weaker place would mostly fit noise.
_LEAST_ROWS = 4  # A variable with fewer rows off its commonest value is almost constant.
# Features overlap, so their fit has a ridge: these shares of their square, and of what is left.
_RIDGE, _RIDGE_OUTSIDE = 1e-5, 1e-3
# The log odds on which a place is named. Smaller ones are common when the model is right.
CLEAR = 3.0
# A misfit adds to the squared residuals too, so only an excess past this factor counts as noise.
_NOISIER = 1.5


@dataclass(frozen=True)
class Explanation:
    """`rows` has each place's label, log odds and suggested term, strongest first.

    `link` is the log odds that the residuals follow a curve in the linear predictor.
    """

    rows: tuple[tuple[str, float, str], ...] = ()
    misfit: Misfit | None = None
    link: float = -np.inf


def explain(search: Search, residuals: Floats, noise: float) -> Explanation:
    """Each clear place is fitted and removed before the next is judged, so its echoes drop out."""
    dictionary = search.dictionary
    if dictionary is None:
        return Explanation()
    dictionary = _discounted(dictionary, residuals)
    variables, feature_set, shape_set = _sets(dictionary)
    indexed = (variables == search.index).any(axis=1)
    waiting = (variables[:, 2] >= 0) & ~indexed
    # A product with an almost constant variable only repeats the other's own effect.
    flat = np.isin(variables, _almost_constant(search.task.covariates)).any(axis=1)
    waiting &= (variables[:, 1] < 0) | ~flat
    left, every = winsorised(residuals[None]), np.arange(len(residuals))
    unit = noise * float(np.sqrt(np.mean(residuals**2)))

    def weighed(left: Floats) -> tuple[Floats, Floats, Floats]:
        z, odds = (each[:, 0].astype(np.float64) for each in dictionary.weigh(left, every)[:2])
        return z, odds, _log_sums(odds, shape_set, len(variables))

    z, log_odds, evidence = weighed(left)
    link = float(evidence[indexed & (variables[:, 1] < 0)].max(initial=-np.inf))
    waiting &= np.isfinite(evidence)
    rows: dict[str, tuple[float, str]] = {}
    misfit, ceiling, removed, scanned = None, np.inf, 0, _scanned(search, left)
    while len(rows) < _MOST_PLACES and (waiting.any() or scanned):
        best = int(np.where(waiting, evidence, -np.inf).argmax())
        if scanned and (not waiting.any() or scanned[-1].log_odds > evidence[best]):
            found = scanned.pop()
        else:
            chosen, waiting[best] = feature_set == best, False
            posterior = np.exp(np.where(shape_set == best, log_odds - evidence[best], -np.inf))
            weights = (z * (dictionary.shrinkage.T @ posterior) / dictionary.size)[chosen]
            own = tuple(o for o in variables[best].tolist() if o >= 0)
            found = _Finding(float(evidence[best]), own, dictionary.features[chosen], weights)
        place = search.place(found.variables)
        # A place's odds can rise once another is removed. It is still listed after that one.
        ceiling = min(ceiling, found.log_odds)
        rows.setdefault(place.label, (ceiling, place.suggestion))
        if misfit is None and 0 < len(place.axes) <= 2:
            function = found.features.combined(found.weights[:, None])[0]
            misfit = _misfit(search, place, function, left[0] * unit, ceiling >= CLEAR)
        if ceiling > _WORTH_REMOVING and (removed := removed + 1) <= _MOST_REMOVED:
            left = _without(search.task, found.features, left)
            z, log_odds, evidence = weighed(left)
            scanned = _scanned(search, left)
    return Explanation(tuple((label, *row) for label, row in rows.items()), misfit, link)


class _Finding(NamedTuple):
    """A place, with the features there and their weights in the misfit."""

    log_odds: float
    variables: tuple[int, ...]
    features: Features
    weights: Floats


def _scanned(search: Search, residuals: Floats) -> list[_Finding]:
    """What the scans find that is worth a place in the list, strongest last."""
    findings = []
    for scan in search.scans:
        functions, (log_odds,), (variables,) = scan(residuals, np.arange(residuals.shape[1]))
        if log_odds > _WORTH_REMOVING:
            own, features = tuple(sorted(variables)), Features.given(functions.T)
            findings.append(_Finding(float(log_odds), own, features, np.ones(1)))
    return sorted(findings, key=lambda finding: finding.log_odds)


def _discounted(dictionary: Dictionary, residuals: Floats) -> Dictionary:
    """With larger sizes for features whose rows are far noisier than the weights say."""
    relative = residuals**2 / np.mean(residuals**2)
    squares = dictionary.root_weights**2 * np.array([relative, np.ones_like(relative)])
    observed, expected = sums = np.zeros((2, len(dictionary.features)), np.float32)
    for part, values in dictionary.features.chunks():
        sums += squares[:, part] @ np.square(values, out=values).T
    ratio = observed / expected
    excess = np.maximum(np.minimum((ratio / _NOISIER) ** 2, ratio), 1)
    return replace(dictionary, size=dictionary.size * np.sqrt(excess))


def _sets(dictionary: Dictionary) -> tuple[Ints, Ints, Ints]:
    """The distinct sets of variables, and the set of each feature and of each shape.

    The first set is empty. It takes the shapes that spread over several.
    """
    shape = (int(dictionary.variables.max()) + 2,) * 3
    codes = np.ravel_multi_index(tuple(dictionary.variables.T + 1), shape)
    keys, position = np.unique(np.r_[0, codes], return_inverse=True)
    members = (position[1:][dictionary.shrinkage.indices], dictionary.shrinkage.indptr[:-1])
    highest = np.maximum.reduceat(*members)
    variables = np.transpose(np.unravel_index(keys, shape)) - 1
    return variables, position[1:], highest * (highest == np.minimum.reduceat(*members))


def _almost_constant(covariates: Covariates) -> Ints:
    values, variable = covariates.values, covariates.variable
    others = [(values != end(values, axis=1)[:, None]).sum(axis=1) for end in (np.min, np.max)]
    return np.setdiff1d(variable, variable[np.minimum(*others) >= _LEAST_ROWS])


def _log_sums(values: Floats, groups: Ints, count: int) -> Floats:
    top = np.full(count, -np.inf)
    np.maximum.at(top, groups, values)
    sums = np.bincount(groups, np.exp(values - top[groups]), count)
    return np.asarray(top + np.log(sums.clip(1)))


def _without(task: Task, features: Features, residuals: Floats) -> Floats:
    """The residuals less their fit by what the features add to the null class."""
    projector, root_weights, count = task.projector, task.root_weights, len(features)
    gram, coordinates = np.zeros((count, count)), np.zeros((count, projector.rank))
    for part, values in features.chunks():
        coordinates += projector.coordinates(values, part, root_weights)
        values *= root_weights[part]
        gram += values @ values.T
    ridge = _RIDGE * gram.diagonal().mean() + TINY32
    gram -= projector.absorbed(coordinates)
    gram += (ridge + _RIDGE_OUTSIDE * gram.diagonal().mean()) * np.eye(len(gram))
    weights = np.linalg.solve(gram, features.sums(projector.residuals(residuals) * root_weights))
    return winsorised(residuals - projector.residuals(features.combined(weights) * root_weights))


def _misfit(
    search: Search, place: Place, function: Floats, residuals: Floats, clear: bool
) -> Misfit:
    """The function, scaled by least squares to the units of the linear predictor."""
    task = search.task
    column = task.projector.residuals((function * task.root_weights)[None].astype(np.float32))[0]
    function = function * (column @ residuals / (column @ column + TINY32)) * search.effect_unit
    shown = stream(task.seed, "shown").permutation(len(function))[:_MOST_DRAWN]
    values, levels = [], []
    for value in place.axes.values():
        factor = as_factor(value) if is_categorical(value) else None
        values.append(np.asarray(factor.codes if factor else value, np.float64)[shown])
        levels.append(factor.levels if factor else ())
    axes = tuple(place.axes), tuple(values), tuple(levels)
    return Misfit(place.label, *axes, function[shown], place.arm, clear)
