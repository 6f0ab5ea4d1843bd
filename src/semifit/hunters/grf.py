"""`hunter="grf"`: the hunt of Dhawan, Guo and Shah, by grf's regression forest in R."""

from dataclasses import dataclass, replace

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.hunters.task import Task, combined
from semifit.rbridge import session

# One split can afford a tuned forest. Many splits average over small ones.
_TUNED = {"tune.parameters": "all"}
_SMALL = {"num.trees": 50, "min.node.size": 10, "ci.group.size": 1}


@dataclass(frozen=True)
class Grf:
    """`covariates` has the rows and their permuted copies."""

    covariates: Floats
    signs: Floats
    root_weights: Floats
    tuned: bool

    @classmethod
    def prepare(cls, task: Task, tuned: bool) -> Grf:
        session.require("grf")
        return cls(
            *task.with_permuted(task.covariates.values), task.root_weights.astype(np.float64), tuned
        )

    def on(self, rows: Ints) -> Grf:
        return replace(
            self, covariates=self.covariates[:, rows], root_weights=self.root_weights[rows]
        )

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """Regress 1 / r on the covariates with weights r^2."""
        scores = (residuals * self.root_weights[rows]).T
        scores = np.where(np.abs(scores) < 1e-9, 1e-9, scores)
        options = (_TUNED if self.tuned else _SMALL) | {
            "honesty": False,
            "compute.oob.predictions": False,
            "seed": int(rng.integers(2**31 - 1)),
            "num.threads": 1,
        }
        arguments = (np.concatenate(self.covariates), rows + 1, 1 / scores, scores**2, options)
        hunted = session.call("hunt", *arguments, doing="hunt with grf")
        return combined(np.asarray(hunted.T, np.float32, order="C"), self.signs)
