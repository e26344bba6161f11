import contextlib
import json
import os
import platform
import pty
import re
import shutil
import signal
import ssl
import subprocess
import sys
import time
import uuid
import warnings
from pathlib import Path

import certifi
import docker
import filelock
import pytest

import bugrepro
import toy

# Read now: the `cache` fixture drops every REPRO_ variable.
IMAGE = os.environ.get("REPRO_TEST_IMAGE", "debian:bookworm-slim")
pytestmark = [pytest.mark.slow, pytest.mark.docker, pytest.mark.xdist_group("docker")]

SLEEPS = "import time\ntime.sleep(600)\n"
PASSES = toy.CASE.replace('"reproduced"', '"passed"')


class DockerEngine:
    def __init__(self, client, volume):
        self.client, self.volume = client, volume

    def containers(self):
        return self.client.api.containers(all=True, filters={"volume": self.volume})

    def cells(self):
        return [c for c in self.containers() if "_repro_main" in c["Command"]]

    def sh(self, command):
        mounts = [f"{self.volume}:/repro:ro"]
        words = ["sh", "-c", command]
        return self.client.containers.run(
            IMAGE, words, volumes=mounts, network_mode="none", remove=True
        ).decode()


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    try:
        client = docker.from_env(version="auto", timeout=600)
    except docker.errors.DockerException as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no Docker engine: {error}")
    # A volume takes long to fill, so parallel workers are better off with --dist loadgroup.
    found = DockerEngine(client, f"bugrepro-test-{uuid.uuid4().hex[:8]}")
    yield found
    for container in found.containers():
        client.api.remove_container(container["Id"], force=True)
    with contextlib.suppress(docker.errors.NotFound):
        client.api.remove_volume(found.volume)


@pytest.fixture
def in_docker(engine, cache, monkeypatch):
    monkeypatch.setenv("REPRO_BACKEND", "docker")
    monkeypatch.setenv("REPRO_BASE_IMAGE", IMAGE)
    monkeypatch.setenv("REPRO_DOCKER_VOLUME", engine.volume)
    yield engine
    assert engine.containers() == []


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def pins(**expected):
    return "".join(
        f'[pins.{name}]\npython = "3.11"\nrequires = ["toy=={version}"]\nexpect = "{verdict}"\n'
        for name, (version, verdict) in expected.items()
    )


def test_no_engine_is_one_line(repro, make_case, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    ran = repro("run", make_case(), "--backend", "docker")
    [line] = ran.err.splitlines()
    assert ran.code == 125 and "no Docker engine" in line and "DOCKER_HOST" in line


def test_kill_while_the_volume_is_filled_leaves_no_container(in_docker, start, cache, make_case):
    with filelock.FileLock(cache / "toolbox.lock"):
        child = start("run", make_case())
        wait_for(lambda: [c for c in in_docker.containers() if c["State"] == "running"])
        child.kill()
        wait_for(lambda: not in_docker.containers())


def test_verdicts_are_those_of_the_local_backend(in_docker, repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "1.1", toy.WORKING)
    index.publish("toy", "1.2", "import ctypes\ndef double(n):\n    ctypes.string_at(0)\n")
    index.publish("toy", "1.3", "import time\ndef double(n):\n    time.sleep(600)\n")
    index.publish("toy", "1.4", toy.UNIMPORTABLE)
    symptoms = '[[symptoms]]\nsignal = "SIGSEGV"\nat = "double"\n[[symptoms]]\nhangs = 1\n'
    more = pins(
        fixed=("1.1", "passed"),
        crash=("1.2", "reproduced"),
        hang=("1.3", "reproduced"),
        rotten=("1.4", "passed"),
    )
    case = make_case(toy.CASE + symptoms + more)
    there, here = repro("run", case), repro("run", case, "--backend", "local")

    def seen(ran):
        return {cell["pin"]: (cell["verdict"], cell["detail"]) for cell in ran.cells}

    assert seen(there) == seen(here)
    assert sorted(there.verdicts) == ["passed", *["reproduced"] * 3, "untestable"]
    assert {cell["backend"] for cell in there.cells} == {"docker"}
    stored = repro("cache", "info").results["cache"]
    assert stored["place"] == "/repro/cache"
    assert {"toy": "1.3"} in [each["packages"] for each in stored["environments"]]


def test_the_volume_keeps_to_the_budget(in_docker, repro, index, make_case, monkeypatch):
    index.publish("toy", "1.0", toy.BROKEN)
    monkeypatch.setenv("REPRO_CACHE_BUDGET", "1MB")
    assert repro("run", make_case()).verdicts == ["reproduced"]
    assert repro("cache", "info").results["cache"]["environments"] == []


def test_bisect_and_shapes(in_docker, repro, index, make_case):
    index.publish("toy", "0.9", toy.WORKING)
    index.publish("toy", "1.0", toy.BROKEN)
    inputs = """
        from hypothesis import strategies as st
        strategy = st.fixed_dictionaries({"n": st.integers(2, 9)})
    """
    case = make_case(inputs=inputs)
    found = repro("bisect", case, "--package", "toy").results["boundaries"][0]
    assert (found["kind"], found["before"], found["after"]) == ("introduced", "0.9", "1.0")
    ran = repro("shapes", case, "--examples", 4)
    assert (ran.code, ran.results["inputs"][0]["call"]) == (0, "main(n=2)")


@pytest.mark.parametrize("kind", ["wheel", "source", "patch"])
def test_verify(in_docker, repro, index, make_case, tmp_path, kind):
    index.publish("toy", "1.0", toy.BROKEN)
    if kind == "wheel":
        name, data = toy.make_wheel("toy", "1.1", toy.WORKING)
        (path := tmp_path / name).write_bytes(data)
    elif kind == "source":
        path = toy.write_checkout(tmp_path / "checkout", toy.WORKING)
    else:
        head, old = toy.BROKEN.splitlines()
        (path := tmp_path / "fix.patch").write_text(
            "--- a/toy/__init__.py\n+++ b/toy/__init__.py\n"
            f"@@ -1,2 +1,2 @@\n {head}\n-{old}\n+    return 2 * n\n"
        )
    case = make_case(script="import toy\nassert toy.double(3) == 6\n")
    ran = repro("verify", case, f"--{kind}", path)
    assert (ran.code, ran.verdicts) == (0, ["reproduced", "passed"]), ran.out


def test_shell_takes_a_pipe_or_a_terminal(in_docker, start, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    child = start("shell", make_case(), stdin=subprocess.PIPE)
    out, err = child.communicate("touch new && id -u; python repro.py; exit 7\n")
    assert (child.returncode, out) == (7, "65534\n") and "cannot double 3" in err

    ours, theirs = pty.openpty()
    child = start("shell", make_case(), stdin=theirs, stdout=theirs)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        shown = b""
        while b"(reported) $" not in shown:
            shown += terminal.read(4096)
        terminal.write(b"python repro.py\n")
        while b"cannot double 3" not in shown:
            shown += terminal.read(4096)
        child.send_signal(signal.SIGHUP)
        child.wait()


def test_python_2_with_find_links(in_docker, repro, make_case, tmp_path):
    name, data = toy.make_wheel("toy", "1.0", toy.BROKEN, tag="py2-none-any")
    (links := tmp_path / "links").mkdir()
    (links / name).write_bytes(data)
    ran = repro("run", make_case(toy.CASE.replace("3.11", "2.7")), "--find-links", links)
    assert ran.verdicts == ["reproduced"] and ran.cells[0]["python"].startswith("2.7.")


def test_the_script_is_sealed_in(in_docker, repro, index, make_case, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    (private := tmp_path / "private.txt").write_text("the maintainer's")
    script = f"""
        import os, socket, threading, toy

        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        assert os.getuid() != 0 and os.getgid() != 0
        assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == 0
        assert not os.path.exists({str(private)!r})
        assert socket.socket().connect_ex(("127.0.0.1", {index.url.split(":")[2][:-8]})) != 0
        assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
        for path in (toy.__file__, "/etc"):
            assert os.statvfs(path).f_flag & os.ST_RDONLY, path
        with open("scratch.txt", "w") as file:
            file.write("may be written")

        threading.stack_size(64 * 1024)
        done = threading.Event()
        try:
            for _ in range(3000):
                threading.Thread(target=done.wait, daemon=True).start()
        except RuntimeError:
            assert threading.active_count() > 1000
        else:
            raise AssertionError("no cap on processes")
    """
    ran = repro("run", make_case(PASSES, script))
    assert ran.verdicts == ["passed"], ran.cells[0]["traceback"]


def test_a_build_a_probe_and_inputs_are_sealed_in_too(in_docker, repro, index, make_case, tmp_path):
    index.publish("private", "1.0")
    assert repro("run", make_case(PASSES.replace("toy", "private"), "import private")).code == 0
    sealed = f"""if 1:
        import glob, os, socket
        assert os.getuid() != 0 and os.statvfs("/repro").f_flag & os.ST_RDONLY
        assert socket.socket().connect_ex(("127.0.0.1", {index.url.split(":")[2][:-8]})) != 0
        assert not glob.glob("/repro/cache/*") + glob.glob("/repro/cache/envs/*")
        assert not glob.glob("/repro/cache/downloads/*") + glob.glob("/repro/cache/index/*")
    \n"""
    source = toy.write_checkout(tmp_path / "toy-1.0", sealed + toy.BROKEN, "1.0")
    (source / "backend.py").write_text(sealed + (source / "backend.py").read_text())
    archive = shutil.make_archive(source, "gztar", tmp_path, source.name)
    index.add_file("toy", "toy-1.0.tar.gz", Path(archive).read_bytes())
    inputs = "from hypothesis import strategies as st\nstrategy = st.just({'n': 1})\n"
    ran = repro("run", make_case(inputs=sealed + inputs))
    assert (ran.code, ran.verdicts) == (0, ["reproduced"]), ran.out
    assert ran.results["batches"][0]["counts"] == {"reproduced": 1}


def test_docker_in_the_place_of_the_sandbox_is_said(
    in_docker, repro, index, make_case, monkeypatch
):
    monkeypatch.delenv("REPRO_BACKEND")
    monkeypatch.setattr("bugrepro.execution.backends.bubblewrap._refusal", lambda _: "forbidden")
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("run", make_case("isolated = true\n" + toy.CASE))
    assert (ran.verdicts, ran.cells[0]["backend"]) == (["reproduced"], "docker")
    assert any("Docker" in note and "forbidden" in note for note in ran.results["notes"])


def test_out_of_memory_is_said(in_docker, repro, index, make_case, monkeypatch):
    index.publish("toy", "1.0", toy.BROKEN)
    monkeypatch.setenv("REPRO_MEMORY", "100MB")
    toml = toy.CASE + '[[symptoms]]\nsignal = "SIGKILL"\n'
    [cell] = repro("run", make_case(toml, "b'x' * 400_000_000")).cells
    assert cell["verdict"] == "different" and "out of memory" in cell["detail"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_container(in_docker, start, index, make_case, number):
    index.publish("toy", "1.0", toy.BROKEN)
    child = start("run", make_case(script=SLEEPS))

    def sleeping():
        for cell in in_docker.cells():
            with contextlib.suppress(docker.errors.APIError):
                if len(in_docker.client.api.top(cell["Id"])["Processes"]) == 3:
                    return True
        return False

    wait_for(sleeping)
    child.send_signal(number)
    assert child.wait() == (130 if number == signal.SIGINT else -number)
    if number == signal.SIGKILL:
        wait_for(lambda: not in_docker.containers())


def test_credentials_work_and_are_kept_nowhere(in_docker, start, index, make_case, cache):
    secret = uuid.uuid4().hex
    index.password = f"someone:{secret}"
    index.publish("toy", "1.0", toy.BROKEN + "# not yet in the volume\n")
    configurations = []

    def look(_request):
        for each in in_docker.containers():
            with contextlib.suppress(docker.errors.NotFound):
                configurations.append(in_docker.client.api.inspect_container(each["Id"]))

    index.fault = look
    script = "import os, toy\nprint(os.environ)\ntoy.double(1)\n"
    address = index.url.replace("://", f"://{index.password}@")
    child = start("run", make_case(script=script), "--index-url", address, "--json", "-")
    out, err = child.communicate()
    assert json.loads(out)["cells"][0]["verdict"] == "reproduced"
    assert configurations and secret not in json.dumps(configurations) + out + err
    files = [path for path in cache.rglob("*") if path.is_file()]
    assert any(path.suffix == ".log" for path in files)
    assert not [path for path in files if secret.encode() in path.read_bytes()]
    search = f"grep -rlF --exclude-dir=pythons --exclude-dir=lib {secret} /repro/cache; echo end"
    assert in_docker.sh(search) == "end\n"


def test_a_profile_asks_for_an_image(in_docker, repro, index, make_case, monkeypatch, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    (profiles := tmp_path / "profiles").mkdir()
    (profiles / "toy.toml").write_text(
        'name = "toy"\n[[repairs]]\nname = "old"\nreason = "it needs an old system"\n'
        'releases = "<2"\nglibc = "<2.0"\nimage = "old-system:1"\n'
    )
    monkeypatch.setenv("REPRO_PROFILES", str(profiles))
    case = make_case(script="import os, toy\nassert os.environ['SYSTEM'] == 'old'\ntoy.double(1)")
    [cell] = repro("run", case, "--backend", "local").cells
    assert cell["verdict"] == "untestable" and "--backend docker" in cell["detail"]

    draft = in_docker.client.containers.create(IMAGE, "true")
    own = draft.commit(changes="ENV SYSTEM=old")
    draft.remove()
    try:
        assert repro("run", case).verdicts == ["different"]
        assert repro("run", case, "--base-image", f"old-system:1={own.id}").code == 0
    finally:
        own.remove()


def test_an_exported_dockerfile_shows_the_bug(engine, repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    text = "$(exit 1) `x` 'a' \"b\"\nRUN false"
    toml = toy.CASE.replace('"double fails"', json.dumps(text))
    toml += f"variables = {{ WORDS = {json.dumps(text)} }}\n"
    script = f"import os, toy\nassert os.environ['WORDS'] == {text!r}\ntoy.double(3)\n"
    assert repro("export", make_case(toml, script), "out", "--base-image", IMAGE).code == 0
    shutil.copy(ssl.get_default_verify_paths().cafile or certifi.where(), Path("out/ca.pem"))
    try:
        image, log = engine.client.images.build(path="out", network_mode="host", forcerm=True)
    except docker.errors.BuildError as error:
        pytest.fail("".join(str(line.get("stream", line)) for line in error.build_log))
    try:
        with pytest.raises(docker.errors.ContainerError, match="ValueError: cannot double 3"):
            engine.client.containers.run(image.id, network_mode="none", remove=True)
    finally:
        steps = "".join(line.get("stream", "") for line in log)
        for stage in (image.id, re.search(r"(\w+)\nStep \S+ : FROM \S+\n", steps)[1]):
            engine.client.api.remove_image(stage, force=True)


def test_docker_takes_the_sandboxs_place_with_a_warning(in_docker, index, make_case, monkeypatch):
    monkeypatch.delenv("REPRO_BACKEND")
    index.publish("toy", "1.0", toy.BROKEN)
    script = f"open('/var/tmp/file', 'w')\n{toy.SCRIPT}"
    case = make_case("isolated = true\n" + toy.CASE, script, name="cases/bug")
    Path("conftest.py").write_text("import platform\nplatform.system = lambda: 'Darwin'\n")
    command = [sys.executable, "-m", "pytest", "-p", "bugrepro.pytest_plugin", "cases"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 passed" in said and re.search("RuntimeWarning: .*Docker", said)
    assert "--backend docker" in said.partition("bugrepro notes")[2]

    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.warns(RuntimeWarning, match="Docker"):
        assert bugrepro.run(case).cells[0].backend == "docker"
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning):
        bugrepro.run(case)


def test_releases_are_searched_in_forks(in_docker, repro, index, script):
    for minor in range(8):
        index.publish("toy", f"1.{minor}", toy.BROKEN if 1 <= minor <= 3 else toy.WORKING)
    ran = repro("bisect", script(), "--package=toy", "--bad=1.1")
    assert ran.boundaries == [("introduced", "1.0", "1.1"), ("fixed", "1.3", "1.4")]
    assert len(ran.cells) == 8 and any(cell["forked"] for cell in ran.cells)
