"""Gives a script a layer of packages, and other versions of some files. The environment stays.

For other files it gets a copy of site-packages in which all that is unchanged is a link. These are
real files, so `inspect`, data files and child processes all see the same code.
"""

import base64
import os
import shutil
import site
import sys

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict, Optional

# The folders that stand in for the environment's site-packages, each with that one.
stand_ins = {}  # type: Dict[str, str]


class Paths(object):
    def __init__(self, request, scratch):
        # type: (Dict[str, Any], str) -> None
        """A file of the overlay whose content is None is taken away."""
        self.installed = _repro_values.native(request["site_packages"])
        self.layer = request["layer"] and _repro_values.native(request["layer"])
        self.top = self.layer or self.installed  # where the package in question is
        self.copy = None  # type: Optional[str]
        tree = {}  # type: Dict[str, Any]
        for name, content in request.pop("overlay").items():
            steps, branch = _repro_values.native(name).split("/"), tree
            for step in steps[:-1]:
                branch = branch.setdefault(step, {})
            branch[steps[-1]] = content
        if request["forked"] and any(name.split(".")[0] in sys.modules for name in tree):
            raise RuntimeError("the parent has imported a package that the overlay changes")
        if tree:
            version = "python%d.%d" % sys.version_info[:2]
            self.copy = os.path.join(scratch, "lib", version, "site-packages")
            mirror(self.top, self.copy, tree)

    def use(self):
        # type: () -> None
        """In the script's own process."""
        if self.layer:
            site.addsitedir(self.layer)
        if self.copy:
            sys.path[:] = map(self.moved, sys.path)
            # A .pth file may have set up a namespace package already.
            for module in list(sys.modules.values()) if not self.layer else ():
                if "__path__" in getattr(module, "__dict__", ()):
                    paths = list(module.__path__)
                    if list(map(self.moved, paths)) != paths:
                        module.__path__ = list(map(self.moved, paths))
        if self.copy or self.layer:
            own = [os.environ.get("PYTHONPATH"), self.copy or self.layer]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, own))
            stand_ins[self.copy or self.layer] = self.installed

    def moved(self, path):
        # type: (str) -> str
        resolved = os.path.realpath(path)
        is_inside = (resolved + "/").startswith(self.top + "/")
        return str(self.copy) + resolved[len(self.top) :] if is_inside else path


def as_installed(path):
    # type: (str) -> str
    for folder, installed in stand_ins.items():
        if path.startswith(folder + "/"):
            return installed + path[len(folder) :]
    return path


def has_data(tree):
    # type: (Dict[str, Any]) -> bool
    return any(
        has_data(content) if isinstance(content, dict) else not name.endswith(".py")
        for name, content in tree.items()
    )


def mirror(real, copy, tree):
    # type: (str, str, Dict[str, Any]) -> None
    os.makedirs(copy)
    changed = {name[:-3] for name in tree if name.endswith(".py")}
    changes_data = has_data(tree)
    for name in os.listdir(real) if os.path.isdir(real) else []:
        is_stale = name.endswith(".pyc") and name.split(".")[0] in changed
        if name not in tree and name != "__pycache__" and not is_stale:
            # A module may resolve its own path to find its data, and a link leads to the old data.
            is_copied = changes_data and name.endswith(".py")
            place = shutil.copy2 if is_copied else os.symlink  # type: Any
            place(os.path.join(real, name), os.path.join(copy, name))
    for name, content in tree.items():
        if isinstance(content, dict):
            mirror(os.path.join(real, name), os.path.join(copy, name), content)
        elif content is not None:
            with open(os.path.join(copy, name), "wb") as file:
                file.write(base64.b64decode(content))
    if not os.listdir(copy):
        os.rmdir(copy)  # or it could be imported, as a namespace package
    elif os.path.isdir(os.path.join(real, "__pycache__")):
        os.mkdir(os.path.join(copy, "__pycache__"))
        for name in os.listdir(os.path.join(real, "__pycache__")):
            if name.split(".")[0] not in changed:
                inside = os.path.join("__pycache__", name)
                os.symlink(os.path.join(real, inside), os.path.join(copy, inside))
