"""The result of a goodness-of-fit test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from semifit.aggregation.engine import Verdict
from semifit.aggregation.nulls import NORMAL
from semifit.aggregation.result import SplitResult, frozen, shared_fields
from semifit.arrays import Floats, root_mean_square
from semifit.gof.hypothesis import Hypothesis, crossed
from semifit.gof.plan import Call
from semifit.gof.split import Outcome
from semifit.summary import Summary, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class GofResult(SplitResult):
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
    nobs : int
        The number of rows used.
    seed : int
        Pass it as `rng` to repeat the call.
    """

    direction: Floats
    residuals: Floats
    hypothesis: Hypothesis
    hunter: str
    engine: str
    call: Call | None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the call, with its data and the user's functions."""
        return vars(self) | {"call": None}

    def summary(self) -> Summary:
        """The hypothesis, the rows, the evidence and how to repeat it, as text or notebook HTML."""
        engine = [("Engine", self.engine)] * (self.engine != "native")
        evidence = (*self._evidence(), *engine, ("Hunter", self.hunter), self._repeat())
        sections = (self._tested(), evidence, (("Conclusion", self._conclusion()),))
        return Summary("Debiased score test of goodness of fit", sections)

    def plot(self, axes: Any = None) -> "Figure":
        """Draw the statistic against its reference, and the residuals against the hunted direction.

        `axes` is a pair of matplotlib axes to draw on. The default is a new figure.
        """
        from semifit.plots.gof import direction_panel
        from semifit.plots.reference import panels

        figure, (left, right) = panels(2, self.hypothesis.formula, axes)
        self._draw_reference(left)
        direction_panel(right, self.direction, self.residuals)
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
    scaled = [way.direction / root_mean_square(way.direction) for way in shown]
    return GofResult(
        **shared_fields(verdict, observed),
        nobs=call.null.nobs,
        calibration=call.plan.calibration,
        seed=call.seed,
        null=NORMAL,
        direction=frozen(np.hstack(scaled)),
        residuals=frozen(np.hstack([way.residuals for way in shown])),
        hypothesis=hypothesis,
        hunter=call.plan.hunter_name,
        engine=call.null.engine.name,
        call=call,
    )
