"""A spline class as a hypothesis, in words."""

from semifit.classes.null import Description
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import Term
from semifit.formula.columns import Coding
from semifit.formula.frame import ModelFrame
from semifit.losses import Loss
from semifit.summary import crossed, listed


def describe(space: Space, loss: Loss) -> Description:
    frame, source = space.frame, space.frame.source
    parts = [_parametric(term, source.origin is None) for term in frame.parametric.terms]
    parts += [_smooth(term, frame.terms.intercept) for term in space.terms]
    parts += [f"the known {node.text}" for node in frame.terms.offsets]
    if source.offset is not None:
        parts.append("the offset" + (f" {source.offset}" if isinstance(source.offset, str) else ""))
    given = list(dict.fromkeys([*frame.predictors, *frame.covariates]))
    total = f"the sum of {listed(parts)}" if len(parts) > 1 else listed(parts or ["zero"])
    splines = (term for term in space.terms if term.smooth.margins[0].basis not in ("re", "ml"))
    return Description(
        family=str(loss),
        words=f"Given {listed(given)}, {frame.subject} is {total}.",
        basis_sizes=tuple((term.smooth.label, term.sizes) for term in splines),
        aliased=tuple(name for name in space.aliased if "(unpenalised part" not in name),
        learner=learner_name(frame),
    )


def learner_name(frame: ModelFrame) -> str:
    learner = frame.source.learner
    stacked = "" if learner is None else f", stacked with a cross-fitted {type(learner).__name__}"
    return f"splines, Gaussian processes and jumps{stacked}" * frame.learned


def _parametric(term: tuple[Coding, ...], written: bool) -> str:
    if len(term) != 1:
        return f"the interaction {':'.join(c.node.text for c in term)}" if term else "a constant"
    (coding,) = term
    if coding.levels:
        return f"an effect for each level of {coding.node.label}"
    if len(coding.suffixes) > 1:
        return f"a combination of the columns of {coding.node.label}"
    return f"{'a straight line in' if written else 'a multiple of'} {coding.node.label}"


def _smooth(term: Term, intercept: bool) -> str:
    """A curve's level comes from other terms, so the words say so unless there is a constant."""
    smooth, by = term.smooth, term.smooth.by
    if all(margin.basis == "re" for margin in smooth.margins):
        numbers = [variable.node.label for variable in smooth.variables if not variable.levels]
        factors = ":".join(variable.node.label for variable in smooth.variables if variable.levels)
        curve = f"a slope in {':'.join(numbers)}" if numbers else "an effect"
        curve += f" for each level of {factors}" if factors else ""
        return f"{curve} times {by.node.label}" if by else curve
    names = listed([variable.node.label for variable in smooth.variables])
    if smooth.learned:
        return f"any function of {names}" + (f" times {by.node.label}" if by else "")
    kind = "interaction" if smooth.function == "ti" and len(smooth.margins) > 1 else "function"
    if any(margin.k for margin in smooth.margins):
        spline = "spline" if kind == "function" else "spline interaction"
        curve = f"a {spline} of dimension {crossed(term.sizes)} in {names}"
    else:
        curve = f"any smooth {kind} of {names}"
    if cyclic := [m.variables[0].node.label for m in smooth.margins if m.basis == "cc"]:
        curve += f" that is periodic in {listed(cyclic)}"
    if by is None:
        return curve if intercept else f"{curve} with mean zero"
    if not by.levels:
        return f"{curve} times {by.node.label}"
    omitted = "" if by.suffixes == by.levels else " but the first"
    return f"{curve} with mean zero for each level of {by.node.label}{omitted}"
