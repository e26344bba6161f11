"""The errors, crashes, hangs and warnings of a run that may be a report's bug."""

from collections.abc import Iterator

from packaging.version import Version

from bugrepro.issues.behaviour import Failure
from bugrepro.issues.cues import Label
from bugrepro.issues.findings import Finding, Grade, Runs
from bugrepro.issues.quoted import Quoted
from bugrepro.symptoms.outcome import Ending, Raised
from bugrepro.symptoms.warns import Warns
from bugrepro.symptoms.wording import gist


def failure_findings(release: Version, runs: Runs) -> Iterator[Finding]:
    quoted = runs.on[release]
    for failure in quoted.behaviour.failures:
        label = quoted.label_of(failure)
        later = [(v, run) for v, run in runs.others(release) if v > release]
        ended = next((v for v, run in later if not _fails_alike(failure, label, run)), None)
        passing = [v for v, run in runs.others(release) if run.behaviour.completes(failure)]
        if label:
            grade = _grade_if_quoted(failure, label, quoted, bool(passing))
        else:
            grade = _grade_if_unquoted(failure, release, runs, passing)
        if grade is not None:
            verb = "raises" if failure.outcome.exception else "ends with"
            seen = f"{verb} {failure.outcome.describe()}"
            weight = int(quoted.behaviour.code_at(failure.line) in quoted.reading.text)
            is_quoted = bool(label) and grade >= Grade.STEADY
            yield Finding(
                release,
                failure.position,
                grade,
                seen,
                is_quoted,
                failure,
                ended=ended,
                is_on_newest=max(runs.on) not in passing,
                weight=weight,
            )


def warning_findings(release: Version, runs: Runs) -> Iterator[Finding]:
    """Pasted logs have warnings that nobody means, so the report must speak of one."""
    quoted = runs.on[release]
    reading, behaviour = quoted.reading, quoted.behaviour
    for warned in behaviour.runs.warnings if reading.speaks_of("warning") else ():
        raised = Raised(warned.categories[0], warned.categories[1:], warned.message)
        if quoted.label_of_error(raised) is Label.ACTUAL:
            caught = behaviour.runs.outcomes[0].caught
            symptom = Warns(warns=raised.name, like=gist(warned.message), catches=caught)
            grade = Grade.FIRM if reading.is_about("warning") else Grade.UNSURE
            position = len(behaviour.script.statements) - 1
            if not quoted.lacks_failure:
                yield Finding(release, position, grade, f"gives {warned}", True, symptom=symptom)


def _grade_if_quoted(failure: Failure, label: Label, quoted: Quoted, passes: bool) -> Grade | None:
    source = quoted.behaviour.source
    if failure.is_in_the_way and not (passes or source.package_frames(failure.outcome)):
        return None
    if label is Label.EXPECTED:
        return Grade.UNSURE if passes else None
    if source.is_own_check(failure.outcome) and _is_another_check_pasted(failure, quoted):
        return Grade.HINT
    if passes:
        return Grade.SURE
    return Grade.HINT if failure.doubt and failure.doubt.is_apart else Grade.FIRM


def _grade_if_unquoted(
    failure: Failure, release: Version, runs: Runs, passing: list[Version]
) -> Grade | None:
    quoted, outcome = runs.on[release], failure.outcome
    reading, behaviour = quoted.reading, quoted.behaviour
    is_stray = behaviour.script.is_stray(failure.position) and not passing
    if failure.is_in_the_way or release not in runs.roles.likely or is_stray:
        return None
    is_named = any(e.name == outcome.kind and e.label is not Label.EXPECTED for e in reading.errors)
    if outcome.kind in reading.wanted_errors and not is_named:
        return None
    is_named = is_named or bool(outcome.signal and reading.speaks_of("crash"))
    if behaviour.source.is_own_check(outcome):
        is_named = not (
            reading.speaks_of("passing_check") or _is_another_check_pasted(failure, quoted)
        )
        is_described = is_named and all(e.name == outcome.kind for e in reading.pasted_errors)
    elif outcome.ending is Ending.TIMEOUT:
        is_described = reading.speaks_of("hang")
    else:
        names_another = not is_named and any(e.label is Label.ACTUAL for e in reading.errors)
        is_own_words = reading.pasted_errors or reading.signals or names_another
        is_described = (
            not is_own_words
            and reading.speaks_of("failure")
            and outcome.ending is not Ending.MEMORY
        )
    if not is_described or _is_output_quoted_later(failure, release, runs):
        return None if failure.is_caught else Grade.HINT
    # The script may use what came only later. That an older release passes rules this out.
    if passing and (not failure.doubt or passing[0] < release):
        return Grade.FIRM
    if any(each.behaviour.completes(failure) for each in runs.on_good_backends):
        return Grade.FIRM
    is_first = not any(
        e.position < failure.position and not e.is_caught for e in behaviour.failures
    )
    if failure.doubt or not is_first:
        return None if failure.is_caught else Grade.HINT
    return Grade.FIRM if is_named and not failure.is_caught else Grade.UNSURE


def _fails_alike(failure: Failure, label: Label | None, other: Quoted) -> bool:
    own = other.behaviour.failure_at(failure)
    if own and own.is_in_the_way:
        return True  # it did not get so far, which tells nothing
    return bool(
        own and own.outcome.kind == failure.outcome.kind and (not label or other.label_of(own))
    )


def _is_output_quoted_later(failure: Failure, release: Version, runs: Runs) -> bool:
    """Then the reporter's run got past this statement, and the error is not theirs."""
    return any(
        match.quote.label in (Label.ACTUAL, Label.WRONG)
        for version, other in runs.others(release)
        for at in other.alike
        if version > release and at >= failure.line and at not in runs.on[release].alike
        for match in other.wrong(at)
    )


def _is_another_check_pasted(failure: Failure, quoted: Quoted) -> bool:
    rows = (row.strip() for row in quoted.behaviour.script.text.split("\n"))
    pasted = [row for row in rows if "assert" in row and row in quoted.reading.text]
    return bool(pasted) and quoted.behaviour.code_at(failure.line) not in pasted
