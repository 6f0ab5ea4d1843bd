"""A smooth's basis, built on the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semifit.arrays import Floats
from semifit.bases.b_splines import p_spline
from semifit.bases.basis import Basis, SumBasis, build_basis
from semifit.bases.cubic import Cubic, cubic_regression, cyclic_cubic
from semifit.bases.marginal import Marginal
from semifit.bases.random_effects import random_effect
from semifit.bases.thin_plate import thin_plate
from semifit.errors import DataError, SemifitError
from semifit.formula.frame import ModelFrame
from semifit.formula.sizes import check_width, most_columns
from semifit.formula.smooths import Margin, Smooth
from semifit.learners.encoding import Encoding

# mgcv's defaults: k for a smooth and for a tensor product's margin, and a thin plate spline's
# penalised columns for one, two and more variables.
_DEFAULT_K, DEFAULT_TENSOR_K, _DEFAULT_RANKS = 10, 5, (8, 27, 100)
# With fewer rows than this for each, an `ml()` term's straight lines are shrunk.
_ROWS_PER_LINE = 15
# Storing columns trades memory for time, as counting distinct points on more rows trades time for
# an earlier refusal.
_MOST_STORED_ROWS, _COUNTED_ROWS = 50_000, 1000
# An `ml()` term is also held encoded, and is copied whenever it gains a part.
_LEARNED_COPIES = 4


@dataclass(frozen=True)
class Term:
    """A smooth with its basis, and on the training rows its arguments, multipliers and columns.

    Long columns that are cheap to make are not `stored`, since the design has them too.
    """

    smooth: Smooth
    basis: Basis
    x: Floats
    by: Floats
    stored: Floats | None

    @property
    def columns(self) -> Floats:
        return self.on(slice(None))

    def on(self, rows: slice) -> Floats:
        """The columns on some training rows."""
        return self.at(self.x[rows]) if self.stored is None else self.stored[rows]

    @property
    def width(self) -> int:
        """The number of columns for each curve."""
        return len(self.basis.order)

    @property
    def sizes(self) -> tuple[int, ...]:
        """Each margin's k."""
        return tuple(marginal.k for marginal in self.basis.marginals)

    @cached_property
    def units(self) -> Floats:
        """Each curve's multiplier is divided by this, so that its size does not matter."""
        largest = np.abs(self.by).max(axis=0) if self.smooth.by else np.ones(1)
        return np.where(largest > 0, largest, 1)

    def at(self, x: Floats) -> Floats:
        """One curve's columns."""
        return self.basis(self.smooth.by_margin(x))


@dataclass(frozen=True)
class LearnedTerm(Term):
    """An `ml()` term. Its basis is a sum of parts, which a fit adds to as its target calls for."""

    basis: SumBasis

    @classmethod
    def linear(cls, smooth: Smooth, x: Floats, by: Floats) -> LearnedTerm:
        """The constant and the straight lines, which are shrunk only if there are many."""
        encoding = Encoding.learn(x, [bool(variable.levels) for variable in smooth.variables])
        empty = SumBasis((), np.empty(0, np.intp), np.empty((0, 0)), np.empty(0), encoding)
        z, term = encoding(x), cls(smooth, empty, x, by, np.empty((len(x), 0)))
        levels = np.bincount(encoding.source)[encoding.source] > 1
        shrunk = levels | (np.count_nonzero(~levels) * _ROWS_PER_LINE > len(x))
        identity = np.eye(1 + len(shrunk))
        parts = [
            Marginal(_affine, identity[:, chosen], np.full(chosen.sum(), penalty), 0)
            for chosen, penalty in ((np.r_[True, ~shrunk], 0.0), (np.r_[False, shrunk], 1.0))
        ]
        return term.plus([(part, part(z)) for part in parts if len(part.penalty)])

    @property
    def sizes(self) -> tuple[int, ...]:
        return ()

    @cached_property
    def encoded(self) -> Floats:
        return self.basis.encode(self.x)

    def plus(self, parts: Sequence[tuple[Marginal, Floats]]) -> LearnedTerm:
        """With more parts, each given with its columns on the training rows."""
        basis, columns = self.basis.plus(self.columns, parts)
        return replace(self, basis=basis, stored=columns)


def _affine(z: Floats, coefficients: Floats) -> Floats:
    return np.asarray(coefficients[0] + z @ coefficients[1:])


def build_terms(
    frame: ModelFrame, smooths: Sequence[Smooth], sizes: Sequence[Sequence[int]]
) -> list[Term]:
    """The total width is checked first. A margin has at most a column for each distinct point."""
    for smooth in (smooth for smooth in smooths if smooth.learned):
        check_width(_width(smooth, ()), frame.n, f"`{smooth.label}`", _LEARNED_COPIES)
    parametric = len(frame.parametric.names)
    widths = [_width(smooth, own) for smooth, own in zip(smooths, sizes, strict=True)]
    if parametric + sum(widths) > most_columns(frame.n):
        first, least = frame.evaluator.on(slice(_COUNTED_ROWS)), []
        for smooth, own in zip(smooths, sizes, strict=True):
            counts = (len(np.unique(x, axis=0)) for x in smooth.by_margin(smooth.values(first)[0]))
            margins = zip(smooth.margins, own, counts, strict=True)
            ks = [k if margin.basis == "re" else min(k, n) for margin, k, n in margins]
            least.append(_width(smooth, ks))
            check_width(least[-1], frame.n, f"`{smooth.label}`")
        check_width(parametric + sum(least), frame.n, "The model")
    return [build_term(frame, smooth, own) for smooth, own in zip(smooths, sizes, strict=True)]


def _width(smooth: Smooth, sizes: Sequence[int]) -> int:
    """The least number of columns that a term with these k takes."""
    if smooth.learned:
        return sum(len(variable.levels) or 1 for variable in smooth.variables)
    return (math.prod(k - (smooth.function == "ti") for k in sizes) - 1) * len(smooth.names)


def build_term(frame: ModelFrame, smooth: Smooth, sizes: Sequence[int]) -> Term:
    """`sizes` has each margin's k."""
    x, by = smooth.values(frame.evaluator)
    if smooth.learned:
        return LearnedTerm.linear(smooth, x, by)
    parts, margins = smooth.by_margin(x), smooth.margins
    check_width(math.prod(min(k, len(x)) for k in sizes) * by.shape[1], 1, f"`{smooth.label}`")
    try:
        marginals = [_marginal(*each) for each in zip(margins, parts, sizes, strict=True)]
        if smooth.function != "s":
            factors = zip(marginals, margins, parts, strict=True)
            marginals = [_tensor_factor(*each, smooth.function == "ti") for each in factors]
    except SemifitError:
        raise
    except ValueError as error:
        raise DataError(f"`{smooth.label}`: {error}.") from None
    width = math.prod(len(marginal.penalty) for marginal in marginals) - 1
    check_width(width * by.shape[1], len(x), f"`{smooth.label}`")
    store = len(x) <= _MOST_STORED_ROWS or not all(isinstance(m.evaluate, Cubic) for m in marginals)
    fixed = [margin.fixed for margin in margins]
    basis, columns = build_basis(marginals, parts, fixed, smooth.centred, store)
    return Term(smooth, basis, x, by, columns)


def written_size(margin: Margin, smooth: Smooth) -> int:
    """The k that mgcv would use."""
    if margin.basis == "re":
        return math.prod(len(variable.levels) or 1 for variable in margin.variables)
    if margin.k or smooth.function != "s":
        return margin.k or DEFAULT_TENSOR_K
    if margin.basis == "tp":
        return _thin_plate_order(margin)[1] + _DEFAULT_RANKS[min(len(margin.variables), 3) - 1]
    return _DEFAULT_K


def _thin_plate_order(margin: Margin) -> tuple[int, int]:
    """By default the lowest that gives a smooth surface. With it, the number of polynomials."""
    dimension = len(margin.variables)
    order = margin.order[0] if margin.order else (dimension + 3) // 2
    return order, math.comb(order + dimension - 1, dimension)


def _marginal(margin: Margin, x: Floats, k: int) -> Marginal:
    """The basis "open" is "cr" with a penalty that follows the density of the data."""
    match margin.basis:
        case "tp":
            order, polynomials = _thin_plate_order(margin)
            check_width(polynomials, len(x), "A thin plate spline")
            return thin_plate(x, k, order, margin.knots)
        case "cc":
            return cyclic_cubic(x, k, margin.knots)
        case "ps":
            order, differences = (*margin.order, *margin.order, 2, 2)[:2]
            return p_spline(x, k, order + 1, differences, margin.knots)
        case "re":
            return random_effect(x, tuple(len(variable.levels) for variable in margin.variables))
    return cubic_regression(x, k, margin.knots, by_density=margin.basis == "open")


def _tensor_factor(marginal: Marginal, margin: Margin, x: Floats, centred: bool) -> Marginal:
    """A tensor penalty sums one margin's roughness over the other margins' parameters.

    mgcv takes those to be function values: at the knots of a cubic spline, or else evenly spaced.
    """
    if margin.basis == "re":
        return marginal
    marginal = marginal.centred(x) if centred else marginal
    if margin.basis not in ("tp", "ps") or not marginal.penalty.any():
        return marginal.orthonormal(marginal.coefficients)
    points = np.linspace(x.min(), x.max(), len(marginal.penalty))
    return marginal.orthonormal(marginal(points[:, None]))
