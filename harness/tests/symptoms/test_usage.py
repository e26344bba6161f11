import pytest

from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.observed import Usage
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import NothingToLearn
from bugrepro.symptoms.usage import Slower


def rounds(*ratios):
    return [
        Outcome(Ending.FINISHED, usage=Usage(r, 0), reference_usage=Usage(1, 0)) for r in ratios
    ]


@pytest.mark.parametrize(
    ("ratios", "verdict", "wanted"),
    [
        ((4, 4.2, 3.9), "reproduced", 0),
        ((1, 1.1, 0.9), "passed", 0),
        ((1.8, 1.9, 1.85), "different", 5),
        ((0.8, 1, 4), "untestable", 5),
    ],
)
def test_a_ratio_is_held_against_its_spread(ratios, verdict, wanted):
    found = Slower(slower=2, than="good").judge(rounds(*ratios), Script("bug.py", b""))
    assert (found.verdict, found.runs_wanted) == (verdict, wanted)


@pytest.mark.parametrize(("ratios", "why"), [((1, 1.1, 1.05), "not counted"), ((1, 2, 3), "noise")])
def test_no_slowdown_is_learnt_from_noise(ratios, why):
    with pytest.raises(NothingToLearn, match=why):
        Slower.learn_from(Measure.take("time", rounds(*ratios), "good"), "good")
