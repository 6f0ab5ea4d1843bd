"""A formula that patsy or formulaic has parsed. Every use of their structures is here."""

import ast
import inspect
import traceback
import warnings
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats

# The names that belong to the libraries.
_FIXED = (
    *("np", "pd", "C", "I", "Treatment", "Sum", "Poly", "Helmert", "Diff"),
    *("bs", "cr", "cc", "te", "poly", "center", "scale", "standardize"),
)
# A frame, and objects to use in place of those that the formula found outside it, to columns.
type Build = Callable[[pd.DataFrame, Mapping[str, Any]], pd.DataFrame]


@dataclass(frozen=True)
class Factor:
    """One expression. It reads `names`, and its attributes and quoted text are `words`.

    It is `bare` if it is only a variable.
    """

    names: tuple[str, ...]
    words: tuple[str, ...] = ()
    bare: bool = True

    @classmethod
    def parse(cls, code: str, aliases: Mapping[str, str]) -> Factor:
        names, words = [], []

        def visit(node: ast.AST) -> None:
            match node:
                case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]) | ast.Name(name):
                    names.append(aliases.get(name, name))
                    return
                case ast.Attribute(attr=word) | ast.Constant(str(word)):
                    words.append(word)
                case ast.Call(ast.Name(function), arguments, keywords):
                    # A column may share its name with a function.
                    names.append(f"{function}()")
                    for child in (*arguments, *keywords):
                        visit(child)
                    return
            for part in ast.iter_child_nodes(node):
                visit(part)

        visit(tree := ast.parse(code.strip(), mode="eval").body)
        bare = isinstance(tree, ast.Name | ast.Call) and len(names) == 1 and not words
        return cls(tuple(dict.fromkeys(names)), tuple(words), bare)


@dataclass(frozen=True)
class Term:
    """`outside` has the objects that its names may refer to, beyond the frame's columns."""

    label: str
    columns: Sequence[str]
    factors: Sequence[Factor]
    build: Build
    outside: Mapping[str, Any]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.names))

    def mentions(self, name: str) -> bool:
        """Even as `d.name` or `d["name"]`, from a frame outside the model's."""
        return name in self.names or any(name in factor.words for factor in self.factors)

    def reads_only(self, frame: pd.DataFrame) -> bool:
        """Whether all its values come from the frame, through any functions."""
        return all(name in frame or name in _FIXED or name.endswith("()") for name in self.names)

    def closed(self, frame: pd.DataFrame) -> bool:
        """Whether its values depend on nothing that can change but the frame."""
        return all(name in frame or name.removesuffix("()") in _FIXED for name in self.names)

    def values(self, frame: pd.DataFrame, redirect: bool = False) -> Floats | None:
        """A row for each of the frame's, or None if the code fails.

        With `redirect`, any frame that the code reads from outside is replaced by this one.
        """
        frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
        others = (name for name in self.names if redirect and name not in frame)
        given = {name: frame for name in others if isinstance(self.outside.get(name), pd.DataFrame)}
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return np.asarray(self.build(frame, given).reindex(frame.index), np.float64)
        except Exception:
            return None


def callers_names() -> Mapping[str, Any]:
    """What the user's code can see. formulaic keeps none of it, and statsmodels looks there too."""
    stack = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    user = next(f for f in stack if not f.f_globals.get("__name__", "").startswith("semifit."))
    return {"np": np, "pd": pd} | user.f_globals | dict(user.f_locals)


def model_matrix(spec: Any, frame: pd.DataFrame, given: Mapping[str, Any]) -> pd.DataFrame:
    """The columns on the frame's complete rows."""
    if hasattr(spec, "get_model_matrix"):
        # formulaic cannot apply stored levels to pandas' nullable text.
        frame = frame.astype({k: object for k, kind in frame.dtypes.items() if kind == "string"})
        theirs = {v.root for v in getattr(spec, "variables", ()) if v.source == "transforms"}
        context = {name: value for name, value in callers_names().items() if name not in theirs}
        return spec.get_model_matrix(frame, context={**context, **given}, na_action="drop")
    import patsy

    # patsy looks a name up in its data before its own environment.
    data = {**frame, **given} if given else frame
    return patsy.build_design_matrices([spec], data, return_type="dataframe")[0]


def read_terms(spec: Any) -> list[Term]:
    """The right-hand side, less the intercept."""
    terms, outside = [], callers_names()
    for term, place in spec.term_slices.items():
        if hasattr(spec, "get_model_matrix"):
            label, factors, scope = str(term), _formulaic_factors([term]), outside
            build = partial(_formulaic_term, spec, term)
        else:
            label, factors = term.name(), [Factor.parse(f.code, {}) for f in term.factors]
            kept = (spec.factor_infos[f].state["eval_env"].namespace for f in term.factors)
            scope, build = ChainMap(*kept), partial(model_matrix, spec.subset([term.name()]))
        if factors:
            terms.append(Term(label, list(spec.column_names[place]), factors, build, scope))
    return terms


def read_response(spec: Any, formula: Any) -> Term:
    """The left-hand side, which the fit does not keep in parsed form."""
    outside = callers_names()
    if hasattr(spec, "get_model_matrix"):
        from formulaic import Formula

        left = Formula(formula, _ordering="none").lhs
        return Term(str(left), (), _formulaic_factors(left), partial(model_matrix, left), outside)
    import patsy

    parsed = patsy.ModelDesc.from_formula(formula) if isinstance(formula, str) else formula
    terms = parsed.lhs_termlist

    def build(frame: pd.DataFrame, given: Mapping[str, Any]) -> pd.DataFrame:
        scope = patsy.EvalEnvironment([given, outside])
        return patsy.dmatrix(patsy.ModelDesc([], terms), frame, scope, return_type="dataframe")

    factors = [Factor.parse(factor.code, {}) for term in terms for factor in term.factors]
    return Term(" + ".join(term.name() for term in terms), (), factors, build, outside)


def _formulaic_term(spec: Any, term: Any, frame: pd.DataFrame, given: Mapping[str, Any]) -> Any:
    return model_matrix(spec.subset([term]), frame, given)


def _formulaic_factors(terms: Any) -> list[Factor]:
    from formulaic.utils.code import sanitize_variable_names

    factors = []
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value == "lookup":
            factors.append(Factor((factor.expr,)))
        elif factor.eval_method.value == "python":
            aliases: dict[str, str] = {}
            factors.append(Factor.parse(sanitize_variable_names(factor.expr, {}, aliases), aliases))
    return factors
