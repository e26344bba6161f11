"""What a cell says of the bug."""

from enum import StrEnum


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    PASSED = "passed"
    DIFFERENT = "different"
    UNTESTABLE = "untestable"
    FLAKY = "flaky"


JUDGED = (Verdict.REPRODUCED, Verdict.PASSED)


class Reason(StrEnum):
    """Why a verdict is untestable. Code decides by this, and never by the words of a detail."""

    CANNOT_INSTALL = "cannot-install"
    FAULT = "fault"  # of the network, the disk or the machine; another try may work
    PROBE_FAILED = "probe-failed"
    SHADOWED = "shadowed"  # other code was imported under the package's name
    NOTHING_CHECKED = "nothing-checked"
    NOT_TAKEN_FOR_THE_BUG = "not-taken-for-the-bug"  # it failed, as a faulty script would
    TOO_MUCH_OUTPUT = "too-much-output"
    TOO_NOISY = "too-noisy"  # its time or memory varies too much to compare
