"""Gets a report from wherever it is, and reads it with what the profiles know."""

import sys
import tomllib
from pathlib import Path

from bugrepro.environments.planning.profiles import Profile, Profiles
from bugrepro.execution.engine import Engine
from bugrepro.issues.reading import Reading, read_report
from bugrepro.issues.sources import Report, from_issue, report_from
from bugrepro.issues.subject import repository_of
from bugrepro.issues.vocabulary import Framework, Vocabulary
from bugrepro.support.errors import UsageError
from bugrepro.support.files import MAX_TEXT_BYTES, bundled, read_text
from bugrepro.workflows.allowed_packages import limits_reports
from bugrepro.workflows.options import ReadsReport

_ADDRESS = ("https://", "http://")


def read(source: str, engine: Engine, options: ReadsReport, url: str | None = None) -> Reading:
    report, package = _load(source), options.package
    if not package and limits_reports(engine, options):
        package = repository_of(url or _real_address(source, report))
        if not package:
            raise UsageError(
                "the index may be private, so the report's own text cannot say which package it "
                "is about. Pass --package NAME, or give the issue's address or a .json file from "
                "gh with its url. --any-package lets a report have any package of the index."
            )
    return read_report(report, vocabulary_of(engine.profiles), package)


def vocabulary_of(profiles: Profiles) -> Vocabulary:
    names = tomllib.loads(read_text(bundled("envs") / "reports" / "names.toml"))
    return Vocabulary(list(map(_framework, profiles.frameworks)), **names)


def _framework(profile: Profile) -> Framework:
    backends = {name: list(usual) for name, usual in profile.backends.items()}
    for rule in profile.companions:
        for name in rule.when.keys() & backends.keys():
            wanted = rule.when[name]
            backends[name] += [wanted] if isinstance(wanted, str) else wanted
    names = (profile.all_names, profile.modules, profile.known_as)
    return Framework(profile.name, *names, profile.aliases, backends)


def _real_address(source: str, report: Report) -> str | None:
    """Any other source may be the report's bare text, which its author can write as JSON."""
    if source.startswith(_ADDRESS):
        return source
    return report.url if source.lower().endswith(".json") else None


def _load(source: str) -> Report:
    if source.startswith(_ADDRESS):
        from bugrepro.workflows.github import Issue  # slow to load

        return from_issue(Issue.at(source).read())
    if source != "-":
        return report_from(source, read_text(Path(source)))
    if len(data := sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise UsageError(f"standard input: more than {MAX_TEXT_BYTES // 10**6} MB. Shorten it.")
    try:
        return report_from("standard input", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"standard input: not UTF-8 (byte {error.start}). Convert it.") from None
