"""The left-hand side, as numbers that the family accepts."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats
from semifit.errors import DataError, counted
from semifit.formula.evaluate import Evaluator
from semifit.formula.syntax import Node
from semifit.formula.values import Factor, as_factor, as_numbers, is_categorical
from semifit.losses import Loss

_ROUNDING = 1e-9  # A response this near 0 or 1 is an outcome, not a proportion.


@dataclass(frozen=True)
class Response:
    """`trials` multiplies the prior weights. `event` is the level that counts as 1."""

    name: str
    y: Floats
    trials: Floats
    event: str | None = None


def read_response(node: Node, evaluator: Evaluator, family: Loss) -> Response:
    value, ones = evaluator.column(node), np.ones(evaluator.n)
    if family.proportion and is_categorical(value):
        factor = as_factor(value).without_unused
        if len(factor.levels) > 2:
            raise DataError(
                f"`{node.label}` has {len(factor.levels)} levels, and a binomial response has two. "
                f'Name the event, as in `I({node.text} == "{factor.levels[-1]}")`.'
            )
        return Response(node.label, factor.codes.astype(np.float64), ones, factor.levels[-1])
    if isinstance(value, Factor) and len(value.levels) == 2:
        raise DataError(
            f"`{node.label}` has the two levels {value.levels[0]!r} and {value.levels[1]!r}. "
            'Pass `family="binomial"`.'
        )
    y = as_numbers(value, node.label)
    if y.ndim == 1:
        return Response(node.label, y, ones)
    if not family.proportion or y.shape[1] != 2:
        raise DataError(
            f"`{node.label}` has {y.shape[1]} columns. Only `cbind(successes, failures)` "
            'with `family="binomial"` may have more than one.'
        )
    if negative := np.count_nonzero((y < 0).any(axis=1)):
        raise DataError(f"`{node.label}` has a negative count in {counted(negative, 'row')}.")
    trials = y.sum(axis=1)
    return Response(node.label, y[:, 0] / np.where(trials > 0, trials, 1), trials)


def check_response(response: Response, weights: Floats, family: Loss) -> None:
    """`weights` include the trials."""
    y = response.y
    if np.ptp(y) == 0:
        raise DataError(f"`{response.name}` is constant, so there is nothing to model.")
    inside, rule = family.support(y)
    if not inside.all():
        raise DataError(
            f"`{response.name}` must be {rule} for the family ({family}), but is not in "
            f"{counted(np.count_nonzero(~inside), 'row')} (for example {y[~inside][0]:g})."
        )
    if not (family.proportion and family.known_dispersion):
        return
    shares = y[(y > _ROUNDING) & (y < 1 - _ROUNDING)]
    no_trials = np.all(response.trials == 1) and np.allclose(weights, min(weights[0], 1), atol=0)
    if len(shares) and no_trials:
        raise DataError(
            f"`{response.name}` is a proportion (for example {shares[0]:g}), and the binomial "
            "family needs its numbers of trials. Pass them as `weights=`, or use "
            '`family="quasibinomial"` if there are none. In statsmodels, those are `var_weights=` '
            'and `fit(scale="X2")`.'
        )
