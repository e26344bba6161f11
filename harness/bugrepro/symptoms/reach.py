"""Whether a run that ended well came to the code that could have shown the bug. No I/O."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import replace

from bugrepro.symptoms import checks
from bugrepro.symptoms.failures import Failure, Hangs
from bugrepro.symptoms.judging import shown_in, swallowed
from bugrepro.symptoms.outcome import CHILD, Outcome, Reach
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
from bugrepro.symptoms.symptom import Observation, Symptom


def placed(symptoms: Sequence[Symptom], outcome: Outcome, script: Script) -> tuple[Symptom, ...]:
    """The symptoms, with the statements that showed them in this run, if they named none."""

    def with_place(symptom: Symptom) -> Symptom:
        if isinstance(symptom, Observation):
            return _at(symptom, symptom.lines_that_show(outcome, script), outcome.reach, script)
        match = shown_in(outcome, [symptom], script)
        if not (isinstance(symptom, Failure) and match) or match.failure.importing:
            return symptom
        around = [text for each in script.statements(match.failure) for text in each]
        if isinstance(symptom, Hangs) and any(t.startswith(("for ", "while ")) for t in around):
            return symptom  # where in a loop it is caught is chance
        reach = _with_stack(outcome.reach, match.failure, script)
        return _at(symptom, script.lines(match.failure), reach, script)

    return tuple(map(with_place, symptoms))


def _at(symptom: Symptom, lines: Sequence[int], reach: Reach, script: Script) -> Symptom:
    path = script.statements_on(lines)
    entered = (text for text in path if not _span_of(text, script).isdisjoint(reach.ran_within))
    # A release without the bug rightly skips the `raise` of `if wrong: raise`.
    if not any(checks.only_complains(script.source, line) for line in lines):
        symptom = replace(symptom, must_run_within=symptom.must_run_within or tuple(entered))
    if not symptom.place:
        symptom = replace(symptom, must_run=path)
    own = [at for at in _path(symptom, reach, script) if checks.is_in_a_function(script.source, at)]
    if own and symptom.must_be_seen is None and all(_has_run(at, reach, script) for at in own):
        symptom = replace(symptom, must_be_seen=True)
    return symptom


def _with_stack(reach: Reach, failure: Outcome, script: Script) -> Reach:
    """What is on the stack has run, even if the tracing had ended by then."""
    if not reach.cut_short or failure.where == CHILD:
        return reach
    lambdas = [f.line for f in failure.frames if (f.file, f.function) == (script.name, "<lambda>")]
    ran, within = (*reach.ran, *script.lines(failure)), (*reach.ran_within, *lambdas)
    return replace(reach, ran=ran, ran_within=within)


def why_nothing_was_checked(
    outcome: Outcome, symptoms: Sequence[Symptom], script: Script, modules: Collection[str]
) -> str | None:
    """For a run that finished. `modules` are the package's import names."""
    if why := why_the_bug_was_missed(outcome, symptoms, script) or _why_less_work(outcome, script):
        return why
    # What a script prints or warns of may have been worked out by an earlier statement.
    failures = [each for each in symptoms if isinstance(each, Failure) and not script.is_remedy]
    if any(_path(each, outcome.reach, script) for each in failures):
        return None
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
    reach = outcome.reach
    for symptom in () if script.is_remedy else symptoms:
        unseen = reach.unseen if symptom.must_be_seen or reach.cut_short else ()
        for line in reversed(
            checks.lines_that_decide(script.source, _path(symptom, reach, script))
        ):
            if _is_missed(line, reach, script, reach.not_traced):
                return f"{_quoted(line, script)} did not run, and the bug shows through it"
            if _is_missed(line, reach, script, unseen):
                return f"{_quoted(line, script)} was not seen to run, and the bug shows through it"
        for span in (_span_of(text, script) for text in symptom.must_run_within):
            if span.isdisjoint(reach.ran_within) and not span.isdisjoint(reach.skipped_within):
                return f"{_quoted(min(span), script)} skipped the call through which the bug shows"
    return None


def what_went_unchecked(before: Outcome, after: Outcome, script: Script) -> str | None:
    """What a run that passed has skipped or swallowed, and the run that showed the bug had not."""
    for each in filter(checks.asserts, checks.statements(script.source)):
        for line in checks.lines_that_decide(script.source, [each.lineno]):
            if _has_run(line, before.reach, script) and _is_missed(line, after.reach, script):
                return f"{_quoted(line, script)} no longer runs"
    known = {(error.kind, *script.lines(error)) for error in before.handled}
    for error in swallowed(after, script):
        if (error.kind, *script.lines(error)) not in known:
            return f"the script now catches {error.describe()}"
    return None


def has_skipped_work(outcome: Outcome, script: Script) -> bool:
    """Whether it would matter to know where the bug shows."""
    reach = outcome.reach
    lines = (*reach.not_run, *reach.not_traced, *reach.unseen, *reach.skipped_within)
    return not all(checks.only_complains(script.source, line) for line in lines)


def _why_less_work(outcome: Outcome, script: Script) -> str | None:
    """A run that leaves out some of the reference's work is quick, whatever the package does."""
    own, theirs = outcome.reach, outcome.reach.on_reference or Reach()
    calls = {each.lineno for each in checks.statements(script.source) if _called_names(each)}
    lines = {line for line in calls & {*theirs.ran} if not _has_run(line, own, script)}
    lines |= {*theirs.ran_within} - {*own.ran_within}
    return f"{_quoted(min(lines), script)} made its call only on the reference" if lines else None


def _span_of(statement: str, script: Script) -> set[int]:
    starts = lines_of(script.source, statement)[:1]
    return {line for start in starts for line in span_at(script.source, start)}


def _why_idle(
    outcome: Outcome, script: Script, modules: Collection[str], may_be_an_assertion: bool
) -> str | None:
    """What can be told without knowing where the bug shows."""

    def is_missed(statement: ast.stmt) -> bool:
        lines = checks.lines_that_decide(script.source, [statement.lineno]) or [statement.lineno]
        return _is_missed(lines[0], outcome.reach, script)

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


def _path(symptom: Symptom, reach: Reach, script: Script) -> list[int]:
    """The lines of its place. An edited script may lack some."""

    def doubt(line: int) -> tuple[bool, bool]:
        return _is_missed(line, reach, script), not _has_run(line, reach, script)

    found = [lines for text in symptom.place if (lines := lines_of(script.source, text))]
    if isinstance(symptom, Failure) and not (symptom.must_run or symptom.statements):
        # Its `line` stands for each statement with that text, and any that ran will do.
        return [min(each, key=doubt) for each in found]
    return [lines[0] for lines in found]


def _has_run(line: int, reach: Reach, script: Script) -> bool:
    return not set(span_at(script.source, line)).isdisjoint(reach.ran)


def _is_missed(line: int, reach: Reach, script: Script, also: Collection[int] = ()) -> bool:
    """Whether the statement there is known not to have run, or is on one of the lines in `also`."""
    is_watched = not set(span_at(script.source, line)).isdisjoint((*reach.not_run, *also))
    return is_watched and not _has_run(line, reach, script)


def _is_never_entered(function: ast.FunctionDef | ast.AsyncFunctionDef, outcome: Outcome) -> bool:
    lines = {each.lineno for each in function.body}
    return lines.isdisjoint(outcome.reach.ran) and not lines.isdisjoint(outcome.reach.not_run)


def _called_names(statement: ast.stmt) -> set[str]:
    nodes = [node for part in checks.header(statement) for node in ast.walk(part)]
    callees = [node.func for node in nodes if isinstance(node, ast.Call)]
    return names_in(*callees, *getattr(statement, "decorator_list", ()))


def _quoted(line: int, script: Script) -> str:
    return f"line {line}, `{''.join(statements_at(script.source, line)[-1:])}`,"
