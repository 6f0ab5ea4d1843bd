"""Live checks against R. Without R they fail here; they never skip."""

import pytest
from rpy2 import robjects
from rpy2.robjects import pandas2ri

robjects.r("suppressMessages({library(mgcv); library(grf); library(splines)})")


@pytest.fixture
def r():
    """Run R code, with frames passed by keyword as R variables."""

    def run(code, **frames):
        for name, frame in frames.items():
            with (robjects.default_converter + pandas2ri.converter).context():
                converted = robjects.conversion.get_conversion().py2rpy(frame)
            robjects.globalenv[name] = converted
        return robjects.r(code)

    return run
