"""A class fitted as a null hypothesis: all that the score test knows of it.

With r the score residual, w the curvature and v the working variance of r, each row is divided
by sqrt(v). The residuals r / sqrt(v) then have variance near one, a function f enters as
(w / sqrt(v)) f, and the paper's weighted projections become plain least squares.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.classes.blocks import Block
from semifit.classes.fit import Fit
from semifit.hunters.task import Task
from semifit.solvers.projector import Projector


@dataclass(frozen=True)
class Description:
    """`words` state the hypothesis. `basis_sizes` has the dimensions of each smooth's margins."""

    family: str
    words: str
    basis_sizes: tuple[tuple[str, tuple[int, ...]], ...] = ()
    aliased: tuple[str, ...] = ()
    learner: str = ""


@dataclass(frozen=True)
class Addition:
    """What a larger class adds. If any function of the `allowed` sets of covariates would do, the
    hunt is free among those. Otherwise it keeps to the columns of the `blocks`."""

    blocks: Sequence[Block] = ()
    allowed: frozenset[frozenset[int]] | None = None

    @property
    def spanned(self) -> Sequence[Block]:
        return self.blocks if self.allowed is None else ()


@dataclass(frozen=True)
class Null(ABC):
    fit: Fit
    description: Description

    @cached_property
    def root_weights(self) -> Floats:
        """w / sqrt(v), with mean square one."""
        return self._exact_root_weights().astype(np.float32)

    @property
    def residuals(self) -> Floats:
        """r / sqrt(v)."""
        local = self.fit.local
        return (self._exact_root_weights() * local.residual / local.noise).astype(np.float32)

    @abstractmethod
    def projector(self) -> Projector:
        """Onto the class, with the rows multiplied by `root_weights`."""

    @property
    def treatment(self) -> int | None:
        """The covariate whose effect is what varies, if `narrow` gives a multiplier."""
        return None

    def narrow(self, task: Task) -> tuple[Task, Floats | None]:
        """Keep a hunt off what the fit may miss of the class. Its result takes the multiplier."""
        return task, None

    def inside(self, blocks: Sequence[Block], task: Task) -> tuple[Task, list[tuple[Floats, Ints]]]:
        """For a hunt among those terms: orthonormal columns for what each adds, and their ranks."""
        weights = self.root_weights.astype(np.float64)[:, None]
        found = (self._beyond(block.columns, weights) for block in blocks)
        return task, [(own, block.ranks[j]) for block, (j, own) in zip(blocks, found, strict=True)]

    @abstractmethod
    def _beyond(self, columns: Floats, weights: Floats) -> tuple[Ints, Floats]:
        """Which weighted columns add to the class, and what they add, made orthonormal."""

    def _exact_root_weights(self) -> Floats:
        curvature = self.fit.local.curvature
        return np.asarray(np.sqrt(curvature) / np.sqrt(curvature.mean()))
