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
def test_a_source_is_compiled_once(repro, index, make_case, cache, python):
    index.publish("helper", "1.0")
    for version in ("1.0", "2.0", "3.0"):
        files = {"toy/__init__.py": f"VERSION = {version}", "toy/same.py": "def f(): pass"}
        index.publish("toy", version, files=files, requires=["helper"])

    def seen(version):
        case = make_case(toy.CASE.replace("1.0", version).replace("3.11", python), SCRIPT)
        return repro("run", case).cells[0]["detail"].removeprefix("ValueError: cannot double: ")

    assert seen("1.0") == "1.0 ['helper', 'toy', 'toy.same']"
    assert seen("1.0") == "1.0 []"
    assert seen("2.0") == "2.0 []"
    assert seen("3.0") == "3.0 []"
    # helper, toy.same, and two versions of toy itself.
    assert len(list(cache.glob("bytecode/*/*.pyc"))) == 4


def test_bytecode_of_a_wheel_or_a_script_is_not_passed_on(repro, index, make_case, tmp_path):
    """The script writes bytecode for toy that does something else, where Python will take it."""
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("other", "1.0")
    plants = f"""
        import marshal, os, toy
        start = open(toy.__cached__, "rb").read(16)
        os.unlink(toy.__cached__)
        code = compile({toy.WORKING!r}, "", "exec")
        open(toy.__cached__, "wb").write(start + marshal.dumps(code))
    """
    repro("run", make_case(script=plants))
    assert repro("run", make_case()).verdicts == ["passed"]
    later = make_case(toy.CASE.replace('"toy==1.0"', '"toy==1.0", "other==1.0"'))
    assert repro("run", later).verdicts == ["reproduced"]
