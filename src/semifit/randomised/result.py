"""The result of `multisplit`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from semifit.resampling.result import SplitResult
from semifit.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EVIDENCE = {(1,): "large values", (-1,): "small values", (1, -1): "values on either side"}


@dataclass(frozen=True, eq=False, repr=False)
class MultisplitResult(SplitResult):
    """What `multisplit` found.

    Attributes
    ----------
    statistic : float
        The aggregate of the splits' statistics. Of several aggregators, that of the one named by
        `aggregate`, which gave the most evidence.
    pvalue : float
        Never 0.
    bounded : bool
        Whether the statistic lay beyond the replicates, so that `pvalue` is an upper bound.
    split_statistics : array
        Each split's own statistic.
    null_distribution : array
        The aggregate's replicates.
    nobs, n_splits, subsample_size : int
    n_missing : (int, int)
        How many calls returned NaN and were left out: on all rows, and on subsamples.
    seed : int
        Pass it as `rng` to repeat the call.
    """

    name: str
    n_groups: int | None
    subsample_size: int
    n_missing: tuple[int, int]
    _single: ClassVar[str] = "split"

    def summary(self) -> Summary:
        """The set-up, the evidence and how to repeat it, as text or notebook HTML."""
        law = "U(0, 1)" if self.null.uniform else "N(0, 1)"
        unit = "groups" if self.n_groups else "rows"
        rows = [
            ("Function", self.name),
            ("Under the null", f"{law}; {_EVIDENCE[self.null.sides]} are evidence"),
            (
                "Rows",
                f"{self.nobs:,}" + (f", in {self.n_groups:,} groups" if self.n_groups else ""),
            ),
        ]
        if self.n_splits > 1:
            rows.append(("Subsamples", f"{self.subsample_size:,} {unit} each"))
        if any(self.n_missing):
            counts = "{:,} on all rows and {:,} on subsamples".format(*self.n_missing)
            rows.append(("NaN", f"left out: {counts}"))
        return Summary("Test over many splits", (tuple(rows), (*self._evidence(), self._repeat())))

    def plot(self, axes: Any = None) -> Figure:
        """Draw the statistic, the single splits and the reference, on `axes` or in a new figure."""
        return self._plot_reference(self.name, axes)
