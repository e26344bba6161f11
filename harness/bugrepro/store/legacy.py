"""Resolves and installs for Python 2.7, which uv does not support, with 2.7's own pip."""

import contextlib
import functools
import html
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bugrepro.cases.model import exact_version, name_of
from bugrepro.errors import Conflict, Fault, Untestable
from bugrepro.files import file_sha256
from bugrepro.planning.index import File, Index
from bugrepro.planning.locks import Lock, Locked
from bugrepro.planning.markers import applies
from bugrepro.planning.planner import Plan
from bugrepro.planning.releases import version_of
from bugrepro.processes import Finished, run_tool
from bugrepro.store.uv import tool_variables

_Shown = Callable[[str, list[File]], list[File]]


@dataclass(frozen=True)
class LegacyPip:
    index: Index

    def resolve(self, plan: Plan, interpreter: Path) -> Lock:
        if not plan.requires:
            return Lock(plan.python, plan.date, (), plan.repairs)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "constraints").write_text("\n".join(plan.constraints), encoding="utf-8")
            # This pip lets a direct requirement beat any cap, which is all that overrides need.
            self._pip(
                interpreter,
                functools.partial(_visible, plan),
                ["download", "--prefer-binary", f"--dest={folder / 'files'}"],
                [f"--constraint={folder / 'constraints'}", *_merged(plan)],
                [f"--only-binary={package}" for package in plan.wheels_only],
                [] if plan.dependencies else ["--no-deps"],
            )
            packages = [_locked(path) for path in folder.glob("files/*")]
        kept = sorted(package for package in packages if package.name not in plan.excludes)
        return Lock(plan.python, plan.date, tuple(kept), plan.repairs)

    def install(self, prefix: Path, lock: Lock) -> None:
        listing = prefix / "requirements.txt"
        listing.write_text(lock.requirements(), encoding="utf-8")
        hashes = {None, *(value for package in lock.packages for value in package.hashes)}
        self._pip(
            prefix / "bin" / "python",
            # Shown a wheel that came after the lock, this pip would take it and then refuse it.
            lambda _, files: [file for file in files if file.sha256 in hashes] or files,
            ["install", "--no-deps", "--require-hashes", "--force-reinstall", "--no-compile"],
            ["--no-build-isolation", f"--requirement={listing}"],
        )

    def _pip(self, interpreter: Path, shown: _Shown, *arguments: Sequence[str]) -> None:
        own = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "no_proxy": "127.0.0.1"}
        with self._dated_index(shown) as (address, faults):
            done = run_tool(
                [str(interpreter), "-m", "pip", "--quiet", "--disable-pip-version-check"]
                + ["--no-python-version-warning", "--timeout=900", "--retries=0"]
                + [word for group in arguments for word in group]
                + [f"--index-url={address}"],
                variables={**tool_variables(), **own},
            )
        if faults:
            raise faults[0]
        if done.code:
            lasting = "No matching distribution" in done.output
            raise (Conflict if lasting else Untestable)(_failed_build(done) or done.summary())

    @contextlib.contextmanager
    def _dated_index(self, shown: _Shown) -> Iterator[tuple[str, list[Fault]]]:
        """This pip has no --exclude-newer, so it is shown the index as it was, on loopback."""
        index, faults = self.index, []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                package, _, wanted = unquote(self.path).strip("/").partition("/")
                try:
                    files = shown(package, index.files(package))
                    body = "".join(map(_link, files)).encode()
                    for file in [file for file in files if file.name == wanted][-1:]:
                        with tempfile.TemporaryDirectory() as folder:
                            body = index.download(file, Path(folder)).read_bytes()
                except Fault as fault:
                    faults.append(fault)
                    self.send_error(502)
                    return
                self.send_response(200)
                self.send_header(
                    "Content-Type", "application/octet-stream" if wanted else "text/html"
                )
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/", faults
            finally:
                server.shutdown()


def copy_prefix(original: Path, copy: Path) -> None:
    """Far quicker than installing another. Not links: a script may write into its environment."""
    unused = shutil.ignore_patterns("terminfo", "man", "conda-meta", "*.a")
    shutil.copytree(original, copy, symlinks=True, ignore=unused)
    for path in filter(Path.is_file, copy.glob("bin/*")):
        # Otherwise `pip`, in a shell, would install into the original.
        first, _, rest = path.read_bytes().partition(b"\n")
        if first.startswith(b"#!") and b"python" in first and not path.is_symlink():
            path.write_bytes(b"#!%s\n%s" % (bytes(copy / "bin" / "python"), rest))


def _failed_build(done: Finished) -> str | None:
    """This pip buries the cause between two copies of the command that it ran."""
    package = re.search(r"/pip-(?:install|download)-\w+/([\w.-]+)/setup\.py", done.output)
    causes = re.findall(r"(?m)^\s+((?:error|\w+Error): .*)", done.output)
    return f"{package[1]} does not build from source: {causes[-1]}" if package and causes else None


def _merged(plan: Plan) -> list[str]:
    """This pip refuses a package that is named twice, and knows of no preferred versions."""
    merged: dict[str, Requirement] = {}
    for requirement in map(Requirement, plan.requires):
        if applies(requirement, plan.python):
            name = canonicalize_name(requirement.name)
            whole = merged.setdefault(name, Requirement(name))
            whole.specifier &= requirement.specifier
            whole.extras |= requirement.extras
    for preferred in map(Requirement, plan.preferred):
        known, version = merged.get(preferred.name), str(exact_version(preferred))
        if known and known.specifier.contains(version, prereleases=True):
            known.specifier = preferred.specifier
    return list(map(str, merged.values()))


def _visible(plan: Plan, package: str, files: list[File]) -> list[File]:
    day = plan.later.get(package, plan.date)
    if day and any(not (file.uploaded or file.local) for file in files):
        raise Fault(f"the index gives no upload times for {package}. Use a lock, or --date today")
    pinned = any(name_of(text) == package and Requirement(text).specifier for text in plan.requires)
    known = filter(version_of, files)  # a lock has no use for .tar.bz2 and its kind
    dated = [f for f in known if not (day and f.uploaded) or f.uploaded.date() <= day]
    return [replace(file, yanked=False) if pinned else file for file in dated]


def _link(file: File) -> str:
    python = f' data-requires-python="{html.escape(file.requires_python or "")}"'
    yanked = " data-yanked" if file.yanked else ""
    return f'<a href="{quote(file.name)}"{python}{yanked}>{html.escape(file.name)}</a>\n'


def _locked(path: Path) -> Locked:
    name = path.name.split("-")[0] if path.suffix == ".whl" else path.name.rpartition("-")[0]
    version = version_of(File(path.name, str(path)))
    return Locked(canonicalize_name(name), str(version), (file_sha256(path),))
