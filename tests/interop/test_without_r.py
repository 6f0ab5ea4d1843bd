import subprocess
import sys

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
