"""Brings a fork of a parent as near to a fresh process as it can come."""

import atexit
import os
import sys

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict

# Only its private functions can run the handlers without ending the interpreter.
handlers = atexit  # type: Any


class Fork(object):
    def __init__(self):
        # type: () -> None
        self.inherited = set(os.environ.items())
        self.variables_set = {}  # type: Dict[str, str]
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()  # or every fork would draw the same
        # The parent's handlers would clean up what later forks need.
        if sys.version_info[0] > 2:
            handlers._clear()
        else:
            del handlers._exithandlers[:]
            sys.modules["atexit"] = atexit

    def note_variables(self):
        # type: () -> None
        """After an import. What the parent has imported cannot have seen these."""
        for name, value in set(os.environ.items()) - self.inherited:
            self.variables_set[_repro_values.text(name)] = _repro_values.text(value)

    def shut_down(self):
        # type: () -> None
        """Waits for its threads, and runs its own handlers. Only taking modules apart is spared."""
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        handlers._run_exitfuncs()
