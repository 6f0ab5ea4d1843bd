import subprocess
import sys

import pytest

import semifit as sf

SCRIPT = """
import sys
import semifit as sf
sf.r.crosscheck
print(sorted({"rpy2", "pygam", "statsmodels", "matplotlib"} & set(sys.modules)))
sys.modules["rpy2"] = sys.modules["pygam"] = None
data = {"x": range(30), "y": [i % 7 for i in range(30)]}
for call in (
    lambda: sf.gam("y ~ x", data, engine="mgcv"),
    lambda: sf.gof_test("y ~ x", data, hunter="grf"),
    lambda: sf.r.crosscheck(sf.gam("y ~ x", data)),
    lambda: sf.gam("y ~ x", data, engine="pygam"),
):
    try:
        call()
    except sf.SemifitError as error:
        print(str(error).split("`")[1])
"""


def test_import_loads_no_bridge_and_a_missing_one_names_its_command():
    lines = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines()
    with_r = "micromamba install -c conda-forge rpy2 r-mgcv r-grf"
    assert lines == ["[]", with_r, with_r, with_r, "pip install 'semifit[pygam]'"]


def test_without_pygam_the_message_says_which_python_it_needs(monkeypatch, data):
    monkeypatch.setitem(sys.modules, "pygam", None)
    needed = "needs Python 3.14" if sys.version_info >= (3, 15) else "needs pygam"
    with pytest.raises(sf.SemifitError, match=needed):
        sf.gam("y ~ x", data, engine="pygam")
