"""Runs the script in both environments, each with as much of its list as the script looks for."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from bugrepro.cases.model import Case
from bugrepro.environments.planning.wheel_contents import AT_THE_START
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.issues.vocabulary import STANDARD
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError
from bugrepro.support.scheduling import meanwhile
from bugrepro.symptoms.mistakes import missing_modules
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.source import imports_in, parse
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.known_bad import run_known_bad
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.reports import vocabulary_of
from bugrepro.workflows.upgrade.listed import Listed, Side
from bugrepro.workflows.watching import Watch

# What the name of a package often has around that of its module.
_AFFIXES = re.compile(r"^(python-|py-?)|(-(python|py|binary|headless|cpu|gpu))+$")
_STARTS_A_PROCESS = re.compile(rb"subprocess|multiprocessing|ProcessPool|os\.(system|popen|fork)")
_IF_IT_PASSES = (
    "If it only prints a wrong value, warns or is slow, add --watch. If the bug does not show "
    "every time, add --repeat."
)


@dataclass(frozen=True)
class Ends:
    trial: Trial  # with the symptom
    good: TrialResult
    bad: TrialResult
    differences: int
    notes: tuple[str, ...]


class WrongWayRound(NoAnswer):
    """The good environment fails, and the bad one passes."""


class EndFinder:
    def __init__(self, listed: Listed, case: Case, watch: Watch | None = None) -> None:
        self.listed, self.session, self.watch = listed, listed.session, watch
        self.case = replace(case, probe=False)  # an upgrade often breaks the very import
        self._vocabulary = vocabulary_of(self.session.engine.profiles)
        self._wanted = {*case.pin().spec.effective_requirements, *self.imported}
        self._small: set[str] = set()  # installed without what they need, if they are small
        self._wanted |= {"pytest"} & listed.names if case.tests is not None else set()

    @property
    def imported(self) -> list[str]:
        """The packages that the script imports itself."""
        tops = (top for _, top in imports_in(parse(self.case.code)))
        return self.packages_behind(top for top in tops if top not in STANDARD)

    def packages_behind(self, modules: Iterable[str]) -> list[str]:
        """By their names. It does no harm to take one too many: the user has them all."""
        names, family, found = self.listed.names, self.session.engine.profiles.of, list[str]()
        for module in modules:
            own = (canonicalize_name(module), self._vocabulary.package(module))
            stems = {_AFFIXES.sub("", name) for name in own}
            exact = sorted(
                names & {name for each in own for name in (each, *family(each).all_names)}
            )
            found += exact or sorted(name for name in names if _AFFIXES.sub("", name) in stems)
        return list(dict.fromkeys(found))

    def find(self) -> Ends:
        """Raises NoAnswer unless the good one passes and the bad one shows the bug."""
        try:
            return self._judged(*self._run())
        except (OutOfTime, WrongWayRound):
            raise
        except NoAnswer:
            if self._small >= self.listed.names:
                raise
            self.session.results.cells, self._small = [], set(self.listed.names)
            return self._judged(*self._run())

    def _run(self) -> tuple[list[Side], list[Trial], list[TrialResult]]:
        """Again and again, while a run looks for a listed package that it does not have."""
        listed, session = self.listed, self.session
        while True:
            with session.reporter.task("reading what the listed packages need"):
                sides = listed.sides(self._wanted)
                listed.add_small_ones(sides, self._small & listed.not_installed(sides))
                listed.add_optional_ones(sides)
            locks = zip(("good", "bad"), listed.locks(sides), strict=True)
            trials = [replace(self._trial(name), lock=lock) for name, lock in locks]
            with meanwhile(functools.partial(listed.ways_into_the_rest, sides)):
                results = session.run_trials(trials, record=False)
            if faults := [each.cell.detail for each in results if each.cell.transient]:
                raise TransientError(faults[0])
            outcomes = [each.outcome for each in results if each.outcome]
            sought = {AT_THE_START, *(name for each in outcomes for name in each.not_found)}
            is_blind = any(map(self._hides_its_imports, outcomes))
            ways = listed.ways_into_the_rest(sides)
            small = {name for name in ways if is_blind or ways[name] & sought}
            named = set(self.packages_behind(sorted(sought))) - self._wanted
            if not (small or named.difference(*(side.releases for side in sides))):
                return sides, trials, results
            self._wanted, self._small = self._wanted | named, self._small | small

    def _hides_its_imports(self, outcome: Outcome) -> bool:
        """A run that crashed or hung could not tell them, nor can a process that it starts."""
        starts_one = outcome.had_children and _STARTS_A_PROCESS.search(self.case.code)
        return bool(starts_one) or outcome.ending not in (Ending.FINISHED, Ending.RAISED)

    def _trial(self, name: str) -> Trial:
        own = pin_trial(self.session, self.case, self.case.pin(), locked=False)
        # Nothing may be added that the user does not have.
        offered = [name for each in self.session.engine.profiles.known for name in each.on_demand]
        spec = replace(own.spec, without_repairs=(*own.spec.without_repairs, *offered))
        location = replace(own.location.at(environment=name), expected=None, replay="")
        return replace(own, spec=spec, location=location, reuse=True, tells_misses=True)

    def _judged(self, sides: list[Side], trials: list[Trial], first: list[TrialResult]) -> Ends:
        session, names, notes = self.session, self.listed.lists, list(self._notes(sides, trials))
        ending = " ".join([*notes, *_how_to_bring(sides)])
        has_ended = [bool(each.outcome and each.outcome.finished) for each in first]
        if has_ended == [False, True] and not self._lacks_a_module(first[0]):
            raise WrongWayRound(
                f"the script fails in {names[0]} and passes in {names[1]}. Swap --good and --bad."
            )

        def check_passes(good: TrialResult) -> TrialResult:
            if good.cell.verdict is Verdict.PASSED:
                return good
            session.record(good)
            raise NoAnswer(
                f"{self.case.name} does not pass in {names[0]}, so there is nothing to go by. "
                f"It is {good.cell.verdict}: {good.cell.detail.rstrip('.')}. {ending}".strip()
            )

        if not has_ended[0] and not (self.watch and self.watch.what == "output"):
            check_passes(first[0])
        absent = self._truly_absent(sides, first[1]) if self._small >= self.listed.names else ()
        trial = replace(trials[1], passes_elsewhere=True, absent_modules=absent)
        watch = self.watch and replace(self.watch, good=trials[0])
        trial = replace(trial, reference_lock=trials[0].lock if watch else None)
        # Side by side. What follows finds these runs stored.
        session.run_trials([each.at_risk(Risk.CLAIM) for each in trials], record=False)
        try:
            case, bad = run_known_bad(session, trial.at_risk(Risk.CLAIM), ending, watch)
        except NoAnswer as refusal:
            if (
                watch
                or type(refusal) is not NoAnswer
                or first[1].cell.verdict is not Verdict.PASSED
            ):
                raise
            raise NoAnswer(
                f"{self.case.name} passes in {names[1]} too. {_IF_IT_PASSES} {ending}"
            ) from None
        trial = replace(trial, case=case, symptoms=case.symptoms_on(case.pin()), rate=bad.rate)
        on_good = replace(trial, lock=trials[0].lock, location=trials[0].location, risk=Risk.CLAIM)
        good = check_passes(session.run_swaps([on_good])[0])
        session.results.cells += [good.cell, bad.cell]
        return Ends(trial, good, bad, self.listed.differences(sides), tuple(notes))

    def _lacks_a_module(self, result: TrialResult) -> bool:
        return bool(result.outcome and missing_modules(result.outcome))

    def _truly_absent(self, sides: Sequence[Side], bad: TrialResult) -> tuple[str, ...]:
        """The modules that the bad run lacked, and that nothing left uninstalled may provide."""
        listed, rest = self.listed, self.listed.not_installed(sides)
        in_good = {*listed.entries[0], *listed.lists[0].left_out}
        in_bad = {*listed.entries[1], *listed.lists[1].left_out}

        def is_absent(module: str) -> bool:
            packages = set(self.packages_behind([module]))
            is_known = packages or module in STANDARD
            return not (packages & rest or rest & in_bad - (in_good if is_known else set()))

        return tuple(filter(is_absent, missing_modules(bad.outcome) if bad.outcome else ()))

    def _notes(self, sides: Sequence[Side], trials: Sequence[Trial]) -> Iterator[str]:
        listed = self.listed
        for own, side, entries in zip(listed.lists, sides, listed.entries, strict=True):
            yield from own.notes
            if not own.python:
                yield f"{own} names no Python. It ran on {side.python}, which suits its packages."
            for name in side.lacking.keys() - listed.left_out.keys():
                yield f"Left out of {own}: {name}, {side.lacking[name]}."
            for name, release in side.releases.items():
                if name in own.built:
                    yield (
                        f"{own} has no version of {name}: {release.exact} was the newest when "
                        "conda built it."
                    )
                elif not any(
                    each.specifier.contains(release.exact, True) for each in entries[name]
                ):
                    yield f"{name} {release.exact} stands in for the build that {own} names."
        for own, side, trial in zip(listed.lists, sides, trials, strict=True):
            versions = trial.lock.versions if trial.lock else {}
            if added := [f"{k} {v}" for k, v in versions.items() if k not in side.releases]:
                yield f"Not in {own}, and taken as of its day: {', '.join(added)}."
        lacking = {*listed.left_out, *(name for side in sides for name in side.lacking)}
        if rest := sorted(listed.not_installed(sides) - lacking):
            named = ", ".join(rest[:10]) + (f" and {len(rest) - 10} more" if rest[10:] else "")
            yield f"Not installed, since no run looked for them: {named}. --requires adds one."


def _how_to_bring(sides: Sequence[Side]) -> list[str]:
    needed = sorted(name for side in sides for name in side.lacking)
    return [
        f"The script looks for {name}: bring its wheel with --find-links DIR --requires {name}."
        for name in needed[:1]
    ]
