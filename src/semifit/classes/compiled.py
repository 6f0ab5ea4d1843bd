"""A function class on the rows of one frame, with its loss: what every method works through."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from semifit.arrays import Floats, Ints
from semifit.classes.blocks import Block
from semifit.classes.engines import Engine, Native
from semifit.classes.fit import Fit
from semifit.classes.null import Addition, Null
from semifit.classes.protocol import Fitted
from semifit.dependence import Rows
from semifit.errors import DataError, SemifitError, VacuousError
from semifit.formula.frame import ModelFrame
from semifit.learners.covariates import Covariates
from semifit.learners.variance import relative_variance, with_index
from semifit.losses import LEAST_SQUARES, Family, Objective
from semifit.losses.base import EXACT


@dataclass(frozen=True, eq=False, repr=False)
class CompiledClass(ABC):
    """`ProjectedClass` derives all of this from `project`. Other kinds do it faster.

    `model` is the user's own object, if any. An `open` class is a hypothesis, in which a smooth
    without `k` stands for any smooth function.
    """

    frame: ModelFrame
    engine: Engine = field(default_factory=Native)
    model: Any = None
    open: bool = False

    # Whether its projector takes many vectors at once, at a cost that does not depend on them.
    batched: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def accepts(cls, frame: ModelFrame, model: Any) -> bool: ...

    def __post_init__(self) -> None:
        if self.frame.source.learner is not None and not self.frame.learned:
            raise SemifitError("`learner` is for `ml()` terms, and the formula has none.")

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.formula!r}, {self.frame.source.family}, nobs={self.nobs})"
        )

    @property
    def formula(self) -> str:
        return self.frame.title

    @property
    def nobs(self) -> int:
        """The number of rows in use: those that are complete and have a weight above 0."""
        return self.frame.n

    @abstractmethod
    def project(self, target: Any, weights: Any, rows: Any) -> Fitted:
        """As in `FunctionClass`."""

    @abstractmethod
    def fit(self, rows: ArrayLike | None = None, method: str = "REML") -> Fit:
        """Minimise the class's own loss."""

    @abstractmethod
    def minimise(self, objective: Objective, start: Any = None) -> Fit:
        """Minimise another on all rows, roughly and quickly. `start` is an earlier such fit."""

    @property
    def flexible(self) -> bool:
        """Whether the class says more of a curve than which covariates it has."""
        return True

    def opened(self, frame: ModelFrame) -> Self:
        """As a hypothesis, on the same rows with a test's weights and seed."""
        return replace(self, frame=frame, open=True)

    @property
    def n_free(self) -> int:
        """The number of unpenalised coefficients, as far as it is known."""
        return 0

    @property
    def covered(self) -> frozenset[frozenset[int]]:
        """Sets of covariates, by position, of which the class is known to hold every function."""
        return frozenset()

    def holds_everything(self, seen: Covariates) -> bool:
        """Whether no function of the covariates lies outside the class."""
        return not seen.variables or any(seen.variables <= each for each in self.covered)

    @property
    @abstractmethod
    def blocks(self) -> list[Block]:
        """Its terms."""

    @abstractmethod
    def holds(self, block: Block, home: ModelFrame) -> bool:
        """Whether every function of a term from the model `home` lies in this class."""

    def beyond(self, null: CompiledClass) -> Addition:
        """What this class adds to the null, which must lie inside it."""
        added = [block for block in self.blocks if not null.holds(block, self.frame)]
        if missing := [block for block in null.blocks if not self.holds(block, null.frame)]:
            hint = "" if added else " The null comes first: swap the two."
            raise SemifitError(
                "The models are not nested: the alternative does not hold "
                f"`{missing[0].label}`.{hint}"
            )
        if not added:
            raise VacuousError("Nothing to test: the two models hold the same functions.")
        return Addition(added)

    @abstractmethod
    def fit_null(self, seen: Covariates, addition: Addition, treatment: Floats | None) -> Null:
        """`seen` is what the hunt sees. `treatment` is one less its known propensity."""

    def _efficient_fit(self, seen: Covariates) -> Any:
        """Fit, model the residuals' variance, and fit again with those weights.

        The dispersion is always estimated, except for a 0/1 response, whose mean fixes it.
        """
        frame, objective = self.frame, self._objective(np.arange(self.nobs))
        family, y, weights = objective.family, objective.y, objective.weights
        binary = family.binary(y)
        family = self._with_shape(objective) if family.estimated else family
        dispersion = float(weights @ weights / weights.sum()) if binary else None
        objective = Objective(family, y, weights, frame.offset, dispersion, frame.dependence)
        fit = self._checked(self.minimise(objective))
        if binary:
            return fit
        u, local = seen.ranks, fit.local
        if local.varies(local.predictor):
            u = with_index(u, self._index(fit))
        # Absolute residuals resist outliers, but for small counts they do not track the variance.
        power = 2 if family.allows_zero else 1
        variance = relative_variance(np.sqrt(local.curvature) * local.residual, u, power)
        if variance is None:
            return fit
        return self.minimise(replace(objective, weights=weights / variance), fit)

    @abstractmethod
    def _with_shape(self, objective: Objective) -> Family:
        """The family, with its shape estimated."""

    def _index(self, fit: Fit) -> Floats:
        """The predictor, as the model of the variance may see it."""
        return fit.local.predictor

    def _checked[F: Fit](self, fit: F) -> F:
        """Refuse a fit that leaves only rounding error. The prediction may be on another scale than
        the response, so the scores have a say too."""
        loss, response, local = self.frame.source.family, self.frame.response, fit.local
        if loss.reproduces(response.y, local.predictor) or (
            not loss.targets_mean and local.noise <= EXACT * local.predictor.std()
        ):
            cause = "separates the outcomes of" if loss.binary(response.y) else "reproduces"
            raise DataError(
                f"The model {cause} `{response.name}` exactly, so no residuals are left to test. "
                "Check whether a covariate was computed from the response."
            )
        return fit

    def _objective(self, rows: Ints) -> Objective:
        """The class's own on those rows, taken as independent. A convex loss gets least squares."""
        frame, loss = self.frame, self.frame.source.family
        family = loss if isinstance(loss, Family) else LEAST_SQUARES
        y, weights, offset = (v[rows] for v in (frame.response.y, frame.weights, frame.offset))
        dispersion = 1.0 if family.known_dispersion else None
        return Objective(family, y, weights, offset, dispersion, Rows.numbering(len(rows)))

    def _rows(self, rows: Any) -> Ints:
        try:
            chosen: Ints = np.arange(self.nobs)[slice(None) if rows is None else np.asarray(rows)]
        except IndexError, ValueError:
            chosen = np.empty(0, np.intp)
        if chosen.ndim != 1 or not len(chosen):
            raise DataError(
                f"`rows` must pick some of the {self.nobs:,} rows in use, by position or by a mask."
            )
        return chosen
