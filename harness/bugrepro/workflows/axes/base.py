"""What a bisection needs to know of an axis."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import AxisInfo, Boundary
from bugrepro.search.bisection import Edge, Point, SearchLimit
from bugrepro.symptoms.verdict import Verdict

P = TypeVar("P")


@dataclass(frozen=True)
class Axis(ABC, Generic[P]):
    """An ordered list of environments that differ in one thing. P is the type of its points."""

    session: Session
    case: Case
    # Set by an Alternative: the flags that ask for it, and the sentence that tells of it.
    flags: tuple[str, ...] = field(default=(), kw_only=True)
    condition: str = field(default="", kw_only=True)

    @property
    @abstractmethod
    def points(self) -> Sequence[P]:
        """The oldest first."""

    @abstractmethod
    def trial(self, point: P) -> Trial:
        """Its cell's first coordinate is the kind of the axis, with the name of the point."""

    @abstractmethod
    def info(self) -> AxisInfo: ...

    @property
    def layer(self) -> tuple[str, ...]:
        """The packages in which all points differ, if a fork can be given those."""
        return ()

    @property
    def likely(self) -> Collection[int]:
        """The positions at which a change is likeliest, which a search tries first."""
        return ()

    def task(self, trial: Trial) -> Task[TrialResult]:
        return self.session.cell_task(trial)

    def name(self, point: P) -> str:
        return str(point)

    def branch(self, point: P) -> Point | None:
        """Only for an axis on which a fix may be backported."""
        return None

    def claim(self, point: P) -> Verdict | None:
        """What the case says of this point. A search checks those that its findings dispute."""
        return None

    def limit(self, start: P) -> SearchLimit | None:
        return None

    def amend(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> Boundary | None:
        """Adds what only the axis knows. None drops a boundary that was not asked for."""
        return boundary

    def alternatives(self, point: P, passed: TrialResult) -> list[list["Alternative[P]"]]:
        """Where else to look when the known-bad point passes.

        Each list is tried in order, until one of its members can be judged.
        """
        return []


@dataclass(frozen=True)
class Alternative(Generic[P]):
    words: str  # like "on Python 3.8"
    axis: Axis[P]
    point: P


@dataclass(frozen=True)
class Search(Generic[P]):
    """Where a bisection starts."""

    axis: Axis[P]
    bad: P
    good: P | None
    arguments: Sequence[str]  # the flags that ask for this search again
    needs_good: bool = False  # there is no answer unless `good` passes
    named_good: Trial | None = None  # what --good names, if `good` only stands in for that

    @property
    def good_trial(self) -> Trial | None:
        return self.named_good or (None if self.good is None else self.axis.trial(self.good))
