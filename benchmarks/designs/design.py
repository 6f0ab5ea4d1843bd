"""What a simulation design is, and the pieces that designs share."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import semifit as sf


@dataclass(frozen=True)
class Design:
    """A model to test, and a way to draw a data set from a seed."""

    formula: str
    draw: Callable[[int], pd.DataFrame]
    family: Any = "gaussian"
    options: dict[str, Any] = field(default_factory=dict)
    function: Callable[..., Any] = sf.gof_test

    def test(self, seed: int, **options: Any) -> sf.GofResult:
        """The test on one seed's data, with a seed of its own for the splits."""
        options = {"rng": seed + 10**6, "progress": False} | self.options | options
        return self.function(self.formula, data=self.draw(seed), family=self.family, **options)

    def borderline_seed(self) -> int:
        """The first seed on whose data the default p-value is from 0.03 to 0.07."""
        return next(seed for seed in itertools.count() if 0.03 <= self.test(seed).pvalue <= 0.07)


def registrar(designs: dict[str, Design]) -> Callable[..., Callable[[Any], None]]:
    """A decorator that adds a function from a generator to a frame to `designs`, by its name."""

    def model(
        formula: str, family: Any = "gaussian", function: Any = sf.gof_test, **options: Any
    ) -> Callable[[Any], None]:
        def register(draw: Any) -> None:
            name = draw.__name__.replace("_", "-")

            def seeded(seed: int) -> pd.DataFrame:
                return draw(np.random.default_rng([seed, *name.encode()]))

            designs[name] = Design(formula, seeded, family, options, function)

        return register

    return model


def additive(p: int) -> str:
    """The formula with one smooth of each of x1, ..., xp."""
    return "y ~ " + " + ".join(f"s(x{j + 1})" for j in range(p))


def correlated(rng: np.random.Generator, n: int, p: int, rho: float) -> NDArray[np.float64]:
    """Standard normal covariates, shape (p, n), with one correlation between every pair."""
    return np.sqrt(1 - rho) * rng.standard_normal((p, n)) + np.sqrt(rho) * rng.standard_normal(n)


def frame(x: NDArray[np.float64], **columns: Any) -> pd.DataFrame:
    """The rows of `x` as columns x1, x2, ..., and the named columns."""
    return pd.DataFrame({f"x{j + 1}": row for j, row in enumerate(x)} | columns)
