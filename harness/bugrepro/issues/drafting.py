"""From what a report says to a draft of a case, with an account of every choice."""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from bugrepro.cases.model import Spec, name_of
from bugrepro.issues.cues import Side
from bugrepro.issues.quotes import is_telling
from bugrepro.issues.reading import Reading
from bugrepro.issues.requirements import requirements_of
from bugrepro.issues.vocabulary import Vocabulary
from bugrepro.support import values
from bugrepro.symptoms.failures import Crashes
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.symptom import Symptom

_SIDES = {Side.BAD: "what it printed", Side.GOOD: "what it should print", None: "some output"}


@dataclass(frozen=True)
class Draft:
    spec: Spec
    symptoms: tuple[Symptom, ...]
    unused: tuple[str, ...]  # installed at the reporter's, with no sign that they matter
    left: tuple[str, ...]


def draft_of(reading: Reading, vocabulary: Vocabulary) -> Draft:
    others, own = requirements_of(reading.code, reading, vocabulary)
    stated = {vocabulary.package(name): found.value for name, found in reading.packages.items()}
    stated = {name: value for name, value in stated.items() if name != reading.package}
    listed = {found.value for found in reading.packages.values() if found.listed}
    requires = [_requirement(text, stated.pop(name_of(text), None), listed) for text in others]
    left = [f"repro.py: it imports '{name}', which seems to be the reporter's own" for name in own]
    if reading.package:
        bad = next(iter(reading.releases.bad), None)
        requires.insert(0, _requirement(reading.package, bad, listed))
    if not reading.releases.bad:
        left.append("requires: the report names no version that has the bug, so add one")
    python = None
    try:
        python = reading.python and values.python(".".join(reading.python.value.split(".")[:2]))
    except ValueError as error:
        left.append(f"python: {error}")
    variables = next(iter(reading.variables), {})
    spec = Spec(
        tuple(requires), python or None, date=reading.date or "release", variables=variables
    )
    unused = tuple(f"{name}=={value}" for name, value in stated.items())
    return Draft(spec, tuple(_symptoms(reading)), unused, tuple(left))


def account_of(reading: Reading) -> Iterator[str]:
    """What was read, line by line."""
    releases = reading.releases
    if reading.package:
        yield f"package: {reading.package}"
    for label, versions in (
        ("bad", releases.bad),
        ("good", releases.good),
        ("also named", releases.others),
    ):
        if versions:
            yield f"{label}: {', '.join(versions)}"
    stated = [
        ("Python", reading.python),
        *((n, f) for n, f in reading.packages.items() if not f.listed),
    ]
    if versions_named := [
        f"{name} {found.value} ({found.source})" for name, found in stated if found
    ]:
        yield f"versions: {', '.join(versions_named[:10])}"
    for label, value in (
        ("date", reading.date),
        ("may need", reading.machine),
        ("signal", reading.signal),
    ):
        if value:
            yield f"{label}: {value}"
    if reading.installs:
        yield f"installs: {', '.join(reading.installs[:25])}"
    yield from (f"backend: {value}" for choice in reading.variables for value in choice.values())
    for each in reading.exceptions[-3:]:
        label = "expected error" if each.side is Side.GOOD else "error"
        yield f"{label}: {each.name}: {each.message}"
    for quote in list(filter(is_telling, reading.quotes_about()))[:6]:
        yield f"{_SIDES[quote.side]}: {' / '.join(quote.lines)[:200]}"
    if reading.concerns:
        yield f"it speaks of: {', '.join(sorted(reading.concerns))}"


def _requirement(text: str, version: str | None, listed: set[str]) -> str:
    """A version that a tool listed is whole, however short."""
    if not version or text != name_of(text) or Version(version).is_devrelease:
        return text
    is_partial = version.count(".") < 2 and not (
        Version(version).is_prerelease or version in listed
    )
    return f"{text}=={Version(version).public}{'.*' * is_partial}"


def _symptoms(reading: Reading) -> Iterator[Symptom]:
    wrong, right = (
        next(
            (
                q.lines[-1].strip()
                for q in reading.quotes_about()
                if q.side is side and is_telling(q) and q.lines[-1].strip(". ")
            ),
            None,
        )
        for side in (Side.BAD, Side.GOOD)
    )
    if pasted := [each for each in reading.exceptions if each.side is not Side.GOOD]:
        yield Raises(raises=pasted[-1].name, contains=pasted[-1].message or None)
    elif reading.signal:
        yield Crashes(signal=reading.signal)
    elif wrong:
        yield Prints(prints=wrong, instead=right if right != wrong else None)
