"""A pygam term as terms of a formula."""

from copy import copy, deepcopy
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from semifit.arrays import Floats, Ints
from semifit.errors import SemifitError
from semifit.formula.syntax import variable
from semifit.formula.values import Value

_TERMS = ("Intercept", "LinearTerm", "SplineTerm", "FactorTerm", "TensorTerm")
# The attributes of a term that are read here, and those that only set its basis or its penalty.
_ATTRIBUTES = (
    *("term_type", "terms", "feature", "by", "dtype", "basis", "coding", "constraints"),
    *("n_splines", "spline_order", "lam", "penalties", "verbose"),
)


@dataclass(frozen=True, eq=False)
class Term:
    """The product of a smooth in some `splines`, some factors and some `linear` features."""

    term: Any
    coefficients: Floats
    names: list[str]
    splines: list[Any]
    factors: list[int]
    linear: list[int]

    @classmethod
    def read(cls, term: Any, coefficients: Floats, x: Floats, names: list[str]) -> Term:
        parts = list(term) if term.istensor else [term]
        for part in (term, *parts):
            if type(part).__name__ not in _TERMS:
                raise SemifitError(f"pygam's term {type(part).__name__} is not supported.")
            for name in (name for name in part.info if name not in _ATTRIBUTES):
                raise SemifitError(f"The attribute `{name}` of pygam's {part} is not supported.")
        splines, factors, linear = [], [], []
        for part in (part for part in parts if not part.isintercept):
            if any(constraint not in (None, "none") for constraint in part.constraints):
                raise SemifitError(
                    f"pygam's {part} has a shape constraint, so it is not a linear space of "
                    "functions. Fit the model without `constraints`."
                )
            if type(part).__name__ == "LinearTerm":
                linear.append(part.feature)
            elif part.dtype == "categorical" or part.spline_order == 0:
                _check_levels(part, x, names[part.feature], alone=not term.istensor)
                factors.append(part.feature)
            else:
                splines.append(part)
        multipliers = (getattr(each, "by", None) for each in parts + [term] * term.istensor)
        linear += [by for by in multipliers if by is not None]
        if splines and factors and linear:
            raise SemifitError(
                "A pygam term that crosses a spline, a factor and a line is not supported."
            )
        return cls(term, coefficients, names, splines, factors, linear)

    @property
    def smooth(self) -> str:
        arguments = self._written([part.feature for part in self.splines])
        if self.periods:
            kinds = ", ".join("'cc'" if part.basis == "cp" else "'cr'" for part in self.splines)
            arguments.append(f"bs = c({kinds})")
        if self.factors or self.linear:
            product = " * ".join(self._written(self.linear))
            arguments.append(f"by = {self._cells if self.factors else product}")
        return f"{'te' if self.splines[1:] else 's'}({', '.join(arguments)})"

    @property
    def texts(self) -> list[str]:
        """Its terms in a formula."""
        if self.splines:
            return [self._cells] * bool(self.factors) + [self.smooth]
        linear = self._written(self.linear)
        # In a formula, x:x is x.
        linear = [f"I({' * '.join(linear)})"] if len(set(linear)) < len(linear) else linear
        factors = [f"factor({name})" for name in self._written(self.factors)]
        # With its margins, a product gets R's contrasts without losing a function.
        counts = range(len(factors) + 1)
        products = ([*some, *linear] for k in counts for some in combinations(factors, k))
        return [":".join(product) for product in products if product]

    @property
    def periods(self) -> dict[str, Floats]:
        cyclic = (part for part in self.splines if part.basis == "cp")
        return {self.names[p.feature]: np.array(p.edge_knots_, np.float64) for p in cyclic}

    @property
    def _cells(self) -> str:
        return f"interaction({', '.join(self._written(self.factors))})"

    def _written(self, features: list[int]) -> list[str]:
        return [variable(self.names[feature]).text for feature in features]


def _check_levels(part: Any, x: Floats, name: str, alone: bool) -> None:
    """pygam cuts a factor's range into equal bins, which need not give each code its own."""
    codes, first = np.unique(x[:, part.feature], return_index=True)
    if getattr(part, "coding", "") == "dummy" and not alone:
        raise SemifitError(f"pygam's {part} has `coding='dummy'` in a product. Use 'one-hot'.")
    whole = copy(part)
    whole.by, whole.coding = None, "one-hot"
    count = whole.n_coefs
    if len(codes) <= count:
        count = np.linalg.matrix_rank(whole.build_columns(x[first]).toarray())
    if count < len(codes):
        shown = ", ".join(f"{code:g}" for code in codes[:6]) + ", ..." * (len(codes) > 6)
        raise SemifitError(
            f"pygam's {part} puts the {len(codes):,} values of `{name}` ({shown}) into {count} "
            "bins, so it is neither a factor nor a smooth function. Code a factor's levels as 0, "
            "1, 2, ... and use `f()`, or give a spline a `spline_order` above 0."
        )


def curve(alike: list[Term], x: Floats, arguments: list[Value], rows: Ints) -> Floats:
    """The sum of the terms that one smooth stands for, with their linear features at 1."""
    total = np.zeros(len(rows))
    for each in alike:
        point = np.ones((len(rows), x.shape[1] + 1))
        point[:, each.factors] = x[rows][:, each.factors]
        point[:, [part.feature for part in each.splines]] = np.array(arguments).T
        # A feature can be both an argument and a multiplier, so multipliers read a spare column.
        term = deepcopy(each.term)
        for part in (term, *term) if term.istensor else (term,):
            if type(part).__name__ == "LinearTerm":
                part.feature = x.shape[1]
            elif part.by is not None:
                part.by = x.shape[1]
        total += term.build_columns(point) @ each.coefficients
    return total
