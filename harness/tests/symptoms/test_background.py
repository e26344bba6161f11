"""Failures of child processes, with other output in the middle of them."""

import pytest

from bugrepro.symptoms.background import background_failures
from bugrepro.symptoms.outcome import CHILD
from bugrepro.symptoms.raises import Raises

WRITES = [
    "Process Process-1:\n",
    "Traceback (most recent call last):\n",
    '  File "/lib/multiprocessing/process.py", line 314, in _bootstrap\n    self.run()\n',
    '  File "/lib/site-packages/toy.py", line 2, in double\n    raise ValueError(n)\n',
    "ValueError: cannot double\n",
]


def test_a_whole_traceback_is_one_failure():
    (failure,) = background_failures("".join(["step 1\n", *WRITES, "done\n"]).encode(), "bug.py")
    assert (failure.where, failure.exception.message) == (CHILD, "cannot double")


@pytest.mark.parametrize("place", range(1, len(WRITES)))
@pytest.mark.parametrize("other", ["step 2\n", "None", "0.5\n"])
def test_a_torn_traceback_never_counts_as_a_pass(place, other):
    text = "".join([*WRITES[:place], other, *WRITES[place:]])
    symptom = Raises(raises="ValueError", at="double")
    assert any(symptom.is_related(each) for each in background_failures(text.encode(), "bug.py"))
