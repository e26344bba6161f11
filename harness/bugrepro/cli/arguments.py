"""The command line's grammar. Values are checked later, so that --help is quick."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

Parser = argparse.ArgumentParser
_TARGET = "a case, a folder of cases, a script, FILE.py::TEST, or a bundled case's name"
_EXIT_CODES = (
    "exit codes: 0 as expected, 1 an unexpected result, 2 a wrong call or a bad file, "
    "125 no answer, 130 interrupted"
)


def make_parser() -> Parser:
    parser = Parser(
        prog="repro",
        description="Reproduce, bisect and verify reported bugs on real releases.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *parts: Callable[[Parser], None]) -> None:
        own = commands.add_parser(
            name, help=summary, description=summary, epilog=_EXIT_CODES, allow_abbrev=False
        )
        own.register("action", None, _LastCounts)
        for part in parts:
            part(own)

    running = (_what_to_install, _running, _outputs, _environments)
    command("triage", "run a bug report as it was written, and answer it", _triage, _good, *running)
    command("comment", "post a triage on its GitHub issue, or update it there", _comment)
    command(
        "run",
        "run cases in their pinned environments",
        _many_targets,
        _pins,
        _vary,
        _examples,
        _shard,
        *running,
    )
    command(
        "lock",
        "resolve the requirements of cases, and save the exact versions",
        _many_targets,
        _pins,
        _what_to_install,
        _environments,
    )
    command(
        "shell",
        "open a shell in a pin's environment",
        _one_target,
        _pin,
        _what_to_install,
        _environments,
    )
    command(
        "matrix",
        "run cases on many releases",
        _many_targets,
        _history,
        _matrix,
        _watch,
        _vary,
        _shard,
        *running,
    )
    command(
        "bisect",
        "find where a bug began and was fixed",
        _one_target,
        _history,
        _bisect,
        _watch,
        _budget,
        *running,
    )
    command(
        "compare",
        "show what a script prints or raises on each release",
        _one_target,
        _history,
        _good,
        _vary,
        _budget,
        *running,
    )
    command(
        "reduce",
        "shrink a script to the lines that its bug needs",
        _one_target,
        _reduce,
        _watch,
        _budget,
        *running,
    )
    command(
        "shapes",
        "find which inputs trigger a bug",
        _many_targets,
        _pin,
        _shapes,
        _examples,
        *running,
    )
    command("verify", "check a candidate fix", _one_target, _pin, _verify, _examples, *running)
    command("new", "make a case from a script or a report", _new, _watch, *running)
    command(
        "export",
        "write a stand-alone reproduction",
        _one_target,
        _export,
        _pin,
        _what_to_install,
        _environments,
    )
    command("report", "merge results files, and draw them as a page", _report, _outputs)
    command("cache", "show or shrink the cache", _cache, _outputs, _environments)
    return parser


class _LastCounts(argparse.Action):
    """As in argparse, but a value is not dropped without a word."""

    def __call__(self, parser: Parser, options: Any, value: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) not in (self.default, value):
            print(f"note: {flag} was given twice, and the last one counts", file=sys.stderr)
        setattr(options, self.dest, value)


def _one_target(parser: Parser) -> None:
    parser.add_argument("targets", metavar="TARGET", help=_TARGET)


def _many_targets(parser: Parser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=_TARGET)
    parser.add_argument("--tag", action="append", help="only cases with this tag")


def _pin(parser: Parser) -> None:
    parser.add_argument(
        "--pin", metavar="NAME", help="the case's named environment to use (default: reported)"
    )


def _pins(parser: Parser) -> None:
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="NAME",
        help="only this pin (a named environment of the case)",
    )


def _examples(parser: Parser) -> None:
    parser.add_argument("--examples", metavar="N", help="how many inputs to generate")
    parser.add_argument("--seed", metavar="N", help="the seed of generated inputs")


def _shard(parser: Parser) -> None:
    parser.add_argument("--shard", metavar="I/N", help="run only part I of N")


def _bad(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--package", metavar="P", help="the package whose releases are tried")
    add("--history", metavar="NAME", help="use this history of the case")
    add = parser.add_argument
    add("--bad", metavar="VERSION", help="a release that has the bug (default: the reported one)")


def _history(parser: Parser) -> None:
    _bad(parser)
    add = parser.add_argument
    add("--releases", metavar="SPECIFIER", help="only these releases, like '>=2.4,<2.6'")
    add("--pre", action="store_true", help="include pre-releases")
    add("--nightly", action="store_true", help="go on to the package's nightly builds")


def _good(parser: Parser) -> None:
    parser.add_argument("--good", metavar="VERSION", help="a release without the bug")


def _watch(parser: Parser) -> None:
    _good(parser)
    parser.add_argument(
        "--watch",
        choices=("output", "warning", "time", "memory"),
        help="what is wrong, in a script that runs to its end; time and memory need --good",
    )


def _vary(parser: Parser) -> None:
    parser.add_argument(
        "--vary",
        action="append",
        metavar="NAME=A,B",
        help="run with each of these values of an environment variable, or of 'python'",
    )


def _budget(parser: Parser) -> None:
    parser.add_argument(
        "--budget", metavar="SECONDS", help="stop after this long, and report what is known"
    )


def _triage(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "targets",
        metavar="REPORT",
        help="Markdown, text, a notebook, a script, gh's JSON, a GitHub issue's address, or '-'",
    )
    add("--case", metavar="DIR", help="also write a finished case into this new folder")
    add("--budget", metavar="SECONDS", help="stop after this long (default: 600)")
    add("--dry-run", action="store_true", help="show how the report is read, and run nothing")
    add("--package", metavar="P", help="the package that it is about, if that is misread")
    add("--bad", metavar="VERSION", help="a release that has the bug, if that is misread")
    _any_package(parser)


def _any_package(parser: Parser) -> None:
    parser.add_argument(
        "--any-package",
        action="store_true",
        help="let the report have any package, even from a private index",
    )


def _comment(parser: Parser) -> None:
    parser.add_argument("targets", metavar="RESULTS.json", help="from `repro triage --json`")
    parser.add_argument("url", metavar="ISSUE", help="the issue's address; GH_TOKEN gives access")


def _matrix(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--latest", action="store_true", help="only the newest release, whatever a history says")
    add(
        "--minors",
        action="store_true",
        help="run only the newest patch of each minor in --releases",
    )


def _bisect(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--by",
        choices=("release", "date", "python"),
        default="release",
        help="what to search; --good and --bad are then releases, dates or Pythons",
    )
    add("--only", choices=("introduced", "fixed"), help="search only older, or only newer releases")
    add("--explain", action="store_true", help="also find the changed functions, and show them")
    add(
        "--repo",
        metavar="CLONE",
        help="also find the commits, in this git clone; --good and --bad may then be commits",
    )
    add("--save", action="store_true", help="save the affected releases in case.toml")


def _reduce(parser: Parser) -> None:
    add = parser.add_argument
    add("--output", metavar="FILE", required=True, help="where to write the smaller script")
    _bad(parser)


def _shapes(parser: Parser) -> None:
    add = parser.add_argument
    add("--package", metavar="P", help="the package that --release is about")
    add("--release", metavar="VERSION", help="try this release instead of a pin")


def _verify(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--wheel", metavar="FILE", help="a built wheel")
    add("--source", metavar="DIR", help="a checkout, which is built in a copy")
    add("--patch", metavar="FILE", help="from git diff or git format-patch")
    add("--repo", metavar="CLONE", help="a git clone, of which one commit is built")
    add = parser.add_argument
    add("--commit", metavar="REV", help="that commit, or a branch or a tag (default: HEAD)")
    add("--package", metavar="P", help="the package that it replaces")
    add("suite", nargs="*", metavar="OTHERS", help="folders of other cases, which must not break")
    add(
        "--bisect",
        action="store_true",
        help="for git bisect run: only run the script, and exit 0, 1 or 125",
    )


def _new(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the case directory to make")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--script", metavar="FILE", help="a script that fails; it is run")
    add("--report", metavar="FILE", help="a saved issue; nothing is run")
    add = parser.add_argument
    add("--title", help="default: the first line of the script's docstring, or of the report")
    add("--package", metavar="P", help="the package that --good or the report is about")
    add("--url", help="the address of the report")
    add("--tag", action="append", help="a tag for the case")
    _any_package(parser)


def _export(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder to make")


def _report(parser: Parser) -> None:
    parser.add_argument("targets", nargs="+", metavar="RESULTS.json")
    parser.add_argument("--html", metavar="FILE", help="write one self-contained web page")


def _cache(parser: Parser) -> None:
    parser.add_argument("action", choices=("info", "prune"))
    parser.add_argument("--keep", metavar="SIZE", help="prune only down to this size")


def _what_to_install(parser: Parser) -> None:
    add = parser.add_argument_group(
        "what to install, for a lone script, a new case, or a search over releases"
    ).add_argument
    add("--requires", metavar="REQ", help="a package to install, like h5py==3.1.0", action="append")
    add("--python", metavar="X.Y", help="the version of Python")
    add("--date", help="install only what existed on this day; also 'release' or 'today'")
    add(
        "--env",
        metavar="NAME=VALUE",
        help="an environment variable for the script",
        action="append",
    )
    add(
        "--override",
        metavar="REQ",
        help="install this even if another package forbids it",
        action="append",
    )
    add(
        "--without-repair",
        metavar="NAME",
        help="do not apply this packaging workaround",
        action="append",
    )


def _running(parser: Parser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--timeout", metavar="SECONDS", help="time limit for one run, not counting imports")
    add("--repeat", metavar="N", help="how often to run a script in each environment")
    add(
        "--no-probe",
        action="store_true",
        help="go on even if the package fails its health check; for a bug that breaks that too",
    )
    add("--scheduler", metavar="ADDRESS", help="run the scripts on this Dask cluster")


def _outputs(parser: Parser) -> None:
    add = parser.add_argument_group("results ('-' is standard output)").add_argument
    add("--json", metavar="FILE", help="write all results as JSON")
    add("--junit", metavar="FILE", help="write JUnit XML, for CI")
    add("--markdown", metavar="FILE", help="write the summary as Markdown")


def _environments(parser: Parser) -> None:
    add = parser.add_argument_group("environments").add_argument
    add("--jobs", metavar="N", help="how many scripts run at once (default: one for each core)")
    add(
        "--fresh",
        action="store_true",
        help="ignore cached results, resolutions and lists of releases",
    )
    add(
        "--backend",
        choices=("local", "sandbox", "docker"),
        help="where scripts run (default: local, but the sandbox for triage and reduce)",
    )
    add("--allow-network", action="store_true", help="give scripts the network there too")
    add(
        "--base-image",
        action="append",
        default=[],
        metavar="[ASKED=]NAME",
        help="a Docker image to use instead of the usual one",
    )
    add("--index-url", metavar="URL", help="a package index (default: uv's or pip's)")
    add(
        "--extra-index-url",
        action="append",
        metavar="URL",
        help="another index, asked only for packages that the first one lacks",
    )
    add("--find-links", action="append", metavar="DIR", help="a folder of wheels")
