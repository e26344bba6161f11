"""Gets reports from wherever they are, and reads them with what the profiles know."""

import functools
import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from bugrepro.cases.script_table import SCRIPT_BLOCK
from bugrepro.environments.planning.profiles import Profile, Profiles
from bugrepro.execution.engine import Engine
from bugrepro.issues.cues import Cues
from bugrepro.issues.reading import Reading, read_report
from bugrepro.issues.sources import Report, from_issue, issues_listed, report_from, report_from_data
from bugrepro.issues.subject import repository_of
from bugrepro.issues.vocabulary import Framework, Vocabulary
from bugrepro.support.errors import UsageError
from bugrepro.support.files import MAX_TEXT_BYTES, bundled, read_text
from bugrepro.symptoms.source import parse
from bugrepro.workflows.allowed_packages import limits_reports
from bugrepro.workflows.options import ReadsReport

_ADDRESS = ("https://", "http://")
_SUFFIXES = (".md", ".txt", ".json", ".ipynb", ".py")


@dataclass(frozen=True)
class Source:
    """A report that has not been loaded yet, so that a bad one does not stop the others."""

    name: str
    load: Callable[[], Report]
    is_from_tracker: (
        bool  # any other may be the report's bare text, which its author can write as JSON
    )


def source_of(target: str) -> Source:
    is_from_tracker = target.startswith(_ADDRESS) or target.lower().endswith(".json")
    return Source(target, functools.partial(_load, target), is_from_tracker)


def sources_of(targets: Sequence[str]) -> tuple[list[Source], bool]:
    """With those in folders and in lists of issues, and whether there was such a collection."""
    found = [list(_collection(target)) if _is_collection(target) else None for target in targets]
    own = ([source_of(t)] if each is None else each for t, each in zip(targets, found, strict=True))
    return [source for each in own for source in each], any(each is not None for each in found)


def read(
    source: Source,
    engine: Engine,
    options: ReadsReport,
    url: str | None = None,
    script: Path | None = None,
) -> Reading:
    report, package = source.load(), options.package
    if not package and limits_reports(engine, options):
        package = repository_of(url or (report.url if source.is_from_tracker else None))
        if not package:
            raise UsageError(
                "the index may be private, so the report's own text cannot say which package it "
                "is about. Pass --package NAME, or give the issue's address or a .json file from "
                "gh with its url. --any-package lets a report have any package of the index."
            )
    return read_report(
        report, vocabulary_of(engine.profiles), package, _code_of(script) if script else None
    )


def vocabulary_of(profiles: Profiles) -> Vocabulary:
    names, words = (
        tomllib.loads(read_text(bundled("envs") / "reports" / name))
        for name in ("names.toml", "words.toml")
    )
    known = [each for each in profiles.known if not each.on_demand]
    return Vocabulary(Cues(words), list(map(_framework, known)), **names)


def _framework(profile: Profile) -> Framework:
    backends = {name: list(usual) for name, usual in profile.backends.items()}
    for rule in profile.companions:
        for name in rule.when.keys() & backends.keys():
            wanted = rule.when[name]
            backends[name] += [wanted] if isinstance(wanted, str) else wanted
    names = (profile.all_names, profile.modules, profile.known_as)
    return Framework(profile.name, *names, profile.aliases, profile.assumed, backends)


def _code_of(script: Path) -> str:
    text = SCRIPT_BLOCK.sub("", "\n".join(read_text(script).splitlines()))
    if not ((tree := parse(text)) and tree.body):
        raise UsageError(f"--script: {script} is empty, or is not valid Python 3. Mend it.")
    return text


def _is_collection(target: str) -> bool:
    if target == "-":
        return issues_listed(_standard_input(sys.stdin)) is not None
    path = Path(target)
    is_json = path.suffix.lower() == ".json" and path.is_file()
    return path.is_dir() or (
        is_json and path.read_bytes()[:100].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"["
    )


def _collection(target: str) -> Iterator[Source]:
    if Path(target).is_dir():
        files = (each for each in Path(target).iterdir() if each.suffix.lower() in _SUFFIXES)
        yield from sources_of([str(each) for each in sorted(files) if each.is_file()])[0]
        return
    issues = issues_listed(_standard_input(sys.stdin) if target == "-" else read_text(Path(target)))
    if issues is None:
        yield source_of(target)  # loading it tells what is wrong
    for number, data in enumerate(issues or (), 1):
        name = f"{target}[{number}]"
        yield Source(name, functools.partial(report_from_data, name, data), target != "-")


def _load(source: str) -> Report:
    if source.startswith(_ADDRESS):
        from bugrepro.workflows.github import Issue  # slow to load

        return from_issue(Issue.at(source).read())
    if source == "-":
        return report_from("standard input", _standard_input(sys.stdin))
    return report_from(source, read_text(Path(source)))


@functools.lru_cache(maxsize=1)
def _standard_input(stream: TextIO) -> str:
    if len(data := stream.buffer.read(MAX_TEXT_BYTES + 1)) > MAX_TEXT_BYTES:
        raise UsageError(f"standard input: more than {MAX_TEXT_BYTES // 10**6} MB. Shorten it.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"standard input: not UTF-8 (byte {error.start}). Convert it.") from None
