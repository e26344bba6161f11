"""How a flag is declared. The flags themselves are in options.py.

One declaration gives the command line, the keyword of the Python API with its type and its check,
and the words of a replay. `repro --help` imports this file, so it must import nothing slow.
"""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform, overload

from bugrepro.support import values
from bugrepro.support.errors import UsageError, redact

File = str | PurePath
Texts = str | Sequence[str]
Given = TypeVar("Given")
Checked = TypeVar("Checked")
Group = TypeVar("Group", bound="Options")


class Flag(Generic[Given, Checked]):
    """A flag with one value. Callers pass it as `Given`, and workflows read it as `Checked`."""

    default: object = None

    def __init__(
        self,
        check: Callable[[Any], object],
        metavar: str | None,
        help: str,
        *,
        positional: bool = False,
        replayed: bool = False,
        spell: Callable[[Any], str] = str,
    ) -> None:
        """A `replayed` flag is needed to see the same again. `spell` undoes `check`."""
        self.check, self.metavar, self.help = check, metavar, help
        self.positional, self.replayed, self.spell = positional, replayed, spell

    def __set_name__(self, owner: type["Options"], name: str) -> None:
        self.name, self.section = name, vars(owner).get("section")
        self.label = str(self.metavar) if self.positional else f"--{name.replace('_', '-')}"

    @overload
    def __get__(self, options: None, owner: type) -> Self: ...
    @overload
    def __get__(self, options: "Options", owner: type) -> Checked: ...
    def __get__(self, options: "Options | None", owner: type) -> object:
        return self if options is None else vars(options).get(self.name, self.default)

    def __set__(self, options: "Options", value: Given) -> None:
        try:
            vars(options)[self.name] = self.default if value is None else self.checked(value)
        except ValueError as error:
            raise UsageError(f"{self.label}: {error}") from None

    def checked(self, value: object) -> object:
        return self.check(value)

    def for_argparse(self) -> dict[str, Any]:
        """The keywords of add_argument()."""
        return {"metavar": self.metavar, "help": self.help}

    def words(self, value: Any) -> list[str]:
        """The flag with this checked value, as it would be typed."""
        return [self.label, redact(self.spell(value))] if value else []


class Value(Flag[Checked | None, Checked | None]):
    """A flag that is read as it is passed, and is None if it was not given."""


class Seconds(Value[float]):
    def __init__(self, help: str, *, replayed: bool = False) -> None:
        super().__init__(values.seconds, "SECONDS", help, replayed=replayed, spell="{:g}".format)


class PathFlag(Flag[File | None, Path | None]):
    def __init__(self, metavar: str, help: str) -> None:
        super().__init__(values.path, metavar, help)


class Choice(Flag[Checked | None, Checked]):
    def __init__(
        self, choices: Sequence[str], help: str, *, default: str | None = None, **how: Any
    ) -> None:
        super().__init__(values.one_of(*choices), None, help, **how)
        self.choices, self.default = choices, default

    def for_argparse(self) -> dict[str, Any]:
        return {"choices": self.choices, "help": self.help}


class Switch(Flag[bool, bool]):
    default = False

    def __init__(self, help: str, *, replayed: bool = False) -> None:
        super().__init__(values.flag, None, help, replayed=replayed)

    def for_argparse(self) -> dict[str, Any]:
        return {"action": "store_true", "help": self.help}

    def words(self, value: Any) -> list[str]:
        return [self.label] if value else []


class Repeated(Flag[Given, tuple[Checked, ...]]):
    """A flag that may be given several times. From Python: one value, a list or a dict."""

    default = ()

    def checked(self, value: object) -> object:
        if isinstance(value, Mapping):
            value = list(value.items())
        return tuple(map(self.check, value if isinstance(value, list | tuple) else [value]))

    def for_argparse(self) -> dict[str, Any]:
        return {**super().for_argparse(), "action": "append"}

    def words(self, value: Any) -> list[str]:
        return [word for each in value for word in Flag.words(self, each)]


class Paths(Repeated[File | Sequence[File], str]):
    """Positional arguments. `count` is argparse's nargs."""

    def __init__(self, metavar: str, help: str, count: int | str = 1) -> None:
        super().__init__(values.path_text, metavar, help, positional=True)
        self.count = count

    def for_argparse(self) -> dict[str, Any]:
        return {"metavar": self.metavar, "help": self.help, "nargs": self.count}


@dataclass_transform(kw_only_default=True)
class Options:
    """A frozen group of flags, whose values are checked when it is made.

    Type checkers read it as a dataclass. It is none, since making those would slow --help by half.
    """

    section: ClassVar[str | None] = None  # the heading in --help of the flags that it declares
    exclusive: ClassVar[tuple[str, ...]] = ()  # at most one of these flags may be given
    own_help: ClassVar[dict[str, str]] = {}  # where an inherited flag needs other words
    flags: ClassVar[dict[str, Flag[Any, Any]]] = {}
    exclusive_sets: ClassVar[set[tuple[str, ...]]] = set()

    def __init_subclass__(cls) -> None:
        bases = [base for base in cls.__bases__ if issubclass(base, Options)]
        names = [name for base in bases for name in base.flags]
        names += [name for name, value in vars(cls).items() if isinstance(value, Flag)]
        cls.flags = {name: getattr(cls, name) for name in names}
        cls.exclusive_sets = {vars(each).get("exclusive", ()) for each in cls.__mro__} - {()}

    def __init__(self, **given: object) -> None:
        """None stands for a flag that was not given."""
        vars(self)["_started"] = time.monotonic()
        self._take(given)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"options are frozen. Use replace({name}=...).")

    @classmethod
    def help_of(cls, name: str) -> str:
        reworded = (vars(each).get("own_help", {}).get(name) for each in cls.__mro__)
        return next(filter(None, reworded), cls.flags[name].help)

    @property
    def started(self) -> float:
        """The time.monotonic() from which --budget counts."""
        return float(vars(self)["_started"])

    def check_together(self) -> None:
        """Raises UsageError if two of the values contradict each other."""
        for names in self.exclusive_sets:
            given = [self.flags[name].label for name in names if getattr(self, name)]
            if len(given) > 1:
                raise UsageError(f"{given[0]} does not go with {given[1]}. Leave one out.")

    def replace(self, **changes: object) -> Self:
        changed = copy.copy(self)
        changed._take(changes)
        return changed

    def to(self, group: type[Group]) -> Group:
        """The same values in another group. Flags that only that one has are at their defaults."""
        other = object.__new__(group)
        kept = vars(self).keys() & {*group.flags, "_started"}
        vars(other).update({name: vars(self)[name] for name in kept})
        return other

    def as_flags(self, *names: str) -> list[str]:
        """These flags as they would be typed. With no names, those that a replay needs."""
        chosen = names or [name for name, flag in self.flags.items() if flag.replayed]
        return [word for name in chosen for word in self.flags[name].words(getattr(self, name))]

    def _take(self, given: Mapping[str, object]) -> None:
        for name, value in given.items():
            self.flags[name].__set__(self, value)
        self.check_together()
