"""A real Dask cluster of two processes on loopback."""

import os
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import semifit as sf
from benchmarks.designs.user_statistics import projected_mean

X = np.random.default_rng(0).normal(0.08, size=(200, 4))
# Dask leaves sockets for the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=folder, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "call",
    [
        lambda data: sf.multisplit(projected_mean, X, n_splits=10, n_subsamples=60, rng=0),
        lambda data: sf.mean_test(X, rng=0),
        lambda data: sf.unimodality_test(X, n_splits=10, rng=0),
        lambda data: sf.gof_test("y ~ s(x) + z + g", data, n_splits=4, rng=0),
    ],
    ids=["multisplit", "mean", "unimodality", "gof"],
)
def test_a_cluster_gives_the_same_answer(client, data, call):
    expected = call(data)
    with joblib.parallel_config(backend="dask"):
        result = call(data)
    np.testing.assert_array_equal(result.null_distribution, expected.null_distribution)
    assert result.pvalue == expected.pvalue


def test_data_reach_each_worker_once_and_a_lost_worker_changes_nothing(client, tmp_path):
    home, log, marker = os.getpid(), tmp_path / "arrivals", tmp_path / "stopped"

    class Statistic:
        """It travels with the data, notes each arrival, and stops one worker partway through."""

        def __init__(self):
            self.calls = 0

        def __setstate__(self, state):
            self.calls = 0
            with Path(log).open("a") as file:
                print(os.getpid(), file=file)

        def __call__(self, x, rng):
            self.calls += 1
            if self.calls == 300 and os.getpid() != home:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    pass
                else:
                    os._exit(1)
            return projected_mean(x, rng)

    options = {"n_splits": 10, "n_subsamples": 300, "rng": 0}
    before = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        result = sf.multisplit(Statistic(), X, **options)
    assert marker.exists()
    np.testing.assert_array_equal(
        result.null_distribution, sf.multisplit(projected_mean, X, **options).null_distribution
    )
    arrivals = [int(pid) for pid in log.read_text().split() if int(pid) != home]
    assert before <= set(arrivals)
    assert len(arrivals) == len(set(arrivals))
