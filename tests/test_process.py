"""Importing or calling semifit changes nothing else in the process, which is a fresh one."""

import os
import subprocess
import sys

import pytest

# The libraries are imported first, since some add warning filters of their own.
START = """
import multiprocessing, os, pickle, random, signal, sys, threading, time, warnings
import numpy as np, numba, pandas as pd, scipy.stats, joblib, formulaic, threadpoolctl
from numba.core import event

threadpoolctl.threadpool_limits(2, "blas")

def state():
    pools = threadpoolctl.threadpool_info()
    return {
        "blas": [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"],
        "errors": np.geterr(),
        "filters": list(warnings.filters),
        "generators": pickle.dumps((np.random.get_state(), random.getstate())),
        "environment": dict(os.environ),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "listeners": {kind: len(each) for kind, each in event._registered.items() if each},
        "streams": (sys.stdout, sys.stderr, signal.getsignal(signal.SIGINT)),
    }

def changes():
    found = [name for name, value in state().items() if value != before[name]]
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join(2)
        found += [thread.name] * thread.is_alive()
    return found

def interrupted(call):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    try:
        call()
    except KeyboardInterrupt:
        return time.monotonic() - start < 3

signal.signal(signal.SIGINT, signal.default_int_handler)
x, z, y = np.random.default_rng(0).normal(size=(3, 300))
data, before = {"x": x, "z": z, "y": y}, state()
import semifit as sf
"""


def output(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_calls_interrupts_and_overlapping_threads_leave_no_trace():
    program = """
sf.gof_test("y ~ s(x) + z", data, n_splits=4, n_jobs=2, progress=True)
sf.mean_test(np.c_[x, z], n_jobs=2), sf.dip_test(x)
exec("def f(x): return x + 1", names := {})
print(numba.njit(names["f"])(1.0), changes())

print(interrupted(lambda: sf.gof_test("y ~ x + z", data, n_splits=10_000, n_jobs=2)), changes())
with joblib.parallel_config("threading", n_jobs=2):
    slow = lambda x, rng: (len(x) < 300 and time.sleep(0.05)) or 2.0
    print(interrupted(lambda: sf.multisplit(slow, x)), changes())

# The first thread in is the first out, and the second still has one BLAS thread after that.
entered, seen = [threading.Event(), threading.Event()], []
def statistic(i):
    entered[i].set(), entered[1].wait()
    if i:
        threads[0].join(), seen.extend(state()["blas"])
    return 2.0
def call(i):
    sf.multisplit(lambda *_: statistic(i), x, n_splits=1)
threads = [threading.Thread(target=call, args=(i,)) for i in (0, 1)]
threads[0].start(), entered[0].wait(), threads[1].start(), threads[1].join()
print(set(seen), changes())
"""
    lines = output(START + program).stdout.splitlines()
    assert lines == ["2.0 []", "True []", "True []", "{1} []"]


def test_an_interrupt_stops_exact_local_sums():
    program = """
data = dict(zip("abcy", np.random.default_rng(0).random((4, 100_000))))
fit = sf.local_polynomial("y ~ a + b + c", data, bandwidth=0.9, kernel="uniform")
fit.predict({"a": [0.5], "b": [0.5], "c": [0.5]})
print(interrupted(fit.predict), changes())
"""
    assert output(START + program).stdout == "True []\n"


LOOP = """
from semifit.compiled import compiled

@compiled
def double(x):
    return 2 * x
"""


@pytest.fixture
def run_loop(tmp_path):
    """Numba may use only `cache`. A file in its place is a folder that not even root can write."""
    (tmp_path / "loop.py").write_text(LOOP)

    def run(between=""):
        done = output(
            f"import sys; sys.path.append({str(tmp_path)!r})\n"
            f"import loop, os, shutil; cache = os.environ['NUMBA_CACHE_DIR']\n{between}\n"
            "print(loop.double(21))",
            NUMBA_CACHE_DIR=str(tmp_path / "cache"),
            NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        )
        assert done.stdout == "42\n"
        return done.stderr

    return run


def test_a_cache_folder_may_be_lost_or_missing(run_loop):
    assert "compiling" in run_loop("shutil.rmtree(cache); open(cache, 'w').close()")
    assert "NUMBA_CACHE_DIR" in run_loop()


def test_a_damaged_cache_is_rebuilt(run_loop, tmp_path):
    run_loop()
    for pattern in ("*.nbi", "*.nbc"):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:40])
        assert "compiling" in run_loop()
    assert run_loop() == ""
