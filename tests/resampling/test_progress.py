"""The progress bar: where it shows, and its total."""

import io
import re

import numpy as np
import pytest

import semifit as sf
from benchmarks.designs.user_statistics import projected_mean
from semifit.resampling import progress

X = np.random.default_rng(0).normal(size=(200, 4))
CALLS = {
    "gof": lambda data, **o: sf.gof_test("y ~ s(x) + z + g", data, n_splits=4, **o),
    "table": lambda data, **o: sf.variable_test("y ~ x + z + w", data, n_splits=2, **o),
    "mean": lambda data, **o: sf.mean_test(X, **o),
    "unimodality": lambda data, **o: sf.unimodality_test(X, n_splits=4, **o),
    "multisplit": lambda data, **o: sf.multisplit(projected_mean, X, n_splits=4, **o),
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


Notebook = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})


@pytest.fixture
def written(monkeypatch):
    """What a call writes to a stream, were the bar drawn at every step."""
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_BAR", 1e-9)
    monkeypatch.setattr(progress._Bar, "mininterval", property(lambda _: 0, lambda *_: 0), False)

    def run(call, data, stream, **options):
        monkeypatch.setattr("sys.stderr", stream)
        call(data, rng=0, **options)
        return [tuple(map(int, p)) for p in re.findall(r"(\d+)/(\d+) \[", stream.getvalue())]

    return run


@pytest.mark.parametrize(
    ("stream", "asked", "shown"),
    [
        (io.StringIO, None, False),
        (io.StringIO, True, True),
        (Terminal, None, True),
        (Terminal, False, False),
        (Notebook, None, True),
    ],
)
def test_by_default_a_log_gets_no_bar(written, data, stream, asked, shown):
    assert bool(written(CALLS["mean"], data, stream(), progress=asked)) == shown


@pytest.mark.parametrize("name", CALLS)
def test_the_count_only_grows_and_the_total_only_shrinks(written, data, name):
    done, total = np.transpose(written(CALLS[name], data, io.StringIO(), progress=True))
    assert done[-1] > 4
    assert np.all(np.diff(done) >= 0)
    assert np.all(np.diff(total) <= 0)
    assert done[-1] <= total[-1]
