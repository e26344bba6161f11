"""Puts what a triage found into a status and its sentences. They claim only what was seen."""

from dataclasses import replace

from bugrepro.cases.model import Case
from bugrepro.cases.script_block import script_block
from bugrepro.issues.cues import Concern
from bugrepro.issues.questions import about_versions, gaps
from bugrepro.results.model import Boundary, Results, Status, TriageInfo
from bugrepro.support.shell_words import command_line
from bugrepro.symptoms.odds import TRUSTED_MISS_CHANCE
from bugrepro.symptoms.signature import Difference, differences
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.triage.attempts import SCRIPT, Attempts
from bugrepro.workflows.triage.following import Following
from bugrepro.workflows.triage.matching import Fit, JudgedAttempt
from bugrepro.workflows.triage.reproducing import Reproduction

_OWN_SETUP = "Can you post the exact script that you ran, all that it printed, and `pip freeze`?"


def about_attempt(info: TriageInfo, attempts: Attempts, match: JudgedAttempt) -> TriageInfo:
    attempt, spec = match.attempt, match.axis.history.spec
    seen = attempts.profile.variables(spec)
    deciding = {name: seen[name] for name in attempts.profile.deciding_variables if name in seen}
    edits = [
        *attempt.script.edits,
        *(f"installed {name}, which it needs" for name in attempt.added),
    ]
    edits += (f"set {name}={value}" for name, value in attempt.variables)
    edits += (f"left out `{word}` of a pip command" for word in attempts.reading.refused)
    return replace(
        info,
        bad=str(attempt.release.version),
        variables=spec.variables | deciding,
        script=attempt.script.text,
        edits=tuple(edits),
        header=_header(match),
        replay=_replay(attempts, match),
    )


def not_shown(info: TriageInfo, reproduction: Reproduction, match: JudgedAttempt) -> TriageInfo:
    attempts, reason = reproduction.attempts, match.reason.rstrip(".")
    reading, where = attempts.reading, _where(info)
    tried = [f"{_setting(each)}: {each.reason}" for each in reproduction.matches.values()]
    info = replace(
        info,
        tried=tuple(dict.fromkeys(tried)),
        undone=("try the other readings of the report",) * reproduction.has_readings_left,
    )
    if match.needs_a_gpu or (reading.machine and match.fit is Fit.NOT_SHOWN):
        need = "a GPU" if match.needs_a_gpu else reading.machine
        verdict = (
            f"Could not test this, as it seems to need {need}: on {where} and a CPU, {reason}."
        )
        asked = "Does it also happen on a CPU, on Linux? If so, can you post a script for that?"
        return replace(info, status=Status.UNTESTABLE, verdict=verdict, questions=(asked,))
    if reproduction.withheld:
        verdict = (
            f"Could not test this on {where}, as it may need a package that was withheld. "
            f"Without that, {reason.partition('. ')[0]}."
        )
        return replace(info, status=Status.UNTESTABLE, verdict=verdict)
    if match.fit is Fit.UNTESTABLE:
        verdict = f"Could not test this on {where}: {reason}."
        asked = f"Does it also happen with the newest release of {info.package}?"
        return replace(info, status=Status.UNTESTABLE, verdict=verdict, questions=(asked,))
    own = [
        f"Can you include the code of `{name}`?" for name in attempts.needs(match.attempt.script)[1]
    ]
    missing = [*gaps(info.script), *own]
    if match.fit is Fit.INCOMPLETE or (match.fit is Fit.FAILS_OTHERWISE and missing):
        cause = reason.partition(". ")[0]
        asked = f"Can you make the script run by itself? On {where}, {cause}."
        verdict = f"The script cannot run as given: {cause}."
        questions = (*(missing or [asked]), *about_versions(reading, attempts.options.bad))
        return replace(info, status=Status.INCOMPLETE, verdict=verdict, questions=questions)
    ran = {str(each.attempt.release.version) for each in reproduction.matches.values()}
    stated = [] if attempts.options.bad else reading.releases.bad
    if stated and match.fit is Fit.NOT_SHOWN and all("dev" in v and v not in ran for v in stated):
        verdict = (
            f"Could not test {info.package} {stated[0]}, as the index does not have that "
            f"development build. On {info.bad}, {reason}."
        )
        asked = f"Does it also happen with the newest release of {info.package}?"
        return replace(info, status=Status.UNTESTABLE, verdict=verdict, questions=(asked,))
    verdict = f"Not reproduced on {where}: {reason}."
    questions = (*about_versions(reading, attempts.options.bad), _OWN_SETUP)
    return replace(info, status=Status.NOT_REPRODUCED, verdict=verdict, questions=questions)


def unclear(info: TriageInfo, attempts: Attempts, match: JudgedAttempt) -> TriageInfo:
    verdict = f"The script runs on {_where(info)}, but {match.reason.rstrip('.')}."
    asked = ["What exactly does it print for you, and what should it print instead?"]
    if not (attempts.reading.releases.good or attempts.options.good):
        asked.append("Does any release get it right?")
    questions = (*asked, *about_versions(attempts.reading, attempts.options.bad))
    return replace(info, status=Status.OBSERVED, verdict=verdict, questions=questions)


def shown(info: TriageInfo, reproduction: Reproduction, following: Following) -> TriageInfo:
    newest, good, match = following.on_newest, following.on_good, following.match
    attempts, reading = following.attempts, following.attempts.reading
    name = following.newest.version
    status, rest = _on_the_newest(info, following)
    remarks = [following.doubt] if following.doubt else []
    remarks += following.faults
    if following.newest.yanked:
        remarks.append(f"{name} is yanked.")
    if following.unexpected:
        remarks.append(f"On {name} it prints: {following.unexpected[:200]}")
    if newest and newest.near_match:
        remarks.append(f"On {name}: {newest.detail[:300]}")
    if good and good.verdict is not Verdict.PASSED:
        remarks.append(
            f"The report calls {good.point} good, but the verdict there is {good.verdict}."
        )
    if not (reading.releases.bad or attempts.options.bad):
        remarks.append(f"The report names no version, so {info.bad} was chosen.")
    first = next(iter(reproduction.matches.values()))
    if first.attempt.release != match.attempt.release:
        remarks.append(f"On {first.result.cell.place}, which was tried first, {first.reason}.")
    if match.attempt.held or match.attempt.python or match.attempt.date != "release":
        own = "could not be judged" if first.fit is Fit.UNTESTABLE else "did not show"
        remarks.append(
            f"It {own} in the environment of the release's day, but showed on {_setting(match)}."
        )
    return replace(
        info,
        status=status,
        verdict=f"Reproduced on {_where(info)}, {rest}.",
        good=good.point if good and good.verdict is Verdict.PASSED else None,
        newest=newest.point if newest else None,
        remarks=tuple(remarks),
        undone=tuple(following.undone),
    )


def _on_the_newest(info: TriageInfo, following: Following) -> tuple[Status, str]:
    """The status, and the end of the sentence that says it."""
    name, newest = following.newest.version, _newest(following)
    if not (result := following.newest_result):
        return Status.OBSERVED, f"but the check of {newest} was not finished"
    cell = result.cell
    is_about_wording = Concern.WORDING in following.attempts.reading.concerns
    if cell.near_match and (is_about_wording or _check_fails_otherwise(following)):
        return Status.OBSERVED, f"and {name}, {newest}, fails with another message"
    if following.unexpected:
        does = "does not fail, but prints other values than expected"
        return Status.OBSERVED, f"and {name}, {newest}, {does}"
    if cell.verdict is Verdict.REPRODUCED:
        if cell.point == info.bad:
            return Status.CONFIRMED, f"which is {newest}"
        return Status.CONFIRMED, f"and still there in {name}, {newest}"
    if cell.verdict is Verdict.UNTESTABLE or result.was_cut_short:
        return Status.OBSERVED, f"but {newest}, {name}, could not be judged"
    if cell.verdict is Verdict.PASSED and following.match.axis.case.knows_right:
        if _may_be_luck(following):
            return Status.OBSERVED, f"but it is too rare to tell whether {name}, {newest}, has it"
        if fixed := _fixed_since(following.session.results):
            return Status.FIXED, f"and fixed since {fixed}"
        return Status.FIXED, f"and gone in {name}, {newest}"
    ending = following.newest_ending
    does = f"ends with {ending} instead" if ending else "does something else"
    return Status.OBSERVED, f"and {name}, {newest}, {does}, which may or may not be right"


def _newest(following: Following) -> str:
    published, name = following.attempts.published, following.newest.version
    if following.match.attempt.release not in published:
        return "the newest nightly"
    if any(each.version > name and not each.version.is_prerelease for each in published):
        return "the newest release that can be installed here"
    return "the newest release"


def _fixed_since(results: Results) -> str | None:
    """The release just after the last that showed the bug, if the package itself fixed it there."""
    fix = next(filter(_is_exact_fix, reversed(results.boundaries or ())), None)
    bad = [c.point for c in results.cells if c.axis == "release" and c.sightings and not c.variant]
    return fix.after if fix and bad and fix.before == bad[-1] else None


def _check_fails_otherwise(following: Following) -> bool:
    """An assertion can fail for a new reason, such as rounding, once the bug is gone."""
    newest = following.bisection.results[following.axis.points.index(following.newest)]
    before, now = following.match.result.fingerprint, newest.fingerprint
    return any(
        old.kind == "AssertionError" and Difference.WORDING in differences(old, new)
        for old in (before.failures if before else ())
        for new in (now.failures if now else ())
    )


def _may_be_luck(following: Following) -> bool:
    cell = following.on_newest
    return bool(cell and following.bisection.rate.chance_to_miss(cell.runs) > TRUSTED_MISS_CHANCE)


def _is_exact_fix(boundary: Boundary) -> bool:
    is_exact = not (boundary.skipped or boundary.untried or boundary.partial)
    return boundary.kind == "fixed" and is_exact and bool(boundary.package_to_blame)


def _where(info: TriageInfo) -> str:
    return f"{info.package} {info.bad}" + "".join(f" ({v})" for v in info.variables.values())


def _setting(match: JudgedAttempt) -> str:
    attempt = match.attempt
    parts = [*attempt.held, *map("=".join, attempt.variables)]
    if attempt.python:
        parts.append(f"Python {attempt.python}")
    if attempt.date != "release":
        parts.append(f"the dependencies of {attempt.date}")
    return match.result.cell.place + (f" with {', '.join(parts)}" if parts else "")


def _header(match: JudgedAttempt) -> str:
    """The PEP 723 block."""
    case, lock, spec = match.axis.case, match.result.lock, match.axis.history.spec
    symptoms = case.symptoms if _is_declared(case, match) else ()
    return script_block(spec, lock.date if lock else None, symptoms, isolated=True)


def _is_declared(case: Case, match: JudgedAttempt) -> bool:
    """Whether a replay could not learn its symptom again."""
    is_failure = match.result.outcome and not match.result.outcome.finished
    return not (match.watch or is_failure) and bool(case.symptoms)


def _replay(attempts: Attempts, match: JudgedAttempt) -> str:
    spec, case = match.axis.history.spec, match.axis.case
    verb = {Fit.SHOWN: "bisect", Fit.UNCLEAR: "compare"}.get(match.fit, "run")
    words = ["repro", verb, SCRIPT]
    if verb != "run":
        words += ["--package", attempts.package, "--bad", str(match.attempt.release.version)]
        words += ["--nightly"] * (match.attempt.release not in attempts.published)
        words += [*case.learnt_with, *["--date", str(spec.date)] * (spec.date != "release")]
    words += ["--python", spec.python] if spec.python else []
    words += ["--timeout", f"{case.timeout:g}"] if case.timeout else []
    words += ["--no-probe"] * (not case.probe)
    backend = attempts.session.engine.settings.backend
    return command_line([*words, "--backend", "docker" if backend == "docker" else "sandbox"])
