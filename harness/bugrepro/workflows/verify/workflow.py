"""repro verify: whether a candidate fixes a case, for every input, and breaks nothing."""

from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case
from bugrepro.cases.targets import CaseFlags, find_cases, holds_cases
from bugrepro.execution.session import Session
from bugrepro.results.model import Check, Results
from bugrepro.support.errors import UsageError, most_urgent
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.fixes.own_code import OwnCode, open_own_code
from bugrepro.workflows.known_bad import with_symptom
from bugrepro.workflows.options import VerifyOptions
from bugrepro.workflows.pins import pin_trial, subject_of
from bugrepro.workflows.verify.added_tests import added_tests_pass
from bugrepro.workflows.verify.change import Change, open_change
from bugrepro.workflows.verify.nearest_tests import nearest_tests_pass
from bugrepro.workflows.verify.other_cases import OtherCases
from bugrepro.workflows.verify.verification import Verification


def verify(session: Session, options: VerifyOptions) -> Results:
    cases = options.cases()
    checks: list[Check] = []
    with open_own_code(session, options, cases, options.patch) as code:
        for case in cases:
            session.add_case(case)
        session.results.checks = checks
        if options.bisect:
            for case in cases if len(cases) == 1 else _open_bugs(code, cases, options):
                checks += Verification(code, with_symptom(session, case), options).script_alone()
        else:
            with open_change(code, options) as change:
                others = _others(code, change, cases, options)
                if change:
                    _check_change(code, change, cases, others, options, checks)
                else:
                    _check_against_release(code, cases, others, options, checks)
    return session.finish(most_urgent(check.exit_code for check in checks))


def _others(
    code: OwnCode, change: Change | None, cases: Sequence[Case], options: VerifyOptions
) -> list[Case]:
    """Those that are named, or else the checkout's own, with any that the change removes."""

    def own_cases(side: OwnCode | None) -> list[Case]:
        is_there = side and side.source and holds_cases(side.source / "cases")
        return find_cases([f"{side.source}/cases"]) if side and is_there else []

    if options.suite:
        found = find_cases(options.suite)
    else:
        both = (*own_cases(change.base if change else None), *own_cases(code))
        found = list({case.name: case for case in both}.values())
    variables = CaseFlags(variables=dict(options.env), no_probe=options.no_probe)
    named = {case.name: case for case in cases}
    return [
        variables.apply_to_pins(replace(case, name=f"{case.name} (other)") if twin else case)
        for case in found
        if not (twin := named.get(case.name)) or twin.files != case.files
    ]


def _check_change(
    code: OwnCode,
    change: Change,
    cases: Sequence[Case],
    others: Sequence[Case],
    options: VerifyOptions,
    checks: list[Check],
) -> None:
    """Of a folder, the change is to fix those cases that only its base has the bug of."""
    name, is_folder = cases[0].name, len(cases) > 1
    gate = OtherCases(code, change, [*(cases if is_folder else ()), *others], options)
    subjects = gate.fixed_among(cases) if is_folder else cases
    if not subjects:
        name, seen = str(code.package), f"no case has its bug on {change.where}, and passes now"
        checks.append(Check(name, "the change fixes a case", None, seen))
    first = None
    for case in subjects:
        verification = Verification(code, case, options, change)
        checks += verification.every_check()
        first = first or verification.sides
    if first:
        name = first[0].case.name
        checks += added_tests_pass(code.session, change, *first)
        checks += nearest_tests_pass(code.session, change, *first, options.test_budget)
    if first or is_folder:
        checks += gate.check(name)


def _check_against_release(
    code: OwnCode,
    cases: Sequence[Case],
    others: Sequence[Case],
    options: VerifyOptions,
    checks: list[Check],
) -> None:
    session = code.session
    for case in others:
        session.add_case(case)
    subjects = cases if len(cases) == 1 else _open_bugs(code, cases, options)
    rest = [case for case in (*others, *cases) if case not in subjects]
    for case in subjects:
        verification = Verification(code, with_symptom(session, case), options)
        checks += verification.every_check(rest if case is subjects[0] else ())
        if options.patch and verification.sides:
            checks += added_tests_pass(session, options.patch, *verification.sides)


def _open_bugs(code: OwnCode, cases: Sequence[Case], options: VerifyOptions) -> list[Case]:
    """Of a folder: the cases reported on the newest release. The others must merely not break."""
    session, package = code.session, code.package
    profiles = session.engine.profiles
    packages = {subject_of(case, case.pin(), profiles) for case in cases}
    if not package and len(packages) > 1:
        raise UsageError(
            "the cases are about several packages. Name the candidate's with --package."
        )
    releases = {}
    for case in cases:
        own = case.pins.get(options.one_pin or case.pin().name)
        if own and own.expect is Verdict.REPRODUCED:
            lock = session.lock_of(pin_trial(session, case, own))
            if found := profiles.installed(package or str(*packages), lock.versions):
                releases[case.name] = found[1]
    if not releases:
        raise UsageError(f"no case is reported on {package}. Name the case that it should fix.")
    chosen = [case for case in cases if releases.get(case.name) == max(releases.values())]
    session.remark(
        f"Expected to be fixed: {', '.join(case.name for case in chosen)}. "
        "To choose, name the case first and the folder after it."
    )
    return chosen
