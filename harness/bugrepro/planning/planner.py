"""Chooses the interpreter, the date and the requirements. No I/O: the listing is passed in."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from bugrepro.cases.model import Spec, exact_version, name_of, within
from bugrepro.errors import Conflict, Untestable
from bugrepro.planning import pythons
from bugrepro.planning.profiles import Profiles
from bugrepro.planning.releases import (
    Listing,
    Release,
    all_releases,
    distribution_releases,
    is_compiled,
)

MAX_PYTHONS_TRIED = 3
_DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class Plan:
    python: str
    date: datetime.date | None  # None takes all that the index has
    requires: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    wheels_only: tuple[str, ...] = ()
    later: dict[str, datetime.date] = field(default_factory=dict)  # pinned past the date
    repairs: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()  # kept wherever the requirements allow
    dependencies: bool = True
    lowest: bool = False  # of each of `requires`, the oldest release that fits


@dataclass(frozen=True)
class Planner:
    listing: Listing
    profiles: Profiles
    today: datetime.date

    def plans(self, spec: Spec, walked: Release | None = None) -> list[Plan]:
        """What to try, in order. `walked` takes the place of the spec's own release of it."""
        if walked:
            spec = self._walking(spec, walked)
        exact, loose = self._split(spec)
        day = self._fixed_day(spec) or self._day_after(exact) or self.today
        # Loose requirements are left to the resolver. These guesses only select repairs.
        guesses = [
            guess
            for text in loose
            if self.profiles.of(name_of(text)) in self.profiles.known
            and (guess := self._as_of(Requirement(text), day, spec, exact))
        ]
        exact += self._companions(spec, exact, guesses, day)
        plans = [
            self._plan(spec, python, exact, loose, guesses)
            for python in self._pythons(spec, exact, guesses)[:MAX_PYTHONS_TRIED]
        ]
        if walked:
            # Forcing hides every other package's limits on it, so it comes last.
            plans += [replace(p, overrides=(*p.overrides, spec.requires[0])) for p in plans]
        return plans

    def _walking(self, spec: Spec, walked: Release) -> Spec:
        family = self.profiles.family(walked.distribution)
        own = [Requirement(r) for r in spec.requires if self.profiles.family(r) == family]
        extras = ",".join(sorted({extra for requirement in own for extra in requirement.extras}))
        moved = walked.requirement.replace("==", f"[{extras}]==" if extras else "==")
        return replace(
            spec,
            requires=(moved, *(r for r in spec.requires if self.profiles.family(r) != family)),
            overrides=tuple(r for r in spec.overrides if self.profiles.family(r) != family),
        )

    def _split(self, spec: Spec) -> tuple[list[Release], list[str]]:
        """The releases that are named exactly, and the requirements that are left as text."""
        forced = set(map(name_of, spec.overrides))
        exact, loose = [], []
        for text in (*spec.overrides, *(r for r in spec.requires if name_of(r) not in forced)):
            requirement = Requirement(text)
            if exact_version(requirement) and not requirement.marker:
                exact.append(self._find(requirement))
                loose += [text] if requirement.extras else []
            else:
                loose.append(text)
        return exact, loose

    def _find(self, requirement: Requirement) -> Release:
        name, version = requirement.name, exact_version(requirement)
        profile = self.profiles.of(name)
        own = [r for r in distribution_releases(self.listing, profile, name) if r.exact == version]
        if own and own[0].files:
            return own[0]
        for stand_in in all_releases(self.listing, profile, name):
            if stand_in.version == version and stand_in.files:
                return stand_in
        if own:
            raise Conflict(f"{name} {version} has no wheel for Linux on x86-64")
        raise Conflict(f"the index has no {name} {version}; --find-links can bring its wheel")

    def _as_of(
        self, requirement: Requirement, day: datetime.date, spec: Spec, beside: Sequence[Release]
    ) -> Release | None:
        """The newest final release in the range by that day, or else the first to come."""
        usable = self._fitting(spec, beside)
        name = requirement.name
        finals = [
            release
            for release in all_releases(self.listing, self.profiles.of(name), name)
            if requirement.specifier.contains(release.version)
            and not (release.version.is_prerelease or release.yanked)
            and any(map(release.files_for, usable))
        ]
        out = [r for r in finals if not (when := r.uploaded()) or when.date() <= day]
        return out[-1] if out else next(iter(finals), None)

    def _companions(
        self, spec: Spec, exact: list[Release], guesses: list[Release], day: datetime.date
    ) -> list[Release]:
        named = set(map(self.profiles.family, (*spec.requires, *spec.overrides)))
        found = []
        for release in (*exact, *guesses):
            for companion in self.profiles.of(release.distribution).companions:
                if not within(release.version, [companion.releases]):
                    continue
                if not companion.when.items() <= spec.variables.items():
                    continue
                if not named & {self.profiles.family(companion.requires), *companion.unless}:
                    chosen = self._as_of(Requirement(companion.requires), day, spec, exact)
                    if not chosen:
                        raise Conflict(f"no {companion.requires} fits beside {release.requirement}")
                    found.append(chosen)
                break
        return found

    def _fitting(self, spec: Spec, releases: Sequence[Release]) -> list[str]:
        allowed = [spec.python] if spec.python else [*pythons.available(self.today), "2.7"]
        bounds = SpecifierSet("" if spec.python else spec.python_range)
        return [
            python
            for python in allowed
            if any(bounds.contains(f"{python}.{patch}") for patch in range(30) if bounds)
            or not bounds
            if all(release.files_for(python) for release in releases)
        ]

    def _pythons(self, spec: Spec, exact: list[Release], guesses: list[Release]) -> list[str]:
        fitting = self._fitting(spec, [*exact, *guesses]) or self._fitting(spec, exact)
        if not fitting:
            wanted = spec.python or spec.python_range
            names = " and ".join(release.requirement for release in exact) or "anything"
            raise Conflict(f"no Python{f' {wanted}' if wanted else ''} has wheels of {names}")
        if len(fitting) == 1:
            return fitting
        days = (self._day_after(exact), self._fixed_day(spec), self.today)
        return pythons.by_preference(set(fitting) - {"2.7"}, min(filter(None, days)))

    def _fixed_day(self, spec: Spec) -> datetime.date | None:
        if isinstance(spec.date, datetime.date):
            return spec.date
        return self.today if spec.date == "today" else None

    def _day_after(
        self, exact: Sequence[Release], python: str | None = None
    ) -> datetime.date | None:
        uploads = [when for release in exact if (when := release.uploaded(python))]
        return max(uploads).astimezone(datetime.UTC).date() + _DAY if uploads else None

    def _date(self, spec: Spec, python: str, exact: list[Release]) -> datetime.date | None:
        if spec.date == "today":
            return None
        for release in exact:
            if not release.uploaded() and not any(file.local for file in release.files):
                raise Untestable(
                    f"the index gives no upload times for {release.distribution}, so nothing can "
                    "be resolved as of a date. Use a lock, another index, or --date today"
                )
        return self._fixed_day(spec) or self._day_after(exact, python)

    def _plan(
        self,
        spec: Spec,
        python: str,
        exact: list[Release],
        loose: list[str],
        guesses: list[Release],
    ) -> Plan:
        date = self._date(spec, python, exact)
        requires = [*(release.requirement for release in exact), *loose]
        named = set(map(name_of, requires))
        versions = {release.distribution: str(release.exact) for release in (*exact, *guesses)}
        # What a case names itself is never repaired away, unless it names no version.
        chosen = {name_of(text) for text in requires if Requirement(text).specifier}
        repairs = self.profiles.repairs(spec, python, versions)
        removed = {name for repair in repairs for name in repair.remove}
        added = [r for each in repairs if not named & set(each.remove) for r in each.add]
        limits = [r for repair in repairs for r in repair.constrain if name_of(r) not in chosen]
        siblings = {other for name in named for other in self.profiles.of(name).names}
        added = [text for text in added if name_of(text) not in named]
        undated = [*exact, *self._split(Spec(tuple(added)))[0]]
        return Plan(
            python=python,
            date=date,
            requires=(*requires, *added),
            constraints=tuple(limits),
            overrides=spec.overrides,
            excludes=tuple(sorted((removed | siblings) - named)),
            wheels_only=tuple(
                r.distribution for r in (*exact, *guesses) if any(map(is_compiled, r.files))
            ),
            later={
                release.distribution: own
                for release in undated
                if date and (own := self._day_after([release], python)) and own > date
            },
            repairs=tuple(repair.name for repair in repairs),
        )
