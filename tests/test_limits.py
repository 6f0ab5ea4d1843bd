"""Input past a limit, and an interrupt, each in a process of its own."""

import signal
import subprocess
import sys
import time

import pytest

PAST_THE_LIMITS = """
import resource, time
import numpy as np, pandas as pd, semifit as sf

rng = np.random.default_rng(0)
data = pd.DataFrame(rng.normal(size=(20_000, 601)), columns=["y", *(f"x{j}" for j in range(600))])
data["g"], data["t"] = (np.arange(20_000) % 5000).astype(str), np.arange(20_000) % 2
data["g"] = "level " + data.g
forty = " + ".join(data.columns[1:41])
every = " + ".join(data.columns[1:601])
sf.gof_test("y ~ x1", data.head(50), n_splits=1)
row = np.arange(10**6)
long = pd.DataFrame({"y": np.sin(row), "x": np.cos(row), "z": row, "a": row % 25, "b": row % 23})
long["g"], long["h"] = pd.Categorical(row % 500), pd.Categorical(row % 100)
WIDE = [
    *("g", "factor(a) * factor(b)", "s(x, by=h)", "s(g, bs='re')", "ml(x, g)", "te(x, z, k=25)"),
    *("s(x, k=500)", "poly(x, 500, raw=TRUE)", "ns(x, 500)", "bs(x, 500)", "cut(x, 500)"),
    *("h + s(x, k=150) + s(z, k=150)", "h:poly(x, 5)", "ml(x, h)"),
]
calls = [
    *(lambda right=right: sf.gam(f"y ~ {right}", long) for right in WIDE),
    lambda: sf.gof_test("y ~ x + g", long),
    lambda: sf.variable_test("y ~ x + g", long, "x"),
    lambda: sf.gam(f"y ~ ({forty})^40", data),
    lambda: sf.gam("y ~ " + "x1 + " * 9000 + "x2", data),
    lambda: sf.gam("y ~ " + "(" * 500 + "x1" + ")" * 500, data),
    lambda: sf.gam("y ~ g", data),
    lambda: sf.gam("y ~ ml(x1, g)", data),
    lambda: sf.gam("y ~ s(x1, k=1e9)", data),
    lambda: sf.gam("y ~ poly(x1, 1e9)", data),
    lambda: sf.gam("y ~ te(x1, x2, x3, x4, x5, x6, x7, x8)", data),
    lambda: sf.gam("y ~ cut(x1, 1:1e10)", data),
    lambda: sf.gam("y ~ " + " + ".join(f"s(x{j})" for j in range(600)), data),
    lambda: sf.gof_test(f"y ~ {every}", data),
    lambda: sf.gof_test("y ~ x1", data, n_splits=10**9),
    lambda: sf.variable_test(f"y ~ {every}", data),
    lambda: sf.modifier_test(f"y ~ {every}", data, "t"),
    lambda: sf.compare_models("y ~ x1", f"y ~ ({forty})^40", data),
    lambda: sf.outrigger(f"y ~ {forty}", data),
    lambda: sf.multisplit(lambda d, r: 0.0, data.y, n_subsamples=10**9),
    lambda: sf.mean_test(data.y, n_splits=10**9),
]
with open("/proc/self/statm") as sizes:
    room = int(sizes.read().split()[0]) * resource.getpagesize() + 2**29
resource.setrlimit(resource.RLIMIT_AS, (room, room))
for number, call in enumerate(calls):
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 5, -1))
    try:
        call()
    except sf.SemifitError as error:
        print(number, error)
print(len(calls))
"""
INTERRUPTED = """
import time
import numpy as np, semifit as sf

x, z, y = np.random.default_rng(0).normal(size=(3, 2000))
sf.gof_test("y ~ x + z", {"x": x, "y": y, "z": z}, n_splits=1)
print("ready", flush=True)
try:
    sf.gof_test("y ~ x + z", {"x": x, "y": y, "z": z}, n_splits=10_000, n_jobs=2, progress=False)
except KeyboardInterrupt:
    time.sleep(0.5)
    before = time.process_time()
    time.sleep(0.5)
    print("stopped" if time.process_time() - before < 0.2 else "still working")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space through /proc")
def test_input_past_a_limit_is_refused_under_caps_on_memory_and_time():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    *refusals, count = run.stdout.splitlines()
    assert [line.split()[0] for line in refusals] == list(map(str, range(int(count))))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupt_stops_the_workers():
    command = [
        sys.executable,
        "-c",
        "import signal; signal.signal(2, signal.default_int_handler)" + INTERRUPTED,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "stopped\n"
