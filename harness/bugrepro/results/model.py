"""What commands find. These classes are the JSON format: keys may be added, never changed.

migration.py fills in those that an earlier file lacks.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from typing import Self

from bugrepro.cases.model import REMEDY
from bugrepro.cases.variants import with_variant
from bugrepro.support.cache_usage import CacheUsage
from bugrepro.support.errors import Exit
from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.verdict import Verdict

FORMAT = 1
PRE_RELEASE = "a pre-release"  # a value in Boundary.left_out


@dataclass(frozen=True)
class Location:
    """Which script ran where, and what is expected there. It is known before the run."""

    case: str
    script: str
    _: KW_ONLY
    # First on its axis, like {"release": "1.0"}, then in any other respect. `at` sets them.
    coordinates: dict[str, str] = field(default_factory=dict)
    pin: str | None = None
    release: str | None = None
    date: str | None = None
    commit: str | None = None
    candidate: bool = False
    package: str | None = None  # the one that is walked, or that the case is about
    package_release: str | None = None
    history: str | None = None
    yanked: bool = False
    variant: dict[str, str] = field(default_factory=dict)
    held_from: str | None = None  # the release whose Python and dependencies it was given
    expected: Verdict | None = None
    replay: str = ""

    def at(self, **coordinates: str) -> Self:
        return replace(
            self,
            coordinates=coordinates,
            pin=coordinates.get("pin"),
            release=coordinates.get("release"),
            date=coordinates.get("date"),
            commit=coordinates.get("commit"),
            candidate="candidate" in coordinates,
        )

    @property
    def axis(self) -> str:
        return next(iter(self.coordinates), "")

    @property
    def point(self) -> str:
        return self.coordinates.get(self.axis, "")

    @property
    def place(self) -> str:
        """Where it ran, in a word or two."""
        point = self.point[:10] if self.axis == "commit" else self.point or "its environment"
        if self.axis == "python":
            return f"Python {point}"
        is_walked = self.package and "history" in self.coordinates
        return with_variant(f"{self.package} {point}" if is_walked else point, self.variant)

    @property
    def title(self) -> str:
        script = f"'s {REMEDY}" if self.script == REMEDY else ""
        return f"{self.case}{script} on {self.place}"


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What was installed, and on which machine."""

    python: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    repairs: tuple[str, ...] = ()
    without_headers: bool = False  # a framework's C and C++ headers were not installed
    variables: dict[str, str] = field(default_factory=dict)
    backend: str = "local"
    cores: int | None = None
    cpu: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The runs on which a verdict rests."""

    symptoms: tuple[str, ...] = ()
    runs: int = 0
    sightings: int = 0
    seconds: float = 0
    stored: bool = False
    forked: bool = False  # they ran in forks of a process that had imported the dependencies
    seen: str = ""  # what the script did, without counts or remarks
    near_match: str = ""  # how what was counted as the symptom differs from it
    other_failures: tuple[str, ...] = ()  # in other runs, or in a thread or a child
    measure: Measure | None = None
    traceback: str = ""
    output: str = ""
    log: str | None = None


@dataclass(frozen=True)
class Cell(Evidence, Surroundings, Location):
    """The verdict of one script in one environment. Its parts are one flat object in the JSON."""

    verdict: Verdict
    detail: str = ""
    transient: bool = False  # untestable through a fault that may pass
    behaves_like: str | None = None  # the first point of its stretch of one behaviour

    @property
    def exit_code(self) -> Exit:
        if self.verdict is Verdict.UNTESTABLE:
            return Exit.NO_ANSWER if self.expected or self.transient else Exit.OK
        return Exit.OK if self.expected in (None, self.verdict) else Exit.SURPRISE


@dataclass(frozen=True)
class Change:
    package: str
    before: str | None
    after: str | None
    uploaded: str | None = None

    def __str__(self) -> str:
        when = f" (uploaded {self.uploaded})" if self.uploaded else ""
        return f"{self.package} {self.before or 'absent'} -> {self.after or 'absent'}{when}"


@dataclass(frozen=True)
class ChangedCode:
    """A function, another statement of a module or a class, or a whole file."""

    file: str  # within site-packages
    name: str  # "<module>" for a statement that defines nothing, and "<file>" for all of it
    diff: str  # from the earlier side to the later


class CodeStatus(StrEnum):
    CONFIRMED = "confirmed"
    SUSPECTED = "suspected"
    COMPILED = "compiled"


@dataclass(frozen=True)
class Explanation:
    """The code that is behind a boundary."""

    status: CodeStatus
    functions: tuple[ChangedCode, ...] = ()
    helpers: tuple[ChangedCode, ...] = ()  # what had to be swapped along with those
    # Which swaps flipped the verdict: "causes" the bug on the good side, "cures" it on the bad.
    shown: tuple[str, ...] = ()
    last_frame: str | None = None  # of the failure, where no Python code is confirmed
    note: str = ""
    swaps: int = 0


@dataclass(frozen=True)
class Boundary:
    case: str
    axis: str
    package: str | None
    kind: str
    before: str | None
    after: str | None
    skipped: tuple[str, ...] = ()
    blame: str = "unconfirmed"
    culprits: tuple[Change, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)  # why each was skipped
    untried: int = 0
    history: str | None = None
    note: str = ""
    package_to_blame: bool | None = None  # whether it is a culprit; None if that is unconfirmed
    left_out: dict[str, str] = field(default_factory=dict)  # releases that a filter hid, and why
    stopped: str = ""  # why the untried ones were not tried
    partial: bool = False  # the search ended before it had settled this boundary
    miss_chance: float | None = None  # that the good side has a rare bug, and did not show it
    inseparable: bool = False  # the culprits cannot run apart, and were swapped as one
    bad_side: str | None = None  # of a "changed" one: "before" or "after" does as the known-bad did
    seen: dict[str, str] = field(default_factory=dict)  # what each side prints, warns or uses
    commits: dict[str, str] = field(default_factory=dict)  # of each side, where its build tells
    code: Explanation | None = None
    subject: str | None = None  # of the commit that was found
    pull_request: int | None = None  # that brought it
    backport: str | None = None  # a fix on an older branch, which came out later than `after`

    @property
    def begins(self) -> bool:
        """Whether it is the later side that has the symptom."""
        return self.kind == "introduced" or self.bad_side == "after"


@dataclass(frozen=True)
class Cause:
    changes: tuple[Change, ...]
    inseparable: bool = False  # they cannot run apart, so one of them may be innocent


@dataclass(frozen=True)
class Remedy:
    """Changes with which the bad environment passed."""

    kind: str  # "undo" takes the culprits back, and "upgrade" takes a later release of `package`
    package: str
    changes: tuple[Change, ...]
    conflicts: tuple[str, ...] = ()  # what other packages declare against them


@dataclass(frozen=True)
class Upgrade:
    """What turns a good environment into a bad one. Each culprit's release is in `boundaries`."""

    case: str
    good: str  # its file
    bad: str
    differences: int
    searched: tuple[Change, ...]  # those of them that were installed
    symptom: str
    causes: tuple[Cause, ...] = ()  # each is enough by itself
    suspects: tuple[Change, ...] = ()  # of a set that could not be confirmed
    probes: int = 0  # mixtures that were run to find the culprits
    remedies: tuple[Remedy, ...] = ()
    dead_ends: tuple[str, ...] = ()  # what was tried as a remedy in vain
    notes: tuple[str, ...] = ()  # on what was installed
    replay: str = ""


@dataclass(frozen=True)
class BehaviourInfo:
    """Neighbouring releases on which a script does the same."""

    case: str
    package: str
    label: str  # equal for behaviours that are alike
    releases: tuple[str, ...]
    run: tuple[str, ...]
    inferred: tuple[str, ...]
    variant: dict[str, str]
    output: str  # the real one, on the first of them
    differing_lines: tuple[int, ...]  # of the output, counted from 0
    ending: str
    detail: str  # the ending in words
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Span:
    """Neighbouring releases with one verdict. Those that were not run are inferred."""

    case: str
    history: str
    package: str
    verdict: Verdict
    first: str
    last: str
    run: tuple[str, ...]
    inferred: tuple[str, ...]


@dataclass(frozen=True)
class Input:
    case: str
    role: str
    call: str
    script: str = "repro.py"
    pin: str | None = None
    release: str | None = None
    verdict: Verdict | None = None
    detail: str = ""
    why: str = ""


@dataclass(frozen=True)
class LiftedLiteral:
    line: int
    text: str
    matters: bool | None  # None if there is no rule, or no other value of it was valid
    name: str = ""  # in the rule


@dataclass(frozen=True)
class HeldLiteral:
    line: int
    text: str
    why: str


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """Which inputs of a plain script show its bug."""

    rule: str | None  # None if none survived
    checked: int  # valid inputs that were drawn to break it, and did not
    literals: tuple[LiftedLiteral, ...]
    held: tuple[HeldLiteral, ...] = ()
    why_no_rule: str = ""
    judged_by: str = ""
    counts: dict[Verdict, int] = field(default_factory=dict)  # "different" counts the invalid ones
    smallest: str = ""  # a script that shows the bug
    smallest_in_words: str = ""
    nearest: str | None = None  # the script nearest to that one which does not
    nearest_in_words: str = ""
    map: tuple[tuple[str, ...], ...] = ()  # where two sizes matter; the header first
    forked: bool = False


@dataclass(frozen=True)
class ChangedValues:
    """Inputs for which a fix changes what the script computes."""

    where: str
    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    """One script under generated inputs."""

    case: str
    script: str
    seed: int
    pin: str | None = None
    release: str | None = None
    expected: Verdict | None = None
    counts: dict[Verdict, int] = field(default_factory=dict)
    inputs: tuple[Input, ...] = ()
    smallest_other: Input | None = None
    map: tuple[tuple[str, ...], ...] = ()
    forked: bool = False
    no_answer: str | None = None
    seconds: float = 0
    replay: str = ""
    shown_on_baseline: str | None = None  # in verify: "generated", "reported" or "none"
    trigger: Trigger | None = None
    changed: tuple[ChangedValues, ...] = ()
    doubtful: tuple[str, ...] = ()  # inputs that had the bug and still fail, maybe rightly

    @property
    def place(self) -> str:
        return self.pin or self.release or ""

    @property
    def exit_code(self) -> Exit:
        if any(found.role == "counterexample" for found in self.inputs):
            return Exit.SURPRISE
        return Exit.NO_ANSWER if self.no_answer else Exit.OK


@dataclass(frozen=True)
class Check:
    """One line of the verification of a fix. `holds` is None where it could not be told."""

    case: str
    name: str
    holds: bool | None
    detail: str
    checked: bool = True  # False where there was nothing to check

    @property
    def exit_code(self) -> Exit:
        if not self.checked:
            return Exit.OK
        return {True: Exit.OK, False: Exit.SURPRISE, None: Exit.NO_ANSWER}[self.holds]


class GateState(StrEnum):
    """What has become of a bug in the user's own code. The most urgent comes first."""

    CAME_BACK = "came-back"
    NOT_JUDGED = "not-judged"
    NOW_FIXED = "now-fixed"
    STILL_OPEN = "still-open"
    STILL_FIXED = "still-fixed"

    @property
    def words(self) -> str:
        return self.replace("-", " ")


@dataclass(frozen=True)
class GateRow:
    case: str
    state: GateState
    detail: str = ""
    history: str | None = None  # where the case has several of the package
    commit: str | None = None  # that brought the bug back
    blame: str = ""  # that commit in words, or why it is not known

    @property
    def title(self) -> str:
        return f"{self.case} ({self.history})" if self.history else self.case

    @property
    def exit_code(self) -> Exit:
        codes = {GateState.CAME_BACK: Exit.SURPRISE, GateState.NOT_JUDGED: Exit.NO_ANSWER}
        return codes.get(self.state, Exit.OK)


@dataclass(frozen=True)
class CaseInfo:
    case: str
    title: str = ""
    report: str | None = None
    cause: str | None = None
    tags: tuple[str, ...] = ()
    learnt: str | None = None  # the symptom, where none was declared
    learnt_on: str | None = None  # the release on which it was seen
    code: str | None = None  # the text of a lone script


@dataclass(frozen=True)
class AxisInfo:
    """The releases, days or Pythons along which a case was run."""

    case: str
    kind: str
    package: str | None = None
    history: str | None = None
    size: int = 0
    left_out: tuple[str, ...] = ()  # releases that a filter hid
    held: tuple[str, ...] = ()  # requirements that were the same all along
    newest_only: bool = False
    condition: str = ""  # what it took for the bug to show, where the usual environment passed
    replay: str = ""
    # Where nothing says what is right: how far out the script does as on the known-bad point.
    open_ends: tuple[Boundary, ...] = ()
    not_run: tuple[str, ...] | None = None  # the releases that a bisect left out


@dataclass(frozen=True)
class CandidateInfo:
    case: str
    description: str
    skipped: tuple[str, ...] = ()  # files of a patch that are tests or docs
    commit: str | None = None  # that it was made from
    uncommitted: bool = False  # it has changes beyond that commit
    base: str | None = None  # the commit that it was compared with


@dataclass(frozen=True)
class Reduction:
    case: str
    script: str  # without its header
    header: str  # its PEP 723 block
    lines_before: int  # of code: blank lines and comments do not count
    lines_after: int
    bad: str  # where it shows the symptom
    good: str | None  # where it passes
    confirmed: bool = False  # in fresh processes
    finished: bool = False  # nothing more could be taken out
    tried: int = 0
    output: str | None = None
    replay: str = ""  # the command that runs it on those releases again


@dataclass(frozen=True)
class LockInfo:
    case: str
    pin: str
    detail: str


@dataclass(frozen=True)
class NewCase:
    folder: str
    found: tuple[str, ...]
    left: tuple[str, ...]  # for the user to fill in
    next_commands: tuple[str, ...]


class Status(StrEnum):
    CONFIRMED = "confirmed"
    FIXED = "fixed"
    OBSERVED = "observed"
    NOT_REPRODUCED = "not-reproduced"
    INCOMPLETE = "incomplete"
    UNTESTABLE = "untestable"


class Stop(StrEnum):
    """What kept a triage from doing all that it meant to."""

    BUDGET = "budget"
    INTERRUPTION = "interruption"
    FAULT = "fault"  # of the network, the disk or Docker, or a run that was lost
    LIMIT = "limit"  # of a script's time or memory
    ERROR = "error"


class Ask(StrEnum):
    """What a question to the reporter is for."""

    CODE = "code"  # there is none
    WHOLE_SCRIPT = "whole-script"
    NAMES = "names"
    DATA = "data"
    MODULE = "module"
    PACKAGE = "package"
    VERSION = "version"
    EXPECTED = "expected"
    SETUP = "setup"
    ON_CPU = "on-cpu"
    ON_NEWEST = "on-newest"


@dataclass(frozen=True)
class Seen:
    """What a statement of a report's script did on some releases."""

    seen: str
    releases: tuple[str, ...]
    quoted: bool  # the report has it too


@dataclass(frozen=True)
class TriageInfo:
    status: Status | None = None  # None after --dry-run
    package: str | None = None
    bad: str | None = None
    good: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    script: str = ""
    edits: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    verdict: str = ""  # in one sentence
    newest: str | None = None
    title: str | None = None
    reading: tuple[str, ...] = ()  # what was found in the report
    tried: tuple[str, ...] = ()  # the readings of it under which the bug did not show
    remarks: tuple[str, ...] = ()
    undone: tuple[str, ...] = ()
    header: str = ""  # the script's PEP 723 block
    replay: str = ""
    stopped: Stop | None = None
    report: str | None = None  # its file or address
    case: str = "report"  # the name that its cells, boundaries and ranges have
    evidence: tuple[Seen, ...] = ()
    asks: tuple[Ask, ...] = ()  # one for each of the questions


@dataclass(frozen=True)
class Source:
    """A results file."""

    name: str
    results: "Results"


@dataclass
class Results:
    format: int = FORMAT
    complete: bool = False
    cells: list[Cell] = field(default_factory=list)
    boundaries: list[Boundary] | None = None
    ranges: list[Span] | None = None
    behaviours: list[BehaviourInfo] | None = None
    inputs: list[Input] | None = None
    batches: list[Batch] | None = None
    checks: list[Check] | None = None
    moved: list[Change] | None = None
    cases: list[CaseInfo] = field(default_factory=list)
    cache: CacheUsage | None = None
    shard: str | None = None
    planned: dict[str, bool] | None = None  # the work of all shards -> whether it is this one's
    error: str | None = None
    command: str | None = None
    exit_code: int = Exit.NO_ANSWER
    axes: list[AxisInfo] | None = None
    candidates: list[CandidateInfo] | None = None
    locks: list[LockInfo] | None = None
    new_case: NewCase | None = None
    triage: TriageInfo | None = None
    reduction: Reduction | None = None
    remarks: list[str] | None = None  # further sentences of the summary
    notes: list[str] | None = None  # what a terminal is told along the way
    triages: list[TriageInfo] | None = None  # where there are several
    trigger: Trigger | None = None  # where there is just one
    upgrade: Upgrade | None = None
    gate: list[GateRow] | None = None
    left_out: dict[str, str] | None = None  # the cases that the gate did not run, and why
    # The files that were merged, each with all that the lists above do not hold of it.
    sources: list[Source] | None = None

    def add(self, found: Cell | Batch) -> None:
        if isinstance(found, Cell):
            self.cells.append(found)
        else:
            self.batches = [*(self.batches or ()), found]
            self.inputs = [*(self.inputs or ()), *found.inputs]


def place_of(cell: Cell) -> str:
    if "base" in cell.coordinates:
        return f"{cell.place} with the base"
    return f"{cell.place} with the candidate" if cell.candidate else cell.place
