"""How rows depend on each other: what to split and resample, and the variance of a sum."""

from semifit.dependence.base import Correlation, Dependence, Rows
from semifit.dependence.groups import Groups

__all__ = ["KINDS", "Correlation", "Dependence", "Groups", "Rows"]

# Each kind, under the keyword that states it in a test.
KINDS: dict[str, type[Dependence]] = {
    "groups": Groups,
}
