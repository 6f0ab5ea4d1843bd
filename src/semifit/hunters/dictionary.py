"""A Bayesian average over smooth shapes, from each feature's z-score.

Under a shape, the z-scores are independent N(0, 1 + tau_f), which gives a log Bayes factor of
sum (s_f z_f^2 - log(1 + tau_f)) / 2 and a posterior mean of s_f z_f, with s = tau / (1 + tau).
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from semifit.arrays import Floats, Ints
from semifit.compiled import compiled
from semifit.hunters.catalogue import catalogue
from semifit.hunters.features import Features
from semifit.hunters.shapes import Kind, catalogue_kinds, prior
from semifit.hunters.task import Task
from semifit.streams import stream

# The squared length, in standard errors on the hunting half, of a signal in a single feature.
# A shape spread over k features needs more, by k to this power, before it can be found.
_SIGNAL, _SPREAD_POWER = 8.0, 0.25
# The posterior is raised to this power. Averaging over splits already hedges between shapes.
_SHARPNESS = 1.5
_LEAST_LOG_WEIGHT = -30  # Keeps weights out of the subnormal range, where arithmetic is slow.
# A feature needs this share of its square outside the null class, plus this much, to be kept.
_LEAST_SHARE, _LEAST_SQUARE = 2e-4, 1e-6
# One that is mostly inside is unlikely to carry much: its signal is scaled by this times
# its share, within these limits.
_SIGNAL_PER_SHARE, _SIGNAL_LIMITS = 5, (1e-6, 1)


@dataclass(frozen=True)
class Dictionary:
    """`size` is the standard deviation of each feature's score, over the root of the row count.

    Each feature depends on up to three `variables`, in rising order and padded in front with -1.
    """

    features: Features
    root_weights: Floats
    size: Floats
    shrinkage: sparse.csr_array
    log_prior: Floats
    variables: Ints

    @classmethod
    def prepare(cls, task: Task) -> Dictionary | None:
        """None if the null class holds every feature."""
        entries = catalogue(task)
        whole, outside, variance = sizes(entries.features, task)
        useful = outside > _LEAST_SHARE * whole + _LEAST_SQUARE
        if not useful.any():
            return None
        entries = entries.select(useful)
        shapes = posterior_form(catalogue_kinds(entries), outside[useful] / whole[useful])
        size = np.sqrt(variance[useful]).astype(np.float32)
        variables = np.where(entries.slots > 0, entries.variable[entries.columns], -1)
        return cls(entries.features, task.root_weights, size, *shapes, np.sort(variables, axis=1))

    def on(self, rows: Ints) -> Dictionary:
        return replace(self, features=self.features.on(rows), root_weights=self.root_weights[rows])

    def __call__(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The posterior mean on all rows, and about the log Bayes factor against the null."""
        z, posterior, top = self.weigh(residuals, rows)
        posterior -= top
        posterior *= _SHARPNESS
        np.exp(posterior.clip(min=_LEAST_LOG_WEIGHT, out=posterior), out=posterior)
        z *= self.shrinkage.T @ posterior
        z /= self.size[:, None]
        return self.features.combined(z), top + np.log(posterior.sum(axis=0))

    def weigh(self, residuals: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """By replicate: the features' z-scores, the shapes' log posterior odds, and their most."""
        scores = residuals * (self.root_weights[rows] / np.float32(np.sqrt(len(rows))))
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


def posterior_form(kinds: Iterable[Kind], outside: Floats) -> tuple[sparse.csr_array, Floats]:
    """Each shape's s and its log odds at z = 0, given each feature's share `outside` the null."""
    tau, probability = prior(kinds, len(outside))
    spread = 1 / np.add.reduceat(tau.data**2, tau.indptr[:-1])
    tau.data *= np.repeat(_SIGNAL * spread**_SPREAD_POWER, np.diff(tau.indptr))
    tau.data *= np.clip(_SIGNAL_PER_SHARE * outside, *_SIGNAL_LIMITS)[tau.indices]
    log_prior = np.log(probability) - np.add.reduceat(np.log1p(tau.data), tau.indptr[:-1]) / 2
    tau.data /= 1 + tau.data
    return tau.astype(np.float32), log_prior.astype(np.float32)


def sizes(features: Features, task: Task) -> tuple[Floats, Floats, Floats]:
    """Per row: each feature's square, its square outside the null, and its score's variance."""
    projector, weights, count = task.projector, task.root_weights, len(features)
    probes = projector.residuals(task.correlation.probes(stream(task.seed, "group effects")))
    whole = np.zeros(count)
    inside, probed = (np.zeros((count, k), np.float32) for k in (projector.rank, len(probes)))
    for part, values in features.chunks():
        inside += projector.coordinates(values, part, weights)
        probed += values @ (probes[:, part] * weights[part]).T
        whole += np.square(values, out=values) @ weights[part] ** 2
    outside, n = whole - np.vecdot(inside, inside), len(weights)
    return whole / n, outside / n, task.correlation.variance(outside, probed) / n
