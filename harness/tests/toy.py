"""A toy framework: real wheels with upload dates, on an index served on loopback."""

import base64
import datetime
import hashlib
import io
import json
import os
import subprocess
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# From here until July 2024, the planner's choice is Python 3.11.
FIRST_DAY = datetime.date(2023, 8, 1)

BROKEN = "def double(n):\n    raise ValueError('cannot double %d' % n)\n"
WORKING = "def double(n):\n    return 2 * n\n"
OTHER_FAILURE = "def double(n):\n    raise KeyError(n)\n"
UNIMPORTABLE = "raise ImportError('libtoy.so is missing')\n"
SCRIPT = """\
import toy


def main(n=3):
    assert toy.double(n) == 2 * n, "wrong number"


if __name__ == "__main__":
    main()
"""
SYMPTOM = 'raises = "ValueError"\ncontains = "cannot double"'
CASE = """\
format = 1
title = "double fails"

[[symptoms]]
raises = "ValueError"
contains = "cannot double"

[pins.reported]
python = "3.11"
requires = ["toy==1.0"]
expect = "reproduced"
"""


def make_wheel(name, version, code="", *, files=None, requires=(), python=None, tag="py3-none-any"):
    """The wheel's file name and bytes. `code` is the package's __init__.py."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    metadata += [f"Requires-Python: {python}"] if python else []
    contents = {
        **(files or {f"{module}/__init__.py": textwrap.dedent(code)}),
        f"{info}/METADATA": "\n".join(metadata) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in contents.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{module}-{version}-{tag}.whl", data.getvalue()


class ToyIndex:
    def __init__(self, tls=None):
        self.projects = {}
        self.files = {}
        self.requests = []
        self.upload_times = True
        self.password = None  # "user:secret" makes it ask for one
        self.fault = None  # takes the request's handler, and returns True if it has answered
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self._server.handle_error = lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/simple/"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, name, version, code="", *, date=None, yanked=False, **wheel):
        """With no date, each upload comes three days after the one before."""
        filename, data = make_wheel(name, version, code, **wheel)
        self.add_file(name, filename, data, date=date, yanked=yanked, python=wheel.get("python"))

    def add_file(self, name, filename, data, *, date=None, yanked=False, python=None):
        date = date or FIRST_DAY + datetime.timedelta(days=3 * len(self.files))
        self.files[filename] = data
        self.projects.setdefault(name, []).append(
            {
                "filename": filename,
                "url": f"/files/{filename}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "requires-python": python,
                "size": len(data),
                "upload-time": f"{date}T12:00:00Z",
                "yanked": yanked,
            }
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server.index
        index.requests.append(self.path)
        kind, _, name = self.path.strip("/").partition("/")
        expected = index.password and "Basic " + base64.b64encode(index.password.encode()).decode()
        if index.fault and index.fault(self):
            return
        if expected and self.headers["Authorization"] != expected:
            self.answer(401)
        elif kind == "files" and name in index.files:
            self.answer(200, index.files[name])
        elif kind == "simple" and name in index.projects:
            hidden = () if index.upload_times else ("upload-time",)
            files = [{k: v for k, v in f.items() if k not in hidden} for f in index.projects[name]]
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": files}
            self.answer(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        else:
            self.answer(404)

    do_HEAD = do_GET

    def answer(self, status, body=b"", kind="application/octet-stream", headers=()):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


# An in-tree build backend, so that a build downloads nothing. It stops at a file named BROKEN.
_BACKEND = """\
import pathlib, zipfile


def build_wheel(folder, config_settings=None, metadata_directory=None):
    assert not pathlib.Path("BROKEN").exists(), "this commit does not build"
    pathlib.Path("litter").touch()
    name, version = pathlib.Path("VERSION").read_text().split()
    info = f"{name}-{version}.dist-info"
    files = {str(p.relative_to("src")): p.read_text() for p in pathlib.Path("src").rglob("*.py")}
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    wheel = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(pathlib.Path(folder, wheel), "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return wheel
"""


def write_checkout(folder, code, version="1.1", name="toy"):
    """The toy's source, which builds into a wheel."""
    (folder / "src" / "toy").mkdir(parents=True, exist_ok=True)
    (folder / "src" / "toy" / "__init__.py").write_text(code)
    (folder / "VERSION").write_text(f"{name} {version}")
    (folder / "backend.py").write_text(_BACKEND)
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    return folder


def git(folder, *arguments):
    """Runs git with nobody's own settings, and returns what it prints."""
    own = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Toy", "-c", "user.email=toy@example.org", *arguments]
    return subprocess.check_output(command, cwd=folder, env=own).decode()


def commit(folder, message):
    """Commits all that is there, in a new repository if need be, and returns the hash."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD").strip()
