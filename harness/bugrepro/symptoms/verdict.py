"""What a cell says of the bug."""

from enum import StrEnum


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    PASSED = "passed"
    DIFFERENT = "different"
    UNTESTABLE = "untestable"
    FLAKY = "flaky"


JUDGED = (Verdict.REPRODUCED, Verdict.PASSED)
