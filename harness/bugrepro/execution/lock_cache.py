"""Resolves requirements into a lock, and caches that for as long as it is valid."""

import datetime
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from packaging.version import Version

from bugrepro.cases.model import Spec
from bugrepro.environments.planning.dependencies import requirements_of
from bugrepro.environments.planning.index import PAGE_SECONDS, File, Index
from bugrepro.environments.planning.layering import fits, plan_for_the_rest
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.planner import Plan, Planner
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.environments.planning.releases import Listing, Release, version_of
from bugrepro.execution.runner import Runner
from bugrepro.support.errors import TransientError, Unresolvable, Untestable
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep

# Part of each key. Raise it when the same request may resolve differently.
_FORMAT = 4
_Plans = Callable[[Listing], list[Plan]]
_Mend = Callable[[Plan, Lock], Plan]  # returns the same plan once its lock will do


@dataclass(frozen=True)
class _Resolution:
    lock: Lock | None = None
    conflict: str = ""
    day: datetime.date | None = None  # holds for that day only: the index may yet change it
    made: datetime.datetime | None = None
    # How many files the index listed of each package. Emptied once the index has stood by them.
    file_counts: dict[str, int] = field(default_factory=dict)


class LockCache:
    def __init__(
        self,
        settings: Settings,
        index: Index,
        profiles: Profiles,
        runner: Runner,
        today: datetime.date,
    ) -> None:
        self._index, self._profiles, self._runner, self._today = index, profiles, runner, today
        self._stored = RecordCache(settings.root / "resolutions", _Resolution, fresh=settings.fresh)
        self._layered = RecordCache(settings.root / "resolutions", list[Lock], fresh=settings.fresh)
        self._about = digest(profiles.known, index.identity(), settings.isolates)
        self._has_extra_index = bool(settings.extra_indexes)
        self._is_isolated = settings.isolates
        self._known: dict[str, _Resolution] = {}
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of_spec(self, spec: Spec, say: ReportStep, release: Release | None = None) -> Lock:
        def planner(listing: Listing) -> Planner:
            return Planner(listing, self._profiles, self._today, self._index.name)

        return self._remembered(
            self._asked(spec, release),
            lambda listing: planner(listing).plans(spec, release),
            say,
            lambda plan, lock: planner(self._index.files).in_step(spec, plan, lock.versions),
        )

    def of_plan(self, plan: Plan, say: ReportStep) -> Lock:
        return self._remembered(plan, lambda _: [plan], say)

    def with_own_wheels(self, lock: Lock, note: Callable[[str], None]) -> Lock:
        """A wheel of --find-links takes the place of the index's file of the same version."""

        def chosen(package: Locked) -> Locked:
            version = Version(package.version)
            files = [f for f in self._index.local_files(package.name) if version_of(f) == version]
            own = Release(version, package.name, version, tuple(files)).files_for(lock.python)
            if files and not own:
                note(f"--find-links: {files[0].name} is not for Python {lock.python} on Linux")
            hashes = tuple(sorted(map(self._index.sha256_of, own)))
            if own and not {*hashes} >= {*package.hashes}:
                note(f"--find-links: {own[0].name} is used in the place of the index's")
            return replace(package, hashes=hashes) if own else package

        return replace(lock, packages=tuple(p if p.wheel else chosen(p) for p in lock.packages))

    def beside(self, base: Lock, spec: Spec, release: Release, say: ReportStep) -> Lock | None:
        """The base with this pure-Python release in it. None if another package would move."""
        key = digest(_FORMAT, base, self._asked(spec, release), release.files)
        if (known := self._layered.get(key)) is None:
            try:
                known = list(filter(None, [self._beside(base, spec, release, say)]))
            except TransientError:
                return None  # it is then tried in its own environment, which reports any fault
            except Untestable:
                known = []
            self._layered.put(key, known)
        return known[0] if known else None

    def _beside(self, base: Lock, spec: Spec, release: Release, say: ReportStep) -> Lock | None:
        planner = Planner(self._index.files, self._profiles, self._today, self._index.name)
        spec = replace(spec, python=base.python, date=base.date or "today")
        wheels = [file for file in release.files_for(base.python) if file.name.endswith(".whl")]
        own = self._profiles.of(release.distribution).all_names
        held = {name: version for name, version in base.versions.items() if name not in own}
        if not (wheels and fits(plan := planner.plans(spec, release)[0], own, held)):
            return None
        rest = plan_for_the_rest(plan, own, held, requirements_of(self._index, wheels[0]))
        if not rest:
            return None
        resolved = self.of_plan(rest, say).packages if rest.requires else ()
        packages = [each for each in base.packages if each.name in held]
        packages += [each for each in resolved if each.name not in held]
        hashes = tuple(sorted(map(self._index.sha256_of, wheels)))
        packages.append(Locked(release.distribution, str(release.exact), hashes))
        return replace(base, packages=tuple(sorted(packages)), repairs=plan.repairs)

    def _asked(self, spec: Spec, release: Release | None) -> object:
        # Of the script, only what the packages see may be in the key.
        seen = [profile.variables(spec) for profile in self._profiles.known]
        return replace(spec, assignments=()), seen, release and release.requirement, self._about

    def _remembered(
        self, asked: object, plans: _Plans, say: ReportStep, mend: _Mend = lambda plan, _: plan
    ) -> Lock:
        key = digest(_FORMAT, asked, self._index.identity(), self._runner.host.glibc)
        if self._is_isolated:  # less can be built there
            key += "-isolated"
        with self._resolving[key]:
            if key not in self._known:
                self._known[key] = self._still_valid(key) or self._resolve(key, plans, mend, say)
        known = self._known[key]
        if not known.lock:
            raise Unresolvable(known.conflict)
        return known.lock

    def _still_valid(self, key: str) -> _Resolution | None:
        known = self._stored.get(key)
        if not known or known.day not in (None, self._today):
            return None
        if known.lock and known.lock.fallback and self._cpu_index_is_back(known.lock):
            return None
        if known.file_counts and known.made:
            hid_files = self._index.hid_files(known.file_counts, known.made)
            if hid_files:
                return None
            # Only now is every page that was compared sure to be newer than the resolution.
            age = datetime.datetime.now(datetime.UTC) - known.made
            if hid_files is False and age.total_seconds() > PAGE_SECONDS:
                self._stored.put(key, replace(known, file_counts={}))
        return known

    def _cpu_index_is_back(self, lock: Lock) -> bool:
        offered = lock.versions.keys() & self._index.cpu.addresses.keys()
        return any(self._index.cpu.builds(name, self._index.files(name)) for name in offered)

    def _resolve(self, key: str, plans: _Plans, mend: _Mend, say: ReportStep) -> _Resolution:
        made = datetime.datetime.now(datetime.UTC)
        candidates, counts = self._plans(plans)
        lasting = not counts.keys() & self._index.outdated
        conflicts, lock, day = [], None, None
        with self._runner.backend.store(say) as store:
            for plan in candidates:
                try:
                    chosen = store.resolve(plan)
                    while (mended := mend(plan, chosen)) != plan:
                        chosen = store.resolve(plan := mended)
                except Unresolvable as conflict:
                    conflicts.append(f"on Python {plan.python}: {conflict}")
                    # Without counts it was the interpreter that is missing, and that may come.
                    lasting = lasting and conflict.file_counts is not None
                    counts = _fewest(counts, conflict.file_counts or {})
                else:
                    counts = _fewest(counts, chosen.file_counts)
                    lock, day = replace(chosen, file_counts={}), plan.date
                    break
        # The store has no way to tell the user that an extra index stood in for a refusal.
        for name in lock.versions if lock and self._has_extra_index else ():
            self._index.files(name)
        settled = day and day < self._today and not (lock and lock.fallback)
        reason = "" if lock else conflicts[0]
        found = _Resolution(lock, reason, None if settled else self._today, made, counts)
        if lasting:
            self._stored.put(key, found)
        return found

    def _plans(self, plans: _Plans) -> tuple[list[Plan], dict[str, int]]:
        """The plans, and how many files the index listed of each package that decided them."""
        read: dict[str, list[File]] = {}

        def listing(package: str) -> list[File]:
            read[package] = self._index.files(package)
            return read[package]

        try:
            found = plans(listing)
        except Unresolvable as conflict:
            if outdated := sorted(read.keys() & self._index.outdated):
                raise TransientError(
                    f"{conflict} (by an older list of {outdated[0]}'s releases)"
                ) from None
            for package in read:
                if not any(read.get(name) for name in self._profiles.of(package).all_names):
                    self._index.check_absence(package)
            raise
        return found, {name: sum(not file.local for file in files) for name, files in read.items()}


def _fewest(some: dict[str, int], others: dict[str, int]) -> dict[str, int]:
    return {**some, **{name: min(count, some.get(name, count)) for name, count in others.items()}}
