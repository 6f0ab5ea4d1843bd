"""The result of a goodness-of-fit test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from semifit.aggregation.engine import Verdict
from semifit.aggregation.reference import normal_pvalue
from semifit.arrays import Floats, root_mean_square
from semifit.errors import counted
from semifit.gof.hypothesis import Hypothesis, crossed
from semifit.gof.plan import Call
from semifit.gof.split import Outcome
from semifit.summary import Summary, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RESAMPLING = {"multiplier": "sign-flip replicates", "subsample": "rank-transformed subsamples"}


@dataclass(frozen=True, eq=False, repr=False)
class GofResult:
    """What `gof_test` found.

    Attributes
    ----------
    statistic : float
        The aggregate of the splits' statistics. Large values are evidence against the model.
    pvalue : float
        Never 0.
    bounded : bool
        Whether the statistic lay beyond every replicate, so that `pvalue` is an upper bound.
    split_statistics : array
        Each hunt's statistic, N(0, 1) if the model is right: two for each split, or just one.
    null_distribution : array
        The aggregate's replicates. Empty for one split, and when the bound made them needless.
    direction, residuals : array
        The hunted direction and the standardised residuals on a typical split's testing rows.
    seed : int
        Pass it as `rng` to repeat the call.
    """

    statistic: float
    pvalue: float
    bounded: bool
    split_statistics: Floats
    null_distribution: Floats
    direction: Floats
    residuals: Floats
    hypothesis: Hypothesis
    hunter: str
    n_splits: int
    aggregate: str
    calibration: str
    seed: int
    engine: str
    call: Call | None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the call, with its data and the user's functions."""
        return vars(self) | {"call": None}

    def __repr__(self) -> str:
        return (
            f"GofResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}, nobs={self.nobs})"
        )

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.hypothesis.n_used

    def summary(self) -> Summary:
        """The hypothesis, the rows, the evidence and how to repeat it, as text or notebook HTML."""
        evidence = [("Statistic", self._statistic()), ("p-value", self._pvalue())]
        if self.n_splits > 1:
            evidence.append(("Single splits", self._spread()))
        if self.engine != "native":
            evidence.append(("Engine", self.engine))
        evidence += [("Hunter", self.hunter), ("Seed", f"rng={self.seed} repeats this result")]
        sections = (self._tested(), tuple(evidence), (("Conclusion", self._conclusion()),))
        return Summary("Debiased score test of goodness of fit", sections)

    def plot(self, axes: Any = None) -> "Figure":
        """Draw the statistic against its reference, and the residuals against the hunted direction.

        `axes` is a pair of matplotlib axes to draw on. The default is a new figure.
        """
        from semifit.plots import gof

        formula = self.hypothesis.formula
        figure, left, right = gof.two_panels(formula[:100] + "..." * (len(formula) > 100), axes)
        title = f"p {'≤' if self.bounded else '='} {self.pvalue:.2g}"
        gof.reference_panel(
            left, self.statistic, self.split_statistics, self.null_distribution, title
        )
        gof.direction_panel(right, self.direction, self.residuals)
        return figure

    def _tested(self) -> tuple[tuple[str, str], ...]:
        tested = self.hypothesis
        rows = [
            ("Model", tested.formula),
            ("Family", tested.family),
            ("Hypothesis", tested.words),
            ("Hunted in", listed(tested.covariates)),
            ("Rows", tested.usage),
        ]
        if tested.basis_sizes:
            rows.append(
                ("Bases", listed([f"k={crossed(k)} for {name}" for name, k in tested.basis_sizes]))
            )
        if tested.aliased:
            rows.append(
                ("Aliased", f"{listed(tested.aliased)}: spanned by other columns, so left out")
            )
        return tuple(rows)

    def _statistic(self) -> str:
        if self.n_splits == 1:
            return f"{self.statistic:.2f}, from one split"
        splits = f"{self.n_splits:,} splits, each used both ways"
        return f"{self.statistic:.2f}, the {self.aggregate} over {splits}"

    def _pvalue(self) -> str:
        replicates = f"{len(self.null_distribution):,} {_RESAMPLING[self.calibration]}"
        if self.n_splits == 1:
            return f"{self.pvalue:.2g}, from the standard normal"
        if not self.bounded:
            return f"{self.pvalue:.2g}, from {replicates}"
        if len(self.null_distribution):
            return f"at most {self.pvalue:.2g}: the statistic is beyond nearly all of {replicates}"
        return f"at most {self.pvalue:.2g}, whatever the dependence between splits"

    def _spread(self) -> str:
        singles = self.split_statistics
        low, middle, high = (normal_pvalue(t) for t in np.quantile(singles, [1, 0.5, 0]))
        rejecting = sum(normal_pvalue(t) <= 0.05 for t in singles)
        return (
            f"p from {low:.2g} to {high:.2g}, median {middle:.2g}; "
            f"{rejecting:,} of {counted(len(singles), 'hunt')} would reject alone at 5%"
        )

    def _conclusion(self) -> str:
        if self.pvalue > 0.05:
            return (
                "The model is not rejected at 5%. The hunt found no pattern that held up on fresh "
                "rows; a misfit too small for this many rows to show may remain."
            )
        return (
            f"The model is rejected at {'1%' if self.pvalue <= 0.01 else '5%'}: its residuals "
            "can be predicted from the covariates. Try an interaction, s() for a straight-line "
            "term, or another link, and test again. plot() shows how large the misfit is."
        )


def build_result(
    hypothesis: Hypothesis,
    call: Call,
    observed: Floats,
    verdict: Verdict,
    shown: Sequence[Outcome],
) -> GofResult:
    plan = call.plan
    return GofResult(
        statistic=verdict.statistic,
        pvalue=verdict.pvalue,
        bounded=verdict.bounded,
        split_statistics=_frozen(observed),
        null_distribution=_frozen(verdict.null_distribution),
        direction=_frozen(
            np.hstack([way.direction / root_mean_square(way.direction) for way in shown])
        ),
        residuals=_frozen(np.hstack([way.residuals for way in shown])),
        hypothesis=hypothesis,
        hunter=plan.hunter_name,
        n_splits=plan.n_splits,
        aggregate=verdict.aggregator,
        calibration=plan.calibration,
        seed=call.seed,
        engine=call.null.engine.name,
        call=call,
    )


def _frozen(values: Floats) -> Floats:
    flat = values.astype(np.float64).ravel()
    flat.setflags(write=False)
    return flat
