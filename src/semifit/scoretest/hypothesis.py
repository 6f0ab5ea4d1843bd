"""What was tested, on which rows, in words."""

from dataclasses import dataclass

from semifit.classes.learned.learning import learner_name
from semifit.classes.splines.growth import OpenFit
from semifit.classes.splines.terms import Term
from semifit.formula.columns import Coding
from semifit.formula.frame import ModelFrame
from semifit.losses.convex import Convex, Quantile
from semifit.summary import listed


@dataclass(frozen=True)
class Wording:
    """How a test's summary speaks. `finding` says what a rejection means.

    `formula` and `words`, if given, replace those of the null model.
    """

    title: str = "Debiased score test of goodness of fit"
    subject: str = "model"
    finding: str = "its residuals can be predicted from the covariates"
    formula: str = ""
    words: str = ""
    alternative: str = ""


@dataclass(frozen=True)
class Hypothesis:
    """`basis_sizes` gives the dimension that each margin of each smooth had in the test."""

    formula: str
    family: str
    words: str
    covariates: tuple[str, ...]
    dates: frozenset[str]
    basis_sizes: tuple[tuple[str, tuple[int, ...]], ...]
    aliased: tuple[str, ...]
    usage: str
    n_downweighted: int
    learner: str
    hunter: str
    wording: Wording


def describe(fit: OpenFit, wording: Wording, hunter: str, n_downweighted: int) -> Hypothesis:
    space, frame = fit.space, fit.space.frame
    source = frame.source
    parts = [_parametric(term, source.origin is None) for term in frame.parametric.terms]
    parts += [_smooth(term, frame.terms.intercept) for term in space.terms]
    parts += [f"the known {node.text}" for node in frame.terms.offsets]
    if source.offset is not None:
        parts.append(
            f"the offset {source.offset}" if isinstance(source.offset, str) else "the offset"
        )
    given = list(dict.fromkeys([*frame.predictors, *frame.covariates]))
    total = f"the sum of {listed(parts)}" if len(parts) > 1 else listed(parts or ["zero"])
    return Hypothesis(
        formula=wording.formula or frame.title,
        family=str(source.family if isinstance(source.family, Convex) else fit.loss.family),
        words=wording.words or f"Given {listed(given)}, {subject(frame)} is {total}.",
        covariates=frame.covariates,
        dates=frame.dates,
        basis_sizes=tuple(
            (t.smooth.label, t.sizes)
            for t in space.terms
            if t.smooth.margins[0].basis not in ("re", "ml")
        ),
        aliased=tuple(name for name in space.aliased if "(unpenalised part" not in name),
        hunter=hunter,
        wording=wording,
        usage=frame.usage,
        n_downweighted=n_downweighted,
        learner=learner_name(frame) if frame.learned else "",
    )


def subject(frame: ModelFrame) -> str:
    """What the model is a model of, such as "the log of the mean of y"."""
    family, response = frame.source.family, frame.response
    quantity = f"mean of {response.name}"
    if family.name == "binomial":
        event = f"that {response.name} is {response.event}" if response.event else None
        quantity = f"probability {event or f'of success in {response.name}'}"
    if isinstance(family, Quantile):
        quantity = f"{family.shape:g} quantile of {response.name}"
    elif isinstance(family, Convex):
        quantity = f"prediction of {response.name} that minimises the {family}"
    return family.functions.words.format(quantity)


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


def crossed(sizes: tuple[int, ...]) -> str:
    return "x".join(map(str, sizes))
