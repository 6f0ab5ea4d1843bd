"""The check that every adapter passes: the restated class holds the function that was fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import SemifitError
from semifit.formula.frame import ModelFrame, model_frame
from semifit.formula.source import Source
from semifit.formula.values import Value
from semifit.losses import Family
from semifit.losses.expansion import Expansion
from semifit.solvers.design import orthonormalise
from semifit.streams import FIXED, stream
from semifit.threads import one_blas_thread

# The fit is compared on this many rows and two for each column, which trades time for evidence. It
# may be off by these shares of the predictor's range, and of its size, which is rounding error.
_ROWS, _TOLERANCE, _ROUNDING = 1000, 1e-6, 1e-9
# An exact or separated fit has no standard errors, so its dispersion is taken as at least these
# shares of the predictor's weighted mean square, and of one that the family fixes.
_OF_PREDICTOR, _OF_KNOWN = 1e-12, 0.01

# One smooth at these arguments, each on the curve of that row's level, and before any numeric `by`.
type Curve = Callable[[list[Value], Ints], Floats]


@dataclass(frozen=True)
class Foreign:
    """A restated model, and the other library's fit. Rows count among the source's.

    `fitted` gives the linear predictor, with the offset, and the mean on some rows. `curves` follow
    the formula's smooths. `solved` says that the fit claims to minimise its loss with no penalty.
    """

    source: Source
    fitted: Callable[[Ints], tuple[Floats, Floats]]
    curves: Sequence[Curve] = ()
    solved: bool = False


def reproduced(foreign: Foreign) -> ModelFrame:
    """The compiled model, unless it is not the one that was fitted.

    A smooth stands for any smooth function, so it may be the library's own curve, but only at the
    arguments and multipliers compiled here. The parametric columns must give the rest exactly.
    """
    frame = model_frame(foreign.source)
    matrix = frame.parametric.matrix(frame.evaluator)
    size = min(_ROWS + 2 * matrix.shape[1], frame.n)
    chosen = np.sort(stream(FIXED, "reproduced rows").choice(frame.n, size, replace=False))
    predictor, mean = foreign.fitted(frame.rows[chosen])
    rest = predictor - frame.offset[chosen]
    for smooth, curve in zip(frame.smooths, foreign.curves, strict=True):
        arguments = [frame.evaluator.column(each.node)[chosen] for each in smooth.variables]
        by = smooth.by.matrix(frame.evaluator)[chosen].sum(axis=1) if smooth.by else 1.0
        rest = rest - by * curve(arguments, frame.rows[chosen])
    with one_blas_thread(), np.errstate(all="ignore"):
        kept, rotation = orthonormalise(matrix[chosen])
        basis = matrix[chosen][:, kept] @ rotation
        gap = np.abs(rest - basis @ np.linalg.lstsq(basis, rest)[0]).max()
        if not gap <= _TOLERANCE * np.ptp(predictor) + _ROUNDING * np.abs(predictor).max():
            _refuse(frame, f"its linear predictor lies up to {gap:.2g} from those terms")
        gap = np.abs(frame.source.family.mean(predictor) - mean).max()
        if gap > _TOLERANCE * np.abs(mean).max():
            _refuse(frame, f"its means lie up to {gap:.2g} from those of that link")
        if foreign.solved and not _stationary(frame, matrix, foreign.fitted(frame.rows)[0]):
            _refuse(frame, "they are not the best fit to its response, under its weights")
    return frame


def _stationary(frame: ModelFrame, matrix: Floats, predictor: Floats) -> bool:
    """Whether each column's score is within a standard error of 0, which a larger class fails.

    A link that can reach the edge of the family's range may have its optimum there.
    """
    family = frame.source.family
    if not isinstance(family, Family):
        return True
    positive = family.link == "log" and not family.proportion
    if not (family.least_squares or family.functions.probability or positive):
        return True
    local = Expansion(family, frame.response.y, frame.weights, predictor)
    if frame.terms.intercept:
        matrix = np.hstack([matrix[:, :1], matrix[:, 1:] - matrix[:, 1:].mean(axis=0)])
    rounding = _OF_PREDICTOR * local.curvature @ predictor**2
    dispersion = max((local.pearson + rounding) / frame.n, _OF_KNOWN * family.known_dispersion)
    variances = dispersion * np.einsum("i,ij,ij->j", local.curvature, matrix, matrix)
    return bool(np.all((local.score @ matrix) ** 2 <= variances))


def _refuse(frame: ModelFrame, why: str) -> NoReturn:
    raise SemifitError(
        f"semifit reads this fit as {frame.source.formula} ({frame.source.family}), but cannot "
        f"reproduce its fitted values: {why}. If its data have changed, fit it again. If its "
        "columns are nearly collinear, centre them. Otherwise state the model as a formula."
    )
