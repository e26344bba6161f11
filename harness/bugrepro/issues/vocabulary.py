"""What the reader is told of packages. The knowledge itself is data, in envs/."""

import functools
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from bugrepro.issues.cues import Cues

# Reports are often about a Python whose standard library had more.
STANDARD = sys.stdlib_module_names | {
    *("ConfigParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO", "commands"),
    *("cgi", "distutils", "httplib", "imghdr", "imp", "thread", "urllib2", "urlparse"),
}


@dataclass(frozen=True)
class Framework:
    name: str
    distributions: Sequence[str] = ()
    modules: Sequence[str] = ()
    known_as: Sequence[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    assumed: Mapping[str, str] = field(default_factory=dict)
    backends: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a variable's values


@dataclass(frozen=True)
class Vocabulary:
    cues: Cues
    frameworks: Sequence[Framework] = ()
    distributions: Mapping[str, str] = field(default_factory=dict)  # of modules
    aliases: Mapping[str, str] = field(default_factory=dict)
    own_modules: Sequence[str] = ()

    @functools.cached_property
    def names(self) -> set[str]:
        return {each.name for each in self.frameworks}

    @functools.cached_property
    def module_aliases(self) -> dict[str, str]:
        """The names that mean one package in any report, as `np` and `tf` do."""
        found = {module: module for each in self.frameworks for module in each.modules}
        for aliases in (self.aliases, *(each.aliases for each in self.frameworks)):
            found |= {name: target for name, target in aliases.items() if "." not in target}
        return found

    def module_behind(self, name: str) -> str | None:
        """The one package from which an undefined name, such as `plt` or `fluid`, can come."""
        tables = (self.aliases, self.module_aliases, *(each.aliases for each in self.frameworks))
        modules = {table[name].partition(".")[0] for table in tables if name in table}
        return modules.pop() if len(modules) == 1 and name not in self.own_modules else None

    def framework(self, name: str) -> Framework | None:
        """By any of its names."""
        return self._by_name.get(canonicalize_name(name))

    @functools.cached_property
    def _by_name(self) -> dict[str, Framework]:
        return {
            canonicalize_name(name): each
            for each in reversed(self.frameworks)
            for name in (each.name, *each.distributions, *each.modules, *each.known_as)
        }

    def module(self, package: str) -> str:
        """The likeliest name to import it by."""
        own = framework.modules if (framework := self.framework(package)) else ()
        named = (module for module, name in self.distributions.items() if name == package)
        return next(iter([*own, *named]), re.sub(r"\W", "_", package))

    def package(self, name: str) -> str:
        """The one name for a module, a distribution or a repository."""
        if framework := self.framework(name):
            return framework.name
        named = (v for k, v in self.distributions.items() if k.lower() == name.lower())
        return next(named, canonicalize_name(name))
