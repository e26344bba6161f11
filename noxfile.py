"""`nox` checks the project. `nox -s repro` runs the cases."""

from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "uv|virtualenv"


def repro_command(session: nox.Session, *arguments: str) -> None:
    session.install("--editable", ".")
    # By default nox would mix progress into standard output, where `--json -` writes.
    session.run("repro", *arguments, stderr=None)


def run_tests(session: nox.Session, marker: str) -> None:
    session.install("--editable", ".[test]")
    session.run("pytest", "--numprocesses=3", "--dist=loadgroup", "-m", marker, *session.posargs)


def or_core(arguments: list[str]) -> list[str]:
    """The arguments, with `--tag core` unless they select cases themselves."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_value = before.startswith("--") and "=" not in before and before not in SWITCHES
        if word.split("=")[0] in CHOOSE_CASES or not (word.startswith("-") or is_value):
            return arguments
    return ["--tag", "core", *arguments]


CHOOSE_CASES = ("--tag", "--source", "--wheel", "--repo")
SWITCHES = ("--", "--save", "--fresh", "--pre", "--latest", "--minors", "--nightly")


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all code, and which package may import which."""
    session.install("ruff>=0.17,<0.18", "import-linter>=2.5,<3")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache", env={"PYTHONPATH": "harness"})


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy, on the source."""
    stubs = ("types-docker", "types-psutil", "types-pyflakes", "types-requests")
    session.install("--editable", ".[test]", "nox", *stubs)
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """The harness's own tests, on a toy framework."""
    run_tests(session, "not (slow or frameworks)")


@nox.session
def slow_tests(session: nox.Session) -> None:
    """The tests that need Docker, Dask, a browser or many environments, or that inject faults."""
    run_tests(session, "slow")


@nox.session
def repro(session: nox.Session) -> None:
    """Run cases on their pins, or on a checkout. Arguments after -- go to `repro run`."""
    arguments = or_core(session.posargs)
    repro_command(session, "run", *arguments)
    if arguments != session.posargs:
        total = len(list(Path("cases").glob("*/case.toml")))
        session.log(f"These were the core cases. To run all {total}: nox -s repro -- cases")


@nox.session
def forks(session: nox.Session) -> None:
    """Check that forks give the verdicts of fresh processes. `-- -m frameworks` takes all cases."""
    session.install("--editable", ".[test]")
    session.run("pytest", "-rs", "-m", "frameworks and core", *session.posargs)


@nox.session
def matrix(session: nox.Session) -> None:
    """Check cases against their histories."""
    repro_command(session, "matrix", *or_core(session.posargs))


@nox.session
def bisect(session: nox.Session) -> None:
    """Find where a bug began and was fixed."""
    repro_command(session, "bisect", *(session.posargs or ["keras-load-weights-decode"]))


@nox.session
def shapes(session: nox.Session) -> None:
    """Try many generated inputs."""
    repro_command(session, "shapes", *or_core(session.posargs))


@nox.session
def verify(session: nox.Session) -> None:
    """Check a candidate fix."""
    case = "cases/keras-load-weights-decode"
    repro_command(session, "verify", *(session.posargs or [case, "--patch", f"{case}/fix.patch"]))


@nox.session
def latest(session: nox.Session) -> None:
    """Run every case on its package's newest release, and with `-- --nightly` its newest build."""
    repro_command(session, "matrix", "--latest", *session.posargs)


@nox.session
def suite_pages(session: nox.Session) -> None:
    """Write the table of docs/suite.md, and the affected releases in each case's README."""
    session.install("--editable", ".")
    session.run("python", "harness/tests/suite_pages.py")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the harness beside its baselines. Arguments after -- name the benchmarks."""
    session.install("--editable", ".[test]", "nox")
    session.run("python", "harness/benchmarks/run.py", *session.posargs)
