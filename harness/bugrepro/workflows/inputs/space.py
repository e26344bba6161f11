"""The inputs that a case takes: from its inputs.py, or inferred from main()'s defaults."""

import inspect
import math
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from bugrepro import strategies
from bugrepro.cases.keywords import as_call, to_wire
from bugrepro.cases.main_function import check_takes, inferable_defaults, main_defaults
from bugrepro.cases.model import INPUTS, Case, Keywords
from bugrepro.support.errors import UsageError
from bugrepro.support.files import digest


@dataclass(frozen=True)
class InputSpace:
    source: Path
    strategy: st.SearchStrategy[Any]
    defaults: Keywords
    identity: str  # changes when earlier inputs may no longer be valid
    triggers: Callable[..., object] | None = None

    def check(self, drawn: object, case: Case, script: str) -> Keywords:
        if not isinstance(drawn, dict) or not all(isinstance(name, str) for name in drawn):
            raise UsageError(
                f"{self.source}: strategy: drew a {type(drawn).__name__}, not keywords for main(). "
                "Use st.fixed_dictionaries({...})."
            )
        check_takes(case, script, drawn, f"{self.source}: strategy")
        try:
            to_wire(drawn)
        except ValueError as error:
            raise UsageError(f"{self.source}: strategy: {error}") from None
        return drawn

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


def load_space(case: Case) -> InputSpace:
    script = case.folder / case.script
    defaults = main_defaults(case.code)
    if not case.has(INPUTS):
        inferred = {name: _like(value) for name, value in inferable_defaults(case.code).items()}
        return InputSpace(
            script, st.fixed_dictionaries(inferred), defaults, digest(as_call(defaults))
        )
    path = case.path / INPUTS
    source = case.files[INPUTS]
    module = types.ModuleType(f"_bugrepro_inputs_{digest(source)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"{path}: {type(error).__name__}: {error}. It runs in the harness, so it may import "
            "Hypothesis, NumPy and bugrepro.strategies, but no framework."
        ) from None
    strategy, triggers = vars(module).get("strategy"), vars(module).get("triggers")
    if not isinstance(strategy, st.SearchStrategy):
        raise UsageError(
            f"{path}: strategy: missing. Set strategy = st.fixed_dictionaries({{...}})."
        )
    if triggers is not None and not callable(triggers):
        raise UsageError(f"{path}: triggers: not a function. Define triggers(**keywords).")
    return InputSpace(path, strategy, defaults, digest(source, list(defaults)), triggers)


def _like(default: Any) -> st.SearchStrategy[Any]:
    if isinstance(default, bool):
        return st.booleans()
    if isinstance(default, int):
        reach = max(2 * abs(default), 64)
        return st.integers(-reach if default < 0 else 0, reach)
    return strategies.shapes(
        max_dims=min(max(len(default), 4), 32),
        max_side=max(70, *default, 0),
        max_elements=max(10_000, math.prod(default)),
    ).map(type(default))
