"""What the reader is told of packages. The knowledge itself is data, in envs/."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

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
    backends: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a variable's values


@dataclass(frozen=True)
class Vocabulary:
    frameworks: Sequence[Framework] = ()
    distributions: Mapping[str, str] = field(default_factory=dict)  # of modules
    aliases: Mapping[str, str] = field(default_factory=dict)
    own_modules: Sequence[str] = ()

    def framework(self, name: str) -> Framework | None:
        """By any of its names."""
        word = canonicalize_name(name)
        for each in self.frameworks:
            names = (each.name, *each.distributions, *each.modules, *each.known_as)
            if word in map(canonicalize_name, names):
                return each
        return None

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
