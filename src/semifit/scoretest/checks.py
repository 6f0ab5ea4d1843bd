"""Data on which the test would mean nothing, or not what the user thinks."""

from semifit.classes.splines.growth import OpenFit
from semifit.classes.splines.space import Space
from semifit.copies import warn_of_copies
from semifit.errors import DataError, counted
from semifit.formula.frame import ModelFrame
from semifit.learners.covariates import Covariates
from semifit.losses.convex import Supplied

_LEAST_ROWS = 20
_LEAST_SPARE_ROWS = 10
_LEAST_GROUPS = 10


def check_size(space: Space) -> None:
    frame, free = space.frame, space.design.n_free
    needed = max(_LEAST_ROWS, free + _LEAST_SPARE_ROWS)
    if frame.n < needed:
        dropped = f" ({frame.n_missing:,} more have {frame.incomplete})" if frame.n_missing else ""
        raise DataError(
            f"Too few rows: there are {frame.n:,}{dropped}, and testing a model with "
            f"{counted(free, 'unpenalised coefficient')} needs at least {needed:,}."
        )
    if frame.groups is not None and (count := frame.groups.max() + 1) < _LEAST_GROUPS:
        raise DataError(
            f"Too few groups: there are {count}, and the test needs at least {_LEAST_GROUPS}. "
            "With so few, put the grouping variable in the formula as a factor."
        )


def check_residuals(fit: OpenFit) -> None:
    """Refuse a fit that leaves only rounding error."""
    frame = fit.space.frame
    family, y = frame.source.family, frame.response.y
    exact = family.reproduces(y, fit.local.predictor)
    if isinstance(family, Supplied):
        # The prediction may be on another scale than the response, so the scores decide.
        exact |= bool(fit.noise <= 1e-7 * fit.local.predictor.std())
    if exact:
        cause = "separates the outcomes of" if family.binary(y) else "reproduces"
        raise DataError(
            f"The model {cause} `{frame.response.name}` exactly, so no residuals are left to test. "
            "Check whether a covariate was computed from the response."
        )


def warn_of_repeats(frame: ModelFrame, covariates: Covariates) -> None:
    if frame.groups is None:
        cure = "Drop them, or mark them with `groups=`."
        warn_of_copies([frame.response.y], cure, given=[*covariates.columns, frame.offset])
