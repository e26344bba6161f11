"""From a plan to a lock."""

import functools
import re
import tempfile
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.model import name_of
from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Profile
from bugrepro.environments.planning.releases import (
    SMALL_SOURCE_BYTES,
    distribution_releases,
    long_builds,
)
from bugrepro.environments.store.exemptions import (
    as_shown,
    day_of_next_wheel,
    with_exemptions,
    with_later_wheels,
)
from bugrepro.environments.store.relay import check_upload_times
from bugrepro.environments.store.sealed_builds import DoesNotBuild, SealedBuilder
from bugrepro.environments.store.uv import Uv, check
from bugrepro.environments.store.wheels import read_wheel
from bugrepro.support.errors import Unresolvable
from bugrepro.support.files import file_sha256
from bugrepro.support.processes import Finished

MAX_ROUNDS = 24
_BAD_METADATA = re.compile(r"Metadata for `([\w.-]+)` \(v([^\s)]+)\) could not be parsed")
# To read a source distribution's requirements, nothing long may be compiled.
_NO_COMPILER = {"CC": "false", "CXX": "false", "FC": "false"}


@dataclass(frozen=True)
class Resolver:
    uv: Uv
    index: Index
    builder: SealedBuilder | None = None  # where builds are isolated

    def resolve(self, plan: Plan, interpreter: Path) -> Lock:
        aside: list[Locked] = []
        failed_build = None  # of a package that the plan names
        for _ in range(MAX_ROUNDS):
            try:
                done, entries = self._compile(plan, interpreter)
            except DoesNotBuild as failure:
                assert self.builder
                if self.builder.failed & set(map(name_of, plan.requires)):
                    failed_build = failed_build or str(failure)
                unbuilt = {*plan.wheels_only, *self.builder.failed, *self.builder.declined}
                plan = replace(plan, wheels_only=tuple(sorted(unbuilt)))
                continue
            if long_builds := self._long_builds(plan, done, entries) - set(plan.wheels_only):
                plan = replace(plan, wheels_only=(*plan.wheels_only, *sorted(long_builds)))
            elif broken := [e["name"] for e in entries if self._is_broken(plan, e, interpreter)]:
                plan = replace(plan, wheels_only=(*plan.wheels_only, *broken))
            elif done.code and (freer := self._freer(plan, done.output)) != plan:
                plan = freer
            elif not done.code and self._mixes_builds(plan, entries):
                plan = replace(plan, cpu_builds=False)
            elif done.code and (rejected := _rejected(done)):
                plan, locked = self._set_aside(plan, *rejected)
                aside.append(locked)
            elif done.code and failed_build:
                raise Unresolvable(failed_build)
            else:
                check(done)
                packages = sorted([*aside, *map(self._locked, entries)])
                lock = Lock(plan.python, plan.date, tuple(packages), plan.repairs)
                fallback = "; ".join(sorted(self.index.cpu.failures))
                return replace(lock, absent_extras=_absent_extras(plan, done), fallback=fallback)
        raise Unresolvable(f"too many packages have no wheel for Python {plan.python}")

    def _freer(self, plan: Plan, failure: str) -> Plan:
        exempted = with_exemptions(plan, failure, self.index.files)
        return exempted if exempted != plan else with_later_wheels(plan, failure, self.index.files)

    def _compile(self, plan: Plan, interpreter: Path) -> tuple[Finished, list[dict[str, Any]]]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            lists = {
                "constraints": plan.constraints,
                "overrides": plan.overrides,
                "excludes": plan.excludes,
            }
            for kind, lines in {**lists, "requires": plan.requires}.items():
                (folder / kind).write_text("\n".join(lines), encoding="utf-8")
            # uv takes the versions in an existing output file as preferences.
            result = folder / ("preferred.txt" if plan.preferred else "pylock.toml")
            if plan.preferred:
                result.write_text("\n".join(plan.preferred), encoding="utf-8")
            done = self.uv.run_with_index(
                self.index,
                functools.partial(self._files, plan),
                *("pip", "compile", folder / "requires", "--python", interpreter, "-o", result),
                *(f"--{kind}={folder / kind}" for kind, lines in lists.items() if lines),
                *(f"--only-binary={package}" for package in plan.wheels_only if not self.builder),
                *([] if plan.dependencies else ["--no-deps"]),
                *(["--resolution=lowest-direct"] if plan.lowest else []),
                *self.uv.sources(plan.date, plan.later),
                variables=_NO_COMPILER,
                substitute=self.builder.wheel_behind if self.builder else lambda _: None,
            )
            if plan.preferred and not done.code:
                chosen = tuple(re.findall(r"(?m)^\w\S*==\S+", result.read_text(encoding="utf-8")))
                exact = replace(plan, requires=chosen, preferred=(), dependencies=False)
                return self._compile(exact, interpreter)
            if done.code:
                return done, []
            return done, tomllib.loads(result.read_text(encoding="utf-8")).get("packages", [])

    def _long_builds(self, plan: Plan, done: Finished, entries: list[dict[str, Any]]) -> set[str]:
        """Packages that would be compiled here, at length or in vain."""
        if done.code:
            failed = re.findall(r"Failed to (?:download and )?build `([\w.-]+)==", done.output)
            return set() if "Failed to fetch" in done.output else set(failed[:1])
        return {
            entry["name"]
            for entry in entries
            if not entry.get("wheels")
            if Version(entry["version"]) in long_builds(self.index.files(entry["name"]), plan.date)
        }

    def _is_broken(self, plan: Plan, entry: dict[str, Any], interpreter: Path) -> bool:
        """Whether a small source fails to build, where a later wheel could take its place.

        uv may have read its requirements without a build. It keeps this one for the install.
        """
        if entry.get("wheels") or entry["sdist"].get("size", 0) > SMALL_SOURCE_BYTES:
            return False
        is_pinned = f"{entry['name']}=={entry['version']}" in plan.requires
        if is_pinned or not day_of_next_wheel(plan, entry["name"], self.index.files):
            return False
        with tempfile.TemporaryDirectory() as unused:
            done = self.uv.run_with_index(
                self.index,
                functools.partial(self._files, plan),
                *("pip", "install", "--no-deps", f"--python={interpreter}", f"--target={unused}"),
                *self.uv.sources(plan.date, plan.later),
                f"{entry['name']}=={entry['version']}",
            )
        return bool(done.code and self._long_builds(plan, done, []))

    def _files(self, plan: Plan, package: str) -> list[File]:
        files = self.index.current_files(package)
        if plan.date:
            check_upload_times(self.index, package, files)
        for_cpus = self.index.cpu.builds(package, files) if plan.cpu_builds else []
        shown = as_shown(plan, package, [*files, *for_cpus])
        return self.builder.with_stand_ins(plan, package, shown) if self.builder else shown

    def _mixes_builds(self, plan: Plan, entries: list[dict[str, Any]]) -> bool:
        """A build from a CPU index cannot be loaded beside a partner's from the main index."""
        offered = self.uv.settings.cpu_indexes
        kinds = {(offered[e["name"]], "+" in e["version"]) for e in entries if e["name"] in offered}
        return plan.cpu_builds and len(kinds) > len({address for address, _ in kinds})

    def _set_aside(self, plan: Plan, name: str, version: Version) -> tuple[Plan, Locked]:
        """Locks one wheel directly, and leaves only its requirements to uv."""
        releases = distribution_releases(self.index.files, Profile(name), name)
        files = [f for r in releases if r.exact == version for f in r.files_for(plan.python)]
        if not files or not files[0].name.endswith(".whl"):
            raise Unresolvable(f"uv rejects the metadata of {name} {version}, and it has no wheel")
        with tempfile.TemporaryDirectory() as folder:
            read = read_wheel(self.index.download(files[0], Path(folder)))
        needed = read.requires if plan.dependencies else ()
        locked = Locked(name, str(version), (read.sha256,))
        requires = (*(text for text in plan.requires if name_of(text) != name), *needed)
        return replace(plan, requires=requires, excludes=(*plan.excludes, name)), locked

    def _locked(self, entry: dict[str, Any]) -> Locked:
        name = canonicalize_name(entry["name"])
        # A wheel's source distribution is left out, so that no other machine falls back on it.
        files = entry.get("wheels") or [entry["sdist"]]
        hashes = {file.get("hashes", {}).get("sha256") or self._hash(name, file) for file in files}
        return Locked(name, entry["version"], tuple(sorted(hashes)))

    def _hash(self, package: str, entry: dict[str, Any]) -> str:
        """For --find-links, and for a mirror that gives no SHA-256."""
        name = Path(unquote(urlsplit(_address(entry)).path)).name
        if self.builder and (source := self.builder.sources.get(name)):
            name = source.name
        files = self.index.files(package)
        listed = [f for f in (*files, *self.index.cpu.builds(package, files)) if f.name == name]
        file = listed[-1] if listed else File(name, _address(entry), local="path" in entry)
        with tempfile.TemporaryDirectory() as folder:
            return file_sha256(self.index.download(file, Path(folder)))


def _absent_extras(plan: Plan, done: Finished) -> tuple[str, ...]:
    """No error, since an older release of a walk may well lack one."""
    warned = re.findall(r"`([\w.-]+)==\S+ does not have an extra named `(\S+)`", done.output)
    named = set(map(name_of, plan.requires))
    return tuple(f"{name}[{extra}]" for name, extra in warned if name in named)


def _rejected(done: Finished) -> tuple[str, Version] | None:
    """A package whose metadata uv refuses, and the newest of its releases that uv asked for."""
    words = " ".join(done.output.split())
    found = [
        (name, Version(version))
        for name, version in _BAD_METADATA.findall(words)
        # Where other releases were read, uv only met this one while fleeing from a real conflict.
        if not re.search(rf" {re.escape(name)}(?![\w.-])\S* depends? on", words)
    ]
    return max(found, default=None)


def _address(entry: dict[str, Any]) -> str:
    return str(entry.get("url") or entry["path"])
