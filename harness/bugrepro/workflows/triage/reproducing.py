"""Turns a finding into a plain script with a symptom, and shows it again in fresh processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from bugrepro.cases.model import Case, name_of
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.issues.behaviour import Behaviour
from bugrepro.issues.errors import is_pasted, main_line, steady_part, words_of
from bugrepro.issues.findings import Finding, Grade
from bugrepro.issues.quoted import Quoted
from bugrepro.issues.script import Script
from bugrepro.results.model import Change
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.source import numbered_statement
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.symptoms.wording import VARIES, gist, likeness
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.bisect.swaps import find_culprits
from bugrepro.workflows.triage.attempts import Attempt, Attempts
from bugrepro.workflows.triage.exploring import Exploration
from bugrepro.workflows.watching import Watch


@dataclass(frozen=True)
class Reproduction:
    attempt: Attempt  # with the plain script
    axis: ReleaseAxis  # its case has the symptom
    result: TrialResult
    finding: Finding
    watch: Watch | None = None
    needs: tuple[Change, ...] = ()  # what it takes beside the environment of the release's day


def reproduce(exploration: Exploration, found: Attempt, finding: Finding) -> Reproduction | None:
    attempts, seen = exploration.attempts, exploration.quoted(found)
    assert seen
    newest = exploration.quoted(found.on(exploration.releases.newest))
    sequel = _sequel(seen.behaviour, newest.behaviour if newest else None, finding)
    for script in dict.fromkeys(_plain_scripts(seen.behaviour, finding, sequel)):
        attempt = replace(found, script=script)
        axis = attempts.axis(attempt)
        has_probe = axis.case.probe and exploration.results[found].reason is not Reason.PROBE_FAILED
        axis = replace(axis, case=replace(axis.case, probe=has_probe))
        symptoms = _shared_with(newest, finding) or tuple(_declared(finding, found.script, script))
        trial = replace(axis.trial(attempt.release), symptoms=symptoms, learn=not symptoms)
        result = _run(attempts, trial.at_risk(Risk.CLAIM))
        if result.cell.verdict is Verdict.REPRODUCED and _is_the_finding(result, finding):
            result = replace(result, learnt=result.learnt or symptoms, doubt="")
            case = attempts.session.learnt(axis.case, result)
            # Where an error is wanted, a script that runs to its end may be as wrong.
            if finding.failure and seen.reading.wanted_errors - {finding.failure.outcome.kind}:
                case = replace(case, finishing_is_right=False)
            return _with_cause(
                attempts, Reproduction(attempt, replace(axis, case=case), result, finding)
            )
    return None


def measure(attempts: Attempts, attempt: Attempt, what: str) -> Reproduction | None:
    """Time or memory, against the good release. None if the report names none.

    Raises NothingToLearn if the two do not differ.
    """
    named = sorted(attempts.releases.named[:2], key=lambda each: each.version)
    good = attempts.releases.good or next(iter(named[:-1]), None)
    if not good:
        return None
    attempt = attempt if attempts.releases.good else attempt.on(named[-1])
    axis, session = attempts.axis(attempt), attempts.session
    watch = Watch(what, axis.trial(good), ("--watch", what, "--good", str(good.version)))
    first = _run(attempts, trial := axis.trial(attempt.release))
    if first.cell.verdict is not Verdict.PASSED:
        return None
    result = watch.learn(session, trial, first)
    attempts.releases.good = good
    axis = replace(axis, case=session.learnt(watch.on(session, axis.case), result))
    finding = Finding(attempt.release.version, 0, Grade.FIRM, result.cell.detail, is_quoted=False)
    return Reproduction(attempt, axis, result, finding, watch)


def plain_script(seen: Behaviour) -> Script:
    """All of it but what could not run, with the values printed that a prompt showed."""
    stray = {each.position for each in seen.failures if each.is_in_the_way}
    kept = [at for at in range(len(seen.script.statements)) if at not in stray]
    return seen.script.showing(_showing(seen)).keeping(kept)


def _plain_scripts(seen: Behaviour, finding: Finding, sequel: list[int]) -> Iterator[Script]:
    """From the least code to the most. What is left out cannot fail on another release."""
    script, showing, focus = seen.script, _showing(seen), finding.position
    statements = script.statements
    failed = {each.position for each in seen.failures if not each.is_caught} - {focus}
    is_called_later = not finding.failure and hasattr(statements[focus].nodes[0], "name")
    last = (
        len(statements) - 1
        if is_called_later
        else max([focus, *map(script.position_of, finding.lines)])
    )
    working = [at for at in range(last + 1) if at not in failed]
    own = {focus, *map(script.position_of, finding.lines)}
    needed = [at for at in working if at in own or at not in showing or is_called_later]
    shown = own if isinstance(finding.symptom, Prints) else set()
    yield script.showing(shown).keeping([*needed, *sequel])
    yield script.showing(own).keeping([*needed, *sequel])  # it may be showing the value that fails
    yield script.showing(own | showing).keeping([*working, *sequel])
    yield script.showing(own | showing).keeping(range(last + 1))


def _sequel(seen: Behaviour, newest: Behaviour | None, finding: Finding) -> list[int]:
    """The statements that need what the failing one makes, as far as the newest release gets.

    A release may only move the error to one of them.
    """
    if not (finding.failure and newest) or finding.failure.is_caught:
        return []
    lacking = [
        f for f in seen.failures if f.outcome.kind == "NameError" and f not in seen.obstacles
    ]
    ends = [
        each.position
        for each in newest.failures
        if not each.is_caught and each.position > finding.position
    ]
    last = max(
        (
            f.position
            for f in lacking
            if f.position < min(ends, default=len(seen.script.statements))
        ),
        default=0,
    )
    return [at for at in range(finding.position + 1, last + 1) if not seen.script.is_stray(at)]


def _showing(seen: Behaviour) -> set[int]:
    """The positions of the expressions that printed something."""
    positions = {seen.script.position_of(line) for line in seen.printed if line}
    return {at for at in positions if seen.script.statements[at].is_expression}


def _shared_with(newest: Quoted | None, finding: Finding) -> tuple[Symptom, ...]:
    """The newest release may have the quoted message among other words than a learnt one has."""
    failure = finding.failure
    later = newest.behaviour.failure_at(failure) if newest and failure else None
    if not (newest and failure and later and finding.is_quoted and newest.label_of(later)):
        return ()
    old, new = failure.outcome.exception, later.outcome.exception
    if not (old and new) or old.name != new.name or likeness(gist(old.message), gist(new.message)):
        return ()
    is_one_error = any(is_pasted(old, e) and is_pasted(new, e) for e in newest.reading.errors)
    same = SequenceMatcher(None, line := main_line(old.message), main_line(new.message), False)
    start, _, size = same.find_longest_match()
    text = steady_part(line[start : start + size]).partition(VARIES)[0].strip()
    return (Raises(raises=old.name, contains=text),) if is_one_error and text.count(" ") > 2 else ()


def _declared(finding: Finding, explored: Script, plain: Script) -> Iterator[Symptom]:
    """Nothing for a failure that can be learnt, which tells it from others best."""
    failure, symptom = finding.failure, finding.symptom
    if failure and (failure.is_caught or failure.mistake) and (raised := failure.outcome.exception):
        during = "import" if failure.outcome.importing else None
        yield Raises(raises=raised.name, like=gist(raised.message) or None, during=during)
    elif isinstance(symptom, Prints):
        lines = (plain.line_like(explored, line) for line in finding.lines if line)
        statements = (numbered_statement(plain.text.encode(), line) for line in lines)
        yield replace(symptom, statements=tuple(filter(None, statements)))
    elif symptom:
        yield symptom


def _is_the_finding(result: TrialResult, finding: Finding) -> bool:
    """A statement that was left out may have been needed, and then it fails in another way."""
    if not (result.learnt and finding.failure and result.fingerprint):
        return True
    found = finding.failure.outcome
    own = (each for run in result.fingerprint.outcomes for each in (run, *run.behind))
    return any(
        each.kind == found.kind and _first_words(each) == _first_words(found) for each in own
    )


def _first_words(outcome: Outcome) -> list[str]:
    return words_of(gist(outcome.exception.message)).split()[:2] if outcome.exception else []


def _with_cause(attempts: Attempts, found: Reproduction) -> Reproduction:
    """Where it took the reporter's other versions to show it: which of them."""
    attempt, case = found.attempt, found.axis.case
    usual = replace(attempt, held=(), is_forced=False, python=None, date="release")
    if usual == attempt:
        return found
    trial = _axis_with(attempts, usual, case).trial(usual.release)
    without = _run(attempts, trial.at_risk(Risk.CLAIM))
    if without.cell.verdict is not Verdict.PASSED:
        return found
    own = found.axis.trial(attempt.release).at_risk(Risk.CLAIM)
    culprits, blame = find_culprits(attempts.session, own, without, found.result, None)
    if not blame.confirmed:
        return found
    # The others would only keep later releases from being installed.
    fewer = replace(
        attempt, held=tuple(t for t in attempt.held if name_of(t) in {c.package for c in culprits})
    )
    axis = _axis_with(attempts, fewer, case)
    result = _run(attempts, axis.trial(attempt.release).at_risk(Risk.CLAIM))
    if result.cell.verdict is Verdict.REPRODUCED:
        found = replace(
            found, attempt=fewer, axis=axis, result=replace(result, learnt=found.result.learnt)
        )
    return replace(found, needs=culprits)


def _axis_with(attempts: Attempts, attempt: Attempt, learnt: Case) -> ReleaseAxis:
    axis = attempts.axis(attempt)
    return replace(axis, case=replace(learnt, pins=axis.case.pins))


def _run(attempts: Attempts, trial: Trial) -> TrialResult:
    return attempts.session.run_trials([trial], record=False)[0]
