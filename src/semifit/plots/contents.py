"""What each kind of panel shows. Importing this does not load matplotlib."""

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


@dataclass(frozen=True)
class Misfit:
    """A hunted function on some rows, with the one or two variables to draw it over.

    A variable with `levels` is given by their positions. `arm` names a treatment, if the function
    is a change in its effect. The evidence for the place may not be `clear`.
    """

    label: str
    names: tuple[str, ...]
    values: tuple[Floats, ...]
    levels: tuple[tuple[str, ...], ...]
    function: Floats
    arm: str
    clear: bool
