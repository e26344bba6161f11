"""Runs uv, sealed off from the user's own settings."""

import contextlib
import datetime
import functools
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uv import find_uv_bin

from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.releases import Listing
from bugrepro.environments.store.scratch import scratch_folder
from bugrepro.environments.store.trimming import TrimmedWheel, wheels_to_trim
from bugrepro.support.errors import TransientError, Unresolvable, Untestable
from bugrepro.support.files import digest
from bugrepro.support.network import CONNECTIONS
from bugrepro.support.processes import Finished, run_tool
from bugrepro.support.scheduling import together
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep

_UV = find_uv_bin()  # once: on Python 3.11, two threads that do this at once can fail
NETWORK_VARIABLES = re.compile(
    r"(?i)(https?|all|no)_proxy|netrc|ssl_cert_(file|dir)|uv_(http_\w+|system_certs|native_tls)"
)
# Builds of that time were made with tools that an isolated build cannot use.
_OLDEST_BUILD_TOOLS = datetime.date(2019, 6, 1)
# The machine's doing, which uv and pip report as they do a package's.
MACHINE_TROUBLE = re.compile(
    r"No space left|Disk quota exceeded|Read-only file system|Input/output error"
    r"|Too many open files|Cannot allocate memory|MemoryError|signal: \d+ \(SIG(KILL|TERM)\)"
    r"|archive-v\d+/.*No such file"  # a download that was evicted as uv read it
)
# uv reports these as "no solution" too.
_INDEX_TROUBLE = re.compile(
    r"could not be queried|\b40[13] (Unauthorized|Forbidden)|missing an upload date|no publish time"
    r"|Failed to (fetch|download `|extract|write|create)|Hash mismatch|error sending"
)
_INSTALL = ("pip", "install", "--no-deps", "--link-mode=hardlink")
_NOT_OFFERED = re.compile(r"was not found in the|there (is|are) no versions? of")


@dataclass(frozen=True)
class Uv:
    settings: Settings
    say: ReportStep

    def run(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> Finished:
        own = {
            "UV_CACHE_DIR": str(self.settings.root / "downloads"),
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "NO_COLOR": "1",
        }
        # A build runs a package's own code. Where that is isolated, SealedBuilder does it.
        if self.settings.isolates and arguments[0] == "pip":
            arguments = (*arguments[:2], "--no-build", *arguments[2:])
        return run_tool(
            [_UV, *arguments],
            variables={**tool_variables(), **own, **(variables or {})},
            on_line=self._progress,
        )

    def run_with_index(
        self,
        index: Index,
        listing: Listing,
        *arguments: str | Path,
        variables: Mapping[str, str] | None = None,
        substitute: Callable[[File], Path | None] = lambda _: None,
    ) -> Finished:
        """Raises TransientError if the index or the machine failed, even if uv went on."""
        # Imported here because a warm run never needs it, and it is slow to load.
        from bugrepro.environments.store.relay import CLIENT_TIMEOUT_SECONDS, relay

        def remote(package: str) -> list[File]:
            return [file for file in listing(package) if not file.local]

        # uv files its cache by the index's address, and the relay's port changes. So the index
        # gets a fixed address that exists nowhere, and the relay is the proxy for it.
        alias = f"http://index.invalid/{digest(*self.settings.index_addresses)}/"
        with relay(index, remote, self.say, substitute) as address:
            own = {
                "UV_DEFAULT_INDEX": alias,
                "UV_HTTP_TIMEOUT": str(CLIENT_TIMEOUT_SECONDS),
                "UV_CONCURRENT_DOWNLOADS": str(CONNECTIONS),
                **dict.fromkeys(("http_proxy", "HTTP_PROXY"), address),
                **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
            }
            done = self.run(*arguments, variables={**own, **(variables or {})})
        done = Finished(done.code, done.output.replace(alias, ""))
        if done.code and MACHINE_TROUBLE.search(" ".join(done.output.split())):
            check(done, lasting=TransientError)
        return done

    def sources(
        self, date: datetime.date | None, later: Mapping[str, datetime.date] | None = None
    ) -> list[str]:
        """The flags that say where files may come from, and until when."""
        links = [f"--find-links={folder}" for folder in self.settings.find_links]
        return [*links, *date_flags(date, later)]

    def make_empty(self, path: Path, interpreter: Path) -> None:
        """Before each install, since uv starts the environment's Python, which runs .pth files."""
        check(self.run("venv", "--quiet", "--clear", "--no-project", "--python", interpreter, path))

    def create(
        self, path: Path, interpreter: Path, lock: Lock, left_out: Mapping[str, Sequence[str]]
    ) -> None:
        """`left_out` has folders, by package."""
        index = Index(self.settings, lambda _: None)
        files = files_to_install(index, lock)
        trimmed = wheels_to_trim(lock, left_out, files, self.settings.root)
        whole = (each for each in lock.packages if all(each != t.package for t in trimmed))
        rest = replace(lock, packages=tuple(whole))
        install = functools.partial(self._install, path, interpreter, rest, index, files)
        # While the large wheels come, a first install downloads the others.
        unpack = [functools.partial(self._unpack, each, interpreter, index) for each in trimmed]
        if not all(each.is_unpacked for each in trimmed):
            together([functools.partial(install, []), *unpack])
        try:
            install(trimmed)
        except Untestable:
            if not trimmed:
                raise
            # uv's cache may have lost the unpacked files.
            together(functools.partial(each, anew=True) for each in unpack)
            install(trimmed)

    def _unpack(
        self, wheel: TrimmedWheel, interpreter: Path, index: Index, *, anew: bool = False
    ) -> None:
        """Into uv's cache. Other builds wait for this, so it must not wait for the environment."""
        with wheel.claim(self.say, anew=anew) as is_wanted:
            if is_wanted:
                wheel.fetch(index, self.say)
                with scratch_folder(self.settings.root) as unused:
                    where = f"--python={interpreter}", f"--target={unused}", "--no-index"
                    check(self.run(*_INSTALL, *where, *_asking_for(wheel)), lasting=Untestable)

    def _install(
        self,
        path: Path,
        interpreter: Path,
        lock: Lock,
        index: Index,
        files: Listing,
        trimmed: Sequence[TrimmedWheel],
    ) -> None:
        """All of it by one run of uv, in an empty environment. Each locked hash is checked."""
        names = {each.package.name for each in trimmed}

        def attempt(date: datetime.date | None) -> Finished:
            self.make_empty(path, interpreter)
            if not (lock.packages or trimmed):
                return Finished(0, "")
            (listing := path / "requirements.txt").write_text(lock.requirements(), "utf-8")
            return self.run_with_index(
                index,
                lambda package: [] if package in names else files(package),
                *(*_INSTALL, f"--python={path}", f"--requirements={listing}"),
                *self.sources(date),
                # A trimmed wheel has lost its hash, which was checked when it came.
                "--verify-hashes" if trimmed else "--require-hashes",
                *(word for each in trimmed for word in _asking_for(each)),
            )

        # The date gives source distributions the build tools of their time. A mirror with no
        # upload times, or a package that is pinned past the date, has to do without.
        done = attempt(lock.date)
        if done.code and re.search("No solution|upload date|Hash mis", done.output):
            if "Hash mismatch" in done.output:
                self.forget(re.findall(r"Hash mismatch for `([\w.-]+)", done.output))
            done = attempt(None)
        if done.code and _NOT_OFFERED.search(" ".join(done.output.split())):
            raise TransientError(f"{index.name} lacks a locked release: {done.summary()}")
        check(done, lasting=Untestable)

    def forget(self, packages: Sequence[str] = ()) -> None:
        """Drops these packages' downloads, or else all. Environments keep their own links."""
        done = self.run("cache", "clean", "--quiet", *packages)
        if done.code:
            raise TransientError(
                f"downloads could not be removed: {done.summary()}. "
                f"Delete {self.settings.root / 'downloads'} yourself"
            )

    def _progress(self, line: str) -> None:
        if line.startswith(("Building ", "Waiting to acquire", "Cache is currently in-use")):
            self.say(line[0].lower() + line[1:].split(" @ ")[0], slow=True)


def _asking_for(wheel: TrimmedWheel) -> list[str]:
    return [f"--find-links={wheel.path.parent}", f"{wheel.package.name}=={wheel.package.version}"]


def files_to_install(index: Index, lock: Lock) -> Listing:
    """A lock fixes the files by hash, so any list that has them will do, however old."""
    hashes = {package.name: package.hashes for package in lock.packages}

    @functools.cache
    def listing(package: str) -> list[File]:
        # A new list is still better: the addresses in an old one may have expired.
        with contextlib.suppress(TransientError):
            index.refresh(package)
        files = index.files(package)
        if any(file.local for file in files):  # uv would prefer the index's file of its version
            return [file for file in files if file.sha256 in (None, *hashes.get(package, ()))]
        if any(file.sha256 in hashes.get(package, ()) for file in files):
            return files
        if "+" in lock.versions.get(package, "") and package in index.cpu.addresses:
            return [*files, *index.cpu.builds(package, files, needed=True)]
        return index.current_files(package)

    return listing


def check(done: Finished, lasting: type[Untestable] = Unresolvable) -> None:
    if done.code == 0:
        return
    explanation = done.output[max(done.output.find("error:"), 0) :].removeprefix("error:")
    reason = Finished(done.code, explanation).summary()
    words = " ".join(done.output.split())
    if done.code != 1 or _INDEX_TROUBLE.search(words) or MACHINE_TROUBLE.search(words):
        raise TransientError(reason)
    raise lasting(reason)


def tool_variables() -> dict[str, str]:
    kept = ("PATH", "HOME", "SYSTEMROOT")
    passed = {k: v for k, v in os.environ.items() if k in kept or NETWORK_VARIABLES.fullmatch(k)}
    return {**passed, "TMPDIR": tempfile.gettempdir(), "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}


def date_flags(
    date: datetime.date | None, later: Mapping[str, datetime.date] | None = None
) -> list[str]:
    if date is None:
        return []
    tools = ("setuptools", "wheel") if date < _OLDEST_BUILD_TOOLS else ()
    days = {**dict.fromkeys(tools, _OLDEST_BUILD_TOOLS), **(later or {})}
    flags = [f"--exclude-newer-package={name}={_end_of(day)}" for name, day in days.items()]
    return [*flags, f"--exclude-newer={_end_of(date)}"]


def _end_of(day: datetime.date) -> str:
    # A bare date would mean local time.
    return f"{day}T23:59:59.999Z"
