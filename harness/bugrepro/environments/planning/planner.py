"""Chooses the interpreter, the date and the requirements. No I/O: the listing is passed in."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bugrepro.cases.model import Spec, exact_version, name_of
from bugrepro.environments.planning import pythons
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.pages import File
from bugrepro.environments.planning.profiles import Profiles, Repair
from bugrepro.environments.planning.releases import (
    Listing,
    Release,
    all_releases,
    distribution_releases,
    is_compiled,
    no_upload_times,
    version_of,
    without_cpu_mark,
)
from bugrepro.support.errors import Unresolvable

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
    exempt: tuple[str, ...] = ()  # "name==version", taken even if it is late or yanked
    cpu_builds: bool = True  # from a profile's CPU index, where that has them


@dataclass(frozen=True)
class Planner:
    listing: Listing
    profiles: Profiles
    today: datetime.date
    index_name: str = "the index"

    def plans(self, spec: Spec, walked: Release | None = None) -> list[Plan]:
        """What to try, in order. `walked` takes the place of the spec's own release of it."""
        if walked:
            spec = self.walking(spec, walked)
        if spec.gpu:
            planner = replace(self, listing=self._gpu_listing)
            return planner._plans(planner._on_gpu_builds(spec), forced=bool(walked))
        return self._plans(spec, forced=bool(walked))

    def pythons(self, spec: Spec, walked: Release | None = None) -> list[str]:
        """The versions of Python 3 for which every exact requirement has a wheel, oldest first."""
        spec = replace(self.walking(spec, walked) if walked else spec, python=None)
        return [each for each in self._fitting(spec, self._split(spec)[0]) if each != "2.7"]

    def in_step(self, spec: Spec, plan: Plan, versions: Mapping[str, str]) -> Plan:
        """The plan, with a pair added that the resolver left incomplete or out of step."""
        spec = replace(spec, requires=plan.requires, python=plan.python)
        found = {
            name: self.profiles.of(name).plain(name, Version(v)) for name, v in versions.items()
        }
        pairs = {}
        for name in sorted(found, key=found.__getitem__):
            companion = self.profiles.companion(spec, name, found[name])
            if companion and companion.in_step == "release":
                leader = self._find(Requirement(f"{name}=={found[name]}"))
                wanted = companion.wanted_by(leader.version)
                try:
                    pairs[name] = leader, self._in_step_with(leader, wanted, spec, [])
                except Unresolvable:
                    # One that merely came along with another package may never be imported.
                    if name in map(name_of, plan.requires) or name_of(companion.requires) in found:
                        raise
        settled = {
            name
            for leader, partner in pairs.values()
            if found.get(partner.distribution) == partner.version
            for name in (leader.distribution, partner.distribution)
        }
        for name in (name for name in pairs if name not in settled):
            pins = tuple(release.requirement for release in pairs[name])
            return replace(plan, requires=(*plan.requires, *pins), exempt=(*plan.exempt, *pins))
        return plan

    def _plans(self, spec: Spec, *, forced: bool) -> list[Plan]:
        exact, loose = self._split(spec)
        day = self._day(spec, exact)
        # Loose requirements are left to the resolver. These guesses only select repairs.
        guesses = [
            guess
            for text in loose
            if self.profiles.of(name_of(text)) in self.profiles.frameworks
            and (guess := self._as_of(Requirement(text), day, spec, exact))
        ]
        companions = self._companions(spec, exact, guesses, day)
        plans = []
        for python in self._pythons(spec, exact + companions, guesses)[:MAX_PYTHONS_TRIED]:
            # Some repairs bound a companion on one Python only.
            companions = self._companions(spec, exact, guesses, day, python)
            plans.append(self._plan(spec, python, exact + companions, loose, guesses))
        if forced:
            # Forcing hides every other package's limits on it, so it comes last.
            plans += [replace(p, overrides=(*p.overrides, spec.requires[0])) for p in plans]
        return plans

    def walking(self, spec: Spec, walked: Release) -> Spec:
        """The spec, with this release in the place of its own. Its partners move along with it."""
        family = self.profiles.family(walked.distribution)
        own = [Requirement(r) for r in spec.requires if self.profiles.family(r) == family]
        extras = ",".join(sorted({extra for requirement in own for extra in requirement.extras}))
        moved = walked.requirement.replace("==", f"[{extras}]==" if extras else "==")
        partners = self.profiles.partners(family)
        others = (
            self._moved_with(text, walked) if self.profiles.family(text) in partners else text
            for text in spec.requires
            if self.profiles.family(text) != family
        )
        return replace(
            spec,
            requires=(moved, *others),
            overrides=tuple(r for r in spec.overrides if self.profiles.family(r) != family),
        )

    def _moved_with(self, partner: str, walked: Release) -> str:
        """Left to the resolver, a package that came out after its companion would lag behind."""
        name, family = name_of(partner), self.profiles.family
        leads = any(
            each.in_step == "release" and family(each.requires) == family(walked.distribution)
            for each in self.profiles.of(name).companions
        )
        same = self._release(Requirement(f"{name}=={walked.version}")) if leads else None
        return same.requirement if same else name

    def _gpu_listing(self, distribution: str) -> list[File]:
        profile = self.profiles.of(distribution)
        return [
            file
            for file in self.listing(distribution)
            if (version := version_of(file))
            and version.local != "cpu"
            and not profile.is_cpu_only(distribution, version)
        ]

    def _on_gpu_builds(self, spec: Spec) -> Spec:
        """Names a GPU build wherever the resolver could otherwise take one for CPUs."""

        def on_gpu(text: str) -> str:
            requirement = Requirement(text)
            if not self.profiles.of(requirement.name).cpu_only:
                return text
            if exact_version(requirement):
                release = self._release(requirement)
            else:
                release = self._as_of(requirement, self._fixed_day(spec) or self.today, spec, [])
            if not release:
                raise Unresolvable(
                    f"the case needs a GPU, and the index has no build of {text} for one; "
                    "--find-links can bring its wheel"
                )
            if release.distribution != requirement.name:
                requirement.name = release.distribution
                requirement.specifier = SpecifierSet(f"=={release.exact}")
            return str(requirement)

        requires, overrides = map(on_gpu, spec.requires), map(on_gpu, spec.overrides)
        return replace(spec, requires=tuple(requires), overrides=tuple(overrides))

    def _split(self, spec: Spec) -> tuple[list[Release], list[str]]:
        """The releases that are named exactly, and the requirements that are left as text."""
        exact, loose = [], []
        for text in spec.effective_requirements:
            requirement = Requirement(text)
            if exact_version(requirement) and not requirement.marker:
                exact.append(self._find(requirement))
                loose += [text] if requirement.extras else []
            else:
                loose.append(text)
        return exact, loose

    def _release(self, requirement: Requirement) -> Release | None:
        """The installable release that is named exactly, or else its stand-in."""
        name, version = requirement.name, exact_version(requirement)
        profile = self.profiles.of(name)
        own = [r for r in distribution_releases(self.listing, profile, name) if r.files]
        # By PEP 440, ==1.1 also matches 1.1+cpu.
        matches = SpecifierSet(f"=={version}", prereleases=True).contains
        found = [r for r in own if r.exact == version] or [r for r in own if matches(r.exact)]
        if not found and version and profile.cpu_index and version != without_cpu_mark(version):
            return self._release(Requirement(f"{name}=={version.public}"))
        if not found:
            stand_ins = all_releases(self.listing, profile, name)
            found = [r for r in stand_ins if r.files and matches(r.version)]
        return found[-1] if found else None

    def _find(self, requirement: Requirement) -> Release:
        if release := self._release(requirement):
            return release
        name, version = requirement.name, exact_version(requirement)
        listed = filter(None, map(version_of, self.listing(name)))
        if any(requirement.specifier.contains(each, prereleases=True) for each in listed):
            raise Unresolvable(f"{name} {version} has no wheel for Linux on x86-64")
        raise Unresolvable(
            f"{self.index_name} has no {name} {version}; --find-links can bring its wheel"
        )

    def _as_of(
        self, requirement: Requirement, day: datetime.date, spec: Spec, beside: Sequence[Release]
    ) -> Release | None:
        """The newest final release in the range by that day, or else the first to come."""
        usable = self._fitting(spec, beside)
        name, profile = requirement.name, self.profiles.of(requirement.name)
        finals = [
            release
            for release in all_releases(self.listing, profile, name)
            if requirement.specifier.contains(release.version, prereleases=True)
            and (name in profile.nightlies or not release.version.is_prerelease)
            and not release.yanked
            and any(map(release.files_for, usable))
        ]
        finals = [r for r in finals if self._is_in_step(r, beside)] or finals
        out = [r for r in finals if not (when := r.uploaded()) or when.date() <= day]
        return out[-1] if out else next(iter(finals), None)

    def _companions(
        self,
        spec: Spec,
        exact: list[Release],
        guesses: list[Release],
        day: datetime.date,
        python: str | None = None,
    ) -> list[Release]:
        """A companion is pinned here, so the repairs that concern it must be applied here too."""
        repairs = self._repairs(spec, python, [*exact, *guesses])
        removed = {self.profiles.family(name) for repair in repairs for name in repair.remove}
        limits = [Requirement(text) for r in repairs for text in (*r.constrain, *r.add)]
        limits += map(Requirement, (*spec.requires, *spec.overrides))
        found: list[Release] = []
        leaders = [*exact, *guesses]
        for release in leaders:  # it grows: a companion may need one of its own
            self._check_supported(spec, release)
            companion = self.profiles.companion(spec, release.distribution, release.version)
            settled = removed | {self.profiles.family(r.distribution) for r in (*exact, *found)}
            if not companion or (family := self.profiles.family(companion.requires)) in settled:
                continue
            if companion.in_step == "release" and release in guesses and release not in found:
                continue  # `in_step` sees to it, once the resolver has chosen
            wanted = companion.wanted_by(release.version)
            for limit in limits:
                holds = applies(limit, python) if python else not limit.marker
                if holds and self.profiles.family(limit.name) == family:
                    wanted.specifier &= limit.specifier
            if companion.in_step == "release":
                found.append(self._in_step_with(release, wanted, spec, exact))
            elif chosen := self._as_of(wanted, day, spec, [*exact, *found]):
                found.append(chosen)
            elif any(self.profiles.family(text) == family for text in spec.requires):
                continue  # the case's own range wins
            else:
                raise Unresolvable(
                    f"no {wanted} on {self.index_name} fits beside {release.requirement}; "
                    "--find-links can bring its wheel"
                )
            leaders.append(found[-1])
        return found

    def _in_step_with(
        self, leader: Release, wanted: Requirement, spec: Spec, beside: Sequence[Release]
    ) -> Release:
        """The release of the same number, yanked or not. Some have none, and use the one before."""
        same = self._release(Requirement(f"{wanted.name}=={leader.version}"))
        if same and wanted.specifier.contains(same.version, prereleases=True):
            return same
        day = self._day_after([leader]) or self.today
        older = self._as_of(wanted, day, spec, beside)
        if older and (self._day_after([older]) or day) <= day:
            return older
        raise Unresolvable(
            f"{self.index_name} has no wheel of {wanted.name} from the time of "
            f"{leader.distribution} {leader.version}, which needs one; --find-links can bring it"
        )

    def _is_in_step(self, release: Release, others: Sequence[Release]) -> bool:
        return all(
            companion.wanted_by(release.version).specifier.contains(other.version, True)
            for companion in self.profiles.of(release.distribution).companions
            if companion.in_step and not companion.when and companion.holds(release.version, {})
            for other in others
            if self.profiles.family(other.distribution) == self.profiles.family(companion.requires)
        )

    def _check_supported(self, spec: Spec, release: Release) -> None:
        profile = self.profiles.of(release.distribution)
        variables = profile.variables(spec)
        for rule in profile.unsupported:
            if rule.holds(release.version, variables):
                given = "".join(f"with {name}={variables[name]}: " for name in rule.when)
                raise Unresolvable(f"{given}{rule.reason}")

    def _repairs(self, spec: Spec, python: str | None, releases: list[Release]) -> list[Repair]:
        """With no Python, those that hold for any."""
        versions = {release.distribution: str(release.exact) for release in releases}
        repairs = self.profiles.repairs(spec, python or "3", versions)
        return [repair for repair in repairs if python or not repair.python]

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
            raise Unresolvable(f"no Python{f' {wanted}' if wanted else ''} has wheels of {names}")
        if len(fitting) == 1:
            return fitting
        days = (self._day_after(exact), self._fixed_day(spec), self.today)
        found = pythons.by_preference(set(fitting) - {"2.7"}, min(filter(None, days)))
        day = self._day(spec, exact)
        is_usable = spec.preferred_python in found and pythons.released(spec.preferred_python) < day
        return sorted(found, key=lambda name: name != spec.preferred_python) if is_usable else found

    def _day(self, spec: Spec, exact: Sequence[Release]) -> datetime.date:
        return self._fixed_day(spec) or self._day_after(exact) or self.today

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
            if not release.uploaded() and not any(file.timeless for file in release.files):
                raise no_upload_times(self.index_name, release.distribution)
        day = self._fixed_day(spec) or self._day_after(exact, python)
        # Nothing had wheels for a Python that was not yet out.
        is_too_early = "python" in spec.variant and day and pythons.released(python) > day
        return None if is_too_early else day

    def _plan(
        self,
        spec: Spec,
        python: str,
        exact: list[Release],
        loose: list[str],
        guesses: list[Release],
    ) -> Plan:
        date = self._date(spec, python, exact)
        # A companion under one name has taken the place of a bare requirement under another.
        pinned = {self.profiles.family(r.distribution): r.distribution for r in exact}
        loose = [t for t in loose if pinned.get(self.profiles.family(t), name_of(t)) == name_of(t)]
        requires = [*(release.requirement for release in exact), *loose]
        named = set(map(name_of, requires))
        # What a case names itself is never repaired away, unless it names no version.
        chosen = {name_of(text) for text in requires if Requirement(text).specifier}
        repairs = self._repairs(spec, python, [*exact, *guesses])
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
            cpu_builds=not spec.gpu,
        )
