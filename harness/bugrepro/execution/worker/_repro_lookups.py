"""Notices which packages are looked for."""

import glob
import os
import re
import sys

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Set, Tuple

ALL = "*"  # all that is installed was searched, as it is for plugins
FILES = "/"  # the files of site-packages were listed


class Lookups(object):
    """A finder for sys.meta_path, which finds nothing, while a parent imports modules.

    The parent lacks the layer. A module that asks for a package of it is told that there is none,
    and would go on believing that in every fork.
    """

    def __init__(self):
        # type: () -> None
        self.preloading = ""
        self.made = set()  # type: Set[Tuple[str, str, str]]

    def start(self):
        # type: () -> None
        finder = self  # type: Any
        sys.meta_path.insert(0, finder)
        if hasattr(sys, "addaudithook") and not self.made:
            sys.addaudithook(self.hear)  # it cannot be removed

    def stop(self):
        # type: () -> None
        finder = self  # type: Any
        sys.meta_path[:] = [each for each in sys.meta_path if each is not finder]
        self.preloading = ""

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        frame = sys._getframe()  # type: Any
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        importer = str(frame.f_globals.get("__name__")) if frame else ""
        if importer != "__main__":  # that is the worker
            self.made.add((self.preloading, importer.partition(".")[0], top_name(name)))

    find_module = find_spec  # for Python 2

    def find_distributions(self, context=None):
        # type: (Any) -> List[Any]
        """importlib.metadata calls this."""
        self.find_spec(getattr(context, "name", None) or ALL)
        return []

    def hear(self, event, arguments):
        # type: (str, Any) -> None
        """An audit hook, for a module that lists what is installed by itself, as pkgutil does."""
        if self.preloading and event in ("os.listdir", "os.scandir"):
            lister = str(sys._getframe(1).f_globals.get("__name__"))
            is_known = "importlib" in lister or lister == "pkg_resources"
            if not is_known and str(arguments[0]).rstrip("/").endswith("/site-packages"):
                self.find_spec(FILES)

    def into(self, layer):
        # type: (str) -> List[Dict[str, str]]
        """Those that this folder would have answered."""
        names = {top_name(each.partition("-")[0]) for each in os.listdir(layer)} | {FILES}
        if has_plugins(layer):
            names.update([ALL, "pkg_resources"])  # which reads all that is installed as it loads
        return [
            {"preloaded": preloaded, "importer": importer, "wanted": wanted}
            for preloaded, importer, wanted in self.made
            if wanted and wanted in names
        ]


def has_plugins(folder):
    # type: (str) -> bool
    """Whether it declares entry points other than commands."""
    for path in glob.glob(os.path.join(folder, "*-info", "entry_points.txt")):
        with open(path, "rb") as file:
            if re.search(b"(?m)^\\s*\\[(?!(console|gui)_scripts\\])", file.read()):
                return True
    return False


def top_name(name):
    # type: (str) -> str
    """Equal for a module, a distribution and a file of the same name."""
    return name.partition(".")[0].lower().replace("-", "_")


class Misses(object):
    """For the end of sys.meta_path, to which only what nothing else could find comes."""

    def __init__(self):
        # type: () -> None
        self._names = set()  # type: Set[str]

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        self._names.add(name)

    find_module = find_spec  # for Python 2, which asks here first

    def find_distributions(self, context=None):
        # type: (Any) -> List[Any]
        self._names.add(getattr(context, "name", None) or ALL)
        return []

    def names(self):
        # type: () -> List[str]
        if "pkg_resources" in sys.modules:
            self._names.add(ALL)
        return sorted(name for name in self._names if name not in sys.modules)
