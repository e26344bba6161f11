"""What every kind of symptom can do. Each kind is a subclass, listed in kinds.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from bugrepro.support import values
from bugrepro.support.table import Table
from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.signature import Signature
from bugrepro.symptoms.verdict import Reason, Verdict


class NothingToLearn(Exception):
    """The runs say nothing about a bug. The message is the reason."""


class NoDifference(NothingToLearn):
    """The bad side was measured well enough to tell that it uses no more than the good one."""


@dataclass(frozen=True)
class Capture:
    """What the worker must do for a symptom to show, beyond recording how the script ends."""

    hang_seconds: float = 0  # wait just this long, then take the stacks
    import_hang_seconds: float = 0
    observes: bool = False  # record what it prints and warns
    reference: str | None = None  # measure it beside the pin of this name


@dataclass(frozen=True)
class Sighting:
    """A failure that shows a symptom."""

    failure: Outcome  # the run's own ending, or a failure behind it
    description: str
    near: str = ""  # how it differs from the failure that the symptom was learnt from


@dataclass(frozen=True)
class Finding:
    """What an Observation makes of all the runs in one environment."""

    verdict: Verdict
    seen: str  # what the script did, in words
    outcome: Outcome
    sightings: int = 0
    near: str = ""
    remark: str = ""  # on what was seen, to go after it
    runs_wanted: int = 0  # if that is more than were made, the verdict is not yet final
    explains_ending: bool = False  # the script failed, and that is the right behaviour
    measure: Measure | None = None
    reason: Reason | None = None  # why it is untestable, if it is


def key(check: Callable[[Any], object], default: object = None) -> Any:
    """A field that is also a key of [[symptoms]]. With () as its default, it takes a list."""
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True, kw_only=True)
class Symptom(ABC):
    """The test that tells one bug from any other ending."""

    main_key: ClassVar[str]  # a table that has this key is of this kind
    name: str | None = key(values.text)
    # The script's statements that showed it, outermost first. A pass counts only if they ran.
    must_run: tuple[str, ...] = key(values.text, ())
    must_run_within: tuple[str, ...] = key(values.text, ())
    must_be_seen: bool | None = key(values.flag)  # they ran in no child process and in no copy

    @classmethod
    def parse(cls, table: Table) -> Self:
        found: dict[str, Any] = {}
        for each in fields(cls):
            read = table.each if each.default == () else table.get
            found[each.name] = read(each.name, each.metadata["check"])
        return cls(**found)

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def matches(self, outcome: Outcome, script: Script) -> Iterator[Sighting]:
        """Every run is offered, also one that finished."""

    def capture(self) -> Capture:
        return Capture()

    @property
    def place(self) -> tuple[str, ...]:
        """The script's statements through which it shows, as far as they are known."""
        return self.must_run

    @property
    def knows_right(self) -> bool:
        """Whether a script that ends without it has behaved rightly."""
        return True

    @classmethod
    def learn(cls, failure: Outcome, seen: Signature, script: Script) -> Self | None:
        """The symptom of this kind that the failure has, if any. `seen` leaves out what varies."""
        return None


@dataclass(frozen=True, kw_only=True)
class Observation(Symptom):
    """A symptom that shows in what a script does along the way, and not in how it ends."""

    @abstractmethod
    def judge(self, outcomes: Sequence[Outcome], script: Script) -> Finding: ...

    def lines_that_show(self, outcome: Outcome, script: Script) -> Sequence[int]:
        """Those of the script that were under way when this run showed it, outermost first."""
        return ()

    def matches(self, outcome: Outcome, script: Script) -> Iterator[Sighting]:
        return iter(())

    def capture(self) -> Capture:
        return Capture(observes=True)
