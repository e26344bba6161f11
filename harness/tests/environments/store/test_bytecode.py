import pytest

import toy

pytestmark = pytest.mark.slow

SCRIPT = """\
import sys
from importlib.machinery import SourceFileLoader as Loader

compiled, real = [], Loader.source_to_code
Loader.source_to_code = lambda self, *a, **k: compiled.append(self.name) or real(self, *a, **k)
import helper, toy.same

own = [name for name in compiled if name.startswith(("toy", "helper"))]
assert toy.same.f.__code__.co_filename == toy.same.__file__
raise ValueError("cannot double: %s %s" % (toy.VERSION, own))
"""


@pytest.mark.parametrize("python", ["3.6", "3.11"])
def test_only_what_changed_is_compiled(repro, index, make_case, python):
    index.publish("helper", "1.0")
    for version in ("1.0", "2.0"):
        files = {"toy/__init__.py": f"VERSION = {version}", "toy/same.py": "def f(): pass"}
        index.publish("toy", version, files=files, requires=["helper"])

    def seen(version):
        case = make_case(toy.CASE.replace("1.0", version).replace("3.11", python), SCRIPT)
        return repro("run", case).cells[0]["detail"].removeprefix("ValueError: cannot double: ")

    assert seen("1.0") == "1.0 ['helper', 'toy', 'toy.same']"
    assert seen("1.0") == "1.0 []"
    assert seen("2.0") == "2.0 ['toy']"
