"""A fit by another library, restated in that library's own bases as a space and a solution."""

from dataclasses import replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.bases.basis import build_basis
from semifit.bases.marginal import Evaluate, Marginal
from semifit.classes.splines.fit import SplineFit
from semifit.classes.splines.space import Curve, Space, build_space
from semifit.classes.splines.terms import Term
from semifit.formula.smooths import Margin
from semifit.losses import Objective
from semifit.solvers.quadratic import Point, expand

# Under this share of the largest, a penalty's eigenvalue is 0. The others are kept above the next.
_FLAT, _ROUNDING = 1e-13, 1e-15

# One curve as a term with a diagonal penalty, and its penalised coefficients.
type Restated = tuple[Term, Floats]


def delegated(term: Term) -> bool:
    """Whether a smooth is left to the library. One with too few values to bend is not."""
    margins = zip(term.smooth.margins, term.basis.marginals, strict=True)
    return any(each.penalty.any() and not (m.fixed and m.basis == "re") for m, each in margins)


def plain_columns(space: Space, rows: Ints) -> Floats:
    """Orthogonal columns for the parametric terms and the smooths that are not delegated."""
    terms = [term for term in space.terms if not delegated(term)]
    return build_space(space.frame, terms, rows).design.matrix


def adopt(
    space: Space, objective: Objective, rows: Ints, curves: list[Restated], predictor: Floats
) -> SplineFit:
    """`curves` follow the delegated ones. `predictor` covers all rows, less the offset."""
    remaining, terms, used = (term for term, _ in curves), [], objective.weights > 0
    for term in space.terms:
        terms += [next(remaining) for _ in term.smooth.names] if delegated(term) else [term]
    adopted = build_space(space.frame, terms, rows[used])
    design, rough = adopted.design.on(rows), np.concatenate([[], *(b for _, b in curves)])
    rest = predictor[rows] - design.matrix[:, design.n_free :] @ rough
    free = np.linalg.lstsq(design.matrix[used, : design.n_free], rest[used])[0]
    coefficients, local = np.append(free, rough), objective.at(predictor[rows] + objective.offset)
    quadratic = expand(design, coefficients, local.curvature, local.score, local.deviance)
    solution = Point(quadratic, np.zeros(design.n_smoothing)).solution()
    return SplineFit(objective, rows, adopted, replace(solution, coefficients=coefficients))


def restated(
    curve: Curve, evaluate: Evaluate, penalty: Floats, balanced: Floats, coefficients: Floats
) -> Restated:
    """From the library's columns, and its fitted `penalty` and `coefficients`.

    `balanced` sums the penalties at equal size, which shows what none of them touches.
    """
    spectrum, axes = np.linalg.eigh(balanced)
    flat = spectrum <= _FLAT * spectrum[-1]
    sizes, turn = np.linalg.eigh(axes[:, ~flat].T @ penalty @ axes[:, ~flat])
    rough = axes[:, ~flat] @ turn
    sizes = np.append(np.zeros(flat.sum()), np.maximum(sizes, _ROUNDING * sizes.max(initial=0)))
    marginal = Marginal(evaluate, np.hstack([axes[:, flat], rough]), sizes, len(axes), False)
    term, level = curve.term, slice(curve.level, curve.level + 1)
    by = term.smooth.by
    if by and by.contrasts is not None:
        by = replace(by, suffixes=by.suffixes[level], contrasts=by.contrasts[:, level])
    margin = Margin(tuple(term.smooth.variables), term.smooth.margins[0].basis)
    basis, columns = build_basis([marginal], [term.x], [False], centred=False, store=True)
    smooth = replace(term.smooth, margins=(margin,), by=by)
    return Term(smooth, basis, term.x, term.by[:, level], columns), coefficients @ rough
