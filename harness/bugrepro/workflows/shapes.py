"""repro shapes: which inputs show a bug, and whether a fix holds for all of them."""

import random
from collections.abc import Iterator
from dataclasses import replace

from bugrepro.cases.model import INPUTS, REMEDY, Case
from bugrepro.cases.variants import varied_spec
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Batch, Results
from bugrepro.support.errors import NoAnswer, OutOfTime, UsageError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.triggers.lifting import Lifted
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.batches import batch_task, blank_batch, can_take_inputs
from bugrepro.workflows.inputs import trigger
from bugrepro.workflows.inputs.neighbours import Neighbours
from bugrepro.workflows.inputs.sides import isolated
from bugrepro.workflows.known_bad import run_known_bad, with_symptom
from bugrepro.workflows.options import Releases, ShapesOptions
from bugrepro.workflows.pins import choose_pins, pin_trial
from bugrepro.workflows.run import finish_in_order
from bugrepro.workflows.watching import watch_of

EXAMPLES = 100


def shapes(session: Session, options: ShapesOptions) -> Results:
    pin, release = options.one_pin, options.release
    if (release and pin) or (options.package and not (release or options.good)):
        raise UsageError("give either --pin NAME, or --package P with --release VERSION.")
    if options.examples == 0:
        raise UsageError("--examples: must be 1 or more.")
    cases = options.cases(over_releases=bool(release))
    usable = [case for case, _ in choose_pins(cases, [pin] if pin else []) if _has_inputs(case)]
    if usable and (others := [case.name for case in cases if not _has_inputs(case)]):
        session.note(f"these take no inputs, and are left out: {', '.join(others)}")
    if not usable and not can_take_inputs(cases[0]):
        raise UsageError(
            f"{cases[0].source}: inputs cannot be generated for a pytest test, nor for a symptom "
            "of time or memory. Write a plain script that asserts or prints."
        )
    if not usable:
        raise UsageError(
            f"{cases[0].folder / cases[0].script}: takes no inputs, since "
            f"{trigger.NOTHING_TO_VARY}. Write one as a literal, or add an {INPUTS} to its case."
        )
    declared = [case for case in usable if case.has(INPUTS)]
    if declared and (unused := options.as_flags("good", "watch", "budget")):
        raise UsageError(f"{unused[0]} does not go with {declared[0].path / INPUTS}. Leave it out.")
    seed = random.randrange(10**6) if options.seed is None else options.seed
    batches = _with_declared_inputs(session, declared, options, seed)
    for case in (case for case in usable if case not in declared):
        session.record(batch := _with_lifted_inputs(session, case, options, seed))
        batches.append(batch)
    found = [batch.trigger for batch in batches if batch.trigger]
    only = found[0] if len(found) == 1 else None
    return finish_in_order(session, batches, cells=session.results.cells, trigger=only)


def _has_inputs(case: Case) -> bool:
    return can_take_inputs(case) and (case.has(INPUTS) or bool(Lifted(case.code).literals))


def _with_declared_inputs(
    session: Session, cases: list[Case], options: ShapesOptions, seed: int
) -> list[Batch]:
    tasks, examples = [], options.examples or EXAMPLES
    for case in cases:
        session.add_case(case)
        trial, reference = _where(session, case, options)
        remedy = replace(
            trial, location=replace(trial.location, script=REMEDY, expected=Verdict.PASSED)
        )
        with_remedy = case.has(REMEDY) and trial.location.expected is Verdict.REPRODUCED
        tasks += [
            batch_task(
                session, each, examples=examples, seed=seed, thorough=True, reference=reference
            )
            for each in ((trial, remedy) if with_remedy else (trial,))
        ]
    return session.run_tasks(tasks, session.record)


def _with_lifted_inputs(session: Session, case: Case, options: ShapesOptions, seed: int) -> Batch:
    """Where the bug is, this finds its trigger. Where it is fixed, it tries to break the fix."""
    session.add_case(case)
    case = case if options.backend else isolated(session, case)
    trial, reference = _where(session, case, options)
    examples = options.examples or trigger.CHECKS
    flags = options.as_flags("good", "watch")
    blank = blank_batch(session, trial, examples=examples, seed=seed, flags=flags)
    try:
        if trial.location.expected is Verdict.PASSED and trial.symptoms:
            reported = reference or pin_trial(session, trial.case, case.pin())
            shown = run_known_bad(session, reported)[1]
            return Neighbours(session, reported, shown, trial).run(blank, examples)
        good = _on_good_release(session, trial.case, options)
        case, shown = run_known_bad(session, trial, watch=watch_of(options, good))
        trial = replace(trial, case=case, symptoms=shown.learnt or trial.symptoms)
        references = [good] if good else reference_pins(session, trial)
        others = () if good else _other_backends(session, trial)
        search = trigger.TriggerSearch(session, trial, shown, references, others)
        if good and not search.has_reference:
            raise NoAnswer(f"the script does not do right on {good.location.place}, as --good says")
        found = search.run(examples, seed, options.budget or trigger.SECONDS)
    except OutOfTime:
        raise
    except NoAnswer as reason:
        return replace(blank, no_answer=str(reason))
    return replace(blank, counts=found.counts, forked=found.forked, trigger=found)


def _on_good_release(session: Session, case: Case, options: ShapesOptions) -> Trial | None:
    if not options.good:
        return None
    axis = _axis(session, case, options)
    return axis.trial(axis.find(options.good, "--good"))


def reference_pins(session: Session, trial: Trial) -> list[Trial]:
    passing = (pin for pin in trial.case.pins.values() if pin.expect is Verdict.PASSED)
    alike = [pin for pin in passing if pin.inputs == trial.keywords]
    return [pin_trial(session, trial.case, pin) for pin in alike[:1]]


def _other_backends(session: Session, trial: Trial) -> Iterator[Trial]:
    profile = session.engine.profiles.of(trial.location.package or "")
    own = profile.variables(trial.spec)
    for name, backends in profile.backends.items():
        # The first is the default, and the largest to install.
        for value in (each for each in reversed(backends) if each != own.get(name, backends[0])):
            location = replace(trial.location, variant={name: value})
            spec = varied_spec(trial.spec, {name: value})
            yield replace(trial, spec=spec, location=location, lock=None)


def _where(session: Session, case: Case, options: ShapesOptions) -> tuple[Trial, Trial | None]:
    """The trial, and the one on which the bug was seen if that is not the reported pin."""
    if options.release:
        return _on_release(session, case, options)
    case = case if options.watch else with_symptom(session, case)
    pin = case.pin(options.one_pin)
    trial = pin_trial(session, case, pin)
    # A pin that passes only by its inputs is on an affected release all the same.
    if any(p.spec == pin.spec and p.expect is Verdict.REPRODUCED for p in case.pins.values()):
        return trial.expecting(Verdict.REPRODUCED), None
    return trial, None


def _axis(session: Session, case: Case, options: ShapesOptions) -> ReleaseAxis:
    return release_axes(session, case, options.to(Releases))[0]


def _on_release(session: Session, case: Case, options: ShapesOptions) -> tuple[Trial, Trial | None]:
    """Where no history says what to expect, the reported input's verdict there does."""
    package = options.package and session.engine.profiles.family(options.package)
    named = set(map(session.engine.profiles.family, case.pin().spec.requires))
    has_baseline = (
        bool(named) and (not case.lone or package in (None, *named)) and not options.watch
    )
    axis = _axis(session, with_symptom(session, case) if has_baseline else case, options)
    trial = axis.trial(axis.find(str(options.release), "--release"))
    if not trial.location.expected:
        [result] = session.run_trials([trial.learning()])
        case = session.learnt(axis.case, result)
        location = replace(trial.location, expected=result.cell.verdict)
        trial = replace(trial, case=case, symptoms=case.symptoms, location=location)
    return trial, None if has_baseline else trial
