"""What a partial-effect panel shows. Importing this does not load matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from semifit.arrays import Floats


@dataclass(frozen=True)
class Effect:
    """Values with standard errors: one for each of `levels`, or on the grid of one or two `lines`.

    `labels` name the axes, and `seen` has the data's positions on them.
    """

    title: str
    labels: Sequence[str]
    values: Floats
    errors: Floats
    lines: Sequence[Floats] = ()
    seen: Floats | None = None
    levels: Sequence[str] = ()
