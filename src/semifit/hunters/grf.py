"""`hunter="grf"`: the hunt of Dhawan, Guo and Shah, by grf's regression forest in R."""

from dataclasses import dataclass

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.hunters.conditions import combined
from semifit.hunters.regressor import External
from semifit.hunters.task import Task
from semifit.rbridge import session

# One split can afford a tuned forest. Many splits average over small ones.
_TUNED = {"tune.parameters": "all"}
_SMALL = {"num.trees": 50, "min.node.size": 10, "ci.group.size": 1}
_ALWAYS = {"honesty": False, "compute.oob.predictions": False, "num.threads": 1}
_LEAST_SCORE = 1e-9  # Keeps 1 / r finite.


@dataclass(frozen=True)
class Grf(External):
    tuned: bool

    @classmethod
    def prepare(cls, task: Task, tuned: bool) -> Grf:
        session.require("grf")
        root_weights = task.root_weights.astype(np.float64)
        return cls(*task.with_permuted(task.covariates.values), root_weights, tuned)

    def __call__(self, residuals: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """Regress 1 / r on the covariates with weights r^2."""
        scores = (residuals * self.root_weights[rows]).T
        scores = np.where(np.abs(scores) < _LEAST_SCORE, _LEAST_SCORE, scores)
        seed = int(rng.integers(2**31 - 1))
        options = {**(_TUNED if self.tuned else _SMALL), **_ALWAYS, "seed": seed}
        arguments = (np.concatenate(self.covariates), rows + 1, 1 / scores, scores**2, options)
        hunted = session.call("hunt", *arguments, doing="hunt with grf")
        return combined(np.asarray(hunted.T, np.float32, order="C"), self.signs)
