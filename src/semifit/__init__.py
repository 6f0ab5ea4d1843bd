"""Is this regression model wrong? Goodness-of-fit tests for models stated as R formulas."""

from semifit.classes.protocol import FunctionClass
from semifit.classes.spline_class import function_class
from semifit.errors import DataError, FormulaError, SemifitError, SemifitWarning
from semifit.gof.api import gof_test
from semifit.gof.result import GofResult

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "FormulaError",
    "FunctionClass",
    "GofResult",
    "SemifitError",
    "SemifitWarning",
    "function_class",
    "gof_test",
]
