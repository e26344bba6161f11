"""Collects cases as pytest tests. This module is public: opt in with `-p bugrepro.pytest_plugin`.

Each cell is one test, and so is each batch of generated inputs. With the user's own code, each
case is one.
"""

import os
from collections.abc import Generator, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from bugrepro.cases.isolation import isolated_by
from bugrepro.cases.load import load_case
from bugrepro.cases.model import Case, Pin
from bugrepro.cases.script_table import is_lone_case
from bugrepro.environments.planning.profiles import Profiles, load_profiles
from bugrepro.execution.reporter import WarningReporter
from bugrepro.execution.session import Session
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.results.formats import explanation
from bugrepro.results.model import Batch, Cell, GateState, Results
from bugrepro.results.text.document import Document, one_line
from bugrepro.results.text.gate import explain_row
from bugrepro.support.errors import ReproError
from bugrepro.workflows.batches import RUN_EXAMPLES, batch_task, batched_scripts
from bugrepro.workflows.fixes.own_code import open_own_code
from bugrepro.workflows.gate.workflow import choose_guards, is_about_any, run_gate
from bugrepro.workflows.known_bad import checked_against_sightings, with_symptom
from bugrepro.workflows.options import RunOptions
from bugrepro.workflows.pins import pin_trial

__all__: list[str] = []
# Those of `repro run` that pytest takes too, as --repro-NAME.
_FLAGS: tuple[str, ...] = ("backend", "index_url", "extra_index_url", "find_links", "examples")
_FLAGS += ("source", "wheel", "package")
_OPTIONS = pytest.StashKey[RunOptions]()
_SESSION = pytest.StashKey[Session]()
_GATES = pytest.StashKey[dict[Path, Results]]()
_PROFILES = pytest.StashKey[Profiles]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    _pass_over_isolated_conftests(pluginmanager)  # no other hook is called this early
    add = parser.getgroup("bugrepro").addoption
    for name in _FLAGS:
        flag = RunOptions.flags[name]
        add(flag.label.replace("--", "--repro-"), **flag.for_argparse())
    parser.addini("repro_scripts", "folders whose PEP 723 scripts are cases", "paths", [])


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Skips a case's scripts and locks: only case.toml is collected, and the rest slows pytest."""
    if collection_path.name == "locks" or collection_path.suffix == ".py":
        return collection_path.with_name("case.toml").exists() or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Dir | None:
    """Makes a plain folder of an isolated package, whose __init__.py pytest would import."""
    if os.path.isfile(first := path / "__init__.py") and isolated_by(first):
        return pytest.Dir.from_parent(parent, path=path)
    return None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    """Takes a case's files away from all other collectors, since those would import them."""
    others = yield
    declares_case = _declares_case(file_path, parent.config)
    if not (others or declares_case):
        return []
    if source := isolated_by(file_path):
        declares_case = source.samefile(file_path)
    if declares_case:
        return [_CaseFile.from_parent(parent, path=file_path)]
    if source or (file_path.suffix == ".py" and file_path.with_name("case.toml").exists()):
        return [_Nothing.from_parent(parent, path=file_path)]
    return others


def pytest_configure(config: pytest.Config) -> None:
    try:
        given = {name: config.getoption(f"repro_{name}") for name in _FLAGS}
        config.stash[_OPTIONS] = RunOptions(**given)
    except ReproError as error:
        raise pytest.UsageError(str(error).replace("--", "--repro-")) from None


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if (session := config.stash.get(_SESSION, None)) and session.results.notes:
        terminalreporter.section("bugrepro notes")
        for note in session.results.notes:
            terminalreporter.line(one_line(note))


def pytest_unconfigure(config: pytest.Config) -> None:
    if session := config.stash.get(_SESSION, None):
        session.close()


class _Nothing(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []


class _CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            case = load_case(self.path if is_lone_case(self.path) else self.path.parent)
            if _PROFILES not in self.config.stash:
                self.config.stash[_PROFILES] = load_profiles()
            for pin in case.pins.values():
                stored_lock(case, pin, self.config.stash[_PROFILES])
        except ReproError as error:
            raise self.CollectError(str(error)) from None
        self.extra_keyword_matches.update(case.tags)
        if self.config.stash[_OPTIONS].has_own_code:
            yield _GateItem.from_parent(self, name="gate", case=case)
            return
        examples = _examples(self.config)
        for pin in case.pins.values():
            for batch in (False, True) if examples > 0 else (False,):
                for script in batched_scripts(case, pin) if batch else case.scripts_on(pin):
                    name = f"{pin.name}-{Path(script).stem}{'-inputs' if batch else ''}"
                    yield _CellItem.from_parent(
                        self, name=name, case=case, pin=pin, script=script, batch=batch
                    )


class _CellItem(pytest.Item):
    def __init__(self, *, case: Case, pin: Pin, script: str, batch: bool, **rest: Any) -> None:
        super().__init__(**rest)
        self._case, self._pin, self._script, self._batch = case, pin, script, batch

    def runtest(self) -> None:
        try:
            found = self._result()
        except ReproError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if found.exit_code:
            seen = found.verdict if isinstance(found, Cell) else "a contradiction or no answer"
            pytest.fail(
                f"expected {found.expected}, saw {seen}\n\n{explanation(found)}", pytrace=False
            )

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"{self._case.name}: {self.name}"

    def _result(self) -> Cell | Batch:
        session = _session(self.config)
        session.add_case(self._case)
        case = self._case if self._pin == self._case.pin() else with_symptom(session, self._case)
        trial = pin_trial(session, case, self._pin, self._script)
        if not self._batch:
            found = session.run_trials([trial.learning()], record=False)
            return checked_against_sightings(session, [trial], found)[0].cell
        examples = _examples(self.config)
        return session.run_tasks([batch_task(session, trial, examples=examples, seed=0)])[0]


class _GateItem(pytest.Item):
    def __init__(self, *, case: Case, **rest: Any) -> None:
        super().__init__(**rest)
        self.case = case

    def runtest(self) -> None:
        found = self._results()
        rows = [row for row in found.gate or () if row.case == self.case.name]
        if not rows and (why := (found.left_out or {}).get(self.case.name)) and not found.error:
            pytest.skip(why)
        if not rows:
            pytest.fail(str(found.error), pytrace=False)
        row = min(rows, key=lambda each: list(GateState).index(each.state))
        if row.exit_code:
            explain_row(document := Document(), row, found.cells)
            pytest.fail(document.text(), pytrace=False)
        if row.state is GateState.STILL_OPEN:
            pytest.xfail(f"still open: {row.detail}")
        if row.state is GateState.NOW_FIXED:
            reason = "now fixed; `repro run --save` guards it from now on"
            self.add_marker(pytest.mark.xfail(reason=reason, strict=False))

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"{self.case.name}: {self.name}"

    def _results(self) -> Results:
        """The first test runs all the cases, so that they share the cores and their imports."""
        config, known = self.config, self.config.stash.setdefault(_GATES, {})
        if self.case.path not in known:
            cases = [item.case for item in self.session.items if isinstance(item, _GateItem)]
            session, options = _session(config), config.stash[_OPTIONS]
            # pytest-xdist has given the others to its other processes.
            own = [self.case] if hasattr(config, "workerinput") else cases
            session.results = Results(notes=session.results.notes)
            try:
                with open_own_code(session, options, cases) as code:
                    guards = choose_guards(code, [(case, ()) for case in own])
                    if guards or not is_about_any(code, cases):
                        run_gate(code, guards, options)
            except ReproError as error:
                session.results.error = str(error)
            known.update(dict.fromkeys((case.path for case in own), session.results))
        return known[self.case.path]


def _pass_over_isolated_conftests(manager: pytest.PytestPluginManager) -> None:
    """pytest imports a folder's conftest.py before it asks any plugin, and has no hook for that."""
    import_conftest = manager._importconftest

    def import_unless_isolated(path: Path, *arguments: Any, **keywords: Any) -> ModuleType:
        if isolated_by(path):
            return ModuleType("conftest")
        return import_conftest(path, *arguments, **keywords)

    manager._importconftest = import_unless_isolated  # type: ignore[method-assign,assignment]


def _declares_case(path: Path, config: pytest.Config) -> bool:
    if path.name == "case.toml" or _is_lone(path, config):
        return True
    # A case whose case.toml is lost must be an error, not one case fewer.
    is_of_a_case = path.name.lower() in ("repro.py", "case.toml")
    return is_of_a_case and not path.with_name("case.toml").exists() and _among_cases(path, config)


def _is_lone(path: Path, config: pytest.Config) -> bool:
    """Whether the file is a lone case. A PEP 723 script counts only in a folder of cases."""
    if path.suffix != ".py" or not _among_cases(path, config):
        return False
    return not path.with_name("case.toml").exists() and is_lone_case(path)


def _among_cases(path: Path, config: pytest.Config) -> bool:
    folders = [config.rootpath / "cases", *config.getini("repro_scripts")]
    return any(map(path.is_relative_to, folders))


def _examples(config: pytest.Config) -> int:
    given = config.stash[_OPTIONS].examples
    return RUN_EXAMPLES if given is None else given


def _session(config: pytest.Config) -> Session:
    if _SESSION not in config.stash:
        options = config.stash[_OPTIONS]
        config.stash[_SESSION] = Session(options.settings(), WarningReporter(), options.as_flags())
    return config.stash[_SESSION]
