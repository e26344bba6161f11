import importlib.metadata
import json
import os
import signal
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import hypothesis
import platformdirs
import pytest

import toy
from bugrepro.cli import main

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@dataclass
class Ran:
    code: int
    out: str
    err: str
    results: dict | None

    @property
    def cells(self):
        return self.results["cells"]

    @property
    def boundaries(self):
        assert self.code == 0, self.err
        return [(b["kind"], b["before"], b["after"]) for b in self.results["boundaries"]]

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.cells]


@pytest.fixture
def index(monkeypatch):
    server = toy.ToyIndex()
    monkeypatch.setenv("REPRO_INDEX_URL", server.url)
    yield server
    server.close()


@pytest.fixture
def with_pytest(index):
    """Puts the pytest that is installed here on the index, with all that it needs."""
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        own = importlib.metadata.distribution(name)
        files = {str(path): path.read_binary() for path in own.files if path.suffix == ".py"}
        index.publish(name, own.version, files=files, requires=own.requires or ())


@pytest.fixture
def other_index():
    server = toy.ToyIndex()
    yield server
    server.close()


@pytest.fixture
def profiles(cache, tmp_path, monkeypatch):
    """Writes the user's own profiles, each given by its name."""
    (folder := tmp_path / "profiles").mkdir()
    monkeypatch.setenv("REPRO_PROFILES", str(folder))

    def write(**texts):
        for name, text in texts.items():
            (folder / f"{name}.toml").write_text(f'name = "{name}"\n{textwrap.dedent(text)}')

    return write


@pytest.fixture
def script(tmp_path):
    def write(text=toy.SCRIPT, name="bug.py"):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return name

    return write


@pytest.fixture
def new_cache(tmp_path_factory):
    """Makes empty caches. Only the interpreters, from conda-forge, are kept between tests."""
    pythons = platformdirs.user_cache_path("bugrepro-tests", ensure_exists=True)

    def make():
        folder = tmp_path_factory.mktemp("cache")
        (folder / "pythons").symlink_to(pythons)
        return folder

    return make


@pytest.fixture
def cache(new_cache, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("REPRO_")]:
        if name != "REPRO_INDEX_URL":
            monkeypatch.delenv(name)
    monkeypatch.setenv("REPRO_CACHE_DIR", str(folder := new_cache()))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def repro(cache, index, capfd):
    """Runs the command in this process, in an empty folder, against the toy index."""

    def run(*arguments):
        words = [str(argument) for argument in arguments]
        results = cache.with_suffix(".json")
        results.unlink(missing_ok=True)
        if words[0] not in ("lock", "shell", "export") and not any(
            w.startswith("--json") for w in words
        ):
            words += ["--json", str(results)]
        try:
            code = main(words)
        except SystemExit as refusal:
            code = refusal.code
        out, err = capfd.readouterr()
        assert "Traceback (most recent call last)" not in err or "-" in words, err
        assert "internal error" not in err, err
        return Ran(code, out, err, json.loads(results.read_text()) if results.exists() else None)

    return run


@pytest.fixture
def start(cache, index):
    """Starts the command as a process, for tests that signal it or pipe into it."""
    children = []

    def spawn(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [sys.executable, "-m", "bugrepro", *map(str, arguments)]
        # Whatever started the tests may have left these signals ignored.
        before = {n: signal.signal(n, lambda *_: None) for n in (signal.SIGINT, signal.SIGHUP)}
        children.append(subprocess.Popen(command, **pipes))
        for each in before.items():
            signal.signal(*each)
        return children[-1]

    yield spawn
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def make_case(tmp_path):
    """Writes a case directory. Other files are given by stem: fixed="...", inputs="..."."""

    def make(toml=toy.CASE, script=toy.SCRIPT, *, name="bug", **others):
        folder = tmp_path / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "case.toml").write_text(textwrap.dedent(toml))
        for stem, text in {"repro": script, **others}.items():
            (folder / f"{stem}.py").write_text(textwrap.dedent(text))
        return folder

    return make


@pytest.fixture
def wheel(tmp_path):
    def make(code, name="toy", version="1.1", **more):
        filename, data = toy.make_wheel(name, version, code, **more)
        (tmp_path / filename).write_bytes(data)
        return tmp_path / filename

    return make


@pytest.fixture
def verify(repro):
    def run(*arguments):
        ran = repro("verify", *([] if "--bisect" in arguments else ["--examples=10"]), *arguments)
        checks = (ran.results or {}).get("checks", [])
        ran.unchecked = [check["name"] for check in checks if not check["checked"]]
        ran.unmet = {c["name"]: c["detail"] for c in checks if c["checked"] and not c["holds"]}
        assert ("The fix holds." in ran.out or "input is fixed, but" in ran.out) == (ran.code == 0)
        return ran

    return run
