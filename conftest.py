"""pygam has no release for Python 3.15, so there its tests and examples are reported as skipped.

On 3.14 nothing is skipped, and a missing pygam fails them.
"""

import copy
import sys
from importlib.util import find_spec

import pytest

NO_PYGAM = sys.version_info >= (3, 15) and find_spec("pygam") is None
REASON = "pygam needs Python 3.14"


class SkipOnImport:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "pygam":
            pytest.skip(REASON, allow_module_level=True)


if NO_PYGAM:
    sys.meta_path.append(SkipOnImport)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """The report names the skipped file, and not the import machinery."""
    report = yield
    if report.skipped:
        report.longrepr = (str(collector.path), None, report.longrepr[2])
    return report


def pytest_collection_modifyitems(items):
    """A page is one doctest. Its examples under a heading on pygam become another, skipped."""
    for item in [item for item in items if NO_PYGAM and item.path.suffix == ".md"]:
        lines, theirs = item.dtest.docstring.splitlines(), copy.copy(item.dtest)
        theirs.examples = [e for e in item.dtest.examples if "pygam" in heading(lines[: e.lineno])]
        if theirs.examples:
            item.dtest.examples = [e for e in item.dtest.examples if e not in theirs.examples]
            skipped = pytest.DoctestItem.from_parent(
                item.parent, name="pygam", runner=item.runner, dtest=theirs
            )
            skipped.add_marker(pytest.mark.skip(reason=REASON))
            items.insert(items.index(item) + 1, skipped)


def heading(lines):
    return next((line for line in reversed(lines) if line.startswith("## ")), "")
