"""The supervisor's own modules: hides the worker's, and imports those that forks start with."""

import gc
import importlib
import os
import signal
import sys

import _repro_lookups
import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Set

# The worker's hook is in importlib, and a codec that is imported twice is registered twice.
KEPT_MODULES = ("importlib._bootstrap", "encodings.")


def hide_the_worker(modules_at_start):
    # type: (Set[str]) -> Dict[str, Any]
    """A script must import for itself what the worker has imported. Returns those modules."""
    hidden = {
        name: module
        for name, module in sys.modules.items()
        if name not in modules_at_start and name != "importlib"
        if not name.startswith(KEPT_MODULES)
    }
    for name, module in hidden.items():
        del sys.modules[name]
        parent, _, child = name.rpartition(".")
        # Python 2 files None under a name such as "importlib.sys", which is no submodule.
        if module and parent in sys.modules and parent not in hidden:
            vars(sys.modules[parent]).pop(child, None)
    # A harness that was started in the background passes SIGINT on as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # So that a Python that the script starts leaves a trace of its crash.
    os.environ.setdefault("PYTHONFAULTHANDLER", "1")
    return hidden


def preload(names, lookups):
    # type: (List[str], _repro_lookups.Lookups) -> None
    """A module that fails here, as those of the layer do, is imported by each fork."""
    lookups.start()
    broken = set()  # type: Set[str]
    for name in map(_repro_values.native, names):
        top = lookups.preloading = name.partition(".")[0]
        if top not in broken and name not in sys.modules and not name.endswith("__main__"):
            try:
                importlib.import_module(name)
            except Exception:
                if top not in sys.modules:
                    broken.add(top)
    lookups.stop()
    # Otherwise a fork's first full collection copies every page of the framework's objects.
    getattr(gc, "freeze", gc.collect)()
