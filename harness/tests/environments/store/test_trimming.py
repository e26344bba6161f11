"""Wheels whose headers are left out."""

import os
import threading

import pytest

import toy

HEADER = "toy/include/toy.h"
FILES = {"toy/__init__.py": toy.BROKEN, HEADER: "int twice(int);", "toy/include/find.py": ""}


@pytest.fixture
def framework(index, profiles):
    profiles(toy='headers = ["toy/include"]')
    index.publish("helper", "1.0")
    index.publish("helper", "2.0")
    index.publish("toy", "1.0", files=FILES, requires=["helper"])
    return "toy-1.0-py3-none-any.whl"


def installed(cache, name):
    return list(cache.glob(f"envs/*/*/lib/python*/site-packages/{name}"))


def test_headers_are_left_out_and_no_python_is(repro, framework, make_case, cache):
    assert repro("run", make_case()).verdicts == ["reproduced"]
    assert not installed(cache, HEADER)
    assert installed(cache, "toy/include/find.py") and installed(cache, "helper")
    [record] = installed(cache, "toy-1.0.dist-info/RECORD")
    assert "find.py" in record.read_text() and "toy.h" not in record.read_text()


READS = "import toy\nopen(toy.__path__[0] + '/inc' 'lude/toy.' 'h')\ntoy.double(3)\n"


@pytest.mark.parametrize(
    ("key", "script"),
    [("needs = {headers = true}\n", READS), ("", READS.replace("' '", "")), ("", READS)],
    ids=["asked for", "mentioned", "missed"],
)
def test_a_case_that_reads_headers_gets_them(repro, framework, make_case, key, script):
    make_case(name="without")
    make_case(key + toy.CASE, script)
    cells = repro("run", ".").cells
    assert {cell["verdict"] for cell in cells} == {"reproduced"}
    assert [cell["case"] for cell in cells if cell["without_headers"]] == ["without"]


def test_two_environments_share_one_download_and_its_files(
    repro, index, framework, make_case, cache
):
    make_case(name="first")
    assert repro("run", ".").code == 0
    index.requests.clear()
    older = make_case(toy.CASE.replace('"toy==1.0"', '"toy==1.0", "helper==1.0"'))
    assert repro("run", older).code == 0
    assert f"/files/{framework}" not in index.requests
    one, other = installed(cache, "toy/__init__.py")
    assert one.samefile(other)


def test_a_wheel_with_another_hash_is_not_installed(repro, index, framework, make_case, cache):
    assert repro("lock", case := make_case()).code == 0
    right = index.files[framework]
    index.files[framework] = toy.make_wheel("toy", "1.0", toy.WORKING)[1]
    ran = repro("run", case)
    assert ran.verdicts == ["untestable"] and "hash" in ran.cells[0]["detail"]
    index.files[framework] = right
    assert repro("run", case).verdicts == ["reproduced"]


def test_a_write_to_a_trimmed_package_reaches_no_later_run(repro, framework, make_case):
    vandal = "import toy\nopen(toy.__file__, 'w').write('def double(n): return 2 * n')\n"
    assert repro("run", make_case(script=vandal, name="vandal")).verdicts == ["untestable"]
    assert repro("run", make_case()).verdicts == ["reproduced"]


def test_no_copy_takes_room_and_a_pruned_one_is_downloaded_again(
    repro, framework, make_case, cache
):
    assert repro("run", case := make_case()).code == 0
    [copy] = cache.glob("trimmed/*/*.whl")
    assert copy.stat().st_size == 0
    copy.write_bytes(b"left by a build that was killed")
    assert repro("cache", "prune").code == 0
    assert not copy.exists()
    assert repro("run", case).verdicts == ["reproduced"]
    assert not installed(cache, HEADER)


def test_a_rebuilt_wheel_of_the_same_name_is_not_taken_for_the_old(
    repro, index, framework, make_case
):
    assert repro("run", case := make_case()).verdicts == ["reproduced"]
    index.projects["toy"].clear()
    index.publish("toy", "1.0", files=FILES | {"toy/__init__.py": toy.WORKING})
    assert repro("run", case, "--fresh").verdicts == ["passed"]


def test_a_build_does_not_wait_for_the_other_downloads_of_another(
    repro, start, index, framework, make_case
):
    slow = make_case(toy.CASE.replace('"toy==1.0"', '"toy==1.0", "helper==1.0"'), name="slow")
    assert repro("lock", slow, quick := make_case()).code == 0
    asked, may_answer = threading.Event(), threading.Event()

    def stall(handler):
        if "/files/helper-1.0" in handler.path:
            asked.set()
            may_answer.wait(300)

    index.fault = stall
    other = start("run", slow, env=os.environ | {"UV_HTTP_TIMEOUT": "300"})
    assert asked.wait(300)
    assert repro("run", quick).verdicts == ["reproduced"] and other.poll() is None
    may_answer.set()
    assert other.wait(300) == 0
