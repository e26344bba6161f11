"""Which modules a script has imported, and from where."""

import os
import sys
import types

import _repro_overlay
import _repro_values

MYPY = False
if MYPY:
    from typing import Dict, List, Set


def loaded(names):
    # type: (List[str]) -> List[str]
    """The files that were really imported for these modules, and for the modules in them."""

    def is_watched(name):
        # type: (object) -> bool
        return any((str(name) + ".").startswith(each + ".") for each in names)

    modules = [each for name, each in list(sys.modules.items()) if names and is_watched(name)]
    # vars() does not wake a lazy module, as getattr() would.
    facts = [vars(module) for module in modules if isinstance(module, types.ModuleType)]
    # six.moves and its kind file other packages' modules under names of their own.
    paths = [fact.get("__file__") for fact in facts if is_watched(fact.get("__name__"))]
    return sorted({_repro_overlay.as_installed(_repro_values.text(path)) for path in paths if path})


def from_outside(folders):
    # type: (List[str]) -> List[str]
    """The imported modules whose files are in none of these folders."""
    found = []
    for name, module in list(sys.modules.items()):
        path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        if isinstance(path, str) and not path.startswith(tuple(each + "/" for each in folders)):
            found.append(_repro_values.text(name))
    return found


def compiled_since(started, site_packages, before):
    # type: (float, str, Set[str]) -> List[str]
    """The imported files, within site-packages, that had no bytecode when the run began."""
    found = []
    for module in [each for name, each in list(sys.modules.items()) if name not in before]:
        facts = vars(module) if isinstance(module, types.ModuleType) else {}
        path = facts.get("__file__")
        if isinstance(path, str) and path.endswith(".py") and path.startswith(site_packages + "/"):
            cached = facts.get("__cached__") or path + "c"
            if not os.path.exists(cached) or os.stat(cached).st_mtime >= started:
                found.append(_repro_values.text(path[len(site_packages) + 1 :]))
    return found


def imported(names):
    # type: (List[str]) -> Dict[str, str]
    """Those of the modules that were imported, each with its file if that is not installed."""
    found = {}
    for name in names:
        module = sys.modules.get(name)
        if module is not None:
            path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
            place = path and _repro_overlay.as_installed(os.path.abspath(path))
            stray = place and not place.startswith(sys.prefix + os.sep)
            found[name] = _repro_values.text(path) if stray else ""
    return found
