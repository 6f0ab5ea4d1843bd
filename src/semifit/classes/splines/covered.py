"""Sets of covariates of which the null class already holds every function."""

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import Term
from semifit.formula.syntax import Node
from semifit.formula.values import by_appearance
from semifit.streams import FIXED, stream

# With more cells than this share of the rows, any wide basis would seem to span them.
_MOST_CELLS = 0.75
# Rounding error: in a singular value for the largest, and in a residual's mean square.
_SINGULAR, _SPANNED = 1e-10, 1e-12

type Names = frozenset[str]


def covered_sets(space: Space) -> frozenset[frozenset[int]]:
    """By position among the covariates: x for `s(x)`, and (x, g) for `g + s(x, by=g)`."""
    frame = space.frame
    position = {name: i for i, name in enumerate(frame.covariates)}
    free = space.design.unpenalised.matrix
    open_terms: dict[Names, list[Term]] = {}
    for term in sorted(space.terms, key=lambda term: term.x.shape[1]):
        if all(margin.basis == "open" for margin in term.smooth.margins):
            names = frozenset(whole_arguments(term, space))
            if names <= position.keys() and _has_margins(term, names, open_terms):
                open_terms.setdefault(names, []).append(term)
    covered = {variables for variables, _ in learned_sets(space)}
    for names, terms in open_terms.items():
        multipliers = np.hstack([term.by for term in terms])
        by_names = [frozenset(t.smooth.by.node.names() if t.smooth.by else ()) for t in terms]
        for others in {*by_names, frozenset().union(*by_names)}:
            others &= position.keys()
            values = [by_appearance(frame.evaluator.columns[name]) for name in others]
            cells = number_rows(values, frame.n)
            plain = not others and not all(by_names) and frame.terms.intercept
            if plain or (spans(multipliers, cells) and spans(free, cells)):
                covered.add(frozenset(position[each] for each in names | others))
    return frozenset(covered)


def learned_sets(space: Space) -> list[tuple[frozenset[int], Term]]:
    """The covered sets that `ml()` terms give, each with its term. The widest is first."""
    position = {name: i for i, name in enumerate(space.frame.covariates)}
    sets = []
    for term in sorted(space.terms, key=lambda t: (t.smooth.by is not None, -t.x.shape[1])):
        by = term.smooth.by
        if term.smooth.learned and (by is None or by.levels):
            names = whole_arguments(term, space)
            if by:
                names.add(_whole_variable(by.node, term.by[:, 0], space))
            sets.append((frozenset(position[name] for name in names if name in position), term))
    return sets


def whole_arguments(term: Term, space: Space) -> set[str]:
    """The columns of which the term's arguments are one-to-one functions, and "" for any other."""
    arguments = zip(term.smooth.variables, term.x.T, strict=True)
    return {_whole_variable(variable.node, x, space) for variable, x in arguments}


def _whole_variable(node: Node, x: Floats, space: Space) -> str:
    columns = space.frame.evaluator.columns
    if len(names := set(node.names()) & columns.keys()) != 1:
        return ""
    (name,) = names
    merges = node.kind != "name" and len(np.unique(x)) <= by_appearance(columns[name]).max()
    return "" if merges else name


def _has_margins(term: Term, names: Names, lower: dict[Names, list[Term]]) -> bool:
    """`ti` leaves out functions of fewer variables, which other terms must then supply."""
    if term.smooth.function != "ti" or len(names) == 1:
        return True
    by, margins = term.smooth.by and term.smooth.by.node, (names - {name} for name in names)
    return all(by in [t.smooth.by and t.smooth.by.node for t in lower.get(m, ())] for m in margins)


def spans(matrix: Floats, cells: Ints) -> bool:
    """Whether the columns give every function of the cells, judged on one arbitrary function."""
    if cells.max() >= min(matrix.shape[1], _MOST_CELLS * len(cells)):
        return False
    probe = stream(FIXED, "probe").standard_normal(int(cells.max()) + 1)[cells]
    rest = probe - matrix @ lstsq(matrix, probe, cond=_SINGULAR, lapack_driver="gelsy")[0]
    return bool(rest @ rest < _SPANNED * len(probe))
