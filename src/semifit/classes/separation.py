"""Binary responses that a model predicts perfectly, in all rows or in some."""

from dataclasses import replace

import numpy as np

from semifit.classes.gam import GamFit
from semifit.classes.robust import RobustFit
from semifit.errors import counted, warn

# A row is certain when its fitted chance of the other outcome is under this.
_CERTAIN = 1e-8


def checked_for_separation(fit: GamFit) -> GamFit:
    """Warn if only certain rows hold some coefficient in place, and drop their false information.

    Fitted chances are kept off 0 and 1, which gives such rows a weight that they do not have.
    """
    certain, design = np.abs(fit.resid) < _CERTAIN, fit.space.design.on(fit.rows)
    local, solution = fit.loss.at(fit.predict(link=True)), fit.solution
    whole = fit.family.reproduces(fit.loss.y, local.predictor)
    if not whole and not certain.any():
        return fit
    others = replace(solution, gram=design.gram(local.curvature * ~certain))
    if not whole and np.all(others.covariance.diagonal() < 2 * solution.covariance.diagonal()):
        return fit
    where = "" if whole else f" in {counted(np.count_nonzero(certain), 'row')}"
    warn(
        f"The model separates `{fit.space.frame.response.name}`{where}, so no finite fit is best. "
        "Coefficients that grow without bound mean nothing."
    )
    if isinstance(fit, RobustFit):
        return replace(fit, robust=fit.robust + others.covariance - solution.covariance)
    return replace(fit, solution=others)
