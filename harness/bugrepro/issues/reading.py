"""What a report says: its code, what went wrong, and where."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.model import name_of
from bugrepro.issues.claims import Trust, find_claims, printed_versions
from bugrepro.issues.code import Script, find_code, scripts_of
from bugrepro.issues.comments import quotes_in_comments
from bugrepro.issues.cues import Concern, Side, concerns_in, errors_named
from bugrepro.issues.exceptions import Pasted, last_signal, pasted_exceptions, pasted_warnings
from bugrepro.issues.heading import find_date, find_title, find_url
from bugrepro.issues.lines import split_lines
from bugrepro.issues.magics import requirements_in
from bugrepro.issues.names import PYTHON, Names
from bugrepro.issues.quotes import Quote, find_quotes
from bugrepro.issues.releases import Mentions, Releases, find_releases
from bugrepro.issues.sources import Report
from bugrepro.issues.subject import find_backends, machine_needed, rank_packages, repository_of
from bugrepro.issues.syntax import flaws, imports_of, undefined_names
from bugrepro.issues.tracebacks import modules_passed, traceback_lines
from bugrepro.issues.versions import Found, settle
from bugrepro.issues.vocabulary import STANDARD, Vocabulary

__all__ = ["Found", "Reading", "read_report"]

# A template's own words would otherwise be a complaint in every report.
_TEMPLATE = re.compile(r"(?i)#{2,6} |[-*] \[[ x]\]|\*\*[^*]{1,80}\*\*:?$")
_GIVER = re.compile(r"(\w{2,20})`? (?:gives|returns|prints|outputs|produces|yields)\W*$")
_REFERENCES = ("numpy", "scipy", "pandas")


@dataclass(frozen=True)
class Reading:
    title: str | None = None
    url: str | None = None
    date: datetime.date | None = None
    scripts: tuple[Script, ...] = ()  # each way to read its code, the likeliest first
    package: str | None = None
    releases: Releases = Releases()
    python: Found | None = None
    packages: dict[str, Found] = field(default_factory=dict)
    installs: tuple[str, ...] = ()  # the requirements of its pip commands
    refused: tuple[str, ...] = ()  # their other words
    variables: tuple[dict[str, str], ...] = ()  # each choice of a backend, the likeliest first
    named_backends: tuple[str, ...] = ()
    exceptions: tuple[Pasted, ...] = ()
    signal: str | None = None
    warnings: tuple[Pasted, ...] = ()
    quotes: tuple[Quote, ...] = ()
    concerns: frozenset[Concern] = frozenset()
    main_concerns: frozenset[Concern] = frozenset()  # those of its title
    named_errors: frozenset[str] = frozenset()  # classes that its sentences say are raised
    wanted_errors: frozenset[str] = frozenset()  # those that they say should be
    traceback: frozenset[str] = frozenset()  # its lines, with no indentation or numbers
    words: str = ""  # all of it, with single spaces
    machine: str | None = None
    doubts: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        return self.scripts[0].text if self.scripts else ""

    def quotes_about(self, script: Script | None = None) -> list[Quote]:
        """With those in its comments. By default, about the likeliest one."""
        script = script or next(iter(self.scripts), Script(""))
        own = (q for q in self.quotes if not any(q.number in span for span in script.elsewhere))
        return [*own, *quotes_in_comments(script.text)]


def read_report(report: Report, vocabulary: Vocabulary, package: str | None = None) -> Reading:
    """`package` is the one that it is about, if that is known."""
    lines = split_lines(report.text)
    frames = traceback_lines(lines)
    words = dict.fromkeys(re.findall(r"[A-Za-z]{3,20}", f"{report.url} {report.text[:20_000]}"))
    every_alias = _aliases(vocabulary, [w for w in words if vocabulary.framework(w)])
    code = find_code(lines, frames, every_alias.keys())
    taken = code.numbers | {lines[at].number for at in frames}
    title, url = report.title or find_title(lines, taken), report.url or find_url(lines)
    prose = [
        line.text for line in lines if line.text and not line.fence and line.number not in taken
    ]
    installs, refused = requirements_in((line.text for line in lines), code.text)

    implied = {
        n: every_alias[n].split(".")[0] for n in undefined_names(code.text) if n in every_alias
    }
    # A package that has no profile may be used without its import, and named with its version.
    implied |= {
        name: name
        for name in undefined_names(code.text)[:20]
        if f"{name}." in code.text and name not in implied
        if re.search(rf"\b{name}[ =]{{1,2}}v?\d+\.\d+\.\d", report.text)
    }
    imported = {k: v for k, v in imports_of(code.text).items() if v not in STANDARD}
    passed = modules_passed(lines)
    modules = {**implied, **imported, **{name: name for name in (*passed, *map(name_of, installs))}}
    names = _names(vocabulary, modules)
    claims = list(find_claims(lines, frames, code.numbers, names))
    packages, version_doubts = settle(claims, names.known)
    python = packages.pop(PYTHON, None)

    # A short name such as `layers` says less than an import, since several packages have one.
    stated = [c.name for c in claims if c.name != PYTHON and c.trust is not Trust.LIST]
    named = {*map(vocabulary.package, (*stated, *passed, *(url or "").split("/")))}
    sure = [
        module
        for name, module in implied.items()
        if "." not in every_alias.get(name, "")
        or vocabulary.package(module) in named
        or not imported
        if module not in STANDARD
    ]
    # The tracker's own package may be imported through another, or not at all.
    unknown = [] if imported else [n for n in undefined_names(code.text) if n not in implied]
    home = [
        name
        for name in filter(None, [repository_of(url)])
        if unknown or (vocabulary.framework(name) and f"{name}." in code.text)
    ]
    used = [m for m in (*sure, *imported.values(), *home) if m not in vocabulary.own_modules]
    ranked = rank_packages(
        list(dict.fromkeys(map(vocabulary.package, used))),
        url=url,
        title=title or "",
        passed=list(map(vocabulary.package, passed)),
        versioned=list(map(vocabulary.package, stated)),
        vocabulary=vocabulary,
    )
    package = vocabulary.package(package) if package else next(iter(ranked), None)
    aliases = _aliases(vocabulary, [*filter(None, [package]), *ranked])
    if home and package == vocabulary.package(home[0]):
        aliases |= _guessed_names(code.text, unknown, vocabulary.module(package))
    scripts = scripts_of(
        code, aliases | _own_names(code.text, [*ranked, *map(name_of, installs)], aliases)
    )

    sentences = "\n".join(text for text in prose if not _TEMPLATE.match(text))
    concerns = concerns_in(f"{title or ''}\n{sentences}")
    quotes = find_quotes(lines, frames, code.numbers)
    claims += printed_versions(code.text, quotes, names)
    own_claims = [claim for claim in claims if vocabulary.package(claim.name) == package]
    of_others = {claim.value for claim in claims} - {claim.value for claim in own_claims}
    mentions = Mentions(package or "", names, vocabulary, frozenset(of_others))
    releases = find_releases(prose, own_claims, mentions, concerns)
    exceptions, exception_doubts = pasted_exceptions(lines, frames)
    signal, signal_doubts = last_signal([line for line in lines if line.number not in code.numbers])
    if exceptions and signal:
        signal_doubts.append(
            f"Both {exceptions[-1].name} and {signal} are shown. Keep the bug's own."
        )
    reading = Reading(
        title=title,
        url=url,
        date=report.date or find_date(lines),
        scripts=tuple(scripts),
        package=package,
        releases=releases,
        python=python,
        packages=packages,
        installs=tuple(installs),
        refused=tuple(refused),
        exceptions=tuple(
            replace(each, side=mentions.side_in(each.lead, releases) or each.side)
            for each in exceptions
        ),
        signal=signal,
        warnings=tuple(pasted_warnings(lines)),
        quotes=tuple(
            replace(each, side=mentions.side_in(each.lead[-80:], releases) or each.side)
            for each in _with_references(quotes, package, vocabulary)
        ),
        concerns=frozenset(concerns),
        main_concerns=frozenset(concerns_in(title or "")),
        named_errors=errors_named(f"{title}.\n{sentences}", Side.BAD),
        wanted_errors=errors_named(f"{title}.\n{sentences}", Side.GOOD),
        traceback=frozenset(lines[at].text.lstrip(" \t->0123456789") for at in frames),
        words=" ".join(report.text.split()),
        machine=machine_needed(title or "", prose, code.text),
        doubts=(*exception_doubts, *signal_doubts, *version_doubts, *code.doubts),
    )
    reading = replace(reading, doubts=(*reading.doubts, *flaws(reading.code)))
    return _with_backends(reading, prose, report.text, vocabulary)


def _with_references(
    quotes: Sequence[Quote], package: str | None, vocabulary: Vocabulary
) -> Iterator[Quote]:
    """In "NumPy gives 6", in a report on another package, 6 is no complaint."""
    framework = vocabulary.framework(package or "")
    backends = {v for values in framework.backends.values() for v in values} if framework else ()
    for quote in quotes:
        giver = _GIVER.search(quote.lead[-80:])
        name = vocabulary.package(giver[1]) if giver else package
        is_known = vocabulary.framework(name or "") or name in _REFERENCES
        if not is_known or name == package:
            yield quote
        elif name not in backends or name in _REFERENCES:
            yield replace(quote, side=Side.GOOD)


def _with_backends(
    reading: Reading, prose: Sequence[str], text: str, vocabulary: Vocabulary
) -> Reading:
    framework = vocabulary.framework(reading.package or "")
    own = {each.name for each in assignments_in(reading.code.encode())}
    for variable, values in framework.backends.items() if framework else ():
        bad, named = find_backends(variable, values, reading.title or "", prose, text, vocabulary)
        imported = [
            m for m in imports_of(reading.code).values() if m in values and vocabulary.framework(m)
        ]
        chosen = [] if variable in own else dict.fromkeys([*bad, *imported])
        variables = tuple({variable: value} for value in chosen)
        # What another backend prints is a control.
        meant = {*chosen, *(each.value for each in assignments_in(reading.code.encode()))}
        others = "|".join(map(re.escape, set(values) - meant))
        control = rf"(?i)\b(?:with|on|using|for|under) (?:the )?(?:{others})\b"
        quotes = tuple(
            q for q in reading.quotes if not (meant and others and re.search(control, q.lead[-80:]))
        )
        return replace(reading, variables=variables, named_backends=tuple(named), quotes=quotes)
    return reading


def _names(vocabulary: Vocabulary, modules: Mapping[str, str]) -> Names:
    known = (name for each in vocabulary.frameworks for name in (each.name, *each.distributions))
    synonyms = {word: each.name for each in vocabulary.frameworks for word in each.known_as}
    synonyms |= {canonicalize_name(k): v for k, v in vocabulary.distributions.items()}
    used: dict[str, str] = {}
    for alias, module in modules.items():
        used[canonicalize_name(alias)] = canonicalize_name(module)
        used[vocabulary.package(module)] = canonicalize_name(module)
    return Names(frozenset(map(canonicalize_name, known)), used, synonyms)


def _aliases(vocabulary: Vocabulary, packages: Sequence[str]) -> dict[str, str]:
    """Where two frameworks share a short name, the one that is earlier in `packages` has it."""
    found = dict(vocabulary.aliases)
    named = filter(None, map(vocabulary.framework, reversed(packages)))
    for framework in vocabulary.frameworks:
        found |= {module: module for module in framework.modules}
        found |= {name: target for name, target in framework.aliases.items() if name not in found}
    for framework in named:
        found |= {module: module for module in framework.modules} | dict(framework.aliases)
    return found


def _guessed_names(code: str, unknown: Sequence[str], module: str) -> dict[str, str]:
    """Code with no imports may call what its package has at the top."""
    called = [name for name in unknown if re.search(rf"(?<![\w.]){name}\(", code)]
    return {name: f"{module}.{name}" for name in called} if called == unknown[:5] == unknown else {}


def _own_names(code: str, packages: Sequence[str], aliases: Mapping[str, str]) -> dict[str, str]:
    """A package that the report names, and that its code uses without importing it."""
    modules = {name.replace("-", "_") for name in packages} - aliases.keys()
    return {name: name for name in modules if re.search(rf"\b{re.escape(name)}\.\w", code)}
