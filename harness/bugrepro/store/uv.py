"""Runs uv, sealed off from the user's own settings."""

import datetime
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from uv import find_uv_bin

from bugrepro.errors import Conflict, Fault, Untestable
from bugrepro.files import digest, write_atomically
from bugrepro.planning.locks import Lock
from bugrepro.processes import Finished, run_tool
from bugrepro.settings import Settings, redact

NETWORK_VARIABLES = re.compile(
    r"(?i)(https?|all|no)_proxy|netrc|ssl_cert_(file|dir)|uv_(http_\w+|system_certs|native_tls)"
)
# Builds of that time were made with tools that an isolated build cannot use.
_OLDEST_BUILD_TOOLS = datetime.date(2019, 6, 1)
# uv reports these as "no solution" too.
_INDEX_TROUBLE = re.compile(
    r"could not be queried|\b40[13] (Unauthorized|Forbidden)|missing an upload date|no publish time"
    r"|No space left|Failed to (fetch|download `|extract|write|create)|Hash mismatch|error sending"
)
_NOT_OFFERED = re.compile(r"was not found in the|there (is|are) no versions? of")


@dataclass(frozen=True)
class Uv:
    settings: Settings
    say: Callable[[str], None]

    def run(self, *arguments: str | Path, variables: Mapping[str, str] | None = None) -> Finished:
        own = {
            "UV_CACHE_DIR": str(self.settings.root / "downloads"),
            "UV_CONFIG_FILE": str(self._configuration()),
            "UV_PYTHON_DOWNLOADS": "never",
            "NO_COLOR": "1",
        }
        # Not a flag, which would show its credentials in the list of processes.
        address = urlsplit(self.settings.index_url or "")
        login = {"USERNAME": address.username, "PASSWORD": address.password}
        index = {f"UV_INDEX_PACKAGES_{part}": unquote(text) for part, text in login.items() if text}
        return run_tool(
            [find_uv_bin(), *arguments],
            variables={**tool_variables(), **own, **index, **(variables or {})},
            folder=Path(tempfile.gettempdir()),
            on_line=self._progress,
        )

    def sources(
        self, date: datetime.date | None, later: Mapping[str, datetime.date] | None = None
    ) -> list[str]:
        """The flags that say where files may come from, and until when."""
        links = [f"--find-links={folder}" for folder in self.settings.find_links]
        return [*links, *date_flags(date, later)]

    def create(self, path: Path, interpreter: Path, lock: Lock) -> None:
        check(self.run("venv", "--quiet", "--no-project", "--python", interpreter, path))
        if not lock.packages:
            return
        listing = path / "requirements.txt"
        listing.write_text(lock.requirements(), encoding="utf-8")
        install = ["pip", "install", f"--python={path}", "--no-deps", "--require-hashes"]
        install += ["--link-mode=hardlink", f"--requirements={listing}"]
        # The date gives source distributions the build tools of their time. A mirror with no
        # upload times, or a package that is pinned past the date, has to do without.
        done = self.run(*install, *self.sources(lock.date))
        if done.code and re.search("No solution|upload date|Hash mis", done.output):
            if "Hash mismatch" in done.output:
                self.forget(re.findall(r"Hash mismatch for `([\w.-]+)", done.output))
            done = self.run(*install, *self.sources(None))
        if done.code and _NOT_OFFERED.search(" ".join(done.output.split())):
            raise Fault(f"the index lacks a locked release, or is a login page: {done.summary()}")
        check(done, lasting=Untestable)

    def forget(self, packages: Sequence[str] = ()) -> None:
        """Drops these packages' downloads, or all. Environments keep their own links."""
        self.run("cache", "clean", "--quiet", *packages)

    def _configuration(self) -> Path:
        """Where a mirror sends no cache headers, uv would build each source release every time."""
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to load, and a warm run needs no uv

        address = redact(self.settings.index_url or PYPI_SIMPLE_ENDPOINT)
        text = (
            f'[[index]]\nname = "packages"\ndefault = true\nurl = {json.dumps(address)}\n'
            'cache-control = { files = "max-age=31536000, immutable" }\n'
        )
        path = self.settings.root / "index" / f"{digest(text)}.toml"
        if not path.exists():
            write_atomically(path, text.encode())
        return path

    def _progress(self, line: str) -> None:
        if line.startswith(("Downloading ", "Building ")):
            self.say(line[0].lower() + line[1:].split(" @ ")[0])


def check(done: Finished, lasting: type[Untestable] = Conflict) -> None:
    if done.code == 0:
        return
    explanation = done.output[max(done.output.find("error:"), 0) :].removeprefix("error:")
    reason = Finished(done.code, explanation).summary()
    if done.code != 1 or _INDEX_TROUBLE.search(" ".join(done.output.split())):
        raise Fault(reason)
    raise lasting(reason)


def tool_variables() -> dict[str, str]:
    kept = ("PATH", "HOME", "TMPDIR", "SYSTEMROOT")
    passed = {k: v for k, v in os.environ.items() if k in kept or NETWORK_VARIABLES.fullmatch(k)}
    return {**passed, "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}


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
