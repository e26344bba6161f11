"""A request to run one script in one environment, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bugrepro.cases.model import Case, Keywords, Spec
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.job import Overlay
from bugrepro.results.model import Cell, Location
from bugrepro.support.files import digest
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.odds import Rate, Risk
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Reason, Verdict


@dataclass(frozen=True)
class Forking:
    """Lets a probe run in a fork of a process that has done the imports."""

    # The packages that differ between the probes. They are a layer, which only the fork imports.
    layer: tuple[str, ...] = ()
    # Whether the parent also imports what packages load on first use. That may be the very bug.
    lazy_imports: bool = True


@dataclass(frozen=True)
class Trial:
    case: Case
    spec: Spec
    location: Location
    symptoms: tuple[Symptom, ...]
    lock: Lock | None = None  # resolved from the spec and the release when absent
    release: Release | None = None
    keywords: Keywords | None = None
    seed: int | None = None  # of the random numbers, for a generated input
    source: bytes | None = None  # runs in the place of the script
    overlay: Overlay = field(default_factory=dict)
    risk: Risk = Risk.PROBE
    rate: Rate = Rate()  # of the bug, where it is known to be
    forking: Forking | None = None
    reuse: bool = False  # stored outcomes may stand in for new runs
    learn: bool = False  # take the failure that it shows for the symptom
    observes: bool = False  # record what it prints and warns, even if no symptom needs that
    at_prompt: bool = False  # values show, and an exception ends only its own statement
    tells_values: bool = False  # its source has calls of the worker's _repro_seen
    tells_misses: bool = False  # of the modules that it looks for in vain
    passes_elsewhere: bool = False  # so its failure is no mistake of the script's
    absent_modules: tuple[str, ...] = ()  # that the user's environment lacks too
    reference_lock: Lock | None = None  # in the place of the lock of its `reference`
    test_seconds: float | None = None  # after which pytest starts no further test
    traced: tuple[str, ...] = ()  # modules whose files are to be reported
    calls_in: tuple[str, ...] = ()  # names in site-packages, whose calls are to be reported

    def learning(self) -> Self:
        """Takes its own failure for the bug, unless the case declares a symptom."""
        return replace(self, learn=not self.symptoms)

    def expecting(self, verdict: Verdict | None) -> Self:
        return replace(self, location=replace(self.location, expected=verdict))

    def at_risk(self, risk: Risk) -> Self:
        return replace(self, risk=risk)

    @property
    def reference(self) -> str | None:
        """The pin beside which it is measured, if it is."""
        return next(filter(None, (each.capture().reference for each in self.symptoms)), None)

    @property
    def compares_output(self) -> bool:
        is_open = self.observes and not self.symptoms
        return is_open or any(isinstance(each, Prints) for each in self.symptoms)

    @property
    def installs_overlay(self) -> bool:
        """Links will do for a probe. But a package can find its way past them, to the old files."""
        return self.risk is not Risk.PROBE or self.location.candidate

    @property
    def group(self) -> str:
        """Equal for trials that share an environment."""
        if self.lock:
            return digest(self.lock.python, self.lock.packages)
        return digest(replace(self.spec, variables={}), self.release and self.release.requirement)


@dataclass(frozen=True)
class TrialResult:
    cell: Cell
    lock: Lock | None = None
    outcome: Outcome | None = None
    learnt: tuple[Symptom, ...] = ()
    doubt: str = ""  # why the learnt symptom may not be the package's doing
    fingerprint: Fingerprint | None = None  # of all its runs
    reason: Reason | None = None  # why it is untestable, if it is

    @property
    def behaviour(self) -> Fingerprint | None:
        """Its fingerprint, if what its runs printed and warned was recorded."""
        return self.fingerprint if self.fingerprint and self.fingerprint.is_observed else None

    @property
    def observed(self) -> tuple[Sequence[Outcome], Script] | None:
        """The runs and the script of its behaviour."""
        return (own.outcomes, own.script) if (own := self.behaviour) else None

    @property
    def was_cut_short(self) -> bool:
        """By our own limit of time or memory, without which it might have done anything."""
        is_cut = self.outcome and self.outcome.ending in (Ending.TIMEOUT, Ending.MEMORY)
        return bool(is_cut) and self.cell.verdict is not Verdict.REPRODUCED

    @property
    def rate(self) -> Rate:
        return Rate(self.cell.sightings, self.cell.runs)
