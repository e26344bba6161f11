"""Runs a script as if it were typed at a prompt: values show, and an exception does not end it."""

import ast
import sys

import _repro_journal

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict

MAX_FAILURES = 50
FUTURE_FLAGS = 0x1FFE000  # the bits of a code object that `from __future__` sets


class Prompt(object):
    def __init__(self, describe):
        # type: (Callable[[Any], Dict[str, Any]]) -> None
        self.describe, self.failures = describe, _repro_journal.Journal()

    def execute(self, tree, path, names):
        # type: (Any, str, Dict[str, Any]) -> None
        """It ends with the first exception, as a plain run would have."""
        flags, errors = 0, []
        for node in tree.body:
            is_value = isinstance(node, ast.Expr)
            part = ast.parse("pass\n", mode="single" if is_value else "exec")  # type: Any
            part.body = [node]
            try:
                code = compile(part, path, "single" if is_value else "exec", flags, True)
                flags |= code.co_flags & FUTURE_FLAGS
                exec(code, names)
            except Exception as error:
                errors.append(error)
                self.failures.add(self.describe(sys.exc_info()))
                if len(errors) == MAX_FAILURES:
                    break
        if errors:
            raise errors[0]
