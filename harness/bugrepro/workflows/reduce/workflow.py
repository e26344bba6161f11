"""repro reduce: the few lines of a script that its bug needs."""

import importlib.util
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bugrepro.cases.contents import contents_of
from bugrepro.cases.load import load_case
from bugrepro.cases.model import Case, name_of
from bugrepro.cases.script_block import script_block
from bugrepro.cases.script_table import SCRIPT_BLOCK
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Reduction, Results
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, UsageError
from bugrepro.support.files import save
from bugrepro.support.shell_words import command_line
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.symptom import Observation
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.known_bad import find_known_bad, unproven
from bugrepro.workflows.options import ReduceOptions, Releases
from bugrepro.workflows.outputs import check_writable
from bugrepro.workflows.reduce.reducer import Reducer
from bugrepro.workflows.watching import watch_of, without_declared


def reduce(session: Session, options: ReduceOptions) -> Results:
    [case] = options.cases(one=True, over_releases=True)
    output = _checked_output(case, options)
    session.add_case(case := without_declared(session, case, options))
    session.leave_cluster("each smaller script is tried in a process that is kept running")
    deadline = options.budget and options.started + options.budget
    try:
        with time_limit(options.budget, since=options.started):
            trials, first = _first_runs(session, case, options)
            header = _header(session, case, trials[0], first[0])
            replay = _replay(options, output, trials)

            def keep(best: Reduction) -> None:
                save(output, f"{header}{best.script}".encode())
                session.results.reduction = replace(
                    best, header=header, output=str(output), replay=replay
                )

            reducer = Reducer(session, trials if case.symptoms else unplaced(trials), first, keep)
            reducer.run(deadline)
    except OutOfTime as stop:
        if not (session.results.reduction and session.results.reduction.confirmed):
            raise OutOfTime(f"{stop} before a smaller script was confirmed") from None
        return session.finish(Exit.OK, complete=False)
    if (beside := sorted(_beside(case, first[0].cell.packages))) and case.isolated:
        session.remark(
            f"It ran beside {', '.join(beside[:5])}. To get that, it needs a case folder."
        )
    elif beside and output.resolve().parent != case.folder.resolve():
        session.remark(f"It ran beside {', '.join(beside[:5])}, and may need that copied.")
    cells = [each.cell for each in reducer.results]
    return session.finish(Exit.OK, cells=cells, complete=reducer.best.finished)


def unplaced(trials: Sequence[Trial]) -> list[Trial]:
    """The trials, with a learnt failure no longer tied to the statements that led to it.

    Once some of those are gone, it may be reached by others.
    """
    symptoms = tuple(
        replace(each, statements=() if each.raised_in else each.statements[-1:])
        if isinstance(each, Failure)
        else each
        for each in trials[0].symptoms
    )
    return [replace(each, symptoms=symptoms) for each in trials]


def _first_runs(
    session: Session, case: Case, options: ReduceOptions
) -> tuple[list[Trial], list[TrialResult]]:
    """On the bad release, and on the good one if there is any."""
    axis = release_axes(session, case, options.to(Releases))[0]
    bad = axis.known_bad(options.bad)
    good = axis.find(options.good, "--good") if options.good else _claimed_good(axis, bad)
    if good == bad:
        raise UsageError(f"--good: {options.good} is the known-bad release. Name another.")
    watch = watch_of(options, axis.trial(good) if good else None)
    axis, bad, first = find_known_bad(axis, bad, watch)
    session.record(first)
    if not good or not axis.case.knows_right:
        if refusal := unproven(axis.case, []):
            raise refusal
        return [axis.trial(bad)], [first]
    [passed] = session.run_trials([axis.trial(good).expecting(None)])
    if (cell := passed.cell).verdict is not Verdict.PASSED:
        raise NoAnswer(
            f"{case.script} does not pass on {cell.place}: {cell.verdict}, {cell.detail}. "
            "Give a --good release on which it does."
        )
    return [axis.trial(bad), axis.trial(good)], [first, passed]


def _claimed_good(axis: ReleaseAxis, bad: Release) -> Release | None:
    """The nearest release that the case's history calls free of the bug."""
    good = [each for each in axis.points if axis.history.expects(each.version) is Verdict.PASSED]
    order = axis.published.index
    return min(filter(bad.__ne__, good), key=lambda r: abs(order(r) - order(bad)), default=None)


def _header(session: Session, case: Case, trial: Trial, bad: TrialResult) -> str:
    assert trial.release and bad.lock
    needs_coding = bad.lock.python.startswith("2.") and not case.code.isascii()
    coding = "# -*- coding: utf-8 -*-\n" if needs_coding else ""
    spec = session.engine.planner.walking(trial.spec, trial.release)
    if case.lone and (own := SCRIPT_BLOCK.search(importlib.util.decode_source(case.code))):
        declared = load_case(case.path).pin().spec
        if spec.requires[0] not in declared.requires or declared.python != spec.python:
            session.remark(
                f"Its PEP 723 block is kept as it was, and may not give {bad.cell.place}."
            )
        return f"{coding}{own[0]}\n"
    # A failure is learnt again from any run. Wrong output is not.
    watched = [each for each in trial.symptoms if isinstance(each, Observation)]
    symptoms = () if trial.reference else case.symptoms or watched
    return coding + script_block(
        spec, bad.lock.date, symptoms, trial.keywords, isolated=case.isolated
    )


def _replay(options: ReduceOptions, output: Path, trials: Sequence[Trial]) -> str:
    bad, *good = (each.location.point for each in trials)
    words = [
        "repro",
        "matrix",
        str(output),
        "--package",
        str(trials[0].location.package),
        "--bad",
        bad,
    ]
    span = sorted([bad, *good], key=Version)
    words += ["--releases", f">={span[0]},<={span[-1]}" if good else f"=={bad}"]
    words += (
        ["--watch", options.watch, *(["--good", *good] if good else [])] if options.watch else []
    )
    return command_line([*words, *options.as_flags()])


def _beside(case: Case, packages: Collection[str]) -> set[str]:
    own = {case.script, "case.toml", "README.md", "fixed.py", "inputs.py", "pytest.ini"}
    names = contents_of(case, packages).files.keys() - own
    return {name for name in names if not name.endswith(".patch")}


def _checked_output(case: Case, options: ReduceOptions) -> Path:
    if not (output := options.output) or output == Path("-"):
        raise UsageError("--output: name the file for the smaller script.")
    packages = [*map(name_of, case.pin().spec.requires), *filter(None, [options.package])]
    inputs = [case.folder / name for name in contents_of(case, packages).files]
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise UsageError(f"--output: {output} is part of what is reduced. Name another file.")
    if os.path.realpath(output) in map(os.path.realpath, options.outputs.values()):
        raise UsageError(f"--output: {output} is also named for the results. Name another file.")
    if re.search(rb"(?m)^\s*(import|from) +%s\b" % re.escape(output.stem.encode()), case.code):
        raise UsageError(f"--output: {output} would hide a module that it imports. Name another.")
    check_writable({"output": output}, replaces_code=True)
    return output
