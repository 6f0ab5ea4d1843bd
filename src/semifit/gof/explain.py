"""Where the misfit lies: the dictionary's evidence on all rows, summed by set of variables."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.formula.values import as_factor, is_categorical
from semifit.gof.places import Place
from semifit.gof.search import Search
from semifit.learners.dictionary import Dictionary
from semifit.learners.portfolio import tamed
from semifit.plots.effect import Misfit

_MOST_ROWS, _MOST_STEPS, _MOST_DRAWN = 10, 4, 3000


@dataclass(frozen=True)
class Explanation:
    """`rows` has each place's label, log odds and suggested term, strongest first."""

    rows: tuple[tuple[str, float, str], ...]
    misfit: Misfit | None


def explain(search: Search, residuals: Floats, noise: float) -> Explanation:
    """Each clear place is fitted and removed before the next is judged, so its echoes drop out."""
    dictionary = search.dictionary
    if dictionary is None:
        return Explanation((), None)
    size = int(dictionary.owners.max()) + 2
    sets = (dictionary.owners + 1) @ [size**2, size, 1]
    members = (sets[dictionary.shrinkage.indices], dictionary.shrinkage.indptr[:-1])
    highest = np.maximum.reduceat(*members)
    # Shapes that spread over several sets get 0, which names none.
    keys, shape_key = np.unique(
        highest * (highest == np.minimum.reduceat(*members)), return_inverse=True
    )
    left, every = tamed(residuals[None]), np.arange(len(residuals))
    unit = noise * float(np.sqrt(np.mean(residuals**2)))
    rows: list[tuple[str, float, str]] = []
    misfit, done = None, set(np.flatnonzero(keys == 0).tolist())
    for step in range(_MOST_STEPS + 1):
        z, log_odds = (each[:, 0].astype(np.float64) for each in dictionary.weigh(left, every))
        evidence = _log_sums(log_odds, shape_key)
        for best in (int(k) for k in np.argsort(-evidence, kind="stable") if k not in done):
            done.add(best)
            owners = np.array(np.unravel_index(keys[best], (size,) * 3)) - 1
            if (place := search.place(tuple(owners[owners >= 0].tolist()))) is None:
                continue
            rows.append((place.label, float(evidence[best]), place.suggestion))
            clear, drawn = evidence[best] > 0 and step < _MOST_STEPS, 0 < len(place.axes) <= 2
            if clear or (drawn and misfit is None):
                chosen = np.flatnonzero(sets == keys[best])
                features = _features(dictionary, chosen)
            if drawn and misfit is None:
                posterior = np.exp(np.where(shape_key == best, log_odds - evidence[best], -np.inf))
                weights = z * (dictionary.shrinkage.T @ posterior) / dictionary.size
                misfit = _misfit(search, place, weights[chosen] @ features, left[0] * unit)
            if len(rows) == _MOST_ROWS:
                break
            if clear:
                left = _without(search, features, left)
                break
        else:
            break
        if len(rows) == _MOST_ROWS:
            break
    # A place's odds can rise once another is removed. It is still listed after that one.
    odds = np.minimum.accumulate([row[1] for row in rows]).tolist()
    return Explanation(tuple((r[0], o, r[2]) for r, o in zip(rows, odds, strict=True)), misfit)


def _log_sums(values: Floats, groups: Ints) -> Floats:
    top = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(top, groups, values)
    return np.asarray(top + np.log(np.bincount(groups, np.exp(values - top[groups]))))


def _features(dictionary: Dictionary, chosen: Ints) -> Floats:
    a, b, c = (dictionary.base[factor] for factor in dictionary.factors[chosen].T)
    return np.asarray(a * b * c)


def _without(search: Search, features: Floats, residuals: Floats) -> Floats:
    columns = search.task.smoother.residuals(features * search.task.scale).astype(np.float64)
    gram = columns @ columns.T
    ridge = 1e-3 * gram.diagonal().mean() + 1e-30
    fitted = np.linalg.solve(gram + ridge * np.eye(len(gram)), columns @ residuals[0]) @ columns
    return tamed((residuals - fitted).astype(np.float32))


def _misfit(search: Search, place: Place, function: Floats, residuals: Floats) -> Misfit:
    """The function, scaled by least squares to the units of the linear predictor."""
    task = search.task
    column = task.smoother.residuals((function * task.scale)[None].astype(np.float32))[0]
    function = function * (column @ residuals / (column @ column + 1e-30)) * search.effect_unit
    shown = np.random.default_rng(0).permutation(len(function))[:_MOST_DRAWN]
    values, levels = [], []
    for value in place.axes.values():
        factor = as_factor(value) if is_categorical(value) else None
        values.append(np.asarray(factor.codes if factor else value, np.float64)[shown])
        levels.append(factor.levels if factor else ())
    return Misfit(
        place.label, tuple(place.axes), tuple(values), tuple(levels), function[shown], place.arm
    )
