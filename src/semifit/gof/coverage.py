"""Sets of covariates of which the null class already holds every function."""

import numpy as np
from scipy.linalg import lstsq

from semifit.arrays import Floats, Ints, number_rows
from semifit.classes.space import Space, Term
from semifit.formula.frame import by_appearance
from semifit.learners.task import Covariates


def covered_sets(space: Space) -> frozenset[frozenset[int]]:
    """By position among the covariates: x for `s(x)`, and (x, g) for `g + s(x, by=g)`."""
    frame = space.frame
    position = {name: i for i, name in enumerate(frame.covariates)}
    free = space.design.matrix[:, : space.design.n_free]
    open_terms: dict[str, list[Term]] = {}
    for term in space.terms:
        if (name := _sole_variable(term, space)) in position:
            open_terms.setdefault(name, []).append(term)
    covered = set()
    for name, terms in open_terms.items():
        multipliers = np.hstack([term.by for term in terms])
        by_names = [frozenset(t.smooth.by.node.names() if t.smooth.by else ()) for t in terms]
        for others in {*by_names, frozenset().union(*by_names)}:
            others &= position.keys()
            cells = number_rows(
                [by_appearance(frame.evaluator.columns[o]) for o in others], frame.n
            )
            if not others and not all(by_names) and frame.terms.intercept:
                covered.add(frozenset([position[name]]))
            elif _spans(multipliers, cells) and _spans(free, cells):
                covered.add(frozenset(position[each] for each in {name, *others}))
    return frozenset(covered)


def holds_everything(
    space: Space, covariates: Covariates, covered: frozenset[frozenset[int]]
) -> bool:
    """Whether no function of the covariates lies outside the class."""
    varying = frozenset(covariates.owner.tolist())
    if not varying or any(varying <= group for group in covered):
        return True
    return _spans(space.design.matrix, number_rows(list(covariates.values), space.frame.n))


def _sole_variable(term: Term, space: Space) -> str:
    """The variable that a smooth without `k` is any function of, or "" if there is none."""
    columns = space.frame.evaluator.columns
    names = set(term.smooth.x.names()) & columns.keys()
    if term.smooth.k or len(names) != 1:
        return ""
    (name,) = names
    if term.smooth.x.kind == "name":
        return name
    return name if len(np.unique(term.x)) > by_appearance(columns[name]).max() else ""


def _spans(matrix: Floats, cells: Ints) -> bool:
    """Whether the columns give every function of the cells, judged on one arbitrary function."""
    # With a cell for nearly every row, any wide basis would seem to span them.
    if cells.max() >= min(matrix.shape[1], 0.75 * len(cells)):
        return False
    probe = np.random.default_rng(0).standard_normal(int(cells.max()) + 1)[cells]
    rest = probe - matrix @ lstsq(matrix, probe, cond=1e-10, lapack_driver="gelsy")[0]
    return bool(rest @ rest < 1e-12 * len(probe))
