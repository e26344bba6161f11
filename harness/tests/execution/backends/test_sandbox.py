"""The sandbox's guards, tried on files and servers that these tests make."""

import io
import os
import re
import shutil
import socket
import subprocess
import tarfile

import pytest

import toy

pytestmark = pytest.mark.slow

SANDBOX = ("--backend=sandbox", "--requires=toy==1.0")
# What a stranger's code would try. It prints each thing that worked.
ATTEMPTS = """
import os, socket
def worked(name, attempt):
    try:
        attempt()
    except (OSError, KeyError):
        return []
    return [name]
done = worked("read", lambda: open({secret!r}).read())
done += worked("write", lambda: open({secret!r} + ".new", "w").close())
done += worked("cache", lambda: open({cache!r} + "/pythons/3.11/planted", "w").close())
done += worked("variable", lambda: os.environ["A_TOKEN"])
done += worked("network", lambda: socket.create_connection(("127.0.0.1", {port}), 5).close())
"""
REPORTS = "raise ValueError('worked: %s' % done)\n"


@pytest.fixture
def attempts(tmp_path_factory, cache, monkeypatch):
    (secret := tmp_path_factory.mktemp("home") / "secret").write_text("hidden")
    monkeypatch.setenv("A_TOKEN", "hidden")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield ATTEMPTS.format(secret=str(secret), cache=str(cache), port=server.getsockname()[1])
    (cache / "pythons" / "3.11" / "planted").unlink(missing_ok=True)


def test_a_script_reaches_nothing(repro, index, script, attempts):
    index.publish("toy", "1.0", f"def go():\n    exec({attempts + REPORTS!r}, {{}})")
    name = script("import toy\ntoy.go()")
    details = [
        repro("run", name, "--requires=toy==1.0", *flags).cells[0]["detail"].partition(";")[0]
        for flags in (["--backend=sandbox"], ["--backend=sandbox", "--allow-network"], [])
    ]
    assert details == [
        "ValueError: worked: []",
        "ValueError: worked: ['network']",
        "ValueError: worked: ['read', 'write', 'cache', 'network']",
    ]


def test_the_environment_is_read_only_and_still_gets_bytecode(repro, index, script, cache):
    index.publish("toy", "1.0", "def go():\n    open(__file__, 'a')")
    ran = repro("run", script("import toy\ntoy.go()"), *SANDBOX, "--repeat=2")
    assert re.search("Read-only file system|Permission denied", ran.cells[0]["detail"])
    assert list(cache.glob("envs/*/*/lib/*/site-packages/toy/__pycache__/*.pyc"))


def test_a_pth_file_runs_only_inside(repro, index, script, tmp_path):
    line = f"import os; os.path.isdir({str(tmp_path)!r}) and open({str(tmp_path / 'ran')!r}, 'w')\n"
    index.publish("toy", "1.0", files={"toy/__init__.py": toy.BROKEN, "start.pth": line})
    assert repro("run", script(), *SANDBOX, "--repeat=2").verdicts == ["reproduced"]
    assert not (tmp_path / "ran").exists()


def publish_source(index, folder, version, before=""):
    toy.write_checkout(folder, toy.BROKEN, version)
    (folder / "backend.py").write_text(before + (folder / "backend.py").read_text())
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, f"toy-{version}")
    index.add_file("toy", f"toy-{version}.tar.gz", data.getvalue())


def test_source_is_built_inside(
    repro, index, make_case, tmp_path, attempts, new_cache, monkeypatch
):
    publish_source(index, tmp_path / "source", "1.0", attempts + "assert not done, done\n")
    assert repro("lock", make_case(), "--backend=sandbox").code == 0
    lock = (tmp_path / "bug" / "locks" / "reported.txt").read_text()
    assert index.projects["toy"][0]["hashes"]["sha256"] in lock
    monkeypatch.setenv("REPRO_CACHE_DIR", str(new_cache()))
    assert repro("run", make_case(), "--backend=sandbox").verdicts == ["reproduced"]
    assert repro("verify", make_case(), "--backend=sandbox", "--source=source").code == 1


def test_a_release_with_two_archives_is_built(repro, index, script, tmp_path):
    publish_source(index, tmp_path / "toy-1.0", "1.0")
    zipped = shutil.make_archive(tmp_path / "toy-1.0", "zip", tmp_path, "toy-1.0")
    index.add_file("toy", "toy-1.0.zip", (tmp_path / zipped).read_bytes())
    assert repro("run", script(), *SANDBOX).verdicts == ["reproduced"]


def test_python_2_builds_inside_too(repro, index, make_case, tmp_path):
    setup = f"""if 1:
        import os, setuptools
        assert not os.path.exists({str(tmp_path)!r})
        setuptools.setup(name="helper", version="1", py_modules=["helper"])
    """
    (source := tmp_path / "helper-1").mkdir()
    (source / "setup.py").write_text(setup)
    (source / "helper.py").touch()
    archive = shutil.make_archive(source, "gztar", tmp_path, source.name)
    index.add_file("helper", "helper-1.tar.gz", (tmp_path / archive).read_bytes())
    index.publish(
        "toy", "1.0", f"import helper\n{toy.BROKEN}", tag="py2-none-any", requires=["helper"]
    )
    case = make_case(toy.CASE.replace("3.11", "2.7"))
    assert repro("lock", case, "--backend=sandbox").code == 0
    lock = (case / "locks" / "reported.txt").read_text()
    assert index.projects["helper"][0]["hashes"]["sha256"] in lock
    assert repro("run", case, "--backend=sandbox").verdicts == ["reproduced"]


def test_a_source_archive_writes_nothing_outside_its_folder(repro, index, script, tmp_path):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../" * 30 + f"{tmp_path}/escaped"))
    index.add_file("toy", "toy-1.0.tar.gz", data.getvalue())
    assert repro("run", script(), *SANDBOX).verdicts == ["untestable"]
    assert not (tmp_path / "escaped").exists()


def test_a_dependency_that_does_not_build_gives_way_to_a_wheel(repro, index, script, tmp_path):
    index.publish("toy", "0.9", toy.BROKEN)
    publish_source(index, tmp_path / "source", "1.0", "raise SystemExit('no compiler')\n")
    index.publish("app", "1.0", requires=["toy"])
    ran = repro("run", script(), "--backend=sandbox", "--requires=app==1.0")
    assert ran.cells[0]["packages"] == {"app": "1.0", "toy": "0.9"}
    assert "no compiler" in repro("run", script(), *SANDBOX).cells[0]["detail"]


def test_a_long_build_gives_way_to_a_wheel_and_not_to_older_source(repro, index, script, tmp_path):
    index.publish("toy", "0.8", toy.BROKEN)
    for version in ("0.9", "1.0"):
        publish_source(index, tmp_path / version, version)
    index.publish("toy", "1.0", tag="cp36-cp36m-manylinux1_x86_64")
    index.publish("app", "1.0", requires=["toy"], python="==3.11.*")
    for backend in ("local", "sandbox"):
        ran = repro("run", script(), f"--backend={backend}", "--requires=app==1.0")
        assert ran.cells[0]["packages"]["toy"] == "0.8"


@pytest.mark.parametrize(
    ("code", "seen"),
    [("while True: pass", "still running after 1 s"), ("x = b'x' * 10**9; input", "out of memory")],
)
def test_the_limits_hold(repro, index, make_case, monkeypatch, code, seen):
    monkeypatch.setenv("REPRO_MEMORY", "200MB")
    index.publish("toy", "1.0")
    case = make_case(script=f"import time\n{code}\ntime.sleep(5)")
    flags = ["--timeout=1"] if "while" in code else []
    assert seen in repro("run", case, "--backend=sandbox", *flags).cells[0]["detail"]


FILL = "for _ in range(130): file.write(b'x' * 10**6)\n"
SEGMENTS = """
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
for _ in range({count}):
    address = libc.shmat(libc.shmget(0, 20_000_000, 0o1600), None, 0)
    ctypes.memset(address, 1, 20_000_000)
    {then}
"""
DETACHED = SEGMENTS.format(count=20, then="libc.shmdt(ctypes.c_void_p(address))")
DROPPED = """
block = mmap.mmap(-1, 400_000_000)
for _ in range(100):
    block.write(b'x' * 4_000_000)
    block.madvise(mmap.MADV_DONTNEED)
"""
WITHOUT_MAIN_THREAD = """
def hold():
    time.sleep(0.3)
    held = b'x' * 400_000_000
    time.sleep(20)
if not os.fork():
    threading.Thread(target=hold).start()
    ctypes.CDLL(None).syscall(60, 0)  # exit, of this thread only
"""


@pytest.mark.parametrize(
    "code",
    [
        f"file = open('/tmp/a', 'wb')\n{FILL}file = open('/dev/shm/b', 'wb')\n{FILL}",
        f"file = open(ctypes.CDLL(None).memfd_create(b'a', 0), 'wb')\n{FILL}{FILL}",
        "os.kill(os.getppid(), 19)\nheld = b'x' * 400_000_000\n",
        f"file = open('/var/tmp/a', 'wb')\n{FILL}held = b'x' * 130_000_000\n",
        *(DETACHED, DROPPED, WITHOUT_MAIN_THREAD),
    ],
    ids=[
        *("temporary folders", "a file in no folder", "with the worker stopped", "/var/tmp"),
        *("detached segments", "dropped pages", "without a main thread"),
    ],
)
@pytest.mark.xdist_group("shared memory")  # that of the whole machine is part of the count
def test_all_that_a_script_holds_counts_as_memory(repro, index, make_case, monkeypatch, code):
    monkeypatch.setenv("REPRO_MEMORY", "200MB")
    index.publish("toy", "1.0")
    case = make_case(script=f"import ctypes, mmap, os, threading, time\n{code}time.sleep(20)")
    [cell] = repro("run", case, "--backend=sandbox").cells
    assert cell["verdict"] == "different" and "out of memory" in cell["detail"]


TOUCH = "for at in range(0, 120_000_000, 4096): block[at] = 1\n"
PASSES = toy.CASE.replace('"reproduced"', '"passed"')


@pytest.mark.parametrize(
    "code",
    [
        f"own = shared_memory.SharedMemory(None, True, 120_000_000)\nblock = own.buf\n{TOUCH}",
        f"block = mmap.mmap(-1, 120_000_000)\nos.fork()\n{TOUCH}",
        "file = ctypes.CDLL(None).memfd_create(b'a', 0)\nos.ftruncate(file, 120_000_000)\n"
        f"block = mmap.mmap(file, 0)\n{TOUCH}",
        SEGMENTS.format(count=6, then=""),
        "held = b'x' * 120_000_000\nos.fork()\n",
        "held = b'x' * 120_000_000\nos.fork()\nunused = mmap.mmap(-1, 10**9)\n",
    ],
    ids=["named", "mapped twice", "a file in no folder", "segments", "forked", "never filled"],
)
@pytest.mark.xdist_group("shared memory")  # that of the whole machine is part of the count
def test_memory_counts_once(repro, index, make_case, monkeypatch, code):
    monkeypatch.setenv("REPRO_MEMORY", "200MB")
    index.publish("toy", "1.0")
    start = "import ctypes, mmap, os, time\nfrom multiprocessing import shared_memory\n"
    case = make_case(PASSES, f"{start}{code}time.sleep(1.5)")
    [cell] = repro("run", case, "--backend=sandbox").cells
    assert cell["verdict"] == "passed", cell["detail"]


def test_the_usual_places_of_a_system_are_there(repro, index, make_case):
    index.publish("toy", "1.0")
    usual = ("protocols", "services", "mime.types", "localtime", "os-release")
    paths = [path for name in usual if os.path.exists(path := f"/etc/{name}")]
    script = f"""
        import tempfile
        tempfile.TemporaryFile(dir="/var/tmp")
        for path in {paths}:
            open(path)
    """
    [cell] = repro("run", make_case(PASSES, script), "--backend=sandbox").cells
    assert cell["verdict"] == "passed", cell["detail"]


def test_processes_are_limited_and_nothing_of_the_kernel_is_writable(repro, index, make_case):
    index.publish("toy", "1.0")
    script = """
        import os, threading
        for path in ("/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/"):
            assert not os.access(path, os.W_OK), path
        threading.stack_size(64 * 1024)
        done = threading.Event()
        try:
            for _ in range(2500):
                threading.Thread(target=done.wait, daemon=True).start()
        except RuntimeError:
            assert threading.active_count() > 1000
        else:
            raise AssertionError("no cap on processes")
    """
    case = make_case(PASSES, script)
    [cell] = repro("run", case, "--backend=sandbox").cells
    assert cell["verdict"] == "passed", cell["detail"]


def test_the_shell_is_inside_too(repro, start, index, make_case, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    shell = start("shell", make_case(), "--backend=sandbox", stdin=subprocess.PIPE)
    out, err = shell.communicate(f"python repro.py; ls {tmp_path}/bug; id -un\n")
    assert out == "nobody\n" and "cannot double" in err
