"""The status and the sentences for a bug that was seen. They claim only what was run."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from textwrap import shorten

from bugrepro.cases.script_block import script_block
from bugrepro.execution.trial import TrialResult
from bugrepro.issues.errors import has_message
from bugrepro.issues.findings import Finding, Grade
from bugrepro.issues.quoted import Quoted
from bugrepro.results.model import Boundary, Results, Seen, Status, TriageInfo
from bugrepro.support.shell_words import command_line
from bugrepro.symptoms.mistakes import doubt_about
from bugrepro.symptoms.odds import TRUSTED_MISS_CHANCE
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.triage.attempts import SCRIPT, Attempt, Attempts
from bugrepro.workflows.triage.exploring import Exploration
from bugrepro.workflows.triage.following import Following


def about_attempt(
    info: TriageInfo,
    attempts: Attempts,
    attempt: Attempt,
    axis: ReleaseAxis,
    result: TrialResult,
    verb: str,
) -> TriageInfo:
    """What was run, and how to run it again by the command `verb`."""
    spec, case, lock = axis.history.spec, axis.case, result.lock
    seen = attempts.profile.variables(spec)
    deciding = {name: seen[name] for name in attempts.profile.deciding_variables if name in seen}
    edits = [
        *attempt.script.edits,
        *(f"installed {name}, which it needs" for name in attempt.added),
    ]
    edits += (f"set {name}={value}" for name, value in attempt.variables)
    edits += (f"left out `{word}` of a pip command" for word in attempts.reading.refused)
    edits += (
        ["left out its other requirements, which cannot be installed"] if attempt.is_alone else []
    )
    # A replay learns a failure again, and a measure.
    is_learnt = case.learnt_with or (result.outcome and not result.outcome.finished)
    on_python = (
        replace(spec, python=lock.python) if lock and lock.python == spec.preferred_python else spec
    )
    words = ["repro", verb, SCRIPT]
    if verb != "run":
        words += ["--package", attempts.package, "--bad", str(attempt.release.version)]
        words += ["--nightly"] if attempt.release not in attempts.releases.published else []
        words += [
            *case.learnt_with,
            *(["--date", str(spec.date)] if spec.date != "release" else []),
        ]
    words += ["--python", spec.python] if spec.python else []
    words += ["--timeout", f"{case.timeout:g}"] if case.timeout else []
    words += [] if case.probe else ["--no-probe"]
    backend = "docker" if attempts.session.engine.settings.backend == "docker" else "sandbox"
    return replace(
        info,
        bad=str(attempt.release.version),
        variables=spec.variables | deciding,
        script=attempt.script.text,
        edits=tuple(edits),
        header=script_block(
            on_python,
            lock.date if lock else None,
            () if is_learnt else case.symptoms,
            isolated=True,
        ),
        replay=command_line([*words, "--backend", backend]),
    )


def where(info: TriageInfo) -> str:
    return f"{info.package} {info.bad}" + "".join(f" ({v})" for v in info.variables.values())


def shown(
    info: TriageInfo, exploration: Exploration, following: Following, explored: Attempt
) -> TriageInfo:
    """`explored` is the attempt in which it was found, with all of the report's code."""
    found, newest, good = following.found, following.on_newest, following.result_on(following.good)
    info = about_attempt(
        info, following.attempts, found.attempt, found.axis, found.result, "bisect"
    )
    status, rest = _on_the_newest(following)
    doubt = _doubt(exploration, following, explored, status)
    if found.finding.grade is Grade.UNSURE:
        seen = shorten(found.finding.seen, 150).rstrip(".")
        lead = f"On {where(info)} it {seen}, which may be what the report means"
    else:
        lead = f"Reproduced on {where(info)}"
    if doubt or found.finding.grade is Grade.UNSURE:
        status, rest = Status.OBSERVED, _in_doubt(following, status, rest)
        results = following.session.results
        results.boundaries = list(map(_as_a_change, results.boundaries or ())) or None
    return replace(
        info,
        status=status,
        verdict=f"{lead}, {rest}.",
        good=good.cell.point if good and good.cell.verdict is Verdict.PASSED else None,
        newest=newest.cell.point if newest else None,
        remarks=(*filter(None, [doubt]), *_remarks(exploration, following)),
        undone=tuple(following.undone),
        evidence=tuple(_evidence(following)),
    )


def _on_the_newest(following: Following) -> tuple[Status, str]:
    """The status, and the end of the sentence that says it."""
    name, newest = following.newest.version, _newest(following)
    if not (result := following.on_newest):
        return Status.OBSERVED, f"but the check of {newest} was not finished"
    cell, ended = result.cell, _ended(following)
    if cell.verdict is Verdict.REPRODUCED:
        is_its_own = following.newest == following.found.attempt.release
        return (
            Status.CONFIRMED,
            f"which is {newest}" if is_its_own else f"and still there in {name}, {newest}",
        )
    if cell.verdict is Verdict.UNTESTABLE or result.was_cut_short:
        return (
            Status.OBSERVED,
            f"{f'and {ended}, ' if ended else ''}but {newest}, {name}, could not be judged",
        )
    if cell.verdict is Verdict.PASSED and following.axis.case.knows_right:
        if following.bisection.rate.chance_to_miss(cell.runs) > TRUSTED_MISS_CHANCE:
            return Status.OBSERVED, f"but it is too rare to tell whether {name}, {newest}, has it"
        if fixed := _fixed_since(following.session.results):
            return Status.FIXED, f"and fixed since {fixed}"
        return Status.FIXED, f"and gone in {name}, {newest}"
    outcome, own = result.outcome, following.found.result.outcome
    if outcome and own and outcome.kind != own.kind and _is_wanted(following, result):
        return (
            Status.FIXED,
            f"and {ended or 'gone'}: {name}, {newest}, raises {outcome.kind}, "
            "as the report expects",
        )
    if not outcome or outcome.finished:
        does = "prints something else" if own and own.finished else "runs to its end"
    else:
        does = f"ends with {outcome.kind}"
        does = "fails in another way" if own and own.kind == outcome.kind else does
    lead = f"and {ended}; " if ended else "and "
    return (
        Status.OBSERVED,
        f"{lead}{name}, {newest}, {does}, and the report does not tell whether that is right",
    )


def _is_wanted(following: Following, result: TrialResult) -> bool:
    assert result.outcome and result.fingerprint
    outcome, script, reading = result.outcome, result.fingerprint.script, following.attempts.reading
    # Frames may be hidden, and compiled code has none. Then the report must have the message.
    message = outcome.exception.message.partition("\n")[0] if outcome.exception else ""
    is_quoted = has_message(reading.words, message) and not script.is_own_check(outcome)
    is_refusal = (script.package_frames(outcome) or is_quoted) and not outcome.importing
    is_steady = result.cell.verdict is Verdict.DIFFERENT and not doubt_about(outcome, script, ())
    return bool(is_refusal and is_steady) and outcome.kind in reading.wanted_errors


def _ended(following: Following) -> str:
    if not following.end or following.attempts.options.quick:
        return ""
    low, high = following.end
    names = following.boundaries.names
    return (
        f"that ended in {names[high]}"
        if high == low + 1
        else f"that ended after {names[low]}, by {names[high]}"
    )


def _as_a_change(boundary: Boundary) -> Boundary:
    return replace(boundary, kind="changed", bad_side="after" if boundary.begins else "before")


def _in_doubt(following: Following, status: Status, rest: str) -> str:
    """Without the words "fixed" and "still there", on which a maintainer would act."""
    name, newest = following.newest.version, _newest(following)
    if status is Status.FIXED:
        return f"and {_ended(following) or f'{name}, {newest}, does not do that'}"
    is_other = status is Status.CONFIRMED and following.newest != following.found.attempt.release
    return f"and {name}, {newest}, does the same" if is_other else rest


def _doubt(
    exploration: Exploration, following: Following, explored: Attempt, status: Status
) -> str:
    """Why the status that the symptom gives may not be the report's."""
    finding, releases = following.found.finding, exploration.releases
    newest = str(following.newest.version)
    if status is Status.CONFIRMED and not (finding.is_on_newest or finding.failure):
        return f"What {newest} prints is close to the report's output, but not the same."
    if finding.doubt or status is not Status.FIXED:
        return finding.doubt
    # A release that the report complains of cannot be the one that fixed it.
    end = following.axis.points[following.end[0]].version if following.end else finding.release
    for named in releases.named_beside(finding.release):
        if named.version > end and exploration.quoted(explored.on(named)):
            return f"The report also names {named.version}, where it did not show."
    on_newest, own = exploration.quoted(explored.on(following.newest)), exploration.quoted(explored)
    if not (on_newest and own) or following.found.watch:
        return ""
    return _what_is_still_wrong(on_newest, own, finding, newest)


def _what_is_still_wrong(newest: Quoted, reported: Quoted, finding: Finding, name: str) -> str:
    """The plain script and its symptom cover only a part of the report."""
    script = newest.behaviour.script
    for failure in newest.behaviour.failures if finding.failure else ():
        before = reported.behaviour.failure_at(failure)
        is_as_before = before and before.outcome.kind == failure.outcome.kind
        is_aside = failure.is_caught or failure.is_in_the_way or script.is_stray(failure.position)
        is_wanted = failure.outcome.kind in newest.reading.wanted_errors
        is_own_check = newest.behaviour.source.is_own_check(failure.outcome)
        is_telling = is_own_check or not is_as_before or failure.position == finding.position
        if failure.position >= finding.position and is_telling and not (is_aside or is_wanted):
            return f"On {name} the report's code still fails: {failure.outcome.describe()}"
    if finding.failure and newest.logs_error:
        return f"{name} does not raise the error, but still prints it."
    for match in (match for at in newest.alike for match in newest.unmet(at)):
        seen, expected = match.line.text[:200], match.quote.text[:200]
        if not (finding.is_right_quoted and match.line.line in finding.lines):
            return f"On {name} it prints {seen}, where the report expects {expected}."
    return ""


def _remarks(exploration: Exploration, following: Following) -> Iterator[str]:
    found, releases, name = following.found, exploration.releases, following.newest.version
    yield from filter(None, (following.doubt, *following.faults, *following.remarks))
    if following.newest.yanked:
        yield f"{name} is yanked."
    if (newest := following.on_newest) and newest.cell.near_match:
        yield f"On {name}: {newest.cell.detail[:300]}"
    if (good := following.result_on(following.good)) and good.cell.verdict is Verdict.REPRODUCED:
        yield f"The report seems to call {good.cell.point} good, but it shows there too."
    if found.needs:
        needed = " and ".join(f"{each.package} {each.after or 'absent'}" for each in found.needs)
        yield f"It shows only with {needed}, as swapping confirmed."
    elif found.attempt.held or found.attempt.python or found.attempt.date != "release":
        yield f"It showed only on {setting(found.attempt, found.result)}."
    if not releases.stated:
        yield "The report does not say which release has it."
    elif exploration.is_on_a_later_one or not releases.is_on_the_index:
        yield f"The report names {releases.stated[0]}, which cannot be installed here."
    elif found.attempt.release != exploration.first.release and exploration.quoted(
        exploration.first
    ):
        yield f"It did not show on {exploration.first.release.version}, which was tried first."


def setting(attempt: Attempt, result: TrialResult) -> str:
    parts = [*attempt.held, *map("=".join, attempt.variables)]
    if attempt.python:
        parts.append(f"Python {attempt.python}")
    if attempt.date != "release":
        parts.append(f"the dependencies of {attempt.date}")
    return result.cell.place + (f" with {', '.join(parts)}" if parts else "")


def _evidence(following: Following) -> Iterator[Seen]:
    """The reported behaviour first, and then each other one."""
    finding, known = following.found.finding, following.bisection.results
    cells = [
        known[at].cell for at in sorted(known) if known[at].cell.verdict is not Verdict.UNTESTABLE
    ]
    yield Seen(
        finding.seen,
        tuple(c.point for c in cells if c.verdict is Verdict.REPRODUCED),
        finding.is_quoted,
    )
    others = [cell for cell in cells if cell.verdict is not Verdict.REPRODUCED]
    for seen, group in groupby(others, key=lambda cell: cell.seen or cell.detail):
        own = list(group)
        is_quoted = finding.is_right_quoted and own[0].verdict is Verdict.PASSED
        yield Seen(seen, tuple(cell.point for cell in own), is_quoted)


def _newest(following: Following) -> str:
    published, name = following.attempts.releases.published, following.newest.version
    if following.found.attempt.release not in published:
        return "the newest nightly"
    if any(each.version > name and not each.version.is_prerelease for each in published):
        return "the newest release that can be installed here"
    return "the newest release"


def _fixed_since(results: Results) -> str | None:
    """The release just after the last that showed the bug, if the package itself fixed it there."""
    fix = next(filter(_is_exact_fix, reversed(results.boundaries or ())), None)
    bad = [c.point for c in results.cells if c.axis == "release" and c.sightings and not c.variant]
    return fix.after if fix and bad and fix.before == bad[-1] else None


def _is_exact_fix(boundary: Boundary) -> bool:
    is_exact = not (boundary.skipped or boundary.untried or boundary.partial)
    return boundary.kind == "fixed" and is_exact and bool(boundary.package_to_blame)
