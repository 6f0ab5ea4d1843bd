"""The result of a goodness-of-fit test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, root_mean_square
from semifit.classes.null import Description
from semifit.errors import counted
from semifit.resampling.engine import Verdict
from semifit.resampling.nulls import NORMAL
from semifit.resampling.result import SplitResult, frozen, shared_fields
from semifit.scoretest.explain import CLEAR, Explanation
from semifit.scoretest.plan import Call, Wording
from semifit.scoretest.split import Outcome
from semifit.summary import Summary, crossed, decision, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Hypothesis(Description):
    """What was tested, on which rows and by which hunter."""

    formula: str
    covariates: tuple[str, ...]
    dates: frozenset[str]
    usage: str
    n_downweighted: int
    hunter: str
    wording: Wording


@dataclass(frozen=True, eq=False, repr=False)
class GofResult(SplitResult):
    """What `gof_test`, `variable_test`, `modifier_test` or `compare_models` found.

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
    explained : float
        The share of the residual variation that the hunted function explains on held-out rows.
        It says how much the misfit matters. It is exploratory, and understates a weak misfit.
    nobs : int
        The number of rows used.
    seed : int
        Pass it as `rng` to repeat the call.
    """

    direction: Floats
    residuals: Floats
    explained: float
    hypothesis: Hypothesis
    explanation: Explanation
    engine: str
    call: Call | None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the call, with its data and the user's functions."""
        return vars(self) | {"call": None}

    @property
    def hunter(self) -> str:
        return self.hypothesis.hunter

    def explain(self) -> pd.DataFrame:
        """Where the misfit most likely lies, strongest first. It is exploratory, and no test.

        The index is the variable or set, such as ``"x1:x3"``. `evidence` is the log odds of a
        misfit there against none, once the clear ones above it are removed: values under 3 are
        common when the model is right. `suggestion` is a term to add.
        """
        rows = list(self.explanation.rows)
        return pd.DataFrame(rows, columns=["where", "evidence", "suggestion"]).set_index("where")

    def summary(self) -> Summary:
        """The hypothesis, the rows, the evidence and how to repeat it, as text or notebook HTML."""
        engine = [("Engine", self.engine)] * (self.engine != "native")
        evidence = (*self._evidence(), *engine, ("Hunter", self.hunter), self._repeat())
        ending = (("Conclusion", self._conclusion()), ("Exploratory", self._exploration()))
        return Summary(self.hypothesis.wording.title, (self._tested(), evidence, ending))

    def plot(self, axes: Any = None) -> Figure:
        """Draw the statistic, the residuals against the hunted direction, and the misfit's shape.

        `axes` are three matplotlib axes to draw on, or two for the first two panels. The default
        is a new figure.
        """
        from semifit.plots.gof import direction_panel, misfit_panel
        from semifit.plots.reference import panels, with_dates

        misfit = self.explanation.misfit
        count = 2 + bool(misfit) if axes is None else 2 + (np.size(axes) > 2)
        figure, (left, middle, *right) = panels(count, self.hypothesis.formula, axes)
        self._draw_reference(left)
        direction_panel(middle, self.direction, self.residuals)
        if right and misfit:
            misfit_panel(right[0], misfit)
        return with_dates(figure, axes, self.hypothesis.dates)

    def _tested(self) -> tuple[tuple[str, str], ...]:
        tested = self.hypothesis
        rows = [
            ("Model", tested.formula),
            ("Alternative", tested.wording.alternative),
            ("Family", tested.family),
            ("Hypothesis", tested.words),
            ("Hunted in", "" if tested.wording.alternative else listed(tested.covariates)),
            ("Rows", tested.usage),
            ("Learner", tested.learner),
        ]
        if count := tested.n_downweighted:
            rows.append(("Influence", f"{counted(count, 'row')} weighted down, for high leverage"))
        if tested.basis_sizes:
            rows.append(
                ("Bases", listed([f"k={crossed(k)} for {name}" for name, k in tested.basis_sizes]))
            )
        if tested.aliased:
            rows.append(
                ("Aliased", f"{listed(tested.aliased)}: spanned by other columns, so left out")
            )
        return tuple(row for row in rows if row[1])

    def _conclusion(self) -> str:
        wording = self.hypothesis.wording
        text = f"The {wording.subject} {decision(self.pvalue)}"
        if self.pvalue <= 0.05:
            return f"{text}: {wording.finding}."
        return (
            f"{text}. The hunt found no pattern that held up on fresh rows; a misfit too small for "
            "this many rows to show may remain."
        )

    def _exploration(self) -> str:
        share = "under 0.01%" if self.explained < 1e-4 else f"{100 * self.explained:.2g}%"
        text = f"On held-out rows, the hunt explains {share} of the residual variation."
        if self.pvalue > 0.05 or not self.explanation.rows:
            return text
        label, evidence, suggestion = self.explanation.rows[0]
        advice = f": try {suggestion}" * (self.hypothesis.wording.subject == "model")
        found = f"The likeliest place is {label}{advice}."
        sentences = [text, found if evidence >= CLEAR else "No one set of variables stands out."]
        if self.explanation.link > max(evidence, CLEAR):
            sentences.append("Another link, or a transformed response, may be the simpler cure.")
        return " ".join([*sentences, "See explain() and plot()."])


def build_result(
    hypothesis: Hypothesis,
    call: Call,
    observed: Floats,
    verdict: Verdict,
    shown: Sequence[Outcome],
    explained: float,
    explanation: Explanation,
) -> GofResult:
    scaled = [way.direction / root_mean_square(way.direction) for way in shown]
    return GofResult(
        **shared_fields(verdict, observed),
        nobs=call.null.nobs,
        calibration=call.plan.calibration,
        seed=call.plan.seed,
        null=NORMAL,
        direction=frozen(np.hstack(scaled)),
        residuals=frozen(np.hstack([way.residuals for way in shown])),
        hypothesis=hypothesis,
        explained=explained,
        explanation=explanation,
        engine=call.null.engine.name,
        call=call,
    )
