"""The folders of one run. A later run in the same worker finds nothing of an earlier one."""

import base64
import os
import shutil
import tempfile

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict, List

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")


class Scratch(object):
    def __init__(self, private, own_variables):
        # type: (str, List[str]) -> None
        self.private, self.top = private, os.path.join(private, "scratch")
        self.folder = os.path.join(self.top, "case")
        self.files = {}  # type: Dict[str, bytes]
        self.pristine = os.path.join(private, "pristine")
        # Numba would keep compiled code in the environment, and reuse it for another release.
        for name, variable in (("home", "HOME"), ("tmp", "TMPDIR"), ("numba", "NUMBA_CACHE_DIR")):
            os.makedirs(os.path.join(self.top, name))
            if variable not in own_variables:
                os.environ[variable] = os.path.join(self.top, name)
        tempfile.tempdir = None

    def clear(self, owns_temporary_folders):
        # type: (bool) -> None
        """Goes back to what the parent's imports left, such as a file of settings."""
        if os.path.exists(self.pristine):
            os.chdir(self.private)
            remove(self.top)
            shutil.copytree(self.pristine, self.top, symlinks=True)
            for folder in TEMPORARY_FOLDERS if owns_temporary_folders else ():
                for path in (os.path.join(folder, name) for name in os.listdir(folder)):
                    if not (self.private + "/").startswith(path + "/") and is_own(path):
                        remove(path)
        os.chdir(self.top)

    def fill(self, request):
        # type: (Dict[str, Any]) -> None
        """A file without content is as in the last request."""
        if request["forked"] and (request["preload"] or not os.path.exists(self.pristine)):
            remove(self.pristine)
            shutil.copytree(self.top, self.pristine, symlinks=True)
        self.files = {
            name: self.files[name] if content is None else base64.b64decode(content)
            for name, content in request.pop("files").items()
        }
        for name, content in self.files.items():
            path = _repro_values.native(os.path.join(self.folder, name))
            if not os.path.isdir(os.path.dirname(path)):
                os.makedirs(os.path.dirname(path))
            with open(path, "wb") as file:
                file.write(content)
        for name, mode in request["modes"].items():
            path = _repro_values.native(os.path.join(self.folder, name))
            if not os.path.exists(path):
                os.makedirs(path)
            os.chmod(path, mode & 0o777)
        os.chdir(self.folder)


def is_own(path):
    # type: (str) -> bool
    """False for a folder that the sandbox has made, to mount the cache or the worker below it."""
    with open("/proc/self/mounts") as mounts:
        return not any((line.split()[1] + "/").startswith(path + "/") for line in mounts)


def remove(path):
    # type: (str) -> None
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
