"""From what a report has to a draft of a case, with an account of what was read."""

from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from bugrepro.cases.model import Spec, name_of
from bugrepro.issues.cues import Label
from bugrepro.issues.errors import steady_part
from bugrepro.issues.quotes import Place, Quote
from bugrepro.issues.reading import Reading
from bugrepro.issues.script import Script
from bugrepro.symptoms.failures import Crashes
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.symptom import Symptom


@dataclass(frozen=True)
class Draft:
    script: Script
    spec: Spec
    symptoms: tuple[Symptom, ...]
    unused: tuple[str, ...]  # installed at the reporter's, with no sign that they matter
    left: tuple[str, ...]


def draft_of(reading: Reading) -> Draft:
    script = likeliest_script(reading)
    others, own = reading.needs(script)
    stated = dict(reading.versions)
    requires = [_requirement(text, stated.pop(name_of(text), None), reading) for text in others]
    left = [f"repro.py: it imports '{name}', which seems to be the reporter's own" for name in own]
    if script.undefined and "import *" not in script.text:
        left.append(f"repro.py: it never defines {', '.join(script.undefined[:8])}")
    left += (
        f"repro.py: line {n} of the report is left out, as it does not parse"
        for n in reading.left_out[:8]
    )
    if reading.package:
        requires.insert(
            0, _requirement(reading.package, next(iter(reading.releases.bad), None), reading)
        )
    if not reading.releases.bad:
        left.append("requires: the report names no version that has the bug, so add one")
    if symptoms := tuple(_symptoms(reading)):
        left.append("symptoms: nothing was run, so check that this is the bug")
    variables = next(iter(reading.variables), {})
    spec = Spec(
        tuple(requires), reading.python, date=reading.date or "release", variables=variables
    )
    unused = tuple(f"{name}=={version}" for name, version in stated.items())
    return Draft(script, spec, symptoms, unused, tuple(left))


def likeliest_script(reading: Reading) -> Script:
    """As it would be run without a prompt."""
    script = next(iter(reading.scripts), Script())
    answered = {quote.about for quote in reading.quotes}
    quoted = [at for at, each in enumerate(script.statements) if answered & {*each.numbers}]
    return script.showing({*script.likely_values(), *quoted})


def account_of(reading: Reading) -> Iterator[str]:
    """What was read, line by line."""
    releases = reading.releases
    found = {
        "package": [reading.package],
        "bad": releases.bad,
        "good": releases.good,
        "also named": releases.others,
        "Python": [reading.python],
        "versions": [f"{name} {version}" for name, version in reading.versions.items()][:10],
        "date": [str(reading.date or "")],
        "signal": reading.signals,
        "installs": reading.installs[:25],
        "backend": [value for choice in reading.variables for value in choice.values()],
        "expected error": sorted(reading.wanted_errors),
    }
    for label, words in found.items():
        if text := ", ".join(filter(None, words)):
            yield f"{label}: {text}"
    yield from (f"error: {each.name}: {each.message}"[:300] for each in reading.pasted_errors[-3:])
    for quote in _values(reading)[:6]:
        yield f"{quote.label} output: {' '.join(quote.text.split())[:200]}"


def _requirement(text: str, version: str | None, reading: Reading) -> str:
    """A version that a tool listed is whole, however short."""
    if not version or text != name_of(text) or Version(version).is_devrelease:
        return text
    is_whole = (
        version.count(".") > 1 or Version(version).is_prerelease or f"=={version}" in reading.text
    )
    return f"{text}=={version}" if is_whole else f"{text}=={version}.*"


def _values(reading: Reading) -> list[Quote]:
    """The quotes that are most likely output."""
    errors = {each.number for each in reading.errors}
    return [
        each
        for each in reading.quotes
        if each.label and each.number not in errors and each.text.strip(". ")
        if each.block or each.about or each.place is Place.SPAN
    ]


def _symptoms(reading: Reading) -> Iterator[Symptom]:
    values = _values(reading)
    wrong = next((each.text for each in values if each.label is not Label.EXPECTED), None)
    right = next((each.text for each in values if each.label is Label.EXPECTED), None)
    if pasted := sorted(reading.pasted_errors, key=lambda each: each.ends_traceback):
        yield Raises(raises=pasted[-1].name, contains=steady_part(pasted[-1].message or "") or None)
    elif reading.signals:
        yield Crashes(signal=reading.signals[0])
    elif wrong:
        yield Prints(prints=wrong, instead=right if right != wrong else None)
