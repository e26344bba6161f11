"""From parsed options to the workflow of each command. Each is imported only when it is used."""

from argparse import Namespace
from collections.abc import Callable

from bugrepro.cases.model import INPUTS, Case
from bugrepro.cases.targets import CaseFlags, find_case, find_cases
from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.results.text.document import Document
from bugrepro.support.errors import UsageError
from bugrepro.support.settings import parse_size, redact


def dispatch(session: Session, options: Namespace) -> int:
    if hasattr(options, "without_repair"):
        session.engine.profiles.check_repair_names(options.without_repair, "--without-repair")
    if (
        options.base_image
        and session.engine.settings.backend != "docker"
        and options.command != "export"
    ):
        session.progress.note("--base-image has no effect without --backend docker")
    return _COMMANDS[options.command](session, options)


def merge_reports(options: Namespace) -> tuple[int, Results, Document]:
    from bugrepro.workflows.report import report

    return report(options.files, options.html)


def replay_flags(options: Namespace) -> list[str]:
    """The flags that a command needs in order to see the same again."""
    flags = []
    for name in (
        *("requires", "python", "date", "env", "override", "without_repair"),
        *("timeout", "repeat", "backend", "base_image", "index_url", "find_links"),
    ):
        given = getattr(options, name, None)
        for value in given if isinstance(given, list) else filter(None, [given]):
            text = (
                "=".join(value) if name == "env" else f"{value:g}" if name == "timeout" else value
            )
            flags += [f"--{name.replace('_', '-')}", redact(str(text))]
    return [*flags, "--no-probe"] if getattr(options, "no_probe", False) else flags


def _amendments(options: Namespace) -> CaseFlags:
    return CaseFlags(
        tuple(options.requires),
        options.python,
        options.date,
        dict(options.env),
        tuple(options.override),
        tuple(options.without_repair),
        getattr(options, "no_probe", False),
    )


def _cases(options: Namespace, *, walking: bool = False) -> list[Case]:
    one = getattr(options, "target", None)
    cases = find_cases(options.targets, options.tag) if one is None else [find_case(one)]
    return _amended(cases, options, walking=walking)


def _amended(cases: list[Case], options: Namespace, *, walking: bool = False) -> list[Case]:
    """A walk applies the amendments to any case. Otherwise they are for lone scripts alone."""
    flags = _amendments(options)
    for case in cases:
        if flags.change_what_is_installed and not (case.lone or walking):
            raise UsageError(
                f"{case.source}: its pins say what to install, so --requires, --python, --date, "
                "--override and --without-repair do not apply. Add a pin there."
            )
    return [flags.apply_to_pins(case) for case in cases]


def _given(options: Namespace, *names: str) -> dict[str, int]:
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def _run(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.run import run

    counts = _given(options, "examples", "seed")
    cases = _cases(options)
    if any(counts.values()) and not any(case.has(INPUTS) for case in cases):
        session.progress.note(
            f"--examples and --seed have no effect without an {INPUTS}; try `repro shapes`"
        )
    return run(session, cases, pins=options.pin, shard=options.shard, **counts)


def _lock(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.lock import lock

    return lock(session, _cases(options), pins=options.pin)


def _shell(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.shell import shell

    return shell(session, _cases(options)[0], pin=options.pin)


def _matrix(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.matrix import matrix
    from bugrepro.workflows.release_axis import ReleaseRequest

    request = ReleaseRequest.of(options, _amendments(options))
    cases = _cases(options, walking=True)
    return matrix(
        session, cases, request, latest=options.latest, minors=options.minors, shard=options.shard
    )


def _bisect(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.bisect.dates import bisect_dates
    from bugrepro.workflows.bisect.releases import BisectRequest, bisect
    from bugrepro.workflows.release_axis import ReleaseRequest

    request = ReleaseRequest.of(options, _amendments(options))
    [case] = _cases(options, walking=True)
    if options.by == "release":
        asked = BisectRequest(
            options.good, options.only, options.budget, options.repo, options.save
        )
        return bisect(session, case, request, asked)
    for name in ("package", "history", "releases", "repo", "save", "date", "pre", "only"):
        if getattr(options, name):
            raise UsageError(f"--{name} does not go with --by date. Leave it out.")
    return bisect_dates(session, case, request, good=options.good, budget=options.budget)


def _shapes(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.release_axis import ReleaseRequest
    from bugrepro.workflows.shapes import shapes

    if options.release and options.pin or options.package and not options.release:
        raise UsageError("give either --pin NAME, or --package P with --release VERSION.")
    return shapes(
        session,
        _cases(options, walking=bool(options.release)),
        ReleaseRequest(package=options.package, flags=_amendments(options)),
        pin=options.pin,
        release=options.release,
        **_given(options, "examples", "seed"),
    )


def _verify(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.fixes.candidates import CandidateFiles
    from bugrepro.workflows.verify.checks import verify

    cases = _amended(find_cases([options.target]), options)
    if options.bisect and (unused := [*_given(options, "examples", "seed"), *options.suite]):
        names = ", ".join(name if name in options.suite else f"--{name}" for name in unused)
        session.progress.note(f"--bisect judges only the script, so this has no effect: {names}")
    variables = CaseFlags(variables=dict(options.env), no_probe=options.no_probe)
    return verify(
        session,
        cases,
        CandidateFiles(options.wheel, options.source, options.patch, options.package),
        suite=list(
            map(variables.apply_to_pins, find_cases(options.suite) if options.suite else [])
        ),
        pin=options.pin,
        script_only=options.bisect,
        **_given(options, "examples", "seed"),
    )


def _new(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.new import Labels, new_from_report, new_from_script

    make = new_from_script if options.script else new_from_report
    labels = Labels(options.title, options.url, tuple(options.tag))
    return make(
        session, options.folder, options.script or options.report, _amendments(options), labels
    )


def _export(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.export import export

    return export(session, _cases(options)[0], options.folder, pin=options.pin)


def _cache(session: Session, options: Namespace) -> int:
    from bugrepro.workflows.cache import info, prune

    if options.action == "info":
        if options.keep is not None:
            raise UsageError("--keep goes with `repro cache prune`. Leave it out.")
        return info(session)
    return prune(session, keep=parse_size(options.keep or "0", "--keep"))


_COMMANDS: dict[str, Callable[[Session, Namespace], int]] = {
    "run": _run,
    "lock": _lock,
    "shell": _shell,
    "matrix": _matrix,
    "bisect": _bisect,
    "shapes": _shapes,
    "verify": _verify,
    "new": _new,
    "export": _export,
    "cache": _cache,
}
