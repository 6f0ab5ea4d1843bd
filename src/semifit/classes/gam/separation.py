"""Binary responses that a model predicts perfectly, in all rows or in some."""

from dataclasses import replace

import numpy as np

from semifit.classes.gam.fit import GamFit
from semifit.errors import counted, warn

# A row is certain when its fitted chance of the other outcome is under this.
_CERTAIN = 1e-8
# Certain rows alone hold a coefficient if this little information from each divides its variance
# by this much.
_TRACE, _GAIN = 1e-10, 2


def checked_for_separation(fit: GamFit) -> GamFit:
    """Warn if only certain rows hold some coefficient in place, and drop their false information.

    That depends only on where the iterations stopped. On a boundary, a finite fit is certain.
    """
    local, solution = fit.local, fit.solution
    unbounded = ~np.take(fit.objective.family.boundaries, fit.objective.y.astype(np.intp))
    certain = (np.abs(fit.resid) < _CERTAIN) & unbounded
    whole = fit.family.reproduces(fit.objective.y, local.predictor) and unbounded.any()
    if not whole and not certain.any():
        return fit
    design = fit.design
    others = replace(solution, gram=design.gram(local.information * ~certain))
    trace = design.gram(_TRACE * fit.objective.weights * certain)
    held = replace(solution, gram=others.gram + trace)
    if not whole and np.all(others.covariance.diagonal() < _GAIN * held.covariance.diagonal()):
        return fit
    where = "" if whole else f" in {counted(np.count_nonzero(certain), 'row')}"
    warn(
        f"The model separates `{fit.frame.response.name}`{where}, so no finite fit is best. "
        "Coefficients that grow without bound mean nothing."
    )
    if fit.sandwich:
        covariance = fit.covariance + others.covariance - solution.covariance
        return replace(fit, sandwich=fit.sandwich._replace(covariance=covariance))
    return replace(fit, solution=others)
