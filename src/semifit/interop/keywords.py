"""What to tell a user who passes an unknown argument, such as one of mgcv or statsmodels."""

import functools
import inspect
from collections.abc import Callable, Mapping

from semifit.dependence import KINDS
from semifit.errors import SemifitError, nearest

_WAYS_OUT = {
    "groups group id cluster clusters random re_formula": (
        "The fit takes rows to be independent. Give each group a random effect with "
        "`s(g, bs='re')`, or test the model with `gof_test(..., groups=)`."
    ),
    "time rho AR_start correlation corstr cov_struct nei": (
        "The fit takes rows to be independent. To test a model of dependent rows, mark independent "
        "blocks of them with `gof_test(..., groups=)`."
    ),
    "select": "No term is shrunk to zero. To ask whether one is needed, use `compare_models`.",
    "sp min_sp gamma lam alpha H paraPen in_out": (
        "Smoothness is chosen by the `method` of `gam`. To limit it, write `s(x, k=5)`, or "
        "`s(x, k=5, fx=TRUE)` for no penalty."
    ),
    "k bs m fx by": "It belongs inside a smooth in the formula, as in `s(x, k=20, bs='cr', by=g)`.",
    "subset": "Pass only those rows as `data`.",
    "na_action missing": "Rows with a missing value in a used column are always dropped.",
    "drop_unused_levels": "Unused levels are always dropped.",
    "drop_intercept intercept fit_intercept": "To leave the intercept out, write `- 1`.",
    "contrasts": "Factors get R's default contrasts. Order the categories to set the baseline.",
    "scale": 'To estimate the dispersion, use `family="quasipoisson"` or `"quasibinomial"`.',
    "link": "It is part of the family, as in `family=\"binomial(link='probit')\"`.",
    "exposure": "Pass its logarithm as `offset=`.",
    "var_weights freq_weights sample_weight": "Pass them as `weights=`.",
    "cov_type cov_kwds": "For robust errors, pass `gam` a statsmodels fit that has them.",
    "method REML": "Pass `method=` to `gam`, or to a function class's `fit`.",
    "discrete nthreads chunk_size samfrac use_chol gc_level optimizer control nAGQ start "
    "etastart mustart maxit verbose n_jobs progress rng": "The solver has no settings: omit it.",
}
FITTING = {name: advice for names, advice in _WAYS_OUT.items() for name in names.split()}
_TESTING = dict.fromkeys(
    ("time", "space", "id", "cluster", "clusters", "random"),
    "To allow for dependent rows, mark independent blocks of them with `groups=`.",
)


def refusing_others[**P, R](
    advice: Mapping[str, str] = _TESTING,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Turns an unknown keyword into a refusal that gives the way out.

    A function with `**dependence` also takes the keyword of each kind of dependence.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        named: dict[str, object] = dict(inspect.signature(function).parameters)
        kinds = KINDS if named.pop("dependence", None) else {}

        @functools.wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
            known = named | kinds
            for name in (name for name in keywords if name not in known):
                way_out = advice.get(name.replace(".", "_")) or nearest(name, known, 0.7).strip()
                raise SemifitError(
                    f"`{function.__name__}` does not support `{name}=`. "
                    + (way_out or f"Its arguments are {', '.join(known)}.")
                )
            return function(*arguments, **keywords)

        return checked

    return decorate
