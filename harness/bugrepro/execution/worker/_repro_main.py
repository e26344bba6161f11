"""The worker: runs a script inside an environment, and reports what happened as data.

It uses only the standard library of Python 2.7 and up. It reads a line of JSON for each
run, and answers it with one. Three processes take part:

    guard -> supervisor -> script

The guard only waits. When the harness hangs up, even through kill -9, it ends all below it.
The odd module names keep clear of whatever a script may import.
"""

import sys

modules_at_start = set(sys.modules)
# Many Pythons share this folder, and it may be read-only.
writes_bytecode, sys.dont_write_bytecode = not sys.dont_write_bytecode, True

import json  # noqa: E402
import os  # noqa: E402
import select  # noqa: E402
import shutil  # noqa: E402
import tempfile  # noqa: E402

import _repro_bytecode  # noqa: E402
import _repro_family  # noqa: E402
import _repro_lookups  # noqa: E402
import _repro_overlay  # noqa: E402
import _repro_parent  # noqa: E402
import _repro_scratch  # noqa: E402
import _repro_script  # noqa: E402
import _repro_values  # noqa: E402
import _repro_watch  # noqa: E402

sys.dont_write_bytecode = not writes_bytecode

MYPY = False
if MYPY:
    from typing import Any

PEER_CLOSED = 0x2000  # POLLRDHUP, which old Pythons do not name


def guard(private, supervisor_alive):
    # type: (str, int) -> None
    os.close(1)
    waiting = select.poll()
    waiting.register(0, PEER_CLOSED)
    waiting.register(supervisor_alive, 0)
    waiting.poll()
    _repro_family.kill_descendants()
    shutil.rmtree(private, ignore_errors=True)
    os._exit(0)


def hold_variables(names):
    # type: (Any) -> None
    """A script that sets a variable for itself would otherwise run alike in every variant."""
    kind = os.environ.__class__  # type: Any
    real = kind.__setitem__
    if names:
        kind.__setitem__ = lambda own, name, value: name in names or real(own, name, value)


def supervise(private, lifeline):
    # type: (str, int) -> None
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)

    def answer(message):
        # type: (object) -> None
        answers.write(json.dumps(message).encode("ascii") + b"\n")
        answers.flush()

    sys.path[0] = os.devnull  # each script's own folder takes this place
    hidden = _repro_parent.hide_the_worker(modules_at_start)
    scratch, lookups = None, _repro_lookups.Lookups()
    for line in iter(requests.readline, b""):
        request = json.loads(line.decode("utf-8"))
        if not scratch:
            scratch = _repro_scratch.Scratch(private, request["own_variables"])
            hold_variables(request["held_variables"])
        sys.argv = [_repro_values.native(os.path.basename(request["script"]))]
        scratch.clear(request["owns_temporary_folders"])
        if request["preload"]:
            os.dup2(nothing, 2)
            _repro_parent.preload(request["preload"], lookups)
        scratch.fill(request)
        paths = _repro_overlay.Paths(request, scratch.top)
        script = _repro_script.Script(scratch.folder, request["script"], private, paths.top, hidden)
        script.reset()
        # One pipe keeps the order of the two streams. Two tell them apart.
        pipes = [os.pipe() for _ in range(2 if request["observes"] else 1)]
        readers, writers = map(list, zip(*pipes))
        child = os.fork()
        if child == 0:
            os.setpgid(0, 0)  # a script that signals its whole group must not hit the worker
            _repro_family.die_first()
            requests.close()
            answers.close()
            os.dup2(writers[0], 1)
            os.dup2(writers[-1], 2)
            for descriptor in readers + writers + [lifeline, nothing]:
                os.close(descriptor)
            paths.use()
            script.run(request)
            return
        for descriptor in writers:
            os.close(descriptor)
        found = _repro_watch.watch(child, readers, script, request, request["memory"])
        answer(dict(found, missed=lookups.into(paths.layer) if paths.layer else []))
    os._exit(0)


def main():
    # type: () -> None
    private = os.path.realpath(tempfile.mkdtemp(prefix="repro-"))
    _repro_family.adopt_orphans()
    supervisor_alive, lifeline = os.pipe()
    if os.fork():
        os.close(lifeline)
        guard(private, supervisor_alive)
    os.close(supervisor_alive)
    _repro_family.adopt_orphans()
    _repro_bytecode.write_whole_or_not_at_all()
    supervise(private, lifeline)


if __name__ == "__main__":
    main()
