"""Sets of covariates of which the null class already holds every function."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.splines.space import Space
from semifit.classes.splines.terms import Term
from semifit.formula.smooths import Variable
from semifit.formula.values import by_appearance
from semifit.streams import FIXED, stream


def covered_sets(space: Space) -> frozenset[frozenset[int]]:
    """By position among the covariates: x for `s(x)`, and (x, g) for `g + s(x, by=g)`."""
    frame = space.frame
    position = {name: i for i, name in enumerate(frame.covariates)}
    free = space.design.unpenalised.matrix
    open_terms: dict[frozenset[str], list[Term]] = {}
    for term in sorted(space.terms, key=lambda term: term.x.shape[1]):
        names = _open_variables(term, space)
        if names and names <= position.keys() and _has_margins(term, names, open_terms):
            open_terms.setdefault(names, []).append(term)
    covered = {variables for variables, _ in learned_sets(space)}
    for names, terms in open_terms.items():
        multipliers = np.hstack([term.by for term in terms])
        by_names = [frozenset(t.smooth.by.node.names() if t.smooth.by else ()) for t in terms]
        for others in {*by_names, frozenset().union(*by_names)}:
            others &= position.keys()
            cells = number_rows(
                [by_appearance(frame.evaluator.columns[o]) for o in others], frame.n
            )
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
                names.add(_whole_variable(Variable(by.node), term.by[:, 0], space))
            sets.append((frozenset(position[name] for name in names if name in position), term))
    return sets


def _open_variables(term: Term, space: Space) -> frozenset[str]:
    """The variables that a smooth without `k` is any function of, or none if it is restricted."""
    if any(margin.basis != "open" for margin in term.smooth.margins):
        return frozenset()
    names = frozenset(_whole_variable(v, x, space) for v, x in _arguments(term))
    return frozenset() if "" in names else names


def whole_arguments(term: Term, space: Space) -> set[str]:
    """The columns of which some argument of the term is a one-to-one function."""
    return {_whole_variable(v, x, space) for v, x in _arguments(term)} - {""}


def _arguments(term: Term) -> Iterator[tuple[Variable, Floats]]:
    return zip(term.smooth.variables, term.x.T, strict=True)


def _whole_variable(variable: Variable, x: Floats, space: Space) -> str:
    """The column of which an argument is a one-to-one function, or else ""."""
    columns = space.frame.evaluator.columns
    names = set(variable.node.names()) & columns.keys()
    if len(names) != 1:
        return ""
    (name,) = names
    merges = (
        variable.node.kind != "name" and len(np.unique(x)) <= by_appearance(columns[name]).max()
    )
    return "" if merges else name


def _has_margins(
    term: Term, names: frozenset[str], lower: dict[frozenset[str], list[Term]]
) -> bool:
    """`ti` leaves out functions of fewer variables, which other terms must then supply."""
    if term.smooth.function != "ti" or len(names) == 1:
        return True
    by = term.smooth.by and term.smooth.by.node
    return all(
        any(
            by == (other.smooth.by and other.smooth.by.node)
            for other in lower.get(names - {name}, ())
        )
        for name in names
    )


def spans(matrix: Floats, cells: Ints) -> bool:
    """Whether the columns give every function of the cells, judged on one arbitrary function."""
    # With a cell for nearly every row, any wide basis would seem to span them.
    if cells.max() >= min(matrix.shape[1], 0.75 * len(cells)):
        return False
    probe = stream(FIXED, "probe").standard_normal(int(cells.max()) + 1)[cells]
    rest = probe - matrix @ lstsq(matrix, probe, cond=1e-10, lapack_driver="gelsy")[0]
    return bool(rest @ rest < 1e-12 * len(probe))
