"""Scores the rules that `shapes` finds from a script alone, against each case's own triggers()."""

import ast
import contextlib
import time
from dataclasses import replace
from typing import Any

import numpy as np

from bugrepro.cases.model import INPUTS, Case, Keywords
from bugrepro.cases.targets import find_cases
from bugrepro.execution.reporter import SilentReporter
from bugrepro.execution.session import Session
from bugrepro.support.errors import NoAnswer
from bugrepro.support.settings import load_settings
from bugrepro.symptoms.verdict import Verdict
from bugrepro.triggers.flow import defaults_of
from bugrepro.triggers.literals import Data, Kind, Literal
from bugrepro.triggers.moves import Edge
from bugrepro.triggers.search import Answer
from bugrepro.workflows.inputs.drawing import declared_drawer
from bugrepro.workflows.inputs.trigger import CHECKS, SECONDS, TriggerSearch
from bugrepro.workflows.known_bad import run_known_bad
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.shapes import reference_pins
from measuring import ROOT

FRESH = 200


def score(*names: str, seed: int = 0) -> None:
    cases = find_cases(names or [str(ROOT / "cases")])
    marks = [_score(case, seed) for case in cases if b"def triggers" in case.files.get(INPUTS, b"")]
    print(", ".join(f"{mark}: {marks.count(mark)}" for mark in dict.fromkeys(marks)))


def _score(case: Case, seed: int) -> str:
    flat = replace(case, files={case.script: _flat(case.code)})
    with contextlib.closing(Session(load_settings(), SilentReporter())) as session:
        session.add_case(flat)
        trial, started = pin_trial(session, flat, flat.pin()), time.perf_counter()
        try:
            shown = run_known_bad(session, trial)[1]
            search = TriggerSearch(session, trial, shown, reference_pins(session, trial))
        except NoAnswer as reason:
            print(f"{case.name}: no rule: {reason}", flush=True)
            return "no rule"
        found, seconds = search.run(CHECKS, seed, SECONDS), time.perf_counter() - started
        mark, example = _mark(case, search, seed)
    total, said = sum(found.counts.values()), found.rule or found.why_no_rule
    valid = 1 - found.counts.get(Verdict.DIFFERENT, 0) / total
    figures = f"{seconds:.0f} s, {total} inputs, {valid:.0%} valid"
    print(f"{case.name}: {mark}, {figures}: {said}{example}", flush=True)
    return mark


def _mark(case: Case, trigger: TriggerSearch, seed: int) -> tuple[str, str]:
    search = trigger.search
    if not search.rule:
        return "no rule", ""
    drawer = declared_drawer(case.path / INPUTS, case.files[INPUTS], case.code)
    drawn: list[Keywords] = []
    drawer.smallest(lambda keywords: bool(drawn.append(keywords)), FRESH, seed + 1)  # type: ignore[func-returns-value]
    inputs = [tuple(_value(own, each) for own in trigger.lifted.literals) for each in drawn]
    answers = zip(drawn, inputs, search.rule.holds(inputs), strict=True)
    wrong = [(each, given) for each, given, holds in answers if holds != drawer.claims(each)]
    within = [(each, given) for each, given in wrong if search.drawing.is_in_scope(given)]
    if Edge.FAILING in search.drawing.left_aside:  # only a run tells which those are
        ran = search.run([given for _, given in within])
        within = [pair for pair, own in zip(within, ran, strict=True) if own is not Answer.FAILING]
    if within:
        return "contradicted", f" [by {len(within)} of {len(drawn)}, such as {within[0][0]}]"
    return "agrees only within its scope" if wrong else "agrees", ""


def _flat(source: bytes) -> bytes:
    """With no main(): its defaults become assignments, and its body follows them."""
    body: list[ast.stmt] = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name == "main":
            text = "\n".join(f"{name} = {ast.unparse(value)}" for name, value in defaults_of(node))
            body += [*ast.parse(text).body, *node.body]
        elif not ast.unparse(node).startswith("if __name__"):
            body.append(node)
    return f"{ast.unparse(ast.Module(body, []))}\n".encode()


def _value(literal: Literal, keywords: Keywords) -> Any:
    name = literal.name.partition(" on line ")[0]
    if name not in keywords:
        return literal.value
    value = keywords[name]
    if literal.kind is Kind.DATA:
        return Data(np.shape(value), tuple(np.ravel(value).tolist()))
    return tuple(value) if isinstance(value, list) else value
