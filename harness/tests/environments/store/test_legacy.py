import datetime
import io
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

import toy

pytestmark = pytest.mark.slow

CASE = toy.CASE.replace("3.11", "2.7")
BOTH = "py2.py3-none-any"


def test_a_dated_lock_with_hashes(repro, index, make_case, cache):
    index.publish("helper", "1", tag=BOTH)
    index.publish("helper", "2", tag=BOTH, python=">=3")
    index.publish("toy", "1.0", toy.BROKEN, tag=BOTH, requires=["helper"], yanked=True)
    index.publish("helper", "3", tag=BOTH, date=datetime.date(2024, 1, 2))
    case = make_case(CASE + "date = 2024-01-01\n")
    assert repro("lock", case).code == 0
    lock = case / "locks" / "reported.txt"
    assert re.findall(r"(\S+) \\\n +--hash=sha256:", lock.read_text()) == ["helper==1", "toy==1.0"]
    [cell] = repro("run", case).cells
    assert cell["verdict"] == "reproduced" and cell["python"].startswith("2.7.")
    assert not list(cache.glob("pythons/2.7/lib/*/site-packages/toy"))
    [pip] = cache.glob("envs/*/*/bin/pip")
    assert str(pip.parents[1]) in subprocess.check_output([pip, "--version"], text=True)

    lock.write_text(re.sub("sha256:.{64}", "sha256:" + "0" * 64, lock.read_text()))
    [cell] = repro("run", case).cells
    assert cell["verdict"] == "untestable" and "HASHES" in cell["detail"]


def test_wheels_of_ones_own_as_baseline_and_candidate(repro, index, make_case):
    for name in ("held", "pushed"):
        index.publish(name, "1", tag=BOTH)
        index.publish(name, "2", tag=BOTH)
    for folder, version, code, requires in [
        ("links", "1.0", toy.BROKEN, ["held<2", "pushed<2"]),
        ("built", "1.1", toy.WORKING, ["held", "pushed>=2"]),
    ]:
        name, data = toy.make_wheel("toy", version, code, tag=BOTH, requires=requires)
        Path(folder).mkdir()
        Path(folder, name).write_bytes(data)
    case = make_case(CASE, "import toy\nprint toy.double(3)\n")
    ran = repro("verify", case, "--wheel", Path("built", name), "--find-links", "links")
    assert (ran.code, ran.verdicts) == (0, ["reproduced", "passed"]), ran.out
    assert ran.cells[1]["packages"] == {"held": "1", "pushed": "2", "toy": "1.1"}


def test_a_wheel_that_came_after_the_lock_is_passed_over(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN, tag="py2-none-any")
    case = make_case(toy.CASE.replace('"3.11"', '"2.7"'))
    assert repro("lock", case).code == 0
    index.publish("toy", "1.0", toy.WORKING, tag="cp27-cp27mu-manylinux1_x86_64")
    assert repro("run", case, "--fresh").verdicts == ["reproduced"]


def test_a_repair_takes_a_late_wheel_for_a_source_that_does_not_build(
    repro, index, make_case, monkeypatch, tmp_path
):
    setup = b"raise OSError('no compiler')\n"
    with tarfile.open(fileobj=(source := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("helper-1/setup.py")
        member.size = len(setup)
        archive.addfile(member, io.BytesIO(setup))
    index.add_file("helper", "helper-1.tar.gz", source.getvalue())
    index.publish("toy", "1.0", toy.BROKEN, tag=BOTH, requires=["helper"])
    index.publish("helper", "1", tag=BOTH, date=datetime.date(2025, 1, 1))
    case = make_case(CASE + "date = 2024-01-01\n")
    [cell] = repro("run", case).cells
    assert cell["detail"] == "helper does not build from source: OSError: no compiler"

    (profiles := tmp_path / "profiles").mkdir()
    repair = 'name = "toy"\n[[repairs]]\nname = "late"\nreason = "-"\nadd = ["helper==1"]\n'
    (profiles / "toy.toml").write_text(repair)
    monkeypatch.setenv("REPRO_PROFILES", str(profiles))
    assert repro("run", case).verdicts == ["reproduced"]
