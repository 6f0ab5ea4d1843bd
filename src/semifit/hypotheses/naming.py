"""A formula that only names a response and its covariates, and the null formulas built from it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from semifit.classes import CompiledClass
from semifit.errors import FormulaError, SemifitError, nearest
from semifit.formula.evaluate import BUILTINS
from semifit.formula.readings import means_categories, readings
from semifit.formula.syntax import variable
from semifit.formula.values import Factor
from semifit.models import Stated, read_model


@dataclass(frozen=True)
class Named:
    """`arguments` has, for each covariate, the text that stands for it in `ml()`."""

    stated: Stated
    text: str
    response: str
    offsets: tuple[str, ...]
    arguments: dict[str, str]

    @classmethod
    def read(cls, formula: Any, data: Any, dependence: dict[str, Any], **options: Any) -> Named:
        if not isinstance(formula, str):
            raise FormulaError(
                "Give a formula that names the response and the covariates, such as "
                f"'y ~ x + z'; got {type(formula).__name__}."
            )
        stated = read_model(formula, data, None, dependence, **options)
        source = stated.source
        table, terms = source.table, source.terms()
        arguments: dict[str, str] = {}
        factors: set[str] = set()
        for node in terms.variables:
            names = [name for name in node.names() if name not in BUILTINS or name in table.names]
            table.require(names)
            for name in names:
                arguments.setdefault(name, variable(name).text)
            if len(names) == 1 and node.makes_factor:
                factors.add(names[0])
        for name, how in readings(terms.variables).items():
            meant = name in arguments and means_categories(how) and how != {"converted"}
            if meant and isinstance(table.column(name, "unit" in how)[0], Factor):
                factors.add(name)
        arguments |= {name: f"factor({arguments[name]})" for name in factors}
        offsets = tuple(node.text for node in terms.offsets)
        stated = replace(stated, source=replace(source, factors=frozenset(factors)))
        response = terms.response.text
        if options["family"] is None and len(levels := source.response_levels()) == 2:
            # Two levels count as 0 and 1, so that the answer does not depend on their coding.
            response = f"I({response} == {json.dumps(levels[1], ensure_ascii=False)})"
        return cls(stated, terms.text, response, offsets, arguments)

    def chosen(self, variables: Any, among: Sequence[str]) -> tuple[str, ...]:
        """The names in `variables`, checked."""
        names = as_names(variables)
        if not names:
            raise SemifitError("`variables` is empty, so there is nothing to test.")
        for name in names:
            if name not in among:
                raise SemifitError(
                    f"`{name}` is in `variables`, but is not one of the formula's covariates."
                    f"{nearest(name, among)}"
                )
        return names

    def any_function(self, names: Iterable[str], by: str = "") -> list[str]:
        """The `ml()` term in those covariates, if there are any."""
        arguments = [self.arguments[name] for name in names]
        return [f"ml({', '.join(arguments + [f'by={by}'] * bool(by))})"] if arguments else []

    def null(self, terms: Sequence[str], covariates: Sequence[str]) -> CompiledClass:
        """Its rows are those complete in all the `covariates`."""
        formula = f"{self.response} ~ {' + '.join([*terms, *self.offsets] or ['1'])}"
        source = self.stated.source
        if not any(term.startswith("ml(") for term in terms):
            source = replace(source, learner=None)
        return replace(self.stated, source=source).compile(formula=formula, covariates=covariates)


def as_names(names: Any) -> tuple[str, ...]:
    """One column's name, or several."""
    return tuple(dict.fromkeys(map(str, [names] if np.isscalar(names) else names)))
