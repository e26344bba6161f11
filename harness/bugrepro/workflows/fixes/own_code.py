"""The user's own code, in the place of a released package: a checkout, a wheel or a patch."""

import contextlib
import functools
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from bugrepro.cases.model import Case
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.store.model import Wheel
from bugrepro.environments.store.wheels import read_wheel
from bugrepro.execution.cells import unjudged_cell, untested
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.support.errors import TransientError, Unresolvable, Untestable, UsageError
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.steps import ReportStep, unreported
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.verdict import JUDGED, Reason
from bugrepro.workflows.fixes.candidate_locks import wheel_fits
from bugrepro.workflows.fixes.candidates import Candidate, patched, run_with_proof
from bugrepro.workflows.fixes.git import (
    borrowed,
    check_repository,
    commit_named,
    content_key,
    copy_checkout,
    files_of_checkout,
    state_of,
)
from bugrepro.workflows.fixes.packing import Model, holders_of, pack
from bugrepro.workflows.fixes.patches import Patch, read_patch
from bugrepro.workflows.fixes.project import Project
from bugrepro.workflows.options import OwnCodeFlags
from bugrepro.workflows.pins import packages_of

_SOMETHING_IS_MISSING = ("ImportError", "ModuleNotFoundError", "FileNotFoundError")


@dataclass(frozen=True)
class Run:
    """A trial that was run with the user's code."""

    result: TrialResult
    asked: Trial
    trial: Trial  # the same with that code in it, if it got so far
    candidate: Candidate | None = None
    is_proven: bool = False  # that it was this code that ran
    proof: str = ""


class OwnCode:
    def __init__(
        self,
        session: Session,
        package: str | None,
        origin: Path | Patch,
        *,
        is_base: bool = False,
    ) -> None:
        """`origin` may be a checkout or a wheel. Only for a patch may the package be unknown."""
        self.session, self.package, self.origin, self.is_base = session, package, origin, is_base
        if isinstance(origin, Path) and not origin.exists():
            raise Untestable(f"that commit has no folder {origin.name}")
        self.source = origin if isinstance(origin, Path) and origin.is_dir() else None
        self.project = Project.of(self.source) if self.source else Project()
        self.commit, self.uncommitted = state_of(self.source) if self.source else (None, False)
        self.must_be_built = False
        self._model_trial: Trial | None = None
        self._turn = threading.Lock()
        self._packed: dict[bool, Wheel | None] = {}  # by whether it is isolated, as are the next
        self._built: dict[tuple[bool, str], Wheel | Untestable] = {}  # and by the Python

    @property
    def is_compiled(self) -> bool:
        return bool(self._compiled_wheels())

    def take_as_model(self, trial: Trial) -> None:
        """Its release tells what a checkout leaves open. Otherwise the first that is met does."""
        self._model_trial = self._model_trial or trial

    def is_pure(self, trial: Trial) -> bool:
        """Whether it is pure Python, and can be put into that trial's environment."""
        with contextlib.suppress(Untestable), self.session.reporter.task(trial.case.name) as say:
            return self.candidate(trial, self.session.lock_of(trial), say, build=False).is_pure
        return False

    def fits(self, python: str) -> bool:
        """Once a compiled checkout is built for one Python, it is not built for another."""
        patches = (f"{python}.{patch}" for patch in range(100))
        if not any(map(SpecifierSet(self.project.requires_python or "").contains, patches)):
            return False
        if isinstance(self.origin, Path) and not self.source:
            return wheel_fits(self._given_wheel, python)
        return all(wheel_fits(wheel, python) for wheel in self._compiled_wheels())

    def run(self, trial: Trial, beside: Lock | None = None) -> Run:
        """`beside` has the other packages, where they are not to be the trial's own."""
        work = functools.partial(self._run, beside)
        task = Task(f"{trial.case.name} {trial.location.place}", work, trial, is_local=True)
        return self.session.run_tasks([task])[0]

    def candidate(self, trial: Trial, lock: Lock, say: ReportStep, *, build: bool) -> Candidate:
        """Without `build`, a checkout is built only if it cannot be packed."""
        engine = self.session.engine_for(trial.case)
        if isinstance(self.origin, Patch):
            return patched(engine, self.origin, self.package, trial, lock, say)
        with self._turn:
            if self.source and not self.fits(lock.python):
                raise Unresolvable(f"the checkout is not for Python {lock.python}, as the pin is")
            packed = self.source and not build and self._packed_wheel(engine, trial, lock, say)
            wheel = packed or self._real_wheel(engine, lock, say)
        origin = f"commit {self.commit[:12]}" if self.commit else f"sha256 {wheel.sha256[:12]}"
        origin += ", with uncommitted changes" if self.uncommitted else ""
        # A checkout that is packed may have a release's number.
        version = self.project.version if packed else wheel.version
        return Candidate(
            str(self.package),
            " ".join(filter(None, (wheel.name, version, f"({origin})"))),
            wheel,
            commit=self.commit,
            uncommitted=self.uncommitted,
            is_base=self.is_base,
            is_packed=bool(packed),
        )

    def _run(self, beside: Lock | None, engine: Engine, trial: Trial, say: ReportStep) -> Run:
        def attempt(*, build: bool) -> Run:
            try:
                lock = engine.lock_of(trial, say)
                candidate = self.candidate(trial, lock, say, build=build)
                own = candidate.in_place_of(engine, trial, beside or lock, say)
                result, is_proven, proof = run_with_proof(self.session, own, candidate, say)
            except Untestable as error:
                return Run(untested(unjudged_cell(trial), None, error), trial, trial)
            return Run(result, trial, own, candidate, is_proven, proof)

        first = attempt(build=self.must_be_built or is_about_packaging(trial.case))
        if first.candidate and first.candidate.is_packed and self._may_need_a_build(first, engine):
            second = attempt(build=True)
            return second if second.result.cell.verdict in JUDGED else first
        return first

    def _may_need_a_build(self, run: Run, engine: Engine) -> bool:
        """For files that it makes, or since a release's requirements have stood in for its own."""
        if self.project.requires is None and run.result.lock and run.candidate:
            before = engine.lock_of(run.asked, unreported).versions
            own = engine.profiles.of(run.candidate.package).all_names
            others = (each for each in run.result.lock.packages if each.name not in own)
            if any(before.get(each.name, each.version) != each.version for each in others):
                return True
        return _may_lack_its_build(run.result)

    def _packed_wheel(
        self, engine: Engine, trial: Trial, lock: Lock, say: ReportStep
    ) -> Wheel | None:
        assert self.source
        if (key := engine.settings.isolates) not in self._packed:
            with tempfile.TemporaryDirectory() as scratch:
                with self._model(engine, trial, lock, say) as model:
                    path = pack(self.source, self.project, model, Path(scratch))
                with engine.backend.store(say) as store:
                    self._packed[key] = store.keep_wheel(str(path)) if path else None
        return self._packed[key]

    @contextlib.contextmanager
    def _model(self, engine: Engine, trial: Trial, lock: Lock, say: ReportStep) -> Iterator[Model]:
        profile = engine.profiles.of(str(self.package))
        if self._model_trial:
            trial = replace(self._model_trial, case=trial.case, location=trial.location)
            lock = engine.lock_of(trial, say)
        if not (found := engine.profiles.installed(profile.name, lock.versions)):
            yield Model(profile.name, "0", profile.modules)
            return
        name = found[0]
        _, alone = engine.job(trial, lock).setup.recipe.split([name], engine.settings)
        assert alone
        with engine.runner.borrow(alone, say) as loan:
            there, store = loan.environment, loan.store
            files, read = store.files_of(there).get(name, []), functools.partial(store.read, there)
            yield Model(name, lock.versions[name], there.modules.get(name, []), files, read)

    def _real_wheel(self, engine: Engine, lock: Lock, say: ReportStep) -> Wheel:
        is_isolated = engine.settings.isolates
        for (isolated, python), known in self._built.items():
            if isolated is is_isolated and isinstance(known, Wheel):
                if not self.source or wheel_fits(known, lock.python):
                    return known
            elif isinstance(known, Untestable) and (isolated, python) == (is_isolated, lock.python):
                raise known
        try:
            self._built[is_isolated, lock.python] = wheel = self._stored_wheel(engine, lock, say)
        except Untestable as error:
            if not isinstance(error, TransientError):
                self._built[is_isolated, lock.python] = error
            raise
        return wheel

    def _stored_wheel(self, engine: Engine, lock: Lock, say: ReportStep) -> Wheel:
        settings = engine.settings
        with engine.backend.store(say) as store, tempfile.TemporaryDirectory() as scratch:
            if not self.source:
                return store.keep_wheel(str(self.origin))
            earlier = RecordCache(settings.root / "resolutions", str, fresh=settings.fresh)
            content = content_key(self.source)
            key = digest("built", content, lock.python, settings.backend, engine.index.identity())
            if content and (path := earlier.get(key)) and Path(path).is_file():
                return store.keep_wheel(path)
            say("building the checkout", slow=True)
            inside = copy_checkout(self.source.resolve(), copy := Path(scratch, "source"))
            wheel = store.build_wheel(str(copy), inside, lock.python, lock.date)
            if content == content_key(self.source):  # it may have been edited meanwhile
                earlier.put(key, wheel.path)
            return wheel

    def _compiled_wheels(self) -> list[Wheel]:
        wheels = (each for each in list(self._built.values()) if isinstance(each, Wheel))
        return [each for each in wheels if not each.is_pure]

    @functools.cached_property
    def _given_wheel(self) -> Wheel:
        assert isinstance(self.origin, Path)
        return read_wheel(self.origin)


def is_about_packaging(case: Case) -> bool:
    """Whether its bug may be a file or a requirement that a build leaves out."""
    failures = [each for each in case.symptoms if isinstance(each, Failure)]
    return any(f.during or getattr(f, "raises", None) in _SOMETHING_IS_MISSING for f in failures)


def _may_lack_its_build(result: TrialResult) -> bool:
    outcome = result.outcome
    if (
        not outcome
        or result.cell.transient
        or (result.cell.verdict in JUDGED and not result.learnt)
    ):
        return False
    is_missing = any(error.is_a(*_SOMETHING_IS_MISSING) for error in outcome.errors)
    return is_missing or outcome.importing or result.reason is Reason.PROBE_FAILED


@contextlib.contextmanager
def open_own_code(
    session: Session, options: OwnCodeFlags, cases: Sequence[Case], patch: Path | None = None
) -> Iterator[OwnCode]:
    """What the flags name. The commit of --repo is checked out for as long as it is needed."""
    session.leave_cluster("your own code is on this machine")
    family = session.engine.profiles.family
    package = options.package and family(options.package)
    if options.commit and not options.repo:
        raise UsageError("--commit needs the clone that has it. Give --repo CLONE.")
    if patch:
        yield OwnCode(session, options.package, read_patch(patch))
    elif wheel := options.wheel:
        if not (wheel.is_file() and wheel.suffix == ".whl"):
            raise UsageError(f"--wheel: {wheel} is not a .whl file. Name a built wheel.")
        name = session.engine.profiles.of(canonicalize_name(wheel.name.split("-")[0])).name
        yield OwnCode(session, package or name, wheel)
    elif options.repo:
        check_repository(options.repo)
        commit = commit_named(options.repo, options.commit or "HEAD", "--commit")
        with borrowed(options.repo) as clone:
            clone.check_out(commit)
            source = clone.folder / clone.inside
            yield OwnCode(session, package or _package_in(source, session, cases), source)
    elif options.source and options.source.is_dir():
        source = options.source
        yield OwnCode(session, package or _package_in(source, session, cases), source)
    else:
        raise UsageError(f"--source: {options.source} is not a folder. Name a checkout.")


def _package_in(source: Path, session: Session, cases: Sequence[Case]) -> str:
    profiles = session.engine.profiles
    if name := Project.of(source).name:
        return profiles.of(name).name
    names = set(files_of_checkout(source))
    wanted = {package for case in cases for package in packages_of(case, profiles)}
    there = [each for each in wanted if holders_of(profiles.of(each).modules[0], names)]
    is_project = not names.isdisjoint(("pyproject.toml", "setup.py"))
    if len(found := there or (list(wanted) if is_project else [])) != 1:
        raise UsageError(
            f"--source: cannot tell which package is in {source}. Name the folder that has its "
            "pyproject.toml or setup.py, or add --package NAME."
        )
    return found[0]
