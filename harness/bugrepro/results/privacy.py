"""Takes a machine's addresses, credentials and paths out of results that will be published."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import SplitResult, urlsplit

from bugrepro.results.model import Results
from bugrepro.support.credentials import secrets_for

# A shorter one cannot be told from other words. Within an address, it goes with the rest.
_SHORTEST_SECRET = 6
# Up to the end of a path or an address, and without the punctuation after it.
_REST = r"""(?:[^\s'"`<>()\[\]{},;\\]*[^\s'"`<>()\[\]{},;\\.:])?"""
_WORD_START = r"(?:(?<![\w.-])|(?<=\\[nt]))"
_LIBRARY = re.compile(r".*/lib/python[\d.]+/(?:site-packages/)?(?!site-packages$)(.+)")


@dataclasses.dataclass(frozen=True)
class Private:
    addresses: Iterable[str] = ()
    paths: Iterable[str] = ()  # absolute
    secrets: Iterable[str] = ()


def without_private(
    results: Results, private: Private, is_kept: Callable[[type, str], bool] = lambda *_: False
) -> Results:
    """The results without private words, except those that a report or a script itself has.

    `is_kept` is asked of each class and field.
    """
    pattern, written = _pattern(private), "\n".join(_as_written(results))
    public = {found[0] for found in pattern.finditer(written)}

    def hidden(found: re.Match[str]) -> str:
        if found[0] in public:
            return found[0]
        return _public_end_of(found[0]) if found["path"] else f"<{found.lastgroup}>"

    def cleaned(value: Any) -> Any:
        if type(value) is str:
            return pattern.sub(hidden, value)
        if isinstance(value, list | tuple):
            return type(value)(map(cleaned, value))
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (name for name in vars(value) if not is_kept(type(value), name))
            return dataclasses.replace(value, **{n: cleaned(getattr(value, n)) for n in names})
        return value

    found: Results = cleaned(results)
    return found


def _as_written(results: Results) -> Iterator[str]:
    for triage in filter(None, [results.triage, *(results.triages or ())]):
        yield from (triage.script, triage.title or "", *triage.edits, *triage.reading)
    yield from (each.code or "" for each in results.cases)
    yield from (each.trigger.smallest for each in results.batches or () if each.trigger)
    yield results.reduction.script if results.reduction else ""


def _public_end_of(path: str) -> str:
    """What a reader needs of a path: a module's place in its package, or a file's name."""
    if in_library := _LIBRARY.fullmatch(path):
        return in_library[1]
    name = PurePosixPath(path).name
    return f"<path>/{name}" if re.search(r"\.(py|so|whl)\b", name) else "<path>"


def _pattern(private: Private) -> re.Pattern[str]:
    addresses = list(_parsed(private.addresses))
    hosts = _any_of(each.hostname or "" for each in addresses)
    routes = _any_of(each.path.rstrip("/") for each in addresses)
    secrets = [*private.secrets, *(word for each in addresses for word in secrets_for(each))]
    paths = [PurePosixPath(each).parts for each in private.paths]
    # All of /home goes with /home/me, which covers a parent folder, and a path that was cut short.
    tops = _any_of(f"/{parts[1]}" for parts in paths if len(parts) > 1)
    whole = _any_of("/" + "/".join(parts[1:]) for parts in paths if len(parts) > 2)
    start_of_address = r"(?:[a-z+]{1,12}://(?:[^/\s]*@)?)?"
    kinds = {
        "address": rf"{_WORD_START}{start_of_address}(?i:{hosts})(?![\w-])(?:[:/]{_REST})?"
        rf"|{_WORD_START}{routes}(?![\w-]){_REST}",
        "path": rf"(?:{whole}|{_WORD_START}{tops}(?![\w-])){_REST}",
        "secret": _any_of(each for each in secrets if len(each) >= _SHORTEST_SECRET),
    }
    return re.compile("|".join(f"(?P<{kind}>{regex})" for kind, regex in kinds.items()))


def _parsed(addresses: Iterable[str]) -> Iterator[SplitResult]:
    for address in addresses:
        try:
            yield urlsplit(address if "://" in address else f"//{address}")
        except ValueError:
            continue  # nothing can connect to it


def _any_of(texts: Iterable[str]) -> str:
    """A regular expression for any of the texts, longest first. With none, it matches nothing."""
    longest_first = sorted(set(filter(None, texts)), key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})"
