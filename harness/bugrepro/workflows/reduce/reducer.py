"""Shrinks one script, and keeps the best version so far."""

import ast
import contextlib
import importlib.util
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

# Only this stage of the library: the others shorten numbers and names until nobody can read them.
from pysource_minimize._minimize_structure import MinimizeStructure

from bugrepro.cases.assignments import assignments_in
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Reduction
from bugrepro.support.cancellation import check_cancelled, time_limit
from bugrepro.support.errors import NoAnswer, OutOfTime
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.source import parse
from bugrepro.workflows.reduce.checking import Checker
from bugrepro.workflows.reduce.draft import Draft, is_simple, lines_of_code
from bugrepro.workflows.reduce.edits import Depth, Edits
from bugrepro.workflows.reduce.inlining import without_a_name

MAX_LINES = 3000


class Reducer:
    def __init__(
        self,
        session: Session,
        trials: Sequence[Trial],
        first: Sequence[TrialResult],
        on_change: Callable[[Reduction], None],
    ) -> None:
        """`trials` and `first` are those of the bad release, and then of any good one.

        Raises NoAnswer if the script cannot be reduced.
        """
        self._session, self._on_change = session, on_change
        self._case = trials[0].case
        self._places = [each.cell.place for each in first]
        self._sure_runs = Risk.CLAIM.runs_without_the_bug(first[0].rate, self._case.repeat)
        rate = first[0].rate
        trials = [replace(t, lock=r.lock, rate=rate) for t, r in zip(trials, first, strict=True)]
        self._checker = Checker(session, [each.expecting(None) for each in trials], first)
        if len(trials) == 1 and not self._checker.fails_in_a_package:
            raise NoAnswer(
                f"{self._case.script} does not fail inside a package, so only a release without "
                "the bug can tell whether a smaller script still shows it. Add --good VERSION."
            )
        self._given, self._checks = self._read(first[0])
        self._versions = [self._given]
        self._confirmed = 0  # the last of the versions that held in fresh processes
        self._refused: set[str] = set()
        self._tried, self._is_finished = 0, False
        self.results: list[TrialResult] = list(first)

    @property
    def best(self) -> Reduction:
        text, is_confirmed = self._versions[-1], self._confirmed == len(self._versions) - 1
        counts = lines_of_code(self._given), lines_of_code(text)
        bad, good = [*self._places, None][:2]
        found = Reduction(self._case.name, text, "", *counts, str(bad), good, tried=self._tried)
        return replace(found, confirmed=is_confirmed, finished=self._is_finished)

    def run(self, deadline: float | None) -> None:
        """Leaves time before the deadline, which is by time.monotonic(), to confirm the result."""
        with self._session.reporter.task(f"reducing {self._case.script}") as say:
            self._check_as_rewritten()
            reserve = 1.5 * self._sure_runs * self._checker.seconds + 2
            left = deadline and deadline - time.monotonic()
            with contextlib.suppress(OutOfTime), time_limit(left and max(left - reserve, left / 2)):
                self._shrink(say)
            self._confirm(say)
        if faults := self._checker.faults:
            self._is_finished = False
            self._session.note(f"{len(faults)} smaller scripts could not be judged: {faults[0]}")
        self._on_change(self.best)

    def _shrink(self, say: ReportStep) -> None:
        body = Draft(self._given).tree.body
        deciding = self._session.engine.profiles.deciding_variables
        lines = {a.line for a in assignments_in(self._given.encode()) if a.name in deciding}
        planned = {ast.dump(node) for node in body if is_simple(node) and node.lineno in lines}
        if self._checker.holds(self._versions[-1].encode()):
            self._shrink_fully(say, planned)
            if self._confirm(say):
                self._is_finished = True
                return
        self._checker.forking = None
        say("a fork does not do as a new process, so each try gets one of its own", slow=True)
        self._shrink_fully(say, planned)
        self._is_finished = True

    def _shrink_fully(self, say: ReportStep, required: Collection[str]) -> None:
        """The steps that take most out for each try come first."""
        while (
            self._cut(say, Depth.STATEMENTS, required)
            or self._inline(say, required)
            # With no good release to object, a call without an argument may be merely wrong.
            or (len(self._places) > 1 and self._cut(say, Depth.PARTS, required))
        ):
            pass

    def _cut(self, say: ReportStep, depth: Depth, required: Collection[str]) -> bool:
        """Returns whether it found a smaller version."""
        count, draft = len(self._versions), Draft(self._versions[-1], self._checks)
        edits, start = Edits(draft), ast.dump(draft.tree)

        def accepts(tree: ast.Module) -> bool:
            check_cancelled()
            return ast.dump(tree) == start or (
                edits.are_allowed(tree, depth)
                and edits.leave_names_defined(tree)
                and self._holds(say, draft, tree, required)
            )

        MinimizeStructure(draft.tree, accepts, lambda *_: None)
        return len(self._versions) > count

    def _inline(self, say: ReportStep, required: Collection[str]) -> bool:
        count = len(self._versions)
        while True:
            edits = Edits(draft := Draft(self._versions[-1], self._checks))
            proposals = filter(edits.leave_names_defined, without_a_name(draft.tree))
            proposals = filter(draft.stays_narrow, proposals)
            if not any(self._holds(say, draft, tree, required) for tree in proposals):
                return len(self._versions) > count

    def _holds(
        self, say: ReportStep, draft: Draft, tree: ast.Module, required: Collection[str]
    ) -> bool:
        """`required` are statements that must stay as they are, as the script's own check must."""
        present = {ast.dump(node) for node in ast.walk(tree) if is_simple(node)}
        if not present.issuperset([*required, *self._checks[:1]]):
            return False
        text = draft.text_of(ast.fix_missing_locations(tree))
        if text in self._refused or text in self._versions or not parse(text):
            return False
        self._tried += 1
        before = lines_of_code(self._versions[-1])
        say(f"{before} lines; try {self._tried}")
        if not self._checker.holds(text.encode()):
            self._refused.add(text)
            return False
        self._versions.append(text)
        if (after := lines_of_code(text)) < before:
            say(f"{after} lines left, after {self._tried} tries", slow=True)
        self._on_change(self.best)
        return True

    def _confirm(self, say: ReportStep) -> bool:
        """If the best version fails in fresh processes, goes back to the last one that does not."""
        wanted = at = len(self._versions) - 1
        while at > self._confirmed:
            say("confirming it in fresh processes", slow=True)
            source = self._versions[at].encode()
            results = self._checker.run_fresh(source, Risk.CLAIM)
            if self._checker.show_the_bug(results, source):
                self._confirmed, self.results = at, results
            else:
                self._refused |= set(self._versions[at:])
                del self._versions[at:]
                self._on_change(self.best)
            at = (self._confirmed + len(self._versions)) // 2
        return self._confirmed == wanted

    def _check_as_rewritten(self) -> None:
        """Without its comments. This second run also shows what varies in its failure."""
        draft = Draft(self._given, self._checks)
        text = draft.text_of(draft.tree)
        results = self._checker.run_fresh(source := text.encode(), Risk.PROBE)
        self._checker.learn_from(results, source)
        if not self._checker.show_the_bug(results, source):
            results = self._checker.run_fresh(source, Risk.CLAIM)
        if not self._checker.show_the_bug(results, source):
            seen = "; ".join(f"on {each.cell.place}, {each.cell.detail}" for each in results)
            raise NoAnswer(
                f"run again without its comments, the script does not do the same: {seen}"
            )
        self._versions = [text]
        self._on_change(self.best)

    def _read(self, bad: TrialResult) -> tuple[str, list[str]]:
        """The script, and the statement by which it finds something wrong itself, if any."""
        script, name = self._checker.script, self._case.script
        if not (tree := parse(script.source)):
            raise NoAnswer(
                f"{name} cannot be reduced, since this Python cannot parse it. "
                "Write it so that Python 3 reads it too, as with print(x)."
            )
        text = importlib.util.decode_source(script.source).removeprefix("\ufeff")
        if lines_of_code(text) > MAX_LINES:
            raise NoAnswer(f"{name} has more than {MAX_LINES} lines of code. Shorten it first.")
        assert bad.outcome
        failure = script.causes(bad.outcome)[0]
        lines = script.lines(failure)[-1:] if script.is_own_check(failure) else []
        return text, [
            ast.dump(node)
            for node in ast.walk(tree)
            if is_simple(node) and isinstance(node, ast.stmt)
            if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)
        ]
