"""What was tested, on which rows, in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from semifit.classes.growth import OpenFit
from semifit.classes.space import Term
from semifit.formula.columns import Coding

_MOST_LISTED = 12
_LINKED = {
    "identity": "the {}",
    "log": "the log of the {}",
    "logit": "the logit of the {}",
    "probit": "the probit of the {}",
    "cloglog": "the complementary log-log of the {}",
    "inverse": "the reciprocal of the {}",
    "sqrt": "the square root of the {}",
}


@dataclass(frozen=True)
class Hypothesis:
    """`basis_sizes` gives the dimension that each smooth's basis had in the test."""

    formula: str
    family: str
    words: str
    covariates: tuple[str, ...]
    basis_sizes: tuple[tuple[str, int], ...]
    aliased: tuple[str, ...]
    n_used: int
    n_missing: int
    n_weightless: int
    n_groups: int | None


def describe(fit: OpenFit) -> Hypothesis:
    space, frame = fit.space, fit.space.frame
    source, response = frame.source, frame.response
    quantity = f"mean of {response.name}"
    if source.family.name == "binomial":
        event = f"that {response.name} is {response.event}" if response.event else None
        quantity = f"probability {event or f'of success in {response.name}'}"
    parts = [_parametric(term) for term in frame.parametric.terms]
    parts += [_smooth(term, frame.terms.intercept) for term in space.terms]
    parts += [f"the known {node.text}" for node in frame.terms.offsets]
    if source.offset is not None:
        parts.append(
            f"the offset {source.offset}" if isinstance(source.offset, str) else "the offset"
        )
    given = list(dict.fromkeys([*frame.predictors, *frame.covariates]))
    total = f"the sum of {listed(parts)}" if len(parts) > 1 else listed(parts or ["zero"])
    return Hypothesis(
        formula=frame.terms.text,
        family=str(source.family),
        words=f"Given {listed(given)}, {_LINKED[source.family.link].format(quantity)} is {total}.",
        covariates=frame.covariates,
        basis_sizes=tuple((f"s({term.smooth.x.text})", term.basis.k) for term in space.terms),
        aliased=space.aliased,
        n_used=frame.n,
        n_missing=frame.n_missing,
        n_weightless=frame.n_weightless,
        n_groups=None if frame.groups is None else int(frame.groups.max()) + 1,
    )


def listed(items: Sequence[str]) -> str:
    """'a, b and c', cut short when there are many."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _parametric(term: tuple[Coding, ...]) -> str:
    if len(term) != 1:
        return f"the interaction {':'.join(c.node.text for c in term)}" if term else "a constant"
    (coding,) = term
    if coding.levels:
        return f"an effect for each level of {coding.node.label}"
    if len(coding.suffixes) > 1:
        return f"a combination of the columns of {coding.node.label}"
    return f"a straight line in {coding.node.label}"


def _smooth(term: Term, intercept: bool) -> str:
    """A curve's level comes from other terms, so the words say so unless there is a constant."""
    smooth, by = term.smooth, term.smooth.by
    curve = f"a spline of dimension {term.basis.k} in" if smooth.k else "any smooth function of"
    curve += f" {smooth.x.label}"
    if by is None:
        return curve if intercept else f"{curve} with mean zero"
    if not by.levels:
        return f"{curve} times {by.node.label}"
    omitted = "" if by.suffixes == by.levels else " but the first"
    return f"{curve} with mean zero for each level of {by.node.label}{omitted}"
