import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    """200 rows with a mild interaction of x and z, and a response for each family."""
    rng = np.random.default_rng(42)
    x, z = rng.uniform(-2, 2, (2, 200)).round(3)
    g, w = rng.integers(0, 3, 200), rng.integers(1, 6, 200)
    signal = np.sin(1.5 * x) + 0.3 * z + 0.3 * g + 0.12 * x * z
    chance = 1 / (1 + np.exp(-signal))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": np.array(["a", "b", "c"])[g],
            "w": w,
            "y": (signal + 0.7 * rng.standard_normal(200)).round(3),
            "event": rng.binomial(1, chance),
            "k": rng.binomial(w, chance),
            "count": rng.poisson(w * np.exp(signal / 2)),
        }
    )
