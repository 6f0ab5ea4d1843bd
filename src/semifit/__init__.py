"""Is this regression model wrong? Goodness-of-fit tests for models stated as R formulas."""

from semifit import r
from semifit.classes.gam import GamFit
from semifit.classes.protocol import FunctionClass
from semifit.errors import DataError, FormulaError, SemifitError, SemifitWarning
from semifit.gof.api import gof_test
from semifit.gof.result import GofResult
from semifit.models import function_class, gam

__version__ = "0.2.0"
__all__ = [
    "DataError",
    "FormulaError",
    "FunctionClass",
    "GamFit",
    "GofResult",
    "SemifitError",
    "SemifitWarning",
    "function_class",
    "gam",
    "gof_test",
    "r",
]
