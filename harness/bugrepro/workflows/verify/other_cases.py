"""Runs the gate on a change, and on its base where that tells whether the change is to blame."""

import functools
from collections.abc import Iterator, Sequence

from bugrepro.cases.model import Case
from bugrepro.results.model import Check, GateState
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.gate.judging import Finding, judge
from bugrepro.workflows.gate.workflow import choose_guards
from bugrepro.workflows.options import Releases, VerifyOptions
from bugrepro.workflows.verify.change import Change

NAME = "no other case broke"
_NO_FAILURE = (Verdict.PASSED, Verdict.UNTESTABLE)


class OtherCases:
    def __init__(
        self, code: OwnCode, change: Change, cases: Sequence[Case], options: VerifyOptions
    ) -> None:
        self._code, self._base, self._cases = code, change.base, cases
        self._flags = Releases(env=dict(options.env))

    def fixed_among(self, cases: Sequence[Case]) -> list[Case]:
        names = {case.name for case in cases}
        passing = [f for f in self._now if _passes(f) and f.guard.case.name in names]
        before = self._on_base(passing)
        fixed = {f.guard.case.name for f in before if _verdict(f) is Verdict.REPRODUCED}
        return [case for case in cases if case.name in fixed]

    def check(self, name: str) -> Iterator[Check]:
        if not self._now:
            return
        session = self._code.session
        session.results.gate = [each.row for each in self._now]
        failing = [each for each in self._now if not _passes(each)]
        broken, unknown, earlier = [], [], []
        for now, before in zip(failing, self._on_base(failing), strict=True):
            cell, title = now.run.result.cell, now.row.title
            if _verdict(before) is Verdict.PASSED and cell.verdict not in _NO_FAILURE:
                session.record(now.run.result)
                what = "came back" if cell.verdict is Verdict.REPRODUCED else "now fails"
                broken.append(f"{title} {what}: {cell.detail}")
            elif now.state is GateState.STILL_OPEN:
                continue
            elif (_verdict(before), before.state) == (
                cell.verdict,
                now.state,
            ) and not cell.transient:
                earlier.append(f"{title} ({now.row.state.words})")
            elif cell.verdict in JUDGED or _verdict(before) in JUDGED or cell.transient:
                unknown.append(f"{title} cannot be compared with the base: {now.detail}")
        passing = len(self._now) - len(failing)
        said = [*broken, *unknown, f"{passing} of {len(self._now)} pass"]
        if earlier:
            said.append(f"the same on the base already: {', '.join(earlier)}")
        yield Check(name, NAME, False if broken else None if unknown else True, "; ".join(said))

    @functools.cached_property
    def _now(self) -> list[Finding]:
        guards = choose_guards(self._code, [(case, ()) for case in self._cases])
        return [each for each in judge(self._code, guards, self._flags) if each.state]

    def _on_base(self, findings: Sequence[Finding]) -> list[Finding]:
        return judge(self._base, [each.guard for each in findings], self._flags)


def _verdict(finding: Finding) -> Verdict:
    return finding.run.result.cell.verdict


def _passes(finding: Finding) -> bool:
    return finding.state in (GateState.STILL_FIXED, GateState.NOW_FIXED)
