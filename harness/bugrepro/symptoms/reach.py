"""Whether a run that ended well came to the code that could have shown the bug. No I/O."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import replace

from bugrepro.symptoms import checks
from bugrepro.symptoms.failures import Failure, Hangs
from bugrepro.symptoms.judging import shown_in
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import (
    imported_names,
    is_test,
    lines_of,
    names_in,
    parse,
    span_at,
    statements_at,
)
from bugrepro.symptoms.symptom import Symptom


def placed(symptoms: Sequence[Symptom], outcome: Outcome, script: Script) -> tuple[Symptom, ...]:
    """The symptoms, with the statements that showed them in this run, if they named none."""

    def with_place(symptom: Symptom) -> Symptom:
        match = shown_in(outcome, [symptom], script)
        if not (isinstance(symptom, Failure) and match) or match.failure.importing:
            return symptom
        around = [text for each in script.statements(match.failure) for text in each]
        if isinstance(symptom, Hangs) and any(t.startswith(("for ", "while ")) for t in around):
            return symptom  # where in a loop it is caught is chance
        path = script.path(match.failure)
        # A release without the bug rightly skips the `raise` of `if wrong: raise`.
        is_own = any(checks.only_fails(script.source, at) for at in script.lines(match.failure))
        entered = () if is_own else tuple(filter(has_entered, path))
        symptom = replace(symptom, must_run_within=symptom.must_run_within or entered)
        return symptom if symptom.place else replace(symptom, must_run=path)

    def has_entered(statement: str) -> bool:
        return not _span_of(statement, script).isdisjoint(outcome.reach.ran_within)

    return tuple(map(with_place, symptoms))


def why_nothing_was_checked(
    outcome: Outcome, symptoms: Sequence[Symptom], script: Script, modules: Collection[str]
) -> str | None:
    """For a run that finished. `modules` are the package's import names."""
    if _paths(symptoms, outcome, script):
        return why_the_bug_was_missed(outcome, symptoms, script)
    if outcome.passed_tests:
        return None
    may_be_an_assertion = not symptoms or any(
        isinstance(each, Raises) and each.raises == "AssertionError" for each in symptoms
    )
    return _why_idle(outcome, script, modules, may_be_an_assertion)


def why_the_bug_was_missed(
    outcome: Outcome, symptoms: Sequence[Symptom], script: Script
) -> str | None:
    """For a run that finished, and symptoms that have a place."""
    for path in _paths(symptoms, outcome, script):
        for line in reversed(checks.lines_that_decide(script.source, path)):
            if _is_missed(line, outcome, script, outcome.reach.not_traced):
                return f"{_quoted(line, script)} did not run, and the bug shows through it"
    failures = [each for each in symptoms if isinstance(each, Failure) and not script.is_remedy]
    for statement in (text for each in failures for text in each.must_run_within):
        span, reach = _span_of(statement, script), outcome.reach
        if span.isdisjoint(reach.ran_within) and not span.isdisjoint(reach.skipped_within):
            return f"{_quoted(min(span), script)} skipped the call through which the bug shows"
    return None


def _span_of(statement: str, script: Script) -> set[int]:
    starts = lines_of(script.source, statement)[:1]
    return {line for start in starts for line in span_at(script.source, start)}


def _why_idle(
    outcome: Outcome, script: Script, modules: Collection[str], may_be_an_assertion: bool
) -> str | None:
    """What can be told without knowing where the bug shows."""

    def is_missed(statement: ast.stmt) -> bool:
        lines = checks.lines_that_decide(script.source, [statement.lineno]) or [statement.lineno]
        return _is_missed(lines[0], outcome, script)

    tree, statements = parse(script.source), checks.statements(script.source)
    if tree and len(tree.body) == bool(ast.get_docstring(tree)):
        return "the script is empty"
    for each in statements if outcome.tests_passed is None else ():
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
            is_entry = is_test(each) or each.name == "main"
            if is_entry and _is_never_entered(each, outcome):
                return f"the script defines {each.name}, and nothing runs it. Call it at the end"
    assertions = list(filter(checks.asserts, statements))
    if not all(map(is_missed, assertions)):
        return None
    if assertions and may_be_an_assertion:
        return f"{_quoted(assertions[0].lineno, script)} did not run, nor did another assertion"
    package = imported_names(script.source, modules)
    calls = [each for each in statements if _called_names(each) & package]
    if calls and all(map(is_missed, calls)) and not outcome.reach.entered_package:
        return f"{_quoted(calls[0].lineno, script)} did not run, nor another call of the package"
    return None


def _paths(symptoms: Sequence[Symptom], outcome: Outcome, script: Script) -> list[list[int]]:
    failures = [each for each in symptoms if isinstance(each, Failure) and not script.is_remedy]
    return [path for each in failures if (path := _path(each, outcome, script))]


def _path(symptom: Failure, outcome: Outcome, script: Script) -> list[int]:
    """The lines of its place. An edited script may lack some."""
    found = [lines for text in symptom.place if (lines := lines_of(script.source, text))]
    if symptom.line and not (symptom.must_run or symptom.statements):
        # It stands for each statement with that text, and any that ran will do.
        return [min(each, key=lambda line: _is_missed(line, outcome, script)) for each in found]
    return [lines[0] for lines in found]


def _is_missed(line: int, outcome: Outcome, script: Script, also: Collection[int] = ()) -> bool:
    """Whether the statement there is known not to have run, or is on one of the lines in `also`."""
    span = set(span_at(script.source, line))
    is_watched = not span.isdisjoint((*outcome.reach.not_run, *also))
    return is_watched and span.isdisjoint(outcome.reach.ran)


def _is_never_entered(function: ast.FunctionDef | ast.AsyncFunctionDef, outcome: Outcome) -> bool:
    lines = {each.lineno for each in function.body}
    return lines.isdisjoint(outcome.reach.ran) and not lines.isdisjoint(outcome.reach.not_run)


def _called_names(statement: ast.stmt) -> set[str]:
    nodes = [node for part in checks.header(statement) for node in ast.walk(part)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    return names_in(*callees, *getattr(statement, "decorator_list", ()))


def _quoted(line: int, script: Script) -> str:
    return f"line {line}, `{''.join(statements_at(script.source, line)[-1:])}`,"
