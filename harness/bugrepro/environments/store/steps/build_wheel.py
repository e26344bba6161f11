"""One step of building a wheel from an archive (PEP 517). It runs isolated, on 2.7 and up.

Its one argument is a JSON object. It prints one line of JSON, and writes only in /tmp.
"""

import base64
import functools
import glob
import importlib
import json
import os
import sys
import tarfile
import threading
import traceback
import zipfile

MYPY = False
if MYPY:
    from typing import Any, Dict

SOURCE, OUT, LOG, RESULT = "/tmp/source", "/tmp/out", "/tmp/log", "/tmp/result"


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as file:
        return file.read()


def enter(archive, inside):
    # type: (str, str) -> None
    opener = zipfile.ZipFile if zipfile.is_zipfile(archive) else tarfile.open  # type: Any
    with opener(archive) as opened:
        opened.extractall(SOURCE)
    folders = [path for path in sorted(glob.glob(SOURCE + "/*")) if os.path.isdir(path)]
    has_own_folder = folders and not os.path.exists(SOURCE + "/setup.py")
    os.chdir(os.path.join(folders[0] if has_own_folder else SOURCE, inside))


def take(step):
    # type: (Dict[str, Any]) -> Dict[str, Any]
    enter(step["archive"], step["inside"])
    if step["name"] == "read":
        settings = read("pyproject.toml") if os.path.isfile("pyproject.toml") else b""
        return {"settings": settings.decode("utf-8-sig")}
    sys.path[:0] = [os.path.abspath(str(folder)) for folder in step["backend_path"]]
    module, _, inner = str(step["backend"]).partition(":")
    backend = importlib.import_module(module)  # type: Any
    backend = functools.reduce(getattr, filter(None, inner.split(".")), backend)
    if step["name"] == "ask":
        return {"requires": list(getattr(backend, "get_requires_for_build_wheel", list)())}
    os.mkdir(OUT)
    name = backend.build_wheel(OUT)
    return {"name": name, "wheel": base64.b64encode(read(os.path.join(OUT, name))).decode()}


def end_with_the_harness():
    # type: () -> None
    while os.read(0, 1000):
        pass
    os._exit(1)


def main():
    # type: () -> None
    child = os.fork()
    if not child:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        try:
            result = json.dumps(take(json.loads(sys.argv[1])))
            with open(RESULT, "w") as file:
                file.write(result)
        except BaseException:
            traceback.print_exc()
        return
    threading.Thread(target=end_with_the_harness).start()
    status = os.waitpid(child, 0)[1]
    answer = json.loads(read(RESULT).decode()) if os.path.exists(RESULT) and not status else {}
    if not answer:
        answer = {"failure": read(LOG)[-2000:].decode("utf-8", "replace") or "it stopped"}
        answer["killed"] = os.WIFSIGNALED(status) and os.WTERMSIG(status) in (9, 15)
    sys.stdout.write(json.dumps(answer) + "\n")
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
