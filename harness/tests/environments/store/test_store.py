"""Faults of the index, the disk and the harness. None may change a verdict or outlast itself."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading

import msgspec
import psutil
import pytest

import toy
from bugrepro.environments.store.messages import Reply, reply_of
from bugrepro.environments.store.store import _SharedFileModified
from bugrepro.support import errors
from watching import alive, until

pytestmark = pytest.mark.slow

WHEEL = "toy-1.0-py3-none-any.whl"
VANDAL = f"import toy\nwith open(toy.__file__, 'a') as file:\n    file.write({toy.WORKING!r})\n"
BESIDE = toy.CASE.replace('"toy==1.0"', '"toy==1.0", "extra==1.0"')


@pytest.fixture
def case(index, make_case, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("extra", "1.0")
    return make_case()


def stall(handler):
    handler.rfile.read(1)  # returns when the client hangs up


def login_page(handler):
    handler.answer(200, b"<html><a href='/login'>Sign in</a></html>", "text/html")


def half(handler):
    data = handler.server.index.files[WHEEL]
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(data)))
    handler.end_headers()
    if handler.command == "GET":
        handler.wfile.write(data[: len(data) // 2])


def impostor(handler):
    handler.answer(200, toy.make_wheel("toy", "1.0", toy.WORKING)[1])


def status(code):
    return lambda handler: handler.answer(code)


def on(prefix, fault):
    return lambda handler: handler.path.startswith(prefix) and (fault(handler) or True)


@pytest.mark.parametrize("stage", ["listing", "resolving", "installing"])
def test_a_faulty_index_gives_no_answer_and_is_forgotten(
    repro, index, case, cache, monkeypatch, stage
):
    everywhere = {"401": status(401), "429": status(429), "500": status(500), "login": login_page}
    faults = {name: on("/", fault) for name, fault in {**everywhere, "stall": stall}.items()}
    if stage != "listing":
        faults |= {f.__name__: on("/files", f) for f in (half, impostor)}
        faults |= {"gone": on("/files", status(404)), "refused": on("/files", status(403))}
    if stage == "installing":
        assert repro("lock", case).code == 0
    if stage == "resolving":
        # The harness reads its list of releases, so the faults that follow reach uv.
        index.fault = on("/files", status(500))
        repro("lock", case)
    seen = {}
    for name, index.fault in faults.items():
        shutil.rmtree(cache / "downloads", ignore_errors=True)
        monkeypatch.setenv("UV_HTTP_TIMEOUT", "1" if name == "stall" else "30")
        ran = repro("run", case)
        seen[name] = (ran.code, *ran.verdicts, ran.cells[0]["transient"])
    assert seen == dict.fromkeys(faults, (125, "untestable", True))
    index.fault = None
    monkeypatch.delenv("UV_HTTP_TIMEOUT")
    assert repro("run", case).verdicts == ["reproduced"]


def test_an_index_with_no_upload_times_serves_locks_but_no_dates(
    repro, index, case, make_case, new_cache, monkeypatch
):
    assert repro("lock", case).code == 0
    make_case(BESIDE, name="unlocked")
    index.upload_times = False
    monkeypatch.setenv("REPRO_CACHE_DIR", str(new_cache()))
    ran = repro("run", ".")
    assert ran.verdicts == ["reproduced", "untestable"], ran.out
    assert "no upload times" in ran.cells[1]["detail"]


def test_a_password_is_used_and_never_shown(repro, index, case):
    index.password = "me:hunter2"
    address = index.url.replace("//", "//me:hunter2@")
    index.fault = on("/files", status(500))
    failed = repro("run", case, "--index-url", address)
    index.fault = None
    ran = repro("run", case, "--index-url", address)
    assert (failed.code, ran.code) == (125, 0)
    assert "hunter2" not in repr([failed, ran])


@pytest.mark.parametrize("stage", ["download", "install"])
def test_a_build_that_was_killed_is_done_again(repro, start, index, case, cache, stage):
    assert repro("lock", case).code == 0
    shutil.rmtree(cache / "downloads")
    reached, killed = threading.Event(), threading.Event()

    def hold(handler):
        if stage == "download":
            half(handler)
        reached.set()
        killed.wait(120)
        return stage == "download"

    index.fault = lambda h: h.path.startswith("/files") and h.command == "GET" and hold(h)
    harness = start("run", case)
    until(reached.is_set)
    [uv] = psutil.Process(harness.pid).children()
    harness.kill()
    harness.wait()
    index.fault = None
    killed.set()
    if stage == "install":
        # The orphaned uv goes on to fill the folder, which nobody then publishes.
        until(lambda: not alive(uv.pid))
    [abandoned] = cache.glob("envs/*/*/")
    assert repro("run", case).verdicts == ["reproduced"]
    assert not abandoned.exists()


def test_an_interrupted_download_leaves_no_process_and_no_draft(start, index, case, cache):
    reached = threading.Event()
    assert start("lock", case).wait() == 0
    shutil.rmtree(cache / "downloads")
    index.fault = on("/files", lambda handler: reached.set() or stall(handler))
    harness = start("run", case)
    until(reached.is_set)
    [uv] = psutil.Process(harness.pid).children()
    harness.terminate()
    assert harness.wait() == 130
    assert not alive(uv.pid) and not list(cache.glob("envs/*/*"))


def test_two_harnesses_build_an_environment_once(start, case, cache):
    both = [start("run", case) for _ in range(2)]
    said = "".join(harness.communicate()[1] for harness in both)
    assert [harness.returncode for harness in both] == [0, 0]
    assert said.count("installing") == 1


def test_a_script_that_writes_to_its_environment_changes_no_verdict(repro, case, make_case):
    make_case(BESIDE, name="beside")
    assert repro("run", ".").code == 0
    make_case(script=VANDAL, name="a-vandal")
    ran = repro("run", ".", "--jobs", "1")
    assert ran.verdicts == ["untestable", "reproduced", "reproduced"]
    assert "toy/__init__.py" in ran.cells[0]["detail"]


def test_a_cache_beside_the_bytecode_is_a_write_too(repro, case, make_case):
    keeps = "import os, toy\nopen(os.path.dirname(toy.__cached__) + '/toy.cache', 'w')"
    ran = repro("run", make_case(script=keeps, name="keeps"))
    assert ran.verdicts == ["untestable"] and "__pycache__/toy.cache" in ran.cells[0]["detail"]


@pytest.mark.slow
def test_a_write_to_the_shared_python_changes_no_verdict(repro, case, make_case, cache):
    (cache / "pythons").unlink()  # other tests use those
    cure = "import toy; toy.double = lambda n: 2 * n"
    vandal = (
        f"import os\nopen(os.path.dirname(os.__file__) + '/sitecustomize.py', 'w').write({cure!r})"
    )
    beside = make_case(BESIDE, name="beside")
    assert repro("run", beside).verdicts == ["reproduced"]
    ran = repro("run", make_case(script=vandal, name="vandal"))
    assert ran.verdicts == ["untestable"] and "sitecustomize.py" in ran.cells[0]["detail"]
    assert repro("run", case, beside).verdicts == ["reproduced", "reproduced"]


def test_a_write_reaches_no_other_package_that_has_an_equal_file(repro, index, script):
    code = toy.BROKEN + "#" * 5000 + "\n"  # uv does not share small files
    for name in ("toy", "twin"):
        index.publish(name, "1.0", code)
    honest = script("import twin\ntwin.double(3)"), "--requires=twin==1.0"
    assert repro("run", *honest).verdicts == ["reproduced"]
    assert repro("run", script(VANDAL, "vandal.py"), "--requires=toy==1.0").code == 125
    assert repro("run", *honest).verdicts == ["reproduced"]


@pytest.mark.parametrize("killed", [True, False], ids=["after kill -9", "while it still runs"])
def test_a_write_that_nobody_has_seen_yet_reaches_no_new_environment(
    repro, start, make_case, case, tmp_path, killed
):
    note = tmp_path / "written"
    script = f"{VANDAL}import time\nopen({str(note)!r}, 'w')\ntime.sleep(300)"
    harness = start("run", make_case(script=script, name="vandal"))
    until(note.exists)
    if killed:
        harness.kill()
        harness.wait()
    assert repro("run", make_case(BESIDE, name="beside")).verdicts == ["reproduced"]
    assert repro("run", case).verdicts == ["reproduced"]


def test_a_full_disk_gives_no_answer_and_leaves_no_harm(index, make_case, cache, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=8m tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", *mount.split()]).returncode:
        pytest.skip("a small disk needs a mount namespace, which this system does not allow")
    digests = (hashlib.sha256(bytes([n % 256, n // 256])).hexdigest() for n in range(3000))
    files = {"toy/__init__.py": toy.BROKEN, "toy/late.py": f"DATA = {list(digests)}"}
    index.publish("toy", "1.0", files=files)
    script = f"""\
        import os
        # Fills the disk but for two blocks, which take only the start of the bytecode.
        if os.environ["FILL"]:
            room = os.statvfs(".")
            with open("filler", "wb") as file:
                file.write(bytes((room.f_bavail - 2) * room.f_frsize))
        if os.environ["FILL"] == "all":
            open("rest", "wb", 0).write(bytes(10**5))
        elif os.path.exists({str(disk / "go")!r}):
            import toy.late
            if os.environ["FILL"]:
                os.remove("filler")
        import toy
        toy.double(3)
        """
    case = make_case(script=script)
    steps = f"""
        {mount} && cd {disk} && mkdir cache && ln -s {cache}/pythons cache/ || exit
        export REPRO_CACHE_DIR={disk}/cache TMPDIR={disk}
        run() {{ {sys.executable} -m bugrepro run {case} --env FILL=$2 --json {tmp_path}/$1.json; }}
        head -c 8192k /dev/zero > filler; run building; rm filler
        run running all
        touch go; run compiling most
        run after
        """
    done = subprocess.run(["unshare", "-rm", "sh", "-c", steps], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    cells = [
        json.loads((tmp_path / f"{name}.json").read_text())["cells"][0]
        for name in ("building", "running", "compiling", "after")
    ]
    assert [(cell["verdict"], cell["transient"]) for cell in cells] == [
        *[("untestable", True)] * 2,
        *[("reproduced", False)] * 2,
    ]


def test_a_cache_that_is_no_folder_gives_no_answer(repro, case, monkeypatch):
    monkeypatch.setenv("REPRO_CACHE_DIR", os.fspath(case / "repro.py"))
    ran = repro("run", case)
    assert ran.code == 125 and "the cache cannot be used" in ran.out


def test_a_changed_download_that_cannot_be_removed_is_not_used(repro, case, make_case, cache):
    jam = cache / "downloads" / ".lock"
    script = f"{VANDAL}import os\nos.remove({str(jam)!r})\nos.mkdir({str(jam)!r})"
    assert repro("run", make_case(script=script, name="vandal")).code == 125
    ran = repro("run", case)
    assert ran.code == 125 and "downloads could not be removed" in ran.out
    jam.rmdir()
    assert repro("run", case).verdicts == ["reproduced"]


def test_a_private_error_leaves_a_container_as_its_shared_class():
    def fail():
        raise _SharedFileModified("changed")

    with pytest.raises(errors.TransientError, match="changed"):
        reply_of(fail).unpacked(object)


def test_a_conflict_leaves_a_container_with_its_counts_of_files():
    def fail():
        conflict = errors.Unresolvable("no solution")
        conflict.file_counts = {"toy": 2}
        raise conflict

    reply = msgspec.json.decode(msgspec.json.encode(reply_of(fail)), type=Reply)
    with pytest.raises(errors.Unresolvable, match=r"^no solution$") as caught:
        reply.unpacked(object)
    assert caught.value.file_counts == {"toy": 2}
