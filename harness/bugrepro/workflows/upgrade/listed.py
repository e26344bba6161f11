"""Makes locks of two lists of packages, with only what some packages need. Nothing is run."""

import datetime
import functools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.version import Version

from bugrepro.cases.model import Spec, exact_version, within
from bugrepro.environments.planning import pythons
from bugrepro.environments.planning.dependencies import declared_by
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.environments.planning.releases import Release, distribution_releases
from bugrepro.environments.planning.wheel_contents import ways_into
from bugrepro.execution.session import Session
from bugrepro.support.errors import NoAnswer, Unresolvable, UsageError
from bugrepro.support.package_lists import PackageList
from bugrepro.support.scheduling import run_grouped

_NOT_FROZEN = ("pip", "setuptools", "wheel")  # before Python 3.12, pip freeze leaves them out
_SMALL_BYTES, _TINY_BYTES = 10_000_000, 1_500_000
_FOR_DEVELOPERS = re.compile(r'extra == "[^"]*(test|dev|doc|lint|typ|all)')
_AT_ONCE = 8  # requests to the index


@dataclass
class Side:
    """One list on one Python."""

    python: str
    releases: dict[str, Release] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)  # it is needed and cannot be had, and why
    # How many packages the list lacks that are needed on this Python, and not on every one.
    misfits: int = 0
    unlisted: list[str] = field(default_factory=list)  # requirements that neither list answers

    @property
    def day(self) -> datetime.date | None:
        uploads = filter(None, (each.uploaded() for each in self.releases.values()))
        return max((when.date() + datetime.timedelta(days=1) for when in uploads), default=None)


class Listed:
    def __init__(self, session: Session, lists: Sequence[PackageList], spec: Spec) -> None:
        """The good list, and then the bad one. `spec` is the script's, and may suggest a Python."""
        self.session, self.lists, self.spec = session, lists, spec
        self.entries = [_by_name(each, session.engine.profiles) for each in lists]
        # On both sides, or a package's absence would look like a change.
        self.left_out = {name: why for each in lists for name, why in each.left_out.items()}
        self.names = {*self.entries[0], *self.entries[1], *self.left_out, *_NOT_FROZEN}
        self.releases_of = functools.cache(self._releases_of)

    def differences(self, sides: Sequence[Side]) -> int:
        def pins(at: int, name: str) -> set[Version | None]:
            own = self.entries[at].get(name, ())
            return {exact_version(each) for each in own if applies(each, sides[at].python)}

        names = self.names - self.left_out.keys()
        days = [each.built for each in self.lists]
        differ = (pins(0, n) != pins(1, n) or days[0].get(n) != days[1].get(n) for n in names)
        return sum(differ) + (sides[0].python != sides[1].python)

    def sides(self, wanted: Collection[str]) -> list[Side]:
        """Of these requirements and all that they need, on the Pythons that suit them best.

        Each side gets what the other needs too, where it lists that.
        """
        names, found = set(wanted), list[Side]()
        while not found or any(side.releases.keys() - names for side in found):
            names.update(*(side.releases for side in found))
            found = self._on_best_pythons(sorted(names))
        lacking = {name for side in found for name in side.lacking}
        for side in found:
            side.releases = {k: v for k, v in side.releases.items() if k not in lacking}
        return found

    def add_optional_ones(self, sides: Sequence[Side]) -> None:
        """The tiny ones that an extra names. To find each by a run of its own would take longer."""
        engine, tried = self.session.engine, set[str]()
        read = functools.partial(declared_by, engine.index, engine.settings)
        while True:
            present = [
                self.locked(r, side.python) for side in sides for r in side.releases.values()
            ]
            declared = (r for some in run_grouped(read, present, repr, _AT_ONCE) for r in some)
            names = {r.name for r in declared if not _FOR_DEVELOPERS.search(str(r.marker))} - tried
            if not (names := names & self.not_installed(sides)):
                return
            self.add_small_ones(sides, names, _TINY_BYTES)
            tried |= names

    def add_small_ones(
        self, sides: Sequence[Side], names: set[str], most_bytes: int = _SMALL_BYTES
    ) -> None:
        """Without what they need."""
        for name, found in self._small_ones(sides, names, most_bytes).items():
            for side, release in found:
                side.releases[name] = release

    def ways_into_the_rest(self, sides: Sequence[Side]) -> dict[str, set[str]]:
        """For each small package that is not installed, what would lead a script to it."""
        small, engine = self._small_ones(sides, self.not_installed(sides)), self.session.engine

        def ways(name: str) -> set[str]:
            wheels = {release.files_for(side.python)[0] for side, release in small[name]}
            return {
                way for each in wheels for way in ways_into(engine.index, engine.settings, each)
            }

        return dict(zip(small, run_grouped(ways, list(small), str, _AT_ONCE), strict=True))

    def others_in_bad(self, lock: Lock) -> list[Locked]:
        """What the bad list has beyond this lock."""
        names = sorted(self.entries[1].keys() - lock.versions.keys() - self.left_out.keys())
        found = run_grouped(lambda name: self._listed(1, name, lock.python), names, str, _AT_ONCE)
        hashed = (r for r in found if r and all(f.sha256 for f in r.files_for(lock.python)))
        return [self.locked(each, lock.python) for each in hashed]

    def _small_ones(
        self, sides: Sequence[Side], names: set[str], most_bytes: int = _SMALL_BYTES
    ) -> dict[str, list[tuple[Side, Release]]]:
        """Those that have a small wheel on each side that lists them."""

        def find(name: str) -> list[tuple[Side, Release]]:
            found = []
            for at, side in enumerate(sides):
                if self._is_listed(at, name, side.python):
                    release = self._listed(at, name, side.python)
                    file = release and release.files_for(side.python)[0]
                    if not (release and file and file.name.endswith(".whl")):
                        return []
                    if (file.size or 0) > most_bytes:
                        return []
                    found.append((side, release))
            return found

        wanted = sorted(names - self.left_out.keys())
        pairs = zip(wanted, run_grouped(find, wanted, str, _AT_ONCE), strict=True)
        return {name: found for name, found in pairs if found}

    def not_installed(self, sides: Sequence[Side]) -> set[str]:
        return self.names.difference(_NOT_FROZEN, *(side.releases for side in sides))

    def locks(self, sides: Sequence[Side]) -> list[Lock]:
        """What neither list has is resolved, and to the same release on both sides if it can be."""
        usual = (pythons.released(side.python) + pythons.ESTABLISHED_AFTER for side in sides)
        day = max([*filter(None, (side.day for side in sides)), *usual])
        day, found = min(day, self.session.engine.today), list[Lock]()
        for side in sides:
            packages = [self.locked(each, side.python) for each in side.releases.values()]
            if side.unlisted:
                earlier = [f"{p.name}=={p.version}" for lock in found for p in lock.packages]
                packages += self._resolved(side, day, earlier)
            found.append(Lock(side.python, day, tuple(sorted(packages))))
        return found

    def locked(self, release: Release, python: str) -> Locked:
        hashes = map(self.session.engine.index.sha256_of, release.files_for(python))
        return Locked(release.distribution, str(release.exact), tuple(sorted(hashes)))

    def needs(self, package: Locked, python: str, extras: Iterable[str] = ()) -> list[Requirement]:
        declared = declared_by(self.session.engine.index, self.session.engine.settings, package)
        return [r for r in declared if any(applies(r, python, extra) for extra in ("", *extras))]

    def release(self, name: str, version: Version, python: str) -> Release | None:
        """A build for CPUs, or else any of that number, stands in for one such as 2.1+cu118."""
        alike = [r for r in self.releases_of(name) if r.exact.public == version.public]
        fitting = [each for each in alike if each.files_for(python)]
        return max(
            fitting, key=lambda r: (r.exact == version, r.exact.local == "cpu"), default=None
        )

    def _releases_of(self, name: str) -> list[Release]:
        index = self.session.engine.index
        files = index.files(name)
        files = [*files, *index.cpu.builds(name, files)]
        return distribution_releases(lambda _: files, self.session.engine.profiles.of(name), name)

    def _on_best_pythons(self, wanted: Sequence[str]) -> list[Side]:
        """One Python for both, unless the lists name two, or no one Python can have both."""
        side = functools.cache(functools.partial(self._side, wanted))
        own = [self._pythons(at, wanted) for at in (0, 1)]
        named = [each.python for each in self.lists if each.python]
        shared = [each for each in (*named, *own[0]) if all(each in some for some in own)]
        pairs = [(each, each) for each in shared] + [(a, b) for a in own[0] for b in own[1]]
        tried = []
        for pair in pairs:
            found = [side(at, python) for at, python in enumerate(pair)]
            lost = sum(map(self._some_python_has, {n for each in found for n in each.lacking}))
            if not any(flaws := (lost, sum(each.misfits for each in found))):
                return found
            tried.append((flaws, found))
        return min(tried, key=lambda each: each[0])[1]

    def _some_python_has(self, name: str) -> bool:
        choices = [*pythons.available(self.session.engine.today), "2.7"]
        return name not in self.left_out and all(
            any(self._listed(at, name, each) for each in choices)
            for at in (0, 1)
            if name in self.entries[at]
        )

    def _pythons(self, at: int, wanted: Sequence[str]) -> list[str]:
        """The usual one of the list's day comes first."""
        own, today = self.lists[at], self.session.engine.today
        if own.python:
            return [own.python]
        bounds = ",".join(filter(None, (own.python_range, self.spec.python_range)))
        allowed = [
            each
            for each in pythons.available(today)
            if any(within(Version(f"{each}.{n}"), [bounds]) for n in range(30))
        ]
        names = [name for name in wanted if name in self.entries[at] and name not in self.left_out]
        run_grouped(self.releases_of, names, str, _AT_ONCE)
        releases = (r for name in names for r in self._candidates(at, name, None))
        day = Side("", {r.distribution: r for r in releases}).day
        suggested = filter(None, (self.spec.python, self.spec.preferred_python))
        usual = pythons.by_preference(allowed, day or today)
        return list(dict.fromkeys([*(each for each in suggested if each in usual), *usual, "2.7"]))

    def _side(self, wanted: Sequence[str], at: int, python: str) -> Side:
        side, unread, seen = Side(python), list(map(Requirement, wanted)), set[str]()

        def read(requirement: Requirement) -> list[Requirement]:
            # A framework has several names, and a list may have any of them.
            names = (requirement.name, *self.session.engine.profiles.of(requirement.name).all_names)
            name = next((each for each in names if each in self.entries[at]), names[0])
            if name in self.left_out:
                side.lacking[name] = self.left_out[name]
            elif not self._is_listed(at, name, python):
                if self.names.isdisjoint(names) or name in _unlisted_on(python):
                    side.unlisted.append(without_marker(requirement))
                side.misfits += "python" in str(requirement.marker) and name not in _NOT_FROZEN
            elif release := self._listed(at, name, python):
                side.releases[name] = release
                return self.needs(self.locked(release, python), python, requirement.extras)
            else:
                asked = self.entries[at][name][-1].specifier
                side.lacking[name] = (
                    f"since the index has no {name}{asked} for Python {python} on Linux"
                )
            return []

        while unread := list(
            {str(each): each for each in unread if str(each) not in seen}.values()
        ):
            seen.update(map(str, unread))
            unread = [each for some in run_grouped(read, unread, str, _AT_ONCE) for each in some]
        return side

    def _is_listed(self, at: int, name: str, python: str) -> bool:
        return any(applies(each, python) for each in self.entries[at].get(name, ()))

    def _listed(self, at: int, name: str, python: str) -> Release | None:
        """A lock may list several, for different Pythons."""
        versions = sorted({each.exact for each in self._candidates(at, name, python)}, reverse=True)
        exact = filter(None, map(exact_version, self.entries[at][name]))
        asked = {each.public: each for each in exact}
        found = (self.release(name, asked.get(each.public, each), python) for each in versions)
        return next(filter(None, found), None)

    def _candidates(self, at: int, name: str, python: str | None) -> list[Release]:
        releases = self.releases_of(name)
        if day := self.lists[at].built.get(name):
            finals = (each for each in releases if not each.version.is_prerelease)
            return [r for r in finals if (when := r.uploaded()) and when.date() <= day][-1:]
        own = (each for each in self.entries[at][name] if not python or applies(each, python))
        numbers = {Version(version.public) for version in filter(None, map(exact_version, own))}
        return [each for each in releases if Version(each.exact.public) in numbers]

    def _resolved(self, side: Side, day: datetime.date, kept: Sequence[str]) -> list[Locked]:
        listed = {*side.releases, *self.names.difference(_unlisted_on(side.python))}
        plan = Plan(side.python, day, tuple(sorted(set(side.unlisted))), preferred=tuple(kept))
        with self.session.reporter.task("what the lists lack") as say:
            try:
                plan = replace(plan, excludes=tuple(sorted(listed)))
                return list(self.session.engine.locks.of_plan(plan, say).packages)
            except Unresolvable as conflict:
                raise NoAnswer(
                    f"neither list has {', '.join(plan.requires)}, which is needed: {conflict}"
                ) from None


def with_flags(own: PackageList, requires: Sequence[str], python: str | None) -> PackageList:
    """A requirement with an exact version takes the place of the list's, on both sides."""
    named = {Requirement(text).name: Requirement(text) for text in requires}
    pinned = {name: each for name, each in named.items() if exact_version(each)}
    kept = [text for text in own.requirements if Requirement(text).name not in pinned]
    return replace(
        own,
        requirements=[*kept, *map(str, pinned.values())],
        left_out={name: why for name, why in own.left_out.items() if name not in named},
        built={name: day for name, day in own.built.items() if name not in pinned},
        python=python or own.python,
    )


def without_marker(requirement: Requirement) -> str:
    return str(requirement).partition(";")[0]


def _by_name(own: PackageList, profiles: Profiles) -> dict[str, list[Requirement]]:
    on_the_index = {word: each.name for each in profiles.known for word in each.known_as}
    found: dict[str, list[Requirement]] = {}
    for each in map(Requirement, own.requirements):
        if not (exact_version(each) or each.name in own.built):
            raise UsageError(
                f"{own}: {each} names no one release. Give what pip freeze prints, or a lock file."
            )
        found.setdefault(on_the_index.get(each.name, each.name), []).append(each)
    return found


def _unlisted_on(python: str) -> tuple[str, ...]:
    return _NOT_FROZEN if Version(python) < Version("3.12") else ()
