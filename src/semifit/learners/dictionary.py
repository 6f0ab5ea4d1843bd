"""A Bayesian average over smooth shapes, from each feature's z-score.

Under a shape, the z-scores are independent N(0, 1 + tau_f), which gives a log Bayes factor of
sum (s_f z_f^2 - log(1 + tau_f)) / 2 and a posterior mean of s_f z_f, with s = tau / (1 + tau).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.learners.catalogue import catalogue
from semifit.learners.features import products
from semifit.learners.shapes import prior
from semifit.learners.task import Task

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

    base: Floats
    factors: Ints
    scale: Floats
    size: Floats
    shrinkage: sparse.csr_array
    log_prior: Floats
    owners: Ints

    @classmethod
    def prepare(cls, task: Task) -> "Dictionary | None":
        """None if the null class holds every feature."""
        entries = catalogue(task)
        whole, outside, variance = sizes(entries.base, entries.factors, task)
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
        return cls(entries.base, entries.factors, task.scale, size, shrinkage, log_prior, owners)

    def on(self, rows: Ints) -> "Dictionary":
        return replace(self, base=self.base.take(rows, axis=1), scale=self.scale[rows])

    def __call__(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The posterior mean on all rows, and about the log Bayes factor against the null."""
        z, log_posterior = self.weigh(residuals, rows)
        top = log_posterior.max(axis=0)
        # The floor keeps the weights out of the subnormal range, where arithmetic is slow.
        posterior = np.exp(np.maximum((log_posterior - top) * _SHARPNESS, -30))
        z *= self.shrinkage.T @ posterior / self.size[:, None]
        hunted = np.empty((len(residuals), len(self.scale)), np.float32)
        for part, features in products(self.base, self.factors, np.arange(len(self.scale))):
            hunted[:, part] = z.T @ features
        return hunted, top + np.log(posterior.sum(axis=0))

    def weigh(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The features' z-scores and the shapes' log posterior odds, by replicate."""
        scores = residuals * self.scale[rows]
        z = np.zeros((len(self.factors), len(residuals)), np.float32)
        for part, features in products(self.base, self.factors, rows):
            z += features @ scores[:, part].T
        z /= self.size[:, None] * np.float32(np.sqrt(len(rows)))
        return z, self.shrinkage @ (z * z / 2) + self.log_prior[:, None]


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


def sizes(base: Floats, factors: Ints, task: Task) -> tuple[Floats, Floats, Floats]:
    """Per row: each feature's square, its square outside the null class, and its score's variance.

    The part of the variance that groups share is estimated from random group effects.
    """
    n, root, rho = len(task.scale), task.smoother.root, task.correlation
    probes = root
    if rho > 0:
        shape = (_GROUP_DRAWS, task.units.max() + 1)
        effects = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), shape)
        probes = np.hstack([root, task.smoother.residuals(effects[:, task.units]).T])
    probes = probes * task.scale[:, None]
    whole, moments = np.zeros(len(factors)), np.zeros((len(factors), probes.shape[1]), np.float32)
    for part, features in products(base, factors, np.arange(n)):
        moments += features @ probes[part]
        whole += np.square(features, out=features) @ task.scale[part] ** 2
    inside, shared = (np.einsum("ij,ij->i", m, m) for m in np.hsplit(moments, [root.shape[1]]))
    outside = whole - inside
    return whole / n, outside / n, ((1 - rho) * outside + rho * shared / _GROUP_DRAWS) / n
