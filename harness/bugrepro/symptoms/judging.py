"""From the outcomes of a script's runs to one verdict. No I/O."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bugrepro.symptoms.checks import catch_all_around, expects_an_error, lines_that_decide
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.kinds import find_match
from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import has_statement, lines_of, statements_at
from bugrepro.symptoms.symptom import Finding, Observation, Sighting, Symptom
from bugrepro.symptoms.transient import transient_cause
from bugrepro.symptoms.verdict import Reason, Verdict

_ORDER = (Verdict.REPRODUCED, Verdict.UNTESTABLE, Verdict.DIFFERENT, Verdict.FLAKY, Verdict.PASSED)

# Many packages' finalizers fail like this while Python shuts down.
_SHUTDOWN_NOISE = re.compile(r"'NoneType' object|sys\.meta_path is None")


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str
    outcome: Outcome  # the run that decided
    sightings: int = 0
    near_match: str = ""
    other_failures: tuple[str, ...] = ()  # that the verdict does not speak of
    transient: bool = False
    runs_wanted: int = 0
    measure: Measure | None = None
    reason: Reason | None = None  # why it is untestable, if it is
    seen: str = ""  # what the run that decided did, without counts or remarks


def untestable(reason: Reason, detail: str, outcome: Outcome) -> Judgement:
    is_fault = reason is Reason.FAULT
    return Judgement(Verdict.UNTESTABLE, detail, outcome, transient=is_fault, reason=reason)


def judge(
    outcomes: Sequence[Outcome],
    symptoms: Sequence[Symptom],
    script: Script,
    unhealthy: str | None = None,
    modules: Collection[str] = (),
) -> Judgement:
    """`unhealthy` is how the health probe failed here, if it did. `modules` are the package's."""
    failures = [symptom for symptom in symptoms if isinstance(symptom, Failure)]
    counting = [symptom for symptom in failures if symptom.during] if unhealthy else symptoms
    matches = [shown_in(outcome, counting, script) for outcome in outcomes]
    if any(matches):
        return _reproduced(outcomes, matches, script)
    for outcome in outcomes:
        if fault := transient_cause(outcome):
            detail = f"{fault}: {script.causes(outcome)[0].describe()}"
            return untestable(Reason.FAULT, detail, outcome)

    def counts(background: Outcome) -> bool:
        is_related = any(symptom.is_related(background) for symptom in failures)
        return is_related or bool(symptoms and _is_under_test(background, script, modules))

    failed = [each for each in outcomes if not each.finished or any(map(counts, each.background))]
    observations = [each for each in symptoms if isinstance(each, Observation) and not unhealthy]
    findings = [each.judge(outcomes, script) for each in observations]
    found = min(findings, key=lambda each: _ORDER.index(each.verdict), default=None)
    if found and (found.verdict is Verdict.REPRODUCED or found.explains_ending):
        return _observed(found, outcomes, [] if found.explains_ending else failed, script)
    if not failed:
        judged = _finished(outcomes, symptoms, script)
        is_checked = judged.verdict is Verdict.PASSED
        return _observed(found, outcomes, [], script) if found and is_checked else judged
    if unhealthy:
        shown = any(find_match(outcome, symptoms, script) for outcome in failed)
        hint = ". The script showed the symptom too, which --no-probe would count" if shown else ""
        detail = f"the health probe fails: {unhealthy}{hint}"
        return untestable(Reason.PROBE_FAILED, detail, failed[0])
    first, *others = _counted([_failure(outcome, script) for outcome in failed], len(outcomes))
    kinds = {_failure(outcome, script).kind for outcome in failed}
    steady = len(kinds) == 1 and len(failed) == len(outcomes)
    verdict = Verdict.DIFFERENT if steady else Verdict.FLAKY
    where = _where(failed[0], failures, script)
    detail = "; also ".join([first + where, *others])
    seen = _failure(failed[0], script).describe() + where
    return Judgement(verdict, detail, failed[0], other_failures=tuple(others), seen=seen)


def _is_under_test(failure: Outcome, script: Script, modules: Collection[str]) -> bool:
    """Whether a thread or a child failed in the script or the package, and not on purpose."""
    raises = any(f.file == script.name and f.code.startswith("raise") for f in failure.frames[-1:])
    if raises and not lines_that_decide(script.source, script.lines(failure)):
        return False
    paths = tuple(f"{name.replace('.', '/')}{end}" for name in modules for end in ("/", ".py"))
    return any(script.owns(f) or (f.installed_as or "").startswith(paths) for f in failure.frames)


def shown_in(outcome: Outcome, symptoms: Sequence[Symptom], script: Script) -> Sighting | None:
    """The symptom in how the run ended, or else in an error that did not end it."""
    if (match := find_match(outcome, symptoms, script)) or not outcome.finished:
        return match
    for symptom in (each for each in symptoms if isinstance(each, Raises)):
        has_words = symptom.contains or symptom.match or symptom.like
        for error in outcome.in_finalizers:
            is_telling = has_words or not _SHUTDOWN_NOISE.search(error.describe())
            if is_telling and (match := find_match(error, [symptom], script)):
                return match
        # A recorded failure ended the script, so one that is caught there is another.
        for error in () if symptom.statements else swallowed(outcome, script):
            is_in_place = not symptom.must_run or _is_at(symptom, error, script)
            if is_in_place and (match := find_match(error, [symptom], script)):
                return replace(match, description=f"{match.description}, which the script catches")
    return None


def swallowed(outcome: Outcome, script: Script) -> list[Outcome]:
    """The errors that the script caught and did not expect. A remedy may catch what it likes."""
    caught = () if script.is_remedy else outcome.handled
    return [each for each in caught if not expects_an_error(script.source, script.lines(each))]


def _is_at(symptom: Failure, error: Outcome, script: Script) -> bool:
    return bool(symptom.place) and symptom.place[-1:] == script.path(error)[-1:]


def _hides_another_error(symptom: Symptom, error: Outcome, script: Script) -> bool:
    """Whether the bug's statement still fails, under a handler that would hide the bug too."""
    if not (isinstance(symptom, Raises) and _is_at(symptom, error, script)):
        return False
    if catch_all_around(script.source, script.lines(error)):
        return True
    return symptom.is_of_its_kind(error) and not symptom.statements


def _observed(
    found: Finding, outcomes: Sequence[Outcome], failed: Sequence[Outcome], script: Script
) -> Judgement:
    failures = [_failure(outcome, script) for outcome in failed]
    failures += (each for o in outcomes if o not in failed for each in o.background[:1])
    others, runs = _counted(failures, len(outcomes)), len(outcomes)
    counts = found.sightings and not found.measure
    detail = found.seen + found.remark
    detail = _with_count(detail, found.sightings, runs) if counts else detail
    judged = Judgement(found.verdict, "; also ".join([detail, *others]), found.outcome)
    return replace(
        judged,
        sightings=found.sightings,
        near_match=found.near,
        other_failures=tuple(others),
        transient=found.reason is Reason.TOO_NOISY,
        reason=found.reason,
        seen=found.seen,
        runs_wanted=found.runs_wanted,
        measure=found.measure,
    )


def _where(outcome: Outcome, symptoms: Sequence[Failure], script: Script) -> str:
    """For a failure that reads like the symptom, and differs only in where it happens."""
    failure = _failure(outcome, script)
    placed = (s for s in symptoms if s.recorded or s.line or s.at)
    if not any(symptom.is_of_its_kind(failure) for symptom in placed):
        return ""
    place, lines = script.place(failure), script.lines(failure)
    inside = f", from {place.function}()" if place else ""
    return f"{inside}, at line {lines[-1]}" if lines else inside


def _reproduced(
    outcomes: Sequence[Outcome], matches: Sequence[Sighting | None], script: Script
) -> Judgement:
    shown = [(outcome, match) for outcome, match in zip(outcomes, matches, strict=True) if match]
    outcome, best = min(shown, key=lambda pair: bool(pair[1].near))
    alike = sum(match.failure.kind == best.failure.kind for _, match in shown)
    # A crash must show even where it counts as the bug, or where other runs show the bug.
    others = _counted(
        [
            match.failure if match else _failure(each, script)
            for each, match in zip(outcomes, matches, strict=True)
            if (match.failure.kind != best.failure.kind if match else not each.finished)
        ],
        len(outcomes),
    )
    detail = "; also ".join([_with_count(best.description, alike, len(outcomes)), *others])
    if best.near:
        detail += f"; counted as a near match: {best.near}"
    return Judgement(
        Verdict.REPRODUCED,
        detail,
        outcome,
        len(shown),
        best.near,
        tuple(others),
        seen=best.description,
    )


def _finished(
    outcomes: Sequence[Outcome], symptoms: Sequence[Symptom], script: Script
) -> Judgement:
    first = outcomes[0]
    if first.tests_passed == 0:
        why = "all its tests were skipped" if first.tests_skipped else "it had no test that passed"
        return untestable(Reason.NOTHING_CHECKED, f"nothing was checked: {why}", first)
    for test in first.tests_skipped:
        if _may_be_the_bugs(test, symptoms, script):
            why = f"{test or 'a whole class'} was skipped, which may be the test of the bug"
            return untestable(Reason.NOTHING_CHECKED, f"{why}. If it is not, remove it", first)
    wanted = {each.test for each in symptoms if isinstance(each, Failure) and each.test}
    if first.passed_tests and (gone := sorted(wanted - set(first.passed_tests))):
        return untestable(Reason.NOTHING_CHECKED, f"the test {gone[0]} was not collected", first)
    for outcome in outcomes:
        for error in swallowed(outcome, script):
            if any(_hides_another_error(symptom, error, script) for symptom in symptoms):
                detail = f"{error.describe()}, which the script catches"
                return Judgement(Verdict.DIFFERENT, detail, outcome, seen=detail)
    unrelated = [failure for outcome in outcomes for failure in outcome.background[:1]]
    others = _counted(unrelated, len(outcomes))
    if first.tests_skipped:
        others.append(f"it skipped {len(first.tests_skipped)} of the tests")
    detail = "; but ".join([_with_count(first.describe(), len(outcomes), len(outcomes)), *others])
    return Judgement(
        Verdict.PASSED, detail, first, other_failures=tuple(others), seen=first.describe()
    )


def _may_be_the_bugs(test: str, symptoms: Sequence[Symptom], script: Script) -> bool:
    named = [each.test if isinstance(each, Failure) else None for each in symptoms]
    if test and named and all(named):
        return test in named
    definition = f"def {test.partition('[')[0].rpartition('::')[2]}("
    if test and not has_statement(script.source, definition):
        return False  # it comes from a base class
    places = [each.place if isinstance(each, Failure) else () for each in symptoms]
    lines = [line for place in places for text in place for line in lines_of(script.source, text)]
    around = [text for line in lines for text in statements_at(script.source, line)]
    return not test or not all(places) or any(definition in text for text in around)


def _failure(outcome: Outcome, script: Script) -> Outcome:
    if outcome.finished:
        return outcome.background[0]
    return outcome if script.is_own_check(outcome) else script.causes(outcome)[0]


def _counted(failures: Sequence[Outcome], runs: int) -> list[str]:
    """One line for each kind of failure."""
    kinds: dict[str, list[Outcome]] = {}
    for failure in failures:
        kinds.setdefault(failure.kind, []).append(failure)
    return [_with_count(alike[0].describe(), len(alike), runs) for alike in kinds.values()]


def _with_count(detail: str, count: int, runs: int) -> str:
    return f"{detail} ({count} of {runs} runs)" if runs > 1 else detail
