"""The answer where no run did what the report says. "Not reproduced" is a claim like any other."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from bugrepro.execution.trial import TrialResult
from bugrepro.issues.cues import Label
from bugrepro.issues.errors import functions_passed
from bugrepro.issues.findings import Grade
from bugrepro.issues.quoted import Quoted
from bugrepro.results.model import Ask, Seen, Status, TriageInfo
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.workflows.compare.comparison import Comparison
from bugrepro.workflows.compare.workflow import keep_findings
from bugrepro.workflows.triage import questions
from bugrepro.workflows.triage.answer import about_attempt, setting, where
from bugrepro.workflows.triage.exploring import Exploration
from bugrepro.workflows.triage.questions import Question
from bugrepro.workflows.triage.reproducing import plain_script

_MACHINES = {
    "gpu": "a GPU or another accelerator",
    "other_system": "another system than Linux on x86-64",
}
CANNOT_RUN = "The code in this report cannot run as given."
COMPARISON = "finish comparing the later releases"


def answered(
    info: TriageInfo, status: Status, verdict: str, asked: Sequence[Question] = ()
) -> TriageInfo:
    texts, asks = tuple(each.text for each in asked), tuple(each.ask for each in asked)
    return replace(info, status=status, verdict=verdict, questions=texts, asks=asks)


class NoBug:
    def __init__(self, exploration: Exploration) -> None:
        self.exploration, self.attempts = exploration, exploration.attempts
        self.reading, self.first = self.attempts.reading, exploration.first
        # Where the reporter's release is broken here, the next one that ran speaks for it.
        ran = (
            each
            for each in exploration.results
            if each.is_like(self.first) and exploration.quoted(each)
        )
        named = [each for each in ran if each.release in exploration.releases.named]
        self.first = self.first if exploration.quoted(self.first) or not named else named[0]
        self.seen, self.result = exploration.quoted(self.first), exploration.results[self.first]
        self.plain = (
            replace(self.first, script=plain_script(self.seen.behaviour))
            if self.seen
            else self.first
        )
        self.absence = ""  # what shows that the bug is not there, once that is confirmed
        self.remark = ""
        self.is_compared = False

    def run(self) -> None:
        """Confirms that the bug is absent, or else compares the releases."""
        if not self.seen or self._is_blocked or self.absence:
            return
        if (absence := self._absence(self.seen)) and self._runs_the_same_again(self.seen):
            self.absence = absence
        elif not (self.attempts.options.quick or self.exploration.needs_a_gpu):
            self._compare()

    def answer(self, info: TriageInfo) -> TriageInfo:
        exploration, attempts, session = self.exploration, self.attempts, self.attempts.session
        verb = "compare" if self.is_compared else "run"
        shown = self.first if self._is_blocked else self.plain
        info = about_attempt(info, attempts, shown, attempts.axis(shown), self.result, verb)
        tried = (
            f"{setting(each, result)}: {_in_words(result)}"
            for each, result in exploration.results.items()
        )
        info = replace(info, tried=tuple(dict.fromkeys(tried)), evidence=self._evidence())
        if not self.is_compared:
            session.results.cells = [each.cell for each in exploration.results.values()]
        on, did = where(info), _in_words(self.result).rstrip(".")
        version = questions.about_version(self.reading, attempts.options.bad)
        if exploration.withheld:
            verdict = f"Could not test this on {on}, as it may need a package that was withheld."
            return answered(info, Status.UNTESTABLE, verdict)
        if exploration.needs_a_gpu:
            verdict = f"Could not test this, as it seems to need a GPU: on {on} and a CPU, {did}."
            return answered(info, Status.UNTESTABLE, verdict, [questions.ON_CPU])
        gaps = list(questions.about_gaps(self.reading, self.first.script, ()))
        if not self.seen and gaps and self.result.reason is not Reason.FAULT:
            return answered(info, Status.INCOMPLETE, CANNOT_RUN, [*gaps, *version])
        if not self.seen or self.result.was_cut_short:
            verdict = f"Could not test this on {on}: {did}."
            return answered(
                info, Status.UNTESTABLE, verdict, [questions.about_newest(info.package)]
            )
        if self._is_blocked:
            return self._incomplete(info, version)
        if self.absence:
            return self._not_reproduced(info)
        is_told = self.reading.errors or any(
            each.label is Label.EXPECTED for each in self.reading.quotes
        )
        asked = [*gaps, questions.SETUP if is_told else questions.EXPECTED, *version]
        return answered(info, Status.OBSERVED, f"On {on}, {self._what_was_seen(self.seen)}.", asked)

    @property
    def _is_blocked(self) -> bool:
        is_idle = self.result.reason is Reason.NOTHING_CHECKED or _only_defines(self.seen)
        return bool(self.exploration.obstacles or self.reading.left_out or is_idle)

    def _incomplete(self, info: TriageInfo, version: list[Question]) -> TriageInfo:
        obstacles, script = self.exploration.obstacles, self.first.script
        asked = list(
            questions.about_gaps(self.reading, script, self.attempts.needs(script)[1], obstacles)
        )
        if obstacles:
            cause = (obstacles[0].mistake or obstacles[0].outcome.describe()).partition(". ")[0]
            asked = asked or [
                Question(Ask.WHOLE_SCRIPT, f"Can you make the script run by itself? Here, {cause}.")
            ]
        elif self.reading.left_out:
            cause = f"line {self.reading.left_out[0]} of the report is not Python"
        else:
            cause, asked = "nothing in it calls the package", [questions.CALL, *asked]
        return answered(
            info, Status.INCOMPLETE, f"The script cannot run as given: {cause}.", [*asked, *version]
        )

    def _not_reproduced(self, info: TriageInfo) -> TriageInfo:
        reading, on, seen = self.reading, where(info), self.absence
        for cue, machine in _MACHINES.items():
            only_there = [line for line in reading.sentences.split("\n") if "only" in line.lower()]
            if any(reading.cues.has(cue, text) for text in (reading.title or "", *only_there)):
                verdict = f"Could not test this, as it seems to need {machine}. On {on}, {seen}."
                return answered(info, Status.UNTESTABLE, verdict, [questions.ON_CPU])
        listed = [name for cue, name in _MACHINES.items() if reading.cues.has(cue, reading.text)]
        remarks = tuple(f"The report mentions {name}, which may be why." for name in listed)
        verdict = f"Not reproduced on {on}: {seen}."
        return answered(
            replace(info, remarks=remarks), Status.NOT_REPRODUCED, verdict, [questions.SETUP]
        )

    def _absence(self, seen: Quoted) -> str:
        """What the report has and this run lacks, if its code ran on its own release."""
        reading, behaviour = self.reading, seen.behaviour
        fails = any(not each.is_caught for each in behaviour.failures)
        if not self.exploration.is_finished:
            return ""
        if (
            fails
            or self.exploration.best()
            or not self.exploration.releases.is_stated(self.first.release)
        ):
            return ""
        if seen.lacks_failure or reading.is_about("hang"):
            return "" if behaviour.failures or seen.logs_error else "it runs to its end"
        if "rand" in self.first.script.text:
            return ""
        for match in seen.other_values[:1]:
            printed, quoted = _short(match.line.text), _short(match.quote.text)
            return f"it prints {printed}, where the report has {quoted}"
        return ""

    def _runs_the_same_again(self, seen: Quoted) -> bool:
        """In fresh processes, and through some function of the report's traceback."""
        functions = functions_passed(self.reading.text) - {"__init__", "__call__"}
        trial = self.attempts.axis(self.plain).trial(self.plain.release).at_risk(Risk.CLAIM)
        trial = replace(trial, calls_in=tuple(seen.behaviour.modules) if functions else ())
        [result] = self.attempts.session.run_trials([trial], record=False)
        called = (
            {each.name.rpartition(".")[2] for each in result.outcome.calls}
            if result.outcome
            else set()
        )
        if functions and functions.isdisjoint(called):
            self.remark = "the script never comes to the code of the report's traceback"
        return result.cell.verdict is Verdict.PASSED and not self.remark

    def _what_was_seen(self, seen: Quoted) -> str:
        releases, best = self.exploration.releases, self.exploration.best()
        is_stray = self.first.script.is_stray
        failure = next(
            (
                each
                for each in seen.behaviour.failures
                if not (each.is_caught or is_stray(each.position))
            ),
            None,
        )
        if failure:
            did = f"the script ends with {_short(failure.outcome.describe())}"
            if failure.doubt and failure.doubt.is_apart:
                return f"{did}, in its own code and outside {releases.package}"
            return (
                f"{did}, which was not found in the report" if not seen.label_of(failure) else did
            )
        if self.remark or seen.logs_error:
            return self.remark or "the script runs to its end, and prints the report's error"
        if best and best[1].grade >= Grade.UNSURE and not self.exploration.withheld:
            seen_once = _short(best[1].seen)
            return f"the script runs; on {best[1].release} it {seen_once}, which was not confirmed"
        if not seen.lacks_failure:
            return "the script runs, but no run could be matched with what the report calls wrong"
        if releases.stated and not releases.is_stated(self.first.release):
            return f"the script runs to its end, but the report's {releases.stated[0]} was not run"
        return "the script runs to its end, but that may not be the reporter's release"

    def _evidence(self) -> tuple[Seen, ...]:
        """What the report quotes of the likeliest run. None of it was taken for the bug."""
        seen, releases = self.seen, (str(self.first.release.version),)
        if not seen:
            return ()
        failures = seen.behaviour.failures
        lines = {m.line.text for at in seen.alike for m in seen.matches(at) if m.quote.label}
        found = [
            Seen(f"raises {_short(f.outcome.describe())}", releases, bool(seen.label_of(f)))
            for f in failures
        ]
        return (
            *found,
            *(Seen(f"prints {_short(text)}", releases, True) for text in sorted(lines)),
        )[:10]

    def _compare(self) -> None:
        attempts, good = self.attempts, self.exploration.releases.good
        named = [self.plain.release, *filter(None, [good])]
        since = min(each.version for each in named)
        axis = attempts.axis_over(self.plain, attempts.axis(self.plain), since)
        comparison, self.is_compared = Comparison(axis, hold=attempts.options.holds), True
        try:
            comparison.search(
                [axis.points.index(each) for each in named if each in axis.points], sample=False
            )
        finally:
            keep_findings(attempts.session, [comparison], "")


def _only_defines(seen: Quoted | None) -> bool:
    nodes = (
        [node for each in seen.behaviour.script.statements for node in each.nodes] if seen else []
    )
    return any(hasattr(n, "name") for n in nodes) and all(
        hasattr(n, "name") or hasattr(n, "names") for n in nodes
    )


def _in_words(result: TrialResult) -> str:
    return result.cell.detail if result.cell.verdict is not Verdict.PASSED else "it runs to its end"


def _short(text: str) -> str:
    return shorten(text, 150, placeholder=" ...") or text[:150]
