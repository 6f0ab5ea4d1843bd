"""A Bayesian average over smooth shapes, from each feature's z-score.

Under a shape, the z-scores are independent N(0, 1 + tau_f), which gives a log Bayes factor of
sum (s_f z_f^2 - log(1 + tau_f)) / 2 and a posterior mean of s_f z_f, with s = tau / (1 + tau).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.compiled import compiled
from semifit.hunters.catalogue import catalogue
from semifit.hunters.features import Features
from semifit.hunters.shapes import prior
from semifit.hunters.task import Task
from semifit.streams import stream

# The squared length, in standard errors on the hunting half, of a signal in a single feature.
_SIGNAL = 8.0
# The posterior is raised to this power. Averaging over splits already hedges between shapes.
_SHARPNESS = 1.5
_GROUP_DRAWS = 128


@dataclass(frozen=True)
class Dictionary:
    """`size` is the standard deviation of each feature's score, over the root of the row count.

    Each feature depends on up to three `owners`, in rising order and padded in front with -1.
    """

    features: Features
    scale: Floats
    size: Floats
    shrinkage: sparse.csr_array
    log_prior: Floats
    owners: Ints

    @classmethod
    def prepare(cls, task: Task) -> Dictionary | None:
        """None if the null class holds every feature."""
        entries = catalogue(task)
        whole, outside, variance = sizes(entries.features, task)
        useful = outside > 2e-4 * whole + 1e-6
        if not useful.any():
            return None
        entries = entries.select(useful)
        shares, probability = prior(entries)
        # A feature that is mostly in the null class is unlikely to carry much outside it.
        reach = np.minimum(5 * outside[useful] / whole[useful], 1)
        shrinkage, log_prior = posterior_form(shares, probability, reach)
        size = np.sqrt(variance[useful]).astype(np.float32)
        owners = np.sort(np.where(entries.slots > 0, entries.owner[entries.columns], -1), axis=1)
        return cls(entries.features, task.scale, size, shrinkage, log_prior, owners)

    def on(self, rows: Ints) -> Dictionary:
        return replace(self, features=self.features.on(rows), scale=self.scale[rows])

    def __call__(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The posterior mean on all rows, and about the log Bayes factor against the null."""
        z, posterior, top = self.weigh(residuals, rows)
        posterior -= top
        posterior *= _SHARPNESS
        # The floor keeps the weights out of the subnormal range, where arithmetic is slow.
        np.exp(posterior.clip(min=-30, out=posterior), out=posterior)
        z *= self.shrinkage.T @ posterior
        z /= self.size[:, None]
        return self.features.combined(z), top + np.log(posterior.sum(axis=0))

    def weigh(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """By replicate: the features' z-scores, the shapes' log posterior odds, and their most."""
        scores = residuals * (self.scale[rows] / np.float32(np.sqrt(len(rows))))
        z, shapes = self.features.sums(scores, rows), self.shrinkage
        z /= self.size[:, None]
        return z, *_log_odds(z, shapes.indptr, shapes.indices, shapes.data, self.log_prior)


@compiled
def _log_odds(
    z: Floats, starts: Ints, members: Ints, shrinkage: Floats, log_prior: Floats
) -> tuple[Floats, Floats]:
    count = z.shape[1]
    odds, top = np.empty((len(log_prior), count), np.float32), np.full(count, -np.inf, np.float32)
    for shape in range(len(odds)):
        for r in range(count):
            odds[shape, r] = log_prior[shape]
        for entry in range(starts[shape], starts[shape + 1]):
            feature, half = members[entry], shrinkage[entry] * np.float32(0.5)
            for r in range(count):
                odds[shape, r] += half * z[feature, r] * z[feature, r]
        for r in range(count):
            top[r] = odds[shape, r] if odds[shape, r] > top[r] else top[r]
    return odds, top


def posterior_form(
    shares: sparse.csr_array, probability: Floats, reach: Floats
) -> tuple[sparse.csr_array, Floats]:
    """Each shape's s, and its log posterior odds at z = 0. `reach` scales each feature's tau."""
    tau = shares.copy()
    # A shape spread over more features needs more signal before it can be found.
    spread = 1 / np.add.reduceat(tau.data**2, tau.indptr[:-1])
    tau.data *= np.repeat(_SIGNAL * spread**0.25, np.diff(tau.indptr))
    tau.data *= reach[tau.indices]
    log_prior = np.log(probability) - np.add.reduceat(np.log1p(tau.data), tau.indptr[:-1]) / 2
    tau.data /= 1 + tau.data
    return tau.astype(np.float32), log_prior.astype(np.float32)


def sizes(features: Features, task: Task) -> tuple[Floats, Floats, Floats]:
    """Per row: each feature's square, its square outside the null class, and its score's variance.

    The part of the variance that groups share is estimated from random group effects.
    """
    n, root, rho = len(task.scale), task.smoother.root, task.correlation
    shape = (_GROUP_DRAWS * (rho > 0), task.units.max() + 1)
    effects = stream(task.seed, "group effects").choice(np.array([-1, 1], np.float32), shape)
    probes = task.smoother.residuals(effects[:, task.units]).T
    whole = np.zeros(len(features))
    moments = np.zeros((len(features), root.shape[1] + probes.shape[1]), np.float32)
    for part, values in features.chunks():
        moments += values @ (np.hstack([root[part], probes[part]]) * task.scale[part, None])
        whole += np.square(values, out=values) @ task.scale[part] ** 2
    inside, shared = (np.vecdot(m, m) for m in np.hsplit(moments, [root.shape[1]]))
    outside = whole - inside
    return whole / n, outside / n, ((1 - rho) * outside + rho * shared / _GROUP_DRAWS) / n
