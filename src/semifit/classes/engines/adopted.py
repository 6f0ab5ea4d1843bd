"""A fit by another library, restated in that library's own bases as a space and a solution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.bases.basis import build_basis
from semifit.bases.marginal import Marginal
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Curve, Space, build_space
from semifit.classes.splines.terms import Term
from semifit.formula.smooths import Margin
from semifit.losses import Objective
from semifit.solvers.quadratic import Point, expand


@dataclass(frozen=True)
class ForeignCurve:
    """`evaluate(x, coefficients)` combines the library's columns, under the fitted `penalty`.

    `balanced` sums the penalties at equal size, which shows what none of them touches.
    """

    evaluate: Callable[[Floats, Floats], Floats]
    penalty: Floats
    balanced: Floats
    coefficients: Floats


def delegated(term: Term) -> bool:
    """Whether a smooth is left to the library. One with too few values to bend is not."""
    margins = zip(term.smooth.margins, term.basis.marginals, strict=True)
    return any(each.penalty.any() and not (m.fixed and m.basis == "re") for m, each in margins)


def plain_columns(space: Space, rows: Ints) -> Floats:
    """Orthogonal columns for the parametric terms and the smooths that are not delegated."""
    terms = [term for term in space.terms if not delegated(term)]
    return build_space(space.frame, terms, rows).design.matrix


def adopt(
    space: Space,
    objective: Objective,
    rows: Ints,
    foreign: Sequence[ForeignCurve],
    predictor: Floats,
) -> SplineFit:
    """`foreign` follows the delegated curves. `predictor` covers all rows, less the offset."""
    penalised: list[Floats] = [np.empty(0)]
    remaining, terms = iter(foreign), []
    for curve in space.curves:
        if delegated(curve.term):
            term, coefficients = _term(curve, next(remaining))
            terms.append(term)
            penalised.append(coefficients)
        elif curve.level == 0:
            terms.append(curve.term)
    adopted = build_space(space.frame, terms, rows[objective.weights > 0])
    design, rough = adopted.design.on(rows), np.concatenate(penalised)
    rest = predictor[rows] - design.matrix[:, design.n_free :] @ rough
    used = objective.weights > 0
    free = np.linalg.lstsq(design.matrix[used, : design.n_free], rest[used])[0]
    coefficients, local = (
        np.concatenate([free, rough]),
        objective.at(predictor[rows] + objective.offset),
    )
    quadratic = expand(design, coefficients, local.curvature, local.score, local.deviance)
    solution = Point(quadratic, np.zeros(design.n_smoothing)).solution()
    return SplineFit(objective, rows, adopted, replace(solution, coefficients=coefficients))


def _term(curve: Curve, foreign: ForeignCurve) -> tuple[Term, Floats]:
    """The curve as a term with a diagonal penalty, and its penalised coefficients."""
    spectrum, axes = np.linalg.eigh(foreign.balanced)
    flat = spectrum <= 1e-13 * spectrum[-1]
    sizes, turn = np.linalg.eigh(axes[:, ~flat].T @ foreign.penalty @ axes[:, ~flat])
    rough = axes[:, ~flat] @ turn
    penalty = np.append(np.zeros(flat.sum()), np.maximum(sizes, 1e-15 * sizes.max(initial=0)))
    marginal = Marginal(
        foreign.evaluate, np.hstack([axes[:, flat], rough]), penalty, len(axes), False
    )
    term, level = curve.term, slice(curve.level, curve.level + 1)
    by = term.smooth.by
    if by and by.contrasts is not None:
        by = replace(by, suffixes=by.suffixes[level], contrasts=by.contrasts[:, level])
    margin = Margin(tuple(term.smooth.variables), term.smooth.margins[0].basis)
    basis, columns = build_basis([marginal], [term.x], [False], centred=False)
    smooth = replace(term.smooth, margins=(margin,), by=by)
    return Term(smooth, basis, term.x, term.by[:, level], columns), foreign.coefficients @ rough
