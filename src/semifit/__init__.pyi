from . import r
from .classes.gam.fit import GamFit
from .classes.protocol import FunctionClass
from .errors import DataError, FormulaError, SemifitError, SemifitWarning
from .hypotheses.goodness_of_fit import gof_test
from .hypotheses.modifiers import modifier_test
from .hypotheses.nested import compare_models
from .hypotheses.variables import variable_test
from .local.api import local_polynomial, outrigger
from .local.fit import LocalFit
from .losses.supplied import ConvexLoss
from .models import function_class, gam
from .multivariate.dip_test import dip_test
from .multivariate.mean import mean_test
from .multivariate.results import DipResult, MeanResult, UnimodalityResult
from .multivariate.unimodality import unimodality_test
from .randomised.api import multisplit
from .randomised.result import MultisplitResult
from .scoretest.result import GofResult

__version__: str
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
