"""What a report has: its code, its passages, and hints of where to run it. Nothing is decided."""

import builtins
import datetime
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.model import name_of
from bugrepro.issues.cues import Cues, Label
from bugrepro.issues.errors import NamedError, modules_passed, traceback_lines, words_of
from bugrepro.issues.heading import find_date, find_title, find_url
from bugrepro.issues.lines import split_lines
from bugrepro.issues.pasted_lists import pasted_lists
from bugrepro.issues.quotes import Passages, Quote
from bugrepro.issues.requirements import installs_in, requirements_of, variables_in
from bugrepro.issues.script import Script, scripts_of, usual_definitions
from bugrepro.issues.sources import Report
from bugrepro.issues.statements import code_spans, comment_of, find_code
from bugrepro.issues.subject import rank_backends, rank_packages, repository_of
from bugrepro.issues.versions import (
    PYTHON,
    Mention,
    Releases,
    find_mentions,
    python_of,
    releases_of,
    versions_of_others,
)
from bugrepro.issues.vocabulary import STANDARD, Vocabulary
from bugrepro.support.package_lists import PackageList

# A template's own words would otherwise be a complaint in every report.
_TEMPLATE = re.compile(r"(?i)#{2,6} |[-*] \[[ x]\]|\*\*[^*]{1,80}\*\*:?$")
_REFERENCES = {"numpy", "scipy", "pandas"}


@dataclass(frozen=True)
class Reading:
    vocabulary: Vocabulary = field(compare=False, repr=False)
    title: str | None = None
    url: str | None = None
    date: datetime.date | None = None
    package: str | None = None
    scripts: tuple[Script, ...] = ()  # each way to join its code, the likeliest first
    left_out: tuple[int, ...] = ()  # lines of its code that do not parse
    releases: Releases = Releases()
    python: str | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of whatever else it names
    lists: tuple[PackageList, ...] = ()  # of two environments, if it has both
    installs: tuple[str, ...] = ()  # the requirements of its pip commands
    refused: tuple[str, ...] = ()  # their other words
    variables: tuple[dict[str, str], ...] = ()  # each choice of a backend, the likeliest first
    named_backends: tuple[str, ...] = ()
    quotes: tuple[Quote, ...] = ()
    errors: tuple[NamedError, ...] = ()
    sentences: str = ""  # its title, its prose and its comments
    text: str = ""  # all but its code

    @property
    def cues(self) -> Cues:
        return self.vocabulary.cues

    @functools.cached_property
    def words(self) -> str:
        return words_of(self.text)

    @functools.cached_property
    def signals(self) -> list[str]:
        return self.cues.signals(self.text)

    @property
    def pasted_errors(self) -> list[NamedError]:
        """Those that it shows with their message, and does not call right."""
        shown = (e for e in self.errors if e.message is not None and not e.name.endswith("Warning"))
        return [each for each in shown if each.label is not Label.EXPECTED]

    @property
    def wanted_errors(self) -> set[str]:
        return {each.name for each in self.errors if each.label is Label.EXPECTED}

    def speaks_of(self, cue: str) -> bool:
        return self.cues.has(cue, self.sentences)

    def is_about(self, cue: str) -> bool:
        """By its title, or with no title by its sentences."""
        return self.cues.has(cue, self.title or self.sentences)

    def needs(self, script: Script) -> tuple[list[str], list[str]]:
        """Its other requirements, and the modules that seem to be the reporter's own."""
        return requirements_of(script.modules, self.installs, self.package, self.vocabulary)


def read_report(
    report: Report, vocabulary: Vocabulary, package: str | None = None, script: str | None = None
) -> Reading:
    """`package` is the one that it is about, if that is known. `script` takes its code's place."""
    lines = split_lines(report.text)
    tracebacks = traceback_lines(lines)
    code = find_code(lines, tracebacks)
    in_code = {
        n for s in code.statements if s.is_declared or not s.is_expression for n in s.numbers
    }
    taken = in_code | tracebacks
    title = report.title or find_title(lines, taken)
    url = report.url or find_url(lines)
    texts = [comment_of(x.text) if x.number in in_code else x.text for x in lines]
    prose = [x.text for x in lines if x.text and not x.fence and x.number not in taken]
    comments = [comment_of(x.text) for x in lines if x.number in in_code]
    installs, refused = installs_in(lines)
    if script is None:
        spans = list(code_spans(lines, in_code))[:50]
        scripts = scripts_of(code.statements, spans, variables_in(lines))
    else:
        scripts = [Script.of_file(script)]
    mentions = find_mentions(
        list(filter(None, texts)), vocabulary.cues, functools.partial(_name_for, vocabulary)
    )
    first = next(iter(scripts), Script())
    ranked = _packages(first, url, title or "", report.text, mentions, installs, vocabulary)
    package = vocabulary.package(package) if package else next(iter(ranked), None)
    packages = list(dict.fromkeys(filter(None, [package, *ranked])))
    passages = Passages(vocabulary.cues, (_REFERENCES | vocabulary.names) - {package or ""})
    passages.read(lines, code, tracebacks)
    known = {PYTHON, *_REFERENCES, *vocabulary.names, *packages}
    reading = Reading(
        vocabulary,
        title=title,
        url=url,
        date=report.date or find_date(lines),
        package=package,
        scripts=tuple(_completed(each, packages, vocabulary) for each in scripts),
        left_out=code.left_out if script is None else (),
        releases=releases_of(package or "", mentions, known),
        python=python_of(mentions),
        versions=versions_of_others(package, mentions, known),
        lists=pasted_lists(lines),
        installs=tuple(installs),
        refused=tuple(refused),
        quotes=tuple(passages.quotes if script is None else _about_no_statement(passages.quotes)),
        errors=tuple(passages.errors),
        sentences="\n".join(
            [title or "", *(x for x in (*prose, *comments) if x and not _TEMPLATE.match(x))]
        ),
        text="\n".join(texts),
    )
    return _with_backends(replace(reading, scripts=(*reading.scripts, *_rerun(reading))), prose)


def _rerun(reading: Reading) -> Iterator[Script]:
    """The likeliest script, run in the other ways that the report's words suggest."""
    for script in reading.scripts[:1]:
        if reading.speaks_of("twice"):
            yield script.twice()
        # A warning that is missing can then be told as an error that is missing.
        for name in sorted(name for name in reading.wanted_errors if name.endswith("Warning")):
            category = name if hasattr(builtins, name) else "Warning"
            yield script.after_imports(
                f"import warnings; warnings.simplefilter('error', {category})"
            )


def _about_no_statement(quotes: Sequence[Quote]) -> list[Quote]:
    return [replace(each, about=None) for each in quotes]


def _name_for(vocabulary: Vocabulary, word: str) -> str:
    if re.fullmatch(r"(?i)c?py(thon)?[23]?", word):
        return PYTHON
    module = vocabulary.module_aliases.get(word.lower(), word)
    return vocabulary.package(module)


def _packages(
    script: Script,
    url: str | None,
    title: str,
    text: str,
    mentions: Sequence[Mention],
    installs: Sequence[str],
    vocabulary: Vocabulary,
) -> list[str]:
    owners = list(dict.fromkeys(each.owner for each in mentions if each.owner))
    implied = (
        vocabulary.module_behind(name) for name in script.undefined if f"{name}." in script.text
    )
    modules = [*filter(None, implied), *script.modules]
    # A package may be used without its import, or be imported through another.
    attributes = re.findall(r"(?:^|\.|import |[ (])([a-z]\w{1,40})\b", script.text)
    modules += [
        name
        for name in attributes
        if name in owners and (name in script.undefined or vocabulary.framework(name))
    ]
    modules = [name for name in modules if name not in (*STANDARD, *vocabulary.own_modules)]
    used = list(dict.fromkeys(map(vocabulary.package, modules)))
    passed = list(map(vocabulary.package, modules_passed(text)))
    # A tracker's name is a package's only if something else says so too.
    home = [vocabulary.package(name) for name in filter(None, [repository_of(url)])]
    is_package = {*used, *passed, *owners, *vocabulary.names, *map(name_of, installs)}
    is_package |= set(home) if script.undefined or not used else set()
    return rank_packages(
        used,
        home=[name for name in home if name in is_package],
        title=title,
        passed=passed,
        versioned=[name for name in owners if name in (*used, *passed, *vocabulary.names)],
        vocabulary=vocabulary,
    )


def _completed(script: Script, packages: Sequence[str], vocabulary: Vocabulary) -> Script:
    """Where two packages share a short name, the one that is earlier in `packages` has it."""
    aliases = {**vocabulary.aliases, **vocabulary.module_aliases}
    assumed: dict[str, str] = {}
    for package in reversed(packages):
        module = vocabulary.module(package)
        aliases[module] = module
        if framework := vocabulary.framework(package):
            aliases |= framework.aliases
            assumed |= framework.assumed
    return script.with_definitions(usual_definitions(script, aliases) | assumed)


def _with_backends(reading: Reading, prose: Sequence[str]) -> Reading:
    vocabulary, script = reading.vocabulary, next(iter(reading.scripts), Script())
    framework = vocabulary.framework(reading.package or "")
    own = {each.name for each in assignments_in(script.text.encode())}
    for variable, values in framework.backends.items() if framework else ():
        bad, named = rank_backends(values, reading.title or "", prose, reading.text, vocabulary)
        imported = [
            name for name in script.modules if name in values and vocabulary.framework(name)
        ]
        chosen = [] if variable in own else dict.fromkeys([*bad, *imported])
        variables = tuple({variable: value} for value in chosen)
        return replace(reading, variables=variables, named_backends=tuple(named))
    return reading
