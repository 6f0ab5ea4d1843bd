"""Binary responses that a model predicts perfectly, in all rows or in some."""

from dataclasses import replace

import numpy as np

from semifit.classes.gam.fit import GamFit
from semifit.classes.gam.sandwich import RobustFit
from semifit.errors import counted, warn

# A row is certain when its fitted chance of the other outcome is under this.
_CERTAIN = 1e-8


def checked_for_separation(fit: GamFit) -> GamFit:
    """Warn if only certain rows hold some coefficient in place, and drop their false information.

    That depends only on where the iterations stopped. A row at a wall is certain at a finite fit.
    """
    local, solution = fit.loss.at(fit.predict(link=True)), fit.solution
    unwalled = ~np.take(fit.family.walled, fit.loss.y.astype(np.intp))
    certain = (np.abs(fit.resid) < _CERTAIN) & unwalled
    whole = fit.family.reproduces(fit.loss.y, local.predictor) and unwalled.any()
    if not whole and not certain.any():
        return fit
    design = fit.space.design.on(fit.rows)
    others = replace(solution, gram=design.gram(local.information * ~certain))
    held = replace(solution, gram=others.gram + design.gram(1e-10 * fit.loss.weights * certain))
    if not whole and np.all(others.covariance.diagonal() < 2 * held.covariance.diagonal()):
        return fit
    where = "" if whole else f" in {counted(np.count_nonzero(certain), 'row')}"
    warn(
        f"The model separates `{fit.space.frame.response.name}`{where}, so no finite fit is best. "
        "Coefficients that grow without bound mean nothing."
    )
    if isinstance(fit, RobustFit):
        return replace(fit, robust=fit.robust + others.covariance - solution.covariance)
    return replace(fit, solution=others)
