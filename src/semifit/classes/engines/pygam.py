"""`engine="pygam"`: pygam's P-splines, under one smoothing parameter that its GCV chooses."""

import contextlib
import io
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.engines.adopted import adopt, delegated, plain_columns, restated
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import DEFAULT_TENSOR_K, Term
from semifit.errors import DataError, FormulaError, SemifitError
from semifit.losses import Objective
from semifit.threads import Shared

# The smoothing parameter is chosen from this grid in the first few projections and then held, so
# that they converge: to this squared step in standard errors, or for at most so many.
_GRID, _SEARCHES, _CONVERGED, _ITERATIONS = np.logspace(-3, 7, 11), 4, 1e-8, 50
# A multiplier within this of the parametric columns lies among them.
_INSIDE = 1e-6


@dataclass(frozen=True)
class Pygam:
    name: str

    def fit(self, space: Space, objective: Objective, rows: Ints, method: str) -> SplineFit:
        """Every family is fitted by repeated weighted projections. pygam has no REML."""
        import pygam

        if objective.family.estimated:
            raise SemifitError(
                f"pygam cannot estimate the shape of the family ({objective.family})."
            )
        plain = plain_columns(space, rows[objective.weights > 0])
        curves = [curve for curve in space.curves if delegated(curve.term)]
        columns, terms = list(plain.T), [pygam.l(j, penalties=None) for j in range(plain.shape[1])]
        for curve in curves:
            term = curve.term
            by = term.by[:, curve.level] / term.units[curve.level]
            _check(term, by, plain)
            terms.append(_term(term, len(columns), by=len(columns) + term.x.shape[1]))
            columns += [*term.x.T, by]
        model = pygam.LinearGAM(pygam.terms.TermList(*terms), fit_intercept=False)
        x, searches = np.column_stack(columns), _SEARCHES * bool(curves)
        predictor, unit, size = _iterate(model, x, objective, rows, searches)
        foreign = []
        for j, curve in enumerate(curves, start=plain.shape[1]):
            columns_at = partial(_columns, _term(curve.term, 0, by=None).compile(curve.term.x))
            penalty = size * model.terms[j].build_penalties().toarray()
            coefficients = unit * model.coef_[model.terms.get_coef_indices(j)]
            foreign.append(restated(curve, columns_at, penalty, penalty, coefficients))
        return adopt(space, objective, rows, foreign, predictor)


def load() -> Pygam:
    # On 3.15, pip falls back on releases that are too old to state which Pythons they support.
    with contextlib.suppress(ImportError):
        if tuple(map(int, version("pygam").split(".")[:2])) >= (0, 12):
            return Pygam(f"pygam {import_module('pygam').__version__}")
    command = "`pip install 'semifit[pygam]'`"
    if sys.version_info >= (3, 15):
        raise SemifitError(
            f"pygam needs Python 3.14, and this is {sys.version.split()[0]}. Run {command} under "
            "Python 3.14, or use the native engine."
        )
    raise SemifitError(f"This needs pygam 0.12 or later. Run {command}.")


def _check(term: Term, by: Floats, plain: Floats) -> None:
    smooth = term.smooth
    lacks = [
        "`ti`" * (smooth.function == "ti"),
        *("`m`" * bool(margin.order) for margin in smooth.margins),
        *("`fx`" * margin.fixed for margin in smooth.margins),
        *("`knots`" * (margin.knots is not None) for margin in smooth.margins),
        *(f'bs = "{m.basis}"' * (m.basis in ("cc", "re")) for m in smooth.margins),
        "`k` for `s` in several variables"
        * (len(smooth.margins) < term.x.shape[1] and bool(smooth.margins[0].k)),
    ]
    if lack := next(filter(None, lacks), None):
        raise FormulaError(f'`{smooth.label}`: engine="pygam" does not support {lack}.')
    if smooth.centred and not np.allclose(plain @ np.linalg.lstsq(plain, by)[0], by, atol=_INSIDE):
        raise FormulaError(
            f"`{smooth.label}`: pygam's smooths are not centred, so the model needs "
            f"{f'the term `{smooth.by.node.text}`' if smooth.by else 'an intercept'}."
        )


def _term(term: Term, first: int, by: int | None) -> Any:
    """A term on the columns from `first`, with knots over all of the class's rows."""
    import pygam

    sizes = term.sizes if len(term.sizes) == (d := term.x.shape[1]) else [DEFAULT_TENSOR_K] * d
    # The splines are cubic, or quadratic for three columns or fewer.
    splines = [
        pygam.s(first + j, max(k, 3), min(max(k - 1, 2), 3), edge_knots=[x.min(), x.max()])
        for j, (k, x) in enumerate(zip(sizes, term.x.T, strict=True))
    ]
    result = pygam.te(*splines) if len(splines) > 1 else splines[0]
    result.by = by
    return result


@Shared
@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """pygam reports on standard output, and warns of its own arithmetic on zero weights."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield


def _iterate(
    model: Any, x: Floats, objective: Objective, rows: Ints, searches: int
) -> tuple[Floats, float, float]:
    """The predictor on all rows, and the units of the last projection's target and weights."""
    local = objective.at(objective.start)
    for iteration in range(_ITERATIONS):
        target, weights = local.predictor - objective.offset + local.residual, local.curvature
        unit, size, used = float(target.std()) or 1.0, float(weights.mean()), weights > 0
        data = {"X": x[rows[used]], "y": target[used] / unit, "weights": weights[used] / size}
        with _quietly():
            if iteration < searches:
                model.gridsearch(**data, lam=_GRID, progress=False)
            else:
                model.fit(**data)
            predictor = unit * model.terms.build_columns(x) @ model.coef_
        previous, local = local.predictor, objective.at(predictor[rows] + objective.offset)
        if not np.isfinite(local.deviance):
            raise DataError(f"pygam's fit left the range of the family ({objective.family}).")
        change = weights @ (local.predictor - previous) ** 2
        if objective.family.least_squares or change < _CONVERGED * local.pearson / len(rows):
            break
    return predictor, unit, size


def _columns(term: Any, x: Floats, coefficients: Floats) -> Any:
    return term.build_columns(x) @ coefficients
