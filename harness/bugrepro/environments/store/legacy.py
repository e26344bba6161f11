"""Resolves and installs for Python 2.7, which uv does not support, with 2.7's own pip."""

import configparser
import contextlib
import email
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.sources import WheelFile
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.model import exact_version, name_of
from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.releases import Listing, version_of
from bugrepro.environments.store.exemptions import as_shown, with_exemptions
from bugrepro.environments.store.relay import CLIENT_TIMEOUT_SECONDS, check_upload_times, relay
from bugrepro.environments.store.sealed_builds import SealedBuilder
from bugrepro.environments.store.uv import MACHINE_TROUBLE, files_to_install, tool_variables
from bugrepro.environments.store.wheels import metadata_of
from bugrepro.support.errors import TransientError, Unresolvable, Untestable
from bugrepro.support.files import file_sha256
from bugrepro.support.processes import Finished, run_tool

_LACKING = re.compile(r"No matching distribution found for ([\w.-]+)")


@dataclass(frozen=True)
class LegacyPip:
    index: Index
    # Where builds are isolated. This pip runs a package's own code even to resolve it.
    builder: SealedBuilder | None = None
    from_source: frozenset[str] = frozenset()  # the packages whose archives the builder offers

    def resolve(self, plan: Plan, interpreter: Path) -> Lock:
        try:
            return self._download(plan, interpreter)
        except Unresolvable as conflict:
            # As with --prefer-binary, a source is built only where no wheel will do.
            lacking = {canonicalize_name(name) for name in _LACKING.findall(str(conflict))}
            if self.builder and not lacking <= self.from_source:
                return replace(self, from_source=self.from_source | lacking).resolve(
                    plan, interpreter
                )
            if (freer := with_exemptions(plan, str(conflict), self.index.files)) == plan:
                raise
        return self.resolve(freer, interpreter)

    def _download(self, plan: Plan, interpreter: Path) -> Lock:
        if not plan.requires:
            return Lock(plan.python, plan.date, (), plan.repairs)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "constraints").write_text("\n".join(plan.constraints), encoding="utf-8")
            # This pip lets a direct requirement beat any cap, which is all that overrides need.
            self._pip(
                interpreter,
                functools.partial(self._visible, plan),
                ["download", "--prefer-binary", f"--dest={folder / 'files'}"],
                [f"--constraint={folder / 'constraints'}", *_merged(plan)],
                [f"--only-binary={package}" for package in plan.wheels_only],
                [] if plan.dependencies else ["--no-deps"],
            )
            packages = [_locked(self._original(path)) for path in folder.glob("files/*")]
        kept = sorted(package for package in packages if package.name not in plan.excludes)
        return Lock(plan.python, plan.date, tuple(kept), plan.repairs)

    def _original(self, download: Path) -> Path:
        """The source archive, if this is the wheel that stood in for it."""
        source = self.builder and self.builder.sources.get(download.name)
        return self.index.download(source, download.parent.parent) if source else download

    def install(self, prefix: Path, lock: Lock) -> None:
        if self.builder:
            self._unpack(prefix, self.builder.built(lock))
            return
        listing = prefix / "requirements.txt"
        listing.write_text(lock.requirements(), encoding="utf-8")
        hashes = {None, *(value for package in lock.packages for value in package.hashes)}
        listed = files_to_install(self.index, lock)
        self._pip(
            prefix / "bin" / "python",
            # Shown a wheel that came after the lock, this pip would take it and then refuse it.
            lambda name: [file for file in listed(name) if file.sha256 in hashes] or listed(name),
            ["install", "--no-deps", "--require-hashes", "--force-reinstall", "--no-compile"],
            ["--no-build-isolation", f"--requirement={listing}"],
        )

    def _unpack(self, prefix: Path, lock: Lock) -> None:
        """Without pip, which would run on the very files that a wheel may have replaced."""
        listed = files_to_install(self.index, lock)
        for package in lock.packages:
            with tempfile.TemporaryDirectory() as folder:
                files = [] if package.wheel else listed(package.name)
                wheels = (
                    self.index.download(file, Path(folder))
                    for file in files
                    if file.name.endswith(".whl") and version_of(file) == Version(package.version)
                    if file.sha256 in (None, *package.hashes)
                )
                locked = (each for each in wheels if file_sha256(each) in package.hashes)
                if not (wheel := Path(package.wheel) if package.wheel else next(locked, None)):
                    raise TransientError(f"{self.index.name} lacks the locked {package.name}")
                _unpack_wheel(wheel, package.name, prefix)

    def _checked_wheel(self, folder: Path, file: File) -> Path:
        """This pip would follow an address in a wheel's requirements, and run what it finds."""
        assert self.builder
        wheel = self.builder.wheel_behind(file) or self.index.download(file, folder)
        metadata = email.message_from_bytes(metadata_of(wheel))
        if any("@" in str(line) for line in metadata.get_all("Requires-Dist", [])):
            raise Untestable(f"{file.name} requires a package by its address")
        return wheel

    def _pip(self, interpreter: Path, shown: Listing, *arguments: Sequence[str]) -> None:
        own = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "no_proxy": "127.0.0.1"}
        with contextlib.ExitStack() as stack:
            if self.builder:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                checked = functools.partial(self._checked_wheel, folder)
                address = stack.enter_context(relay(self.index, shown, substitute=checked))
            else:
                address = stack.enter_context(relay(self.index, shown))
            done = run_tool(
                [str(interpreter), "-m", "pip", "--quiet", "--disable-pip-version-check"]
                + ["--no-python-version-warning", f"--timeout={CLIENT_TIMEOUT_SECONDS}"]
                + ["--retries=0", *(word for group in arguments for word in group)]
                + (["--only-binary=:all:"] if self.builder else []),
                variables={**tool_variables(), **own, "PIP_INDEX_URL": address},
            )
        if done.code < 0 or (done.code and MACHINE_TROUBLE.search(done.output)):
            raise TransientError(f"pip could not finish: {done.summary() or 'it was killed'}")
        if done.code:
            lasting = "No matching distribution" in done.output
            reason = _failed_build(done) or done.summary()
            raise (Unresolvable if lasting else Untestable)(reason)

    def _visible(self, plan: Plan, package: str) -> list[File]:
        """This pip has no --exclude-newer, so it is shown the index as it was."""
        files, day = self.index.current_files(package), plan.later.get(package, plan.date)
        if day:
            check_upload_times(self.index, package, files)
        pinned = any(name_of(r) == package and Requirement(r).specifier for r in plan.requires)
        # A lock has no use for .tar.bz2 and its kind.
        known = filter(version_of, as_shown(plan, package, files))
        dated = [
            f for f in known if not day or f.timeless or (f.uploaded and f.uploaded.date() <= day)
        ]
        shown = [replace(file, yanked=False) if pinned else file for file in dated]
        if not self.builder:
            return shown
        if package in self.from_source:
            shown = self.builder.with_stand_ins(plan, package, shown)
        return [file for file in shown if file.name.endswith(".whl")]


def copy_prefix(original: Path, copy: Path) -> None:
    """Far quicker than installing another. Not links: a script may write into its environment."""
    unused = shutil.ignore_patterns("terminfo", "man", "conda-meta", "*.a")
    shutil.copytree(original, copy, symlinks=True, ignore=unused)
    for path in filter(Path.is_file, copy.glob("bin/*")):
        # Otherwise `pip`, in a shell, would install into the original.
        first, _, rest = path.read_bytes().partition(b"\n")
        if first.startswith(b"#!") and b"python" in first and not path.is_symlink():
            path.write_bytes(b"#!%s\n%s" % (bytes(copy / "bin" / "python"), rest))


def _unpack_wheel(wheel: Path, package: str, prefix: Path) -> None:
    site = prefix / "lib" / "python2.7" / "site-packages"
    for old in site.glob(f"{package}-*-info"):  # of the pip or the setuptools that it replaces
        shutil.rmtree(old, ignore_errors=True)
    places = {"purelib": site, "platlib": site, "scripts": prefix / "bin", "data": prefix}
    places["headers"] = prefix / "include" / "python2.7" / package
    destination = SchemeDictionaryDestination(
        {name: str(place) for name, place in places.items()},
        str(prefix / "bin" / "python"),
        "posix",
        overwrite_existing=True,
    )
    try:
        with WheelFile.open(wheel) as source:
            installer.install(source, destination, {})
    except (ValueError, KeyError, AssertionError, InstallerError, configparser.Error) as error:
        raise Untestable(f"{wheel.name} cannot be installed: {error}") from None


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


def _locked(path: Path) -> Locked:
    name = path.name.split("-")[0] if path.suffix == ".whl" else path.name.rpartition("-")[0]
    version = version_of(File(path.name, str(path)))
    return Locked(canonicalize_name(name), str(version), (file_sha256(path),))
