"""From what a case asks for to a lock, remembered for as long as it holds."""

import datetime
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from bugrepro.backends.base import Say
from bugrepro.cases.model import Spec
from bugrepro.errors import Conflict
from bugrepro.files import digest
from bugrepro.planning.index import Index
from bugrepro.planning.locks import Lock
from bugrepro.planning.planner import Plan, Planner
from bugrepro.planning.profiles import Profiles
from bugrepro.planning.releases import Release
from bugrepro.records import Records
from bugrepro.running.runner import Runner
from bugrepro.settings import Settings


@dataclass(frozen=True)
class _Resolution:
    lock: Lock | None = None
    conflict: str = ""
    day: datetime.date | None = None  # holds for that day only: the index may yet change it


class Resolutions:
    def __init__(
        self,
        settings: Settings,
        index: Index,
        profiles: Profiles,
        runner: Runner,
        today: datetime.date,
    ) -> None:
        self._index, self._profiles, self._runner, self._today = index, profiles, runner, today
        self._stored = Records(settings.root / "resolutions", _Resolution, fresh=settings.fresh)
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of_spec(self, spec: Spec, say: Say, release: Release | None = None) -> Lock:
        planner = Planner(self._index.files, self._profiles, self._today)
        asked = (spec, release and release.requirement, self._profiles)
        return self._remembered(asked, lambda: planner.plans(spec, release), say)

    def of_plan(self, plan: Plan, say: Say) -> Lock:
        return self._remembered(plan, lambda: [plan], say)

    def _remembered(self, asked: object, plans: Callable[[], list[Plan]], say: Say) -> Lock:
        key = digest(asked, self._index.identity(), self._runner.host.glibc)
        with self._resolving[key]:
            known = self._stored.get(key)
            if not known or known.day not in (None, self._today):
                known = self._first_solution(plans(), say)
                self._stored.put(key, known)
        if not known.lock:
            raise Conflict(known.conflict)
        return known.lock

    def _first_solution(self, plans: list[Plan], say: Say) -> _Resolution:
        conflicts = []
        with self._runner.backend.store(say) as store:
            for plan in plans:
                try:
                    settled = plan.date and plan.date < self._today
                    return _Resolution(store.resolve(plan), day=None if settled else self._today)
                except Conflict as conflict:
                    conflicts.append(f"on Python {plan.python}: {conflict}")
        return _Resolution(conflict=conflicts[0], day=self._today)
