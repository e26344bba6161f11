"""Explains a boundary: which code flips the verdict, or that no Python code does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bugrepro.execution.job import Overlay
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.results.model import Boundary, ChangedCode, CodeStatus, Explanation
from bugrepro.search.blame import PYTHON
from bugrepro.search.narrowing import Changes, Found, Narrowing, Swap, Way
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Call
from bugrepro.workflows.explain.differences import EARLIER, LATER, Difference, Differences, Side
from bugrepro.workflows.explain.mixture import Mixer
from bugrepro.workflows.explain.parts import Kind
from bugrepro.workflows.explain.sources import Sources, read_sources
from bugrepro.workflows.explain.suspects import Suspects
from bugrepro.workflows.explain.swaps import Swaps

MAX_LISTED = 40
MAX_PACKAGES = 5
_TRIES_WITH_MORE_HELPERS = 5
_WATCHED = "The verdict changes when the script's calls are recorded, so no swap could be judged."


def explain(
    session: Session, boundary: Boundary, trials: Sequence[Trial], results: Sequence[TrialResult]
) -> Explanation:
    """`trials` and `results` are those of the earlier side and of the later.

    Raises TransientError if the network or the disk fails.
    """
    if not (explaining := _begin(session, boundary, trials, results)):
        why = "no package is known that is to blame and that both sides have"
        return Explanation(CodeStatus.SUSPECTED, note=f"No code was compared, since {why}.")
    return explaining.run()


def suspected_files(
    session: Session, boundary: Boundary, trials: Sequence[Trial], results: Sequence[TrialResult]
) -> list[str]:
    """Those with a changed function that the script runs. It takes one run, and no swaps."""
    explaining = _begin(session, boundary, trials, results)
    if not (explaining and (calls := explaining.swaps.record_calls(explaining.sources.tops))):
        return []
    late = {way: [call for call in calls[way] if not call.importing] for way in Way}
    differences = explaining.compare(late)
    return sorted({each.part.file for each in differences.of_parts if differences.ran(each)})


def _begin(
    session: Session, boundary: Boundary, trials: Sequence[Trial], results: Sequence[TrialResult]
) -> "_Explaining | None":
    changed = (each for each in boundary.culprits if each.before and each.after)
    if not (packages := [each.package for each in changed if each.package != PYTHON]):
        return None
    if len(packages) > MAX_PACKAGES:
        packages = [str(boundary.package or packages[0])]
    trials = [
        replace(trial, lock=result.lock).expecting(None)
        for trial, result in zip(trials, results, strict=True)
    ]
    return _Explaining(session, boundary, trials, results, read_sources(session, trials, packages))


class _Explaining:
    def __init__(
        self,
        session: Session,
        boundary: Boundary,
        trials: Sequence[Trial],
        results: Sequence[TrialResult],
        sources: Sources,
    ) -> None:
        self.boundary, self.sources = boundary, sources
        good = EARLIER if boundary.begins else LATER
        self.homes = {Way.CAUSES: good, Way.CURES: 1 - good}
        self.failure = results[1 - good].outcome
        self.swaps = Swaps(
            session,
            {way: trials[home] for way, home in self.homes.items()},
            {way: results[home] for way, home in self.homes.items()},
            None if sources.libraries else Forking(sources.distributions),
        )

    def run(self) -> Explanation:
        if not any(self.sources.files):
            return self._not_in_python("No Python file differs between the two.")
        if (calls := self.swaps.record_calls(self.sources.tops)) is None:
            return Explanation(CodeStatus.SUSPECTED, last_frame=self._last_frame(), note=_WATCHED)
        self.differences = self.compare(calls)
        frames = self.failure.frames if self.failure else []
        self.suspects = Suspects(self.differences, frames, self.swaps.script.source)
        self.mixers = {way: Mixer(self.differences, home) for way, home in self.homes.items()}
        self.search = Narrowing(
            self._flips, self.suspects.file_of, lambda c: bool(self._skipped(c))
        )
        found = self.search.search(self.suspects.levels)
        if not found or found.is_doubtful:
            other = self._among_whole_files()
            found = other if other and not (found and other.is_doubtful) else found
        code = self._confirmed(self._without_callers(found)) if found else self._unconfirmed()
        return replace(code, swaps=len(self.search.answers))

    def compare(self, calls: Mapping[Way, Collection[Call]]) -> Differences:
        sides = {home: Side(self.sources.files[home], calls[w]) for w, home in self.homes.items()}
        return Differences(sides[EARLIER], sides[LATER])

    def _flips(self, swaps: Sequence[Swap], risk: Risk = Risk.PROBE) -> list[bool | None]:
        taken = self.suspects.of(swaps[0][1])
        label = f"swap of {taken[0].part.name if len(taken) == 1 else f'{len(taken)} changes'}"
        answers: dict[Swap, bool | None] = {}
        waiting = list(swaps)
        for _ in range(_TRIES_WITH_MORE_HELPERS):
            overlays = {each: self._overlay(each) for each in waiting}
            found = self.swaps.run([(each[0], overlays[each]) for each in waiting], label, risk)
            for swap, tried in zip(waiting, found, strict=True):
                answers[swap] = tried.flips
                for error in tried.errors if tried.flips is None else ():
                    self.mixers[swap[0]].learn_from(error)
            waiting = [s for s in waiting if answers[s] is None and self._overlay(s) != overlays[s]]
            if not waiting:
                break
        return [answers[each] for each in swaps]

    def _overlay(self, swap: Swap) -> Overlay:
        return self.mixers[swap[0]].overlay(self.suspects.of(swap[1]))

    def _among_whole_files(self) -> Found | None:
        """For data, rewritten files, and code that runs where no call is recorded."""
        self.search.allow_more()
        if not (found := self.search.search([self.suspects.every_file])):
            return None
        files = [each.part.file for each in self.suspects.of(found.changes)]
        parts = [each for name in files for each in self.differences.in_file(name)]
        finer = self.search.search([self.suspects.number(parts)], sift=False)
        return finer if finer and len(finer.ways) >= len(found.ways) else found

    def _without_callers(self, found: Found) -> Found:
        """A change may flip the verdict only because of the helpers that came along with it."""
        for way in found.ways:
            helpers = self.mixers[way].helpers(self.suspects.of(found.changes))
            alone = self.suspects.number(
                [each for each in helpers if each.part.kind is not Kind.FILE]
            )
            if self.search.ask((way, alone))[0]:
                return self.search.search([alone], sift=False) or found
        return found

    def _confirmed(self, found: Found) -> Explanation:
        taken = self.suspects.of(found.changes)
        files = {each.part.file for each in taken}
        if found.is_doubtful and (skipped := self._skipped(found.changes)):
            doubt = f"They cure the bad side, but may only skip code: {skipped}() no longer runs."
        elif found.is_doubtful:
            doubt = "They cure the bad side, but do not bring the bug to the good one."
        elif self.search.ran_out and len(files) > 3:
            doubt = "Together they flip the verdict, but the swaps ran out before narrowing them."
        elif rivals := self._rivals(found):
            taken += self.suspects.of(rivals)
            doubt = "Each flips the verdict or undoes that, as the halves of a refactoring would."
        elif not all(self._flips([(way, found.changes) for way in found.ways], Risk.CLAIM)):
            if self.swaps.forking:
                self.swaps.forking = None
                return self.run()
            doubt = "They flipped the verdict once, but not when that was run again."
        else:
            core = self.suspects.of(self.search.core(found.changes))
            helpers = self._helpers_that_ran(taken, found.ways)
            return Explanation(
                CodeStatus.CONFIRMED,
                self._shown([each for each in self._essential_first(found) if each in core]),
                self._shown([*(each for each in taken if each not in core), *helpers]),
                tuple(found.ways),
            )
        return self._suspected(taken, doubt)

    def _rivals(self, found: Found) -> Changes:
        if self.search.answers.get((found.ways[0], self.suspects.ran)) is False:
            return frozenset()  # the functions are innocent together, and were swapped as one
        return self.search.rivals(
            found.ways[0], found.changes, self.suspects.related(found.changes)
        )

    def _skipped(self, changes: Changes) -> str | None:
        """A function that runs on both sides, and not in the mixture."""
        overlay = self._overlay((Way.CURES, changes))
        mixed = self.swaps.calls_with(Way.CURES, overlay, self.sources.tops)
        earlier, later, now = (
            {(call.file, call.name) for call in calls if not call.importing}
            for calls in (*(side.calls for side in self.differences.sides), mixed)
        )
        lost = (name for _, name in sorted((earlier & later) - now))
        return next((name for name in lost if name[0] != "<" and name != "__del__"), None)

    def _essential_first(self, found: Found) -> list[Difference]:
        """The others are needed for the mixture to run at all."""
        essential = self.search.essential(found.changes)
        return [*self.suspects.of(essential), *self.suspects.of(found.changes - essential)]

    def _helpers_that_ran(self, taken: list[Difference], ways: Collection[Way]) -> list[Difference]:
        found = []
        for helper in (each for way in ways for each in self.mixers[way].helpers(taken)):
            own = helper.parts.index(helper.part)
            for part in helper.part.walk():
                if part.kind is Kind.FUNCTION and self.differences.sides[own].ran(part):
                    found.append(Difference((None, part) if own else (part, None)))
        return found

    def _unconfirmed(self) -> Explanation:
        suspects, search = self.suspects, self.search
        swaps = [(way, suspects.every_file) for way in Way]
        stays = [
            swap for swap, flips in zip(swaps, search.ask(*swaps), strict=True) if flips is False
        ]
        if stays and self._flips(stays[:1], Risk.CLAIM) == [False]:
            return self._not_in_python("With all Python files swapped, the verdict stays.")
        if left := suspects.ran - search.cleared:
            return self._suspected(suspects.of(left), "No swap of them could be judged.")
        alone = [some for _, some in search.answers if len(some) == 1]
        left = suspects.in_their_files.union(*alone) - search.cleared
        if outside := [each for each in suspects.of(left) if each.part.kind is Kind.STATEMENT]:
            return self._suspected(outside, "No swap of them could be judged.")
        return self._not_in_python(
            "No changed function that ran accounts for it. Not all other Python code could be "
            "swapped, since the two releases' files do not run together."
        )

    def _not_in_python(self, note: str) -> Explanation:
        status = CodeStatus.COMPILED
        if self.boundary.blame != "confirmed":
            status, note = CodeStatus.SUSPECTED, f"{note} The cause may be in another package."
        elif not self.sources.libraries:
            status, note = CodeStatus.SUSPECTED, f"{note} Nor does any compiled file differ."
        return Explanation(status, last_frame=self._last_frame(), note=note)

    def _suspected(self, some: Sequence[Difference], note: str) -> Explanation:
        more = f" {len(some) - MAX_LISTED} more are not listed." if len(some) > MAX_LISTED else ""
        functions = self._shown(some[:MAX_LISTED])
        return Explanation(
            CodeStatus.SUSPECTED, functions, last_frame=self._last_frame(), note=note + more
        )

    def _shown(self, some: Sequence[Difference]) -> tuple[ChangedCode, ...]:
        return tuple(dict.fromkeys(each.shown() for each in some))

    def _last_frame(self) -> str | None:
        script = self.swaps.script
        failure = script.causes(self.failure)[0] if self.failure else None
        own = [frame for frame in failure.frames if script.owns(frame)] if failure else []
        frame = failure and (script.place(failure) or next(reversed(own), None))
        if not frame:
            return None
        return f"{frame.function} in {frame.installed_as or frame.file}, line {frame.line}"
