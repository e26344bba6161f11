"""Hypothesis, used as a source of inputs and as a shrinker."""

import inspect
import random
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

from bugrepro.cases.keywords import as_call, to_wire
from bugrepro.cases.main_function import main_defaults
from bugrepro.cases.model import Keywords
from bugrepro.support.errors import UsageError
from bugrepro.support.files import digest


class _Escape(BaseException):
    """Carries the harness's own error past Hypothesis, which would try to shrink it."""


@dataclass(frozen=True)
class Drawer:
    source: Path
    strategy: st.SearchStrategy[Any]
    defaults: Keywords
    triggers: Callable[..., object] | None = None

    def smallest(
        self, wanted: Callable[[Keywords], bool], examples: int, seed: int
    ) -> Keywords | None:
        """The same seed draws the same inputs again, up to the first that is wanted."""

        def condition(drawn: object) -> bool:
            try:
                return wanted(self._checked(drawn))
            except Exception as error:
                raise _Escape(error) from None

        settings = hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            verbosity=hypothesis.Verbosity.quiet,
        )
        try:
            found = hypothesis.find(
                self.strategy, condition, settings=settings, random=random.Random(seed)
            )
        except _Escape as escape:
            raise escape.args[0] from None
        except (NoSuchExample, Flaky):
            return None
        except Exception as error:
            raise UsageError(
                f"{self.source}: strategy: {type(error).__name__}: {error}. "
                "Mend it so that it draws."
            ) from None
        return self._checked(found)

    def claims(self, keywords: Keywords) -> bool | None:
        """Whether this input is said to show the bug. None where nothing is said."""
        if not self.triggers:
            return None
        taken = inspect.signature(self.triggers).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
        given = {k: v for k, v in {**self.defaults, **keywords}.items() if takes_any or k in taken}
        try:
            return bool(self.triggers(**given))
        except Exception as error:
            raise UsageError(
                f"{self.source}: triggers: {error!r} for {as_call(keywords)}. "
                "Make it answer for every input."
            ) from None

    def _checked(self, drawn: object) -> Keywords:
        if not isinstance(drawn, dict) or not all(isinstance(name, str) for name in drawn):
            raise UsageError(
                f"{self.source}: strategy: drew a {type(drawn).__name__}, not keywords for main(). "
                "Use st.fixed_dictionaries({...})."
            )
        try:
            to_wire(drawn)
        except ValueError as error:
            raise UsageError(f"{self.source}: strategy: {error}") from None
        return drawn


def declared_drawer(path: Path, source: bytes, script: bytes) -> Drawer:
    """Runs an inputs.py, in this process."""
    module = types.ModuleType(f"_bugrepro_inputs_{digest(source)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"{path}: {type(error).__name__}: {error}. It runs on bugrepro's own Python, so it may "
            "import Hypothesis, NumPy and bugrepro.strategies, but no framework."
        ) from None
    strategy, triggers = vars(module).get("strategy"), vars(module).get("triggers")
    if not isinstance(strategy, st.SearchStrategy):
        raise UsageError(
            f"{path}: strategy: missing. Set strategy = st.fixed_dictionaries({{...}})."
        )
    if triggers is not None and not callable(triggers):
        raise UsageError(f"{path}: triggers: not a function. Define triggers(**keywords).")
    return Drawer(path, strategy, main_defaults(script), triggers)
