"""The rows of a local regression, read from a formula or a function class and sorted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes import CompiledClass, Fit
from semifit.errors import DataError, FormulaError
from semifit.formula.evaluate import Evaluator
from semifit.formula.family import as_family
from semifit.formula.frame import ModelFrame
from semifit.formula.source import Source
from semifit.formula.syntax import Node, variable
from semifit.formula.terms import expand
from semifit.models import read_model
from semifit.streams import FIXED, stream
from semifit.summary import listed

# With more covariates or fewer rows, a window that holds enough rows is no longer local.
_MOST_COVARIATES, _ROWS_PER_COVARIATE = 4, 10
_TYPICAL = 0.75  # The quantile of deviations that is taken as typical. Far values do not move it.


@dataclass(frozen=True)
class Sample:
    """Row i is row `order[i]` of those in use. `pilot` is the user's model, if smooth."""

    frame: ModelFrame
    nodes: tuple[Node, ...]
    order: Ints
    x: Floats
    y: Floats
    weights: Floats
    pilot: CompiledClass | Fit | None

    @classmethod
    def read(cls, model: Any, data: Any, weights: Any) -> Sample:
        stated = read_model(model, data, weights=weights)
        binary = stated.frame is None and _is_binomial(stated.source)
        compiled = stated.compile(family=as_family("binomial") if binary else None)
        frame = compiled.frame
        if frame.terms.offsets or frame.source.offset is not None:
            raise FormulaError("A local fit takes no offset. Take it out of the response first.")
        if (origin := frame.source.origin) and origin.errors and origin.errors.clustered:
            raise DataError(
                "The fit's errors are clustered, and a local fit takes rows to be independent. "
                "To ignore the clusters, pass the fit's `.model`."
            )
        written = map(variable, frame.predictors) if compiled.flexible else frame.terms.variables
        nodes = tuple(dict.fromkeys(written))
        if not 1 <= len(nodes) <= _MOST_COVARIATES:
            named = f" ({listed([node.label for node in nodes])})" if nodes else ""
            raise FormulaError(
                f"A local fit takes 1 to {_MOST_COVARIATES} covariates; "
                f"there are {len(nodes)}{named}."
            )
        x, y = _covariates(nodes, frame.evaluator), frame.response.y
        if frame.n < (least := _ROWS_PER_COVARIATE * len(nodes)):
            raise DataError(f"Too few rows: there are {frame.n}, and a local fit needs {least}.")
        for node, column in zip(nodes, x.T, strict=True):
            if np.ptp(column) == 0:
                raise DataError(f"`{node.label}` is constant, so there is nothing to smooth over.")
        order = np.argsort(x[:, 0], kind="stable")
        if (np.diff(x[order, 0]) == 0).any():
            # Ties are shuffled, in a way that does not depend on the order of the rows.
            order = np.lexsort([y, *x.T[::-1]])[stream(FIXED, "ties").permutation(frame.n)]
            order = order[np.argsort(x[order, 0], kind="stable")]
        fitted = isinstance(model, Fit) and data is None
        pilot = (model if fitted else compiled) if compiled.flexible else None
        weights = frame.weights[order] / frame.weights.mean()
        return cls(frame, nodes, order, x[order], y[order], weights, pilot)

    @cached_property
    def deviations(self) -> Floats:
        """Each covariate's typical deviation from its median."""
        deviations = np.abs(self.x - np.median(self.x, axis=0))
        typical = np.quantile(deviations, _TYPICAL, axis=0)
        return np.where(typical > 0, typical, deviations.mean(axis=0))

    def points(self, newdata: Any) -> Floats:
        """The covariates on a frame's rows, with NaN where one is missing."""
        evaluator, _, complete = self.frame.on(newdata, with_offset=False)
        points = np.full((len(complete), len(self.nodes)), np.nan)
        if complete.any():
            points[complete] = _covariates(self.nodes, evaluator)
        return points


def _is_binomial(source: Source) -> bool:
    """Whether the response is written as two levels, or as successes and failures."""
    response = expand(source.formula, []).response
    return response.calls("cbind") or response.makes_factor or len(source.response_levels()) == 2


def _covariates(nodes: tuple[Node, ...], evaluator: Evaluator) -> Floats:
    return np.column_stack([evaluator.numbers(node) for node in nodes])
