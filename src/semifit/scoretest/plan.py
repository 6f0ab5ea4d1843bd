"""The test's options, checked, and the amount of resampling that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from semifit.arrays import Floats
from semifit.classes import CompiledClass
from semifit.hunters.dictionary import Dictionary
from semifit.hunters.grf import Grf
from semifit.hunters.portfolio import Portfolio
from semifit.hunters.regressor import Regressor
from semifit.hunters.task import Hunter, Scan, Task
from semifit.learners.estimators import check_regressor
from semifit.resampling.engine import Rule, only_means
from semifit.resampling.nulls import NORMAL
from semifit.resampling.options import as_calibration, split_count
from semifit.resampling.procedure import Effort
from semifit.resampling.reference import as_aggregators
from semifit.streams import as_seed

# Averaging over splits lets each forest be small.
_TREES_ONE_SPLIT, _TREES_MANY_SPLITS = 32, 6


class _Budget(NamedTuple):
    n_splits: int
    replicate_splits: int
    batches: tuple[int, ...]


# Those that keep the p-value's z-score within about 0.2 from seed to seed, and resolve it to 0.002.
# A scikit-learn regressor costs a fit for every hunt, so it gets fewer of them.
_BUILT_IN = _Budget(48, 12, (64, 64, 128, 256))
_REGRESSOR = _Budget(8, 4, (48, 48, 104))
# A replicate's mean is shrunk to the spread of at most this many times as many splits.
_MOST_EXTRAPOLATED = 4


@dataclass(frozen=True)
class Plan(Effort):
    """Each replicate takes `replicate_splits` splits.

    `built_in` says that neither the hunter nor the class is the user's own.
    """

    regressor: Any
    replicate_splits: int
    calibration: str
    built_in: bool
    subsample_size: int | None = None

    @property
    def in_r(self) -> bool:
        return isinstance(self.regressor, str)

    @property
    def hunter_name(self) -> str:
        if self.regressor is None:
            return "forest and interaction dictionary"
        return "grf::regression_forest" if self.in_r else type(self.regressor).__name__

    def with_grf(self) -> Plan:
        """The same splits, with as many replicates as a hunter in R can afford."""
        fewer = min(self.n_splits, _REGRESSOR.replicate_splits)
        splits = fewer if only_means(self.rule.aggregators) else self.n_splits
        plan = replace(self, replicate_splits=splits, batches=_REGRESSOR.batches)
        return replace(plan, regressor="grf", built_in=False)

    def hunter(self, task: Task, dictionary: Dictionary | None, scans: Sequence[Scan]) -> Hunter:
        if self.in_r:
            return Grf.prepare(task.with_every_level(), tuned=self.n_splits == 1)
        if self.regressor is not None:
            return Regressor.prepare(task.with_every_level(), self.regressor)
        n_trees = _TREES_ONE_SPLIT if self.n_splits == 1 else _TREES_MANY_SPLITS
        return Portfolio.prepare(task, dictionary, scans, n_trees)


@dataclass(frozen=True)
class Wording:
    """How a test's summary speaks. `finding` says what a rejection means.

    `formula` and `words`, if given, replace those of the null model.
    """

    title: str = "Debiased score test of goodness of fit"
    subject: str = "model"
    finding: str = "its residuals can be predicted from the covariates"
    formula: str = ""
    words: str = ""
    alternative: str = ""


@dataclass(frozen=True)
class Call:
    """All that decides a test's result.

    The hunt stays inside `alternative`, if given. `centred_treatment` is a treatment less its known
    propensity.
    """

    null: CompiledClass
    plan: Plan
    wording: Wording = field(default_factory=Wording)
    alternative: CompiledClass | None = None
    centred_treatment: Floats | None = None


def make_plan(
    hunter: Any,
    n_splits: int | None,
    calibration: str | None,
    aggregate: Any,
    rng: Any,
    batched: bool = True,
) -> Plan:
    """`batched` is that of the null class."""
    budget = _BUILT_IN if batched else _REGRESSOR
    if hunter is not None:
        if not (isinstance(hunter, str) and hunter == "grf"):
            check_regressor(hunter, "hunter")  # refuses an unusable hunter before any fitting
        budget = _REGRESSOR
    n_splits = split_count(budget.n_splits if n_splits is None else n_splits)
    aggregators = as_aggregators(aggregate)
    fewer = min(n_splits, max(budget.replicate_splits, n_splits // _MOST_EXTRAPOLATED))
    return Plan(
        regressor=hunter,
        seed=as_seed(rng),
        n_splits=n_splits,
        replicate_splits=fewer if only_means(aggregators) else n_splits,
        batches=budget.batches,
        calibration=as_calibration(calibration),
        rule=Rule(NORMAL, aggregators),
        built_in=budget is _BUILT_IN,
    )
