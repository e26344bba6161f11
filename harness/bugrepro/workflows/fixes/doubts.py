"""Why a script that now passes may not mean that its bug is fixed."""

from bugrepro.cases.model import Case
from bugrepro.execution.trial import TrialResult
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.reach import what_went_unchecked
from bugrepro.symptoms.script import Script


def doubt_about_a_fix(case: Case, before: TrialResult | None, after: TrialResult) -> str | None:
    """`before` showed the bug, and `after` passed."""
    earlier, now = (
        {failure.kind for failure in each.outcome.background} if each and each.outcome else set()
        for each in (before, after)
    )
    if now - earlier:
        return "The bug may only have moved there"
    if before and not case.knows_right:
        return "Give the right output as 'instead'"
    if not (before and before.outcome and after.outcome):
        return None
    chance = before.rate.chance_to_miss(after.cell.runs)
    if chance > Risk.FIX.miss and not before.cell.measure:
        return f"So rare a bug would pass as often {chance:.0%} of the time. Raise --repeat"
    why = what_went_unchecked(before.outcome, after.outcome, Script(case.script, case.code))
    return why and f"But {why}"
