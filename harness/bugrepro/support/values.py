"""Checks of single values that users type. Each raises ValueError with the remedy.

`repro --help` imports this file, so what is slow to import is imported where it is used.
"""

import datetime
import functools
import re
import signal
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal

from bugrepro.support.errors import suggest

if TYPE_CHECKING:
    from packaging.version import Version

When = datetime.date | Literal["release", "today"]

BACKENDS = ("local", "sandbox", "docker")
MAX_REPEAT = 10_000
MAX_SECONDS = 86_400
_FATAL_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL", "SIGBUS", "SIGTRAP", "SIGSYS")


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{value!r} must be some text, in quotes.")
    if re.search("[\ud800-\udfff]", value):  # how Python holds a byte that it could not decode
        raise ValueError(f"{value!r} is not UTF-8. Write it in that encoding.")
    return value


def path_text(value: object) -> str:
    from bugrepro.support.files import check_whole_name

    if isinstance(value, str | PurePath):
        check_whole_name(Path(value))
    return str(value) if isinstance(value, PurePath) else text(value)


def path(value: object) -> Path:
    return Path(path_text(value))


def names_a_file(value: object) -> bool:
    """Whether it is meant as a list of packages, where a requirement or a version could stand."""
    as_a_path = r"[^@;]*([/\\][^@;]*|\.(txt|in|lock|toml|freeze))"
    return isinstance(value, PurePath) or bool(re.fullmatch(as_a_path, str(value), re.IGNORECASE))


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{value!r} must be true or false, without quotes.")
    return value


def count(value: object) -> int:
    if not re.fullmatch(r"\d{1,9}", str(value).strip()) or not 0 < int(str(value)) <= MAX_REPEAT:
        raise ValueError(f"{value!r} must be a whole number from 1 to {MAX_REPEAT}.")
    return int(str(value))


def whole_number(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", str(value)):
        raise ValueError(f"{value!r} must be a whole number, 0 or more.")
    return int(str(value))


def shard(value: object) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"{value!r} must be like '1/4', counting from 1.")
    return int(found[1]), int(found[2])


def one_of(*choices: str) -> Callable[[object], str]:
    def check(value: object) -> str:
        if value not in choices:
            raise ValueError(f"{value!r} is not allowed. {suggest(str(value), choices)}")
        return str(value)

    return check


def seconds(value: object) -> float:
    number = re.fullmatch(r"\d+(\.\d*)?|\.\d+", str(value).strip())
    if not number or not 0 < float(number[0]) <= MAX_SECONDS:
        raise ValueError(f"{value!r} must be a number of seconds, above 0 and up to {MAX_SECONDS}.")
    return float(number[0])


def python(value: object) -> str:
    if isinstance(value, float):
        raise ValueError('put the version in quotes, like "3.10": as a number, 3.10 is 3.1.')
    found = re.fullmatch(r"(\d)\.(\d+)(\.\d+)?", str(value).strip())
    if not found:
        raise ValueError(f'{value!r} is not a Python version. Write it like "3.7".')
    if (minor := (int(found[1]), int(found[2]))) != (2, 7) and not (3, 6) <= minor < (4, 0):
        raise ValueError(f"Python {value} cannot be had. Use 2.7, or 3.6 and up.")
    return found[0]


def day(value: object) -> datetime.date:
    try:
        found = datetime.datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"'{value}' is not a date. Write it like 2021-06-29.") from None
    return (found.astimezone(datetime.UTC) if found.tzinfo else found).date()


def last_day_before(value: object) -> datetime.date:
    """The last day that uv's exclude-newer lets in. A time of midnight ends the day before."""
    found = day(value)
    at_midnight = re.search(r"[T ]00:00(:00)?(\.0+)?(Z|\+00:00)$", str(value).strip())
    return found - datetime.timedelta(days=1) if at_midnight else found


def when(value: object) -> When:
    word = str(value).strip().lower()
    return "release" if word == "release" else "today" if word == "today" else day(value)


def requirement(value: object) -> str:
    """A requirement in its normal spelling, so that `H5py == 3.1` and `h5py==3.1` share a lock."""
    return _normalized_requirement(text(value))


@functools.lru_cache(maxsize=4096)
def _normalized_requirement(value: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        parsed = Requirement(value.strip())
    except InvalidRequirement:
        raise ValueError(f'{value!r} is not a requirement. Write it like "h5py==3.1.0".') from None
    if parsed.url:
        raise ValueError(f"{parsed.name} is given by address. Bring its wheel with --find-links.")
    parsed.name = canonicalize_name(parsed.name)
    return str(parsed)


def package(value: object) -> str:
    from packaging.utils import InvalidName, canonicalize_name

    try:
        return canonicalize_name(text(value).strip(), validate=True)
    except InvalidName:
        raise ValueError(f"{value!r} is not a package's name. Give the name alone.") from None


def version(value: object) -> "Version":
    from packaging.version import InvalidVersion, Version

    try:
        return Version(version_or_day(value))
    except InvalidVersion:
        raise ValueError(f"{value!r} is not a version. Write it like 2.3.1.") from None


def version_or_day(value: object) -> str:
    """A version or a date, as text. A number is refused, since 2.10 would be read as 2.1."""
    from packaging.version import Version

    return str(value) if isinstance(value, Version | datetime.date | PurePath) else text(value)


def specifier(value: object) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        SpecifierSet(text(value))
    except InvalidSpecifier:
        raise ValueError(
            f'{value!r} is not a version specifier. Write it like ">=2.9,<3" or "==3.0.0".'
        ) from None
    return text(value).strip()


def regex(value: object) -> str:
    try:
        re.compile(text(value))
    except re.error as error:
        raise ValueError(f"bad regex: {error}. Escape it, or use 'contains'.") from None
    return text(value)


def identifier(value: object) -> str:
    name = text(value).strip()
    if not name.isidentifier() and not re.fullmatch(r"<\w+>", name):
        bare = re.findall(r"\w+", name.split(":")[0])[-1:] or ["ValueError"]
        raise ValueError(f'{value!r} must be a bare name, like "{bare[0]}".')
    return name


def signal_name(value: object) -> str:
    name = "SIG" + str(value).strip().upper().removeprefix("SIG")
    if name not in _FATAL_SIGNALS and name not in signal.Signals.__members__:
        raise ValueError(f'{value!r} is not a signal. Write it like "SIGSEGV".')
    return name


def label(value: object) -> str:
    """A name that is also used for a file."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", text(value)):
        raise ValueError(f"{value!r} may hold only letters, digits, '.', '+', '_' and '-'.")
    return text(value)


def variable(name: str, value: object) -> tuple[str, str]:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"'{name}' is not the name of an environment variable.")
    if isinstance(value, bool) or not isinstance(value, str | int) or "\0" in str(value):
        raise ValueError(f"put the value of {name} in quotes.")
    if re.search("[\ud800-\udfff]", str(value)):
        raise ValueError(f"the value of {name} is not UTF-8. Retype it.")
    return name, str(value)


def assignment(value: object) -> tuple[str, str]:
    if isinstance(value, tuple) and len(value) == 2:
        return variable(str(value[0]), value[1])
    name, equals, content = text(value).partition("=")
    if not equals:
        raise ValueError(f"{value!r} must be like NAME=VALUE.")
    return variable(name, content)


def choices(value: object) -> tuple[str, tuple[str, ...]]:
    """A variable or "python", and the values that it is to take."""
    if isinstance(value, tuple) and len(value) == 2:
        name, given = str(value[0]), value[1]
    else:
        name, _, given = text(value).partition("=")
    parts = given.split(",") if isinstance(given, str) else given
    if not given or not isinstance(parts, list | tuple):
        raise ValueError(f"{value!r} must be like NAME=A,B or python=3.10,3.12.")
    parts = [part.strip() if isinstance(part, str) else part for part in parts]
    if name.strip().lower() == "python":
        return "python", tuple(map(python, parts))
    if name.strip() in ("pin", "release", "date", "commit", "history", "candidate", "nightly"):
        raise ValueError(f"'{name}' cannot be varied. Name an environment variable, or python.")
    return name.strip(), tuple(variable(name.strip(), part)[1] for part in parts)
