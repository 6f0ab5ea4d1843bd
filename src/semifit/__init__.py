"""Is this regression model wrong? Goodness-of-fit tests for models stated as R formulas."""

from semifit import r
from semifit.classes.gam import GamFit
from semifit.classes.protocol import FunctionClass
from semifit.errors import DataError, FormulaError, SemifitError, SemifitWarning
from semifit.families.convex import ConvexLoss
from semifit.gof.api import gof_test
from semifit.gof.modifiers import modifier_test
from semifit.gof.nested import compare_models
from semifit.gof.result import GofResult
from semifit.gof.variables import variable_test
from semifit.local.api import local_polynomial, outrigger
from semifit.local.fit import LocalFit
from semifit.models import function_class, gam
from semifit.multivariate.dip_test import dip_test
from semifit.multivariate.mean import mean_test
from semifit.multivariate.results import DipResult, MeanResult, UnimodalityResult
from semifit.multivariate.unimodality import unimodality_test
from semifit.randomised.api import multisplit
from semifit.randomised.result import MultisplitResult

__version__ = "0.3.0"
__all__ = [
    "ConvexLoss",
    "DataError",
    "DipResult",
    "FormulaError",
    "FunctionClass",
    "GamFit",
    "GofResult",
    "LocalFit",
    "MeanResult",
    "MultisplitResult",
    "SemifitError",
    "SemifitWarning",
    "UnimodalityResult",
    "compare_models",
    "dip_test",
    "function_class",
    "gam",
    "gof_test",
    "local_polynomial",
    "mean_test",
    "modifier_test",
    "multisplit",
    "outrigger",
    "r",
    "unimodality_test",
    "variable_test",
]
